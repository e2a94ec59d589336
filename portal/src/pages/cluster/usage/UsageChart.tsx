// The hours that were held in each hour, day or month of a report's period.
import type { VNode } from "preact";
import { call } from "../../../api/client";
import { useLoad } from "../../../api/resource";
import type { Usage } from "../../../api/types";
import { t } from "../../../lib/text";
import { Section } from "../../../ui/Page";
import { Loaded } from "../../../ui/states";
import { dateAndTime, dateFormat } from "../../../lib/format";
import { hours } from "../words";
import { colourOf, type Grouping, type Measure, MOST_COLOURED, nameOf } from "./groups";
import { cutsOf, type Unit, unitFor } from "./period";

const MOST_LABELS = 6;
const LABELS: Record<Unit, Intl.DateTimeFormatOptions> = {
  hour: { hour: "2-digit", minute: "2-digit", hourCycle: "h23" },
  day: { month: "short", day: "numeric" },
  month: { year: "numeric", month: "short" },
};

const EACH: Record<Unit, string> = {
  hour: t("each hour"),
  day: t("each day"),
  month: t("each month"),
};

interface Props {
  fromMs: number;
  toMs: number;
  by: Grouping;
  measure: Measure;
  /** The groups, the largest first. */
  names: string[];
}

interface Part {
  fromMs: number;
  toMs: number;
  rows: Usage[];
}

async function loadParts({ fromMs, toMs, by }: Props, signal: AbortSignal): Promise<Part[]> {
  const cuts = cutsOf(fromMs, toMs, unitFor(fromMs, toMs));
  const { usage } = await call("GET /usage", {
    query: { from_ms: fromMs, to_ms: toMs, by: `${by},time`, cuts_ms: cuts.join() },
    signal,
  });
  return [fromMs, ...cuts].map((startMs, at) => ({
    fromMs: startMs,
    toMs: cuts[at] ?? toMs,
    rows: usage.filter((row) => row.from_ms === startMs),
  }));
}

/** The hours of each group that has a colour, and then of all the others. */
function stackOf({ rows }: Part, { by, measure, names }: Props): number[] {
  const coloured = names.slice(0, MOST_COLOURED);
  const stack = Array<number>(MOST_COLOURED + 1).fill(0);
  for (const row of rows) {
    const rank = coloured.indexOf(nameOf(row, by));
    const at = rank < 0 ? MOST_COLOURED : rank;
    stack[at] = (stack[at] ?? 0) + row[measure];
  }
  return stack;
}

function Columns({ parts, ...props }: Props & { parts: Part[] }): VNode {
  const unit = unitFor(props.fromMs, props.toMs);
  const stacks = parts.map((part) => stackOf(part, props));
  const top = Math.max(...stacks.map((stack) => stack.reduce((sum, held) => sum + held)));
  const labelEvery = Math.ceil(parts.length / MOST_LABELS);
  return (
    <div
      class="columns"
      role="img"
      aria-label={t("Hours held {each}, at most {top}", { each: EACH[unit], top: hours(top) })}
    >
      <small class="top">{t("{hours} h", { hours: hours(top) })}</small>
      {parts.map(({ fromMs, toMs }, at) => (
        <div key={fromMs}>
          {stacks[at]?.map((held, rank) => {
            const name = rank < MOST_COLOURED ? props.names[rank] : t("Others");
            const period = t("{from} to {to}", {
              from: dateAndTime(fromMs),
              to: dateAndTime(toMs),
            });
            return (
              held > 0 && (
                <span
                  key={rank}
                  title={`${name}, ${period}: ${t("{hours} h", { hours: hours(held) })}`}
                  style={{ height: `${(held / top) * 100}%`, background: colourOf(rank) }}
                />
              )
            );
          })}
          {(parts.length - 1 - at) % labelEvery === 0 && (
            <small>{dateFormat(LABELS[unit]).format(fromMs)}</small>
          )}
        </div>
      ))}
    </div>
  );
}

/** It keeps its columns while the period moves on, so give it a key for each other question. */
export function UsageChart(props: Props): VNode {
  const { fromMs, toMs, measure } = props;
  const parts = useLoad(`${fromMs} ${toMs}`, (signal) => loadParts(props, signal), { keep: true });
  const each = EACH[unitFor(fromMs, toMs)];
  return (
    <Section
      title={
        measure === "gpu_hours"
          ? t("GPU hours held {each}", { each })
          : t("Core hours held {each}", { each })
      }
    >
      <div class="usage-chart">
        <Loaded from={parts}>{(data) => <Columns {...props} parts={data} />}</Loaded>
      </div>
    </Section>
  );
}
