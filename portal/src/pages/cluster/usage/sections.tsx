// The parts of a report beside its rows: waits, wasteful jobs, and how busy each month was.
import type { VNode } from "preact";
import type { Reply } from "../../../api/types";
import { visible } from "../../../lib/bytes";
import { exactDuration, percent } from "../../../lib/format";
import { rich, t } from "../../../lib/text";
import { Section } from "../../../ui/Page";
import { Meter } from "../../../ui/states";
import { hours } from "../words";
import type { Measure } from "./groups";
import type { Unit } from "./period";
import { partName, waitOf } from "./Table";

export type Report = Reply<"GET /usage">;

const RESOURCES = { gpu_hours: "gpus", cpu_hours: "cpus" };

export function SameReport({ options }: { options: string }): VNode {
  return (
    <p class="small">
      {rich("The same report is <code>berth usage {options}</code>", { options })}
    </p>
  );
}

function bandName({ from_s, under_s }: Report["waits"][number]): string {
  const from = exactDuration(from_s);
  if (under_s === null) return t("{amount} or more", { amount: from });
  const to = exactDuration(under_s);
  return from_s ? t("{from} to {to}", { from, to }) : t("Under {time}", { time: to });
}

export function Waits({ report }: { report: Report }): VNode {
  const { jobs_started, mean_wait_s, longest_wait_s, waits } = report;
  return (
    <Section title={t("How long jobs waited")}>
      {jobs_started > 0 &&
        waits.map((band) => (
          <Meter
            key={band.from_s}
            label={bandName(band)}
            value={band.jobs}
            max={jobs_started}
            tone="wait"
            text={t("{percent}: {jobs, plural, one {# job} other {# jobs}}", {
              percent: percent(band.percent),
              jobs: band.jobs,
            })}
          />
        ))}
      <p class="small">
        {jobs_started
          ? t("The mean wait was {mean}, and the longest {longest}.", {
              mean: waitOf(mean_wait_s),
              longest: waitOf(longest_wait_s),
            })
          : t("No job whose wait is known started in this period.")}
      </p>
    </Section>
  );
}

interface Props {
  report: Report;
  measure: Measure;
  /** The period, for `berth usage`. */
  options: string;
}

export function Wasteful({ report, measure, options }: Props): VNode {
  const jobs = report.wasteful.filter(({ resource }) => resource === RESOURCES[measure]);

  return (
    <Section
      title={
        measure === "gpu_hours"
          ? t("Jobs that left the most GPU hours unused")
          : t("Jobs that left the most core hours unused")
      }
    >
      {jobs.length ? (
        <table class="usage-table">
          <thead>
            <tr>
              <th>{t("Job")}</th>
              <th>{t("User")}</th>
              <th class="wide">{t("Account")}</th>
              <th class="number wide">{t("Hours held")}</th>
              <th class="number">{t("Use")}</th>
              <th class="number">{t("Unused")}</th>
            </tr>
          </thead>
          <tbody>
            {jobs.map((job) => (
              <tr key={`${job.ref} ${job.attempt}`}>
                <td class="grow">
                  <a class="name" href={`/jobs/${job.ref}`}>
                    {job.ref} {visible(job.name ?? "")}
                  </a>
                </td>
                <td>{visible(job.user)}</td>
                <td class="wide">{job.account ?? "–"}</td>
                <td class="number wide">{hours(job.hours_held)}</td>
                <td class="number">{percent(job.used_percent)}</td>
                <td class="number">{hours(job.hours_wasted)}</td>
              </tr>
            ))}
          </tbody>
        </table>
      ) : (
        <p>{t("No job that was measured left any unused.")}</p>
      )}
      <SameReport options={`${options} --wasteful`} />
    </Section>
  );
}

export function LoadByTime({ report, measure, options, each }: Props & { each: Unit }): VNode {
  const loads = report.load_by_time.filter(
    (load) => load.resource === RESOURCES[measure] && !load.gpu_type && load.held_percent !== null,
  );
  const titles = {
    gpu_hours:
      each === "month"
        ? t("How busy the GPUs were each month")
        : t("How busy the GPUs were each day"),
    cpu_hours:
      each === "month"
        ? t("How busy the cores were each month")
        : t("How busy the cores were each day"),
  };
  return (
    <Section title={titles[measure]}>
      {loads.map(({ from_ms, hours_held, hours_available, held_percent }) => (
        <Meter
          key={from_ms}
          label={partName(from_ms, each)}
          value={held_percent ?? 0}
          max={100}
          text={t("{percent}: {part} of {whole} h", {
            percent: percent(held_percent),
            part: hours(hours_held),
            whole: hours(hours_available),
          })}
        />
      ))}
      <SameReport options={`${options} --summary --by ${each}`} />
    </Section>
  );
}
