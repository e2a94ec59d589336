// A report's rows, for the whole period or for each month or day of it.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Usage as Row } from "../../../api/types";
import { dateFormat, duration, localTime, number, percent } from "../../../lib/format";
import { isEnglish, t } from "../../../lib/text";
import { hours } from "../words";
import { colourOf, type Grouping, GROUPINGS, type Measure, nameOf } from "./groups";
import type { Unit } from "./period";

const FIRST_ROWS = 50;
// Not for translation.
const ONLY_WIDE = "number wide";

export function waitOf(seconds: number | null): string {
  return seconds === null ? "–" : duration(seconds);
}

/** In English, "2030-01" or "2030-01-31". */
export function partName(fromMs: number | null, each: Unit): string {
  if (isEnglish) return localTime(fromMs ?? 0).slice(0, each === "month" ? 7 : 10);
  const day = each === "month" ? undefined : "2-digit";
  return dateFormat({ year: "numeric", month: "2-digit", day }).format(fromMs ?? 0);
}

interface Props {
  rows: Row[];
  by: Grouping;
  measure: Measure;
  /** The groups, the largest first. */
  names: string[];
  each?: Unit;
}

export function Table({ rows, by, measure, names, each }: Props): VNode {
  const [showsAll, setShowsAll] = useState(false);
  const ranks = new Map(names.map((name, rank) => [name, rank]));
  // A phone has room for the columns of one resource.
  const cellClass = (isOnPhone: boolean): string => (isOnPhone ? "number" : ONLY_WIDE);
  const gpuCell = cellClass(measure === "gpu_hours");
  const cpuCell = cellClass(measure === "cpu_hours");
  const cellOfUse = (cell: string) => (each ? ONLY_WIDE : cell);
  const hasSleep = rows.some((row) => row.gpu_hours_slept > 0);
  return (
    <>
      <table class="usage-table">
        <thead>
          <tr>
            {each && <th>{each === "month" ? t("Month") : t("Day")}</th>}
            <th>{GROUPINGS[by].title}</th>
            <th class="number wide">{t("Attempts")}</th>
            <th class={gpuCell}>{t("GPU hours")}</th>
            {hasSleep && <th class={ONLY_WIDE}>{t("GPU hours won")}</th>}
            <th class={cellOfUse(gpuCell)}>{t("GPU use")}</th>
            <th class={cpuCell}>{t("Core hours")}</th>
            <th class={cellOfUse(cpuCell)}>{t("Core use")}</th>
            <th class="number wide">{t("Mean wait")}</th>
            <th class="number wide">{t("Longest wait")}</th>
          </tr>
        </thead>
        <tbody>
          {rows.slice(0, showsAll ? undefined : FIRST_ROWS).map((row) => (
            <tr key={`${row.from_ms} ${row[by]}`}>
              {each && <td class="part">{partName(row.from_ms, each)}</td>}
              <td class="grow">
                <span
                  class="name swatch"
                  style={{ "--fill": colourOf(ranks.get(nameOf(row, by)) ?? Infinity) }}
                >
                  {nameOf(row, by)}
                </span>
              </td>
              <td class="number wide">{number(row.jobs)}</td>
              <td class={gpuCell}>{hours(row.gpu_hours)}</td>
              {hasSleep && <td class={ONLY_WIDE}>{hours(row.gpu_hours_slept)}</td>}
              <td class={cellOfUse(gpuCell)}>{percent(row.gpu_used_percent)}</td>
              <td class={cpuCell}>{hours(row.cpu_hours)}</td>
              <td class={cellOfUse(cpuCell)}>{percent(row.cpu_used_percent)}</td>
              <td class="number wide">{waitOf(row.mean_wait_s)}</td>
              <td class="number wide">{waitOf(row.longest_wait_s)}</td>
            </tr>
          ))}
        </tbody>
      </table>
      {!showsAll && rows.length > FIRST_ROWS && (
        <div class="row end">
          <button onClick={() => setShowsAll(true)}>
            {t("Show all {count, number}", { count: rows.length })}
          </button>
        </div>
      )}
    </>
  );
}
