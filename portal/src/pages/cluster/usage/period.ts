// The period of a usage report, as the page's address gives it.
import { now } from "../../../lib/clock";
import { DAY_S, HOUR_S, localTime } from "../../../lib/format";
import { t } from "../../../lib/text";

export const RECENT = {
  day: { title: t("Last 24 hours"), days: 1 },
  week: { title: t("Last 7 days"), days: 7 },
  month: { title: t("Last 30 days"), days: 30 },
};

/** Whole months, counted back from this one. */
export const CALENDAR = {
  "this-month": { title: t("This month"), first: 0, last: 0 },
  "last-month": { title: t("Last month"), first: 1, last: 1 },
  year: { title: t("Last 12 months"), first: 11, last: 0 },
};

// A report can have this many days or months.
const MOST_PARTS = 400;
const MOST_YEARS = 30;

export interface Period {
  /** A key of RECENT or CALENDAR, or "dates". */
  name: string;
  /** As date fields hold them. Both days belong to the period. */
  firstDay: string;
  lastDay: string;
  /** The end is 0 for now. A recent period moves on, so ask again for each report. */
  bounds: () => { from_ms: number; to_ms: number };
  /** The same period for `berth usage`. */
  options: string;
  problem?: string;
}

const dayOf = (timeMs: number): string => localTime(timeMs).slice(0, 10);

function midnight(day: string, daysLater = 0): number {
  const time = new Date(`${day}T00:00`);
  return time.setDate(time.getDate() + daysLater);
}

function problemOf(fromMs: number, toMs: number): string | undefined {
  if (Number.isNaN(fromMs + toMs)) return t("Give a first and a last day.");
  if (fromMs >= toMs) return t("The last day comes before the first.");
  if (fromMs > now()) return t("The first day is in the future.");
  if (fromMs < now() - MOST_YEARS * 365 * DAY_S * 1000)
    return t("The first day is more than {years, number} years ago.", { years: MOST_YEARS });
}

function betweenDays(firstDay: string, lastDay: string): Period {
  const [from_ms, end] = [midnight(firstDay), midnight(lastDay, 1)];
  const problem = problemOf(from_ms, end);
  const to_ms = end > now() ? 0 : end;
  const options = `--since ${firstDay}${to_ms && !problem ? ` --until ${dayOf(to_ms)}` : ""}`;
  return { name: "dates", firstDay, lastDay, bounds: () => ({ from_ms, to_ms }), options, problem };
}

function ofMonths(name: string, { first, last }: { first: number; last: number }): Period {
  const today = new Date(now());
  const [year, month] = [today.getFullYear(), today.getMonth()];
  const firstDay = dayOf(new Date(year, month - first, 1).getTime());
  const lastDay = dayOf(Math.min(new Date(year, month - last + 1, 0).getTime(), now()));
  return { ...betweenDays(firstDay, lastDay), name };
}

export function periodIn(parameters: URLSearchParams): Period {
  const asked = parameters.get("period");
  if (asked === "dates")
    return betweenDays(parameters.get("from") ?? "", parameters.get("to") ?? "");
  const months = Object.entries(CALENDAR).find(([key]) => key === asked);
  if (months) return ofMonths(...months);
  const [name, { days }] = Object.entries(RECENT).find(([key]) => key === asked) ?? [
    "week",
    RECENT.week,
  ];
  const bounds = () => ({ from_ms: now() - days * DAY_S * 1000, to_ms: 0 });
  const [firstDay, lastDay] = [dayOf(bounds().from_ms), dayOf(now())];
  return { name, firstDay, lastDay, bounds, options: `--since ${days}d` };
}

export type Unit = "hour" | "day" | "month";

export function unitFor(fromMs: number, toMs: number): Unit {
  const days = (toMs - fromMs) / 1000 / DAY_S;
  if (days <= 2) return "hour";
  return days <= 93 ? "day" : "month";
}

function nextStart(timeMs: number, unit: Unit): number {
  const time = new Date(timeMs);
  if (unit === "hour")
    return timeMs - (time.getMinutes() * 60_000 + (timeMs % 60_000)) + HOUR_S * 1000;
  if (unit === "day")
    return new Date(time.getFullYear(), time.getMonth(), time.getDate() + 1).getTime();
  return new Date(time.getFullYear(), time.getMonth() + 1, 1).getTime();
}

/** Where each hour, day or month begins within a period, in the browser's time zone. */
export function cutsOf(fromMs: number, toMs: number, unit: Unit): number[] {
  const cuts = [];
  for (let at = nextStart(fromMs, unit); at < toMs; at = nextStart(at, unit)) cuts.push(at);
  return cuts;
}

/** Whether the table is to have rows for each month or day, and why it cannot. */
export function splitIn(
  parameters: URLSearchParams,
  period: Period,
): { each?: Unit; problem?: string } {
  const each = (["month", "day"] as const).find((unit) => unit === parameters.get("each"));
  if (!each || period.problem) return { each };
  const { from_ms, to_ms } = period.bounds();
  if (cutsOf(from_ms, to_ms || now(), each).length <= MOST_PARTS) return { each };
  return {
    each,
    problem:
      each === "month"
        ? t("The period has more than {most, number} months. Choose a shorter one.", {
            most: MOST_PARTS,
          })
        : t("The period has more than {most, number} days. Choose a shorter one.", {
            most: MOST_PARTS,
          }),
  };
}
