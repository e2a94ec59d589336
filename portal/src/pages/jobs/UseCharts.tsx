import type { VNode } from "preact";
import { call } from "../../api/client";
import { useLoad } from "../../api/resource";
import type { Job, Sample, Use } from "../../api/types";
import {
  DAY_S,
  duration,
  HOUR_S,
  number,
  partOf,
  partOfCores,
  percent,
  size,
} from "../../lib/format";
import { t } from "../../lib/text";
import { Chart } from "../../ui/Chart";
import { Section } from "../../ui/Page";
import { Loaded } from "../../ui/states";
import { hasEnded } from "./words";

const STEPS_S = [
  1,
  2,
  5,
  10,
  30,
  60,
  120,
  300,
  600,
  1800,
  ...[1, 3, 6, 12].map((hours) => hours * HOUR_S),
  ...[1, 2, 7, 30, 365].map((days) => days * DAY_S),
];
const wholePercent = (value: number): string => percent(Math.round(value));

/** The figures that `berth show` gives, for each kind of sample. */
function summaries(job: Job, use: Use): Partial<Record<keyof Sample, string>> {
  const { cpu_ms, run_ms, peak_memory_bytes, gpu_percent, peak_gpu_memory_bytes } = use;
  // Until it has ended, only its first node's CPU time is known.
  const cpus = hasEnded(job) ? job.cpus : (job.allocation[0]?.cpus ?? job.cpus);
  function peak(bytes: number | null, outOf?: number | null): string {
    if (bytes === null) return "";
    return t("peak {size}", { size: outOf ? partOf(size(bytes), size(outOf)) : size(bytes) });
  }
  return {
    cpus:
      cpu_ms === null || !run_ms
        ? ""
        : partOfCores(wholePercent((100 * cpu_ms) / (cpus * run_ms)), cpus),
    memory_bytes: peak(peak_memory_bytes, job.memory_bytes),
    gpu_percent:
      gpu_percent === null ? "" : t("{percent} busy", { percent: wholePercent(gpu_percent) }),
    gpu_memory_bytes: peak(peak_gpu_memory_bytes),
  };
}

function Charts({ job, use }: { job: Job; use: Use }): VNode {
  const { samples } = use;
  const lines: [string, keyof Sample, number, (value: number) => string][] = [
    ["CPU", "cpus", job.allocation[0]?.cpus ?? job.cpus, number],
    [t("Memory"), "memory_bytes", job.memory_bytes ?? 0, size],
    ["GPU", "gpu_percent", 100, wholePercent],
    [t("GPU memory"), "gpu_memory_bytes", 0, size],
  ];
  return (
    <div class="charts">
      {lines.map(([title, key, max, format]) => {
        const ys = samples.map((sample) => sample[key]);
        const summary = summaries(job, use)[key] ?? "";
        return (
          ys.some((y) => y !== null) && (
            <Chart
              key={key}
              {...{ title, summary, ys, max }}
              xs={samples.map((sample) => sample.at_s)}
              formatX={duration}
              formatY={format}
              xSteps={STEPS_S}
            />
          )
        );
      })}
    </div>
  );
}

export function UseCharts({ job }: { job: Job }): VNode {
  const ended = hasEnded(job);
  const use = useLoad(
    `${job.state} ${job.attempts}`,
    (signal) => call("GET /jobs/{job}/use", { path: { job: job.ref }, signal }),
    { keep: true, everyMs: ended ? undefined : 3000 },
  );
  return (
    <Section title={t("Use")}>
      <Loaded from={use}>
        {(used) =>
          used.samples.length > 1 ? (
            <Charts job={job} use={used} />
          ) : (
            <p class="muted">
              {ended
                ? t("It was too short for a chart.")
                : t("Charts appear once it has run for a little while.")}{" "}
              {ended &&
                used.cpu_ms !== null &&
                used.peak_memory_bytes !== null &&
                t("It used {seconds} s of CPU time, and {memory} of memory at most.", {
                  seconds: number(used.cpu_ms / 1000),
                  memory: size(used.peak_memory_bytes),
                })}
            </p>
          )
        }
      </Loaded>
    </Section>
  );
}
