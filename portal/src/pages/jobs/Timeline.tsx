import type { VNode } from "preact";
import { call } from "../../api/client";
import { useLoad } from "../../api/resource";
import type { Attempt, Job } from "../../api/types";
import { saidAsHeading } from "../../api/wording";
import { visible } from "../../lib/bytes";
import { duration, moment, withCommas } from "../../lib/format";
import { t } from "../../lib/text";
import { Section } from "../../ui/Page";
import { hasEnded } from "./words";

const OUTCOMES: Partial<Record<string, string>> = {
  stopped: t("Stopped"),
  timeout: t("Timeout"),
  lost: t("Lost"),
  out_of_memory: t("Out of memory"),
  out_of_disk: t("Out of disk"),
};

/** Any other outcome comes with a message. */
function describeEnd({ outcome, exit_code, signal, message }: Attempt): string {
  if (message) return saidAsHeading(message).replace(/\.$/, "");
  if (outcome !== "exited") return OUTCOMES[outcome ?? ""] ?? t("Ended");
  if (signal !== null) return t("Killed by signal {signal}", { signal });
  return exit_code ? t("Exited with status {status}", { status: exit_code }) : t("Completed");
}

function events(job: Job, attempts: Attempt[]): [number, string][] {
  const list: [number, string][] = [
    [job.submitted_ms, t("Submitted by {user}", { user: visible(job.user) })],
  ];
  for (const attempt of attempts) {
    const nodes =
      attempt.allocation.length > 1
        ? t("{count, plural, one {# node} other {# nodes}}", { count: attempt.allocation.length })
        : attempt.allocation[0]?.node;
    list.push([attempt.started_ms, t("Started on {nodes}", { nodes })]);
    if (attempt.ended_ms !== null) list.push([attempt.ended_ms, describeEnd(attempt)]);
  }
  const isUnlisted = job.started_ms !== null && attempts.at(-1)?.started_ms !== job.started_ms;
  if (isUnlisted)
    list.push([
      job.started_ms ?? 0,
      job.nodes ? t("Started on {nodes}", { nodes: job.nodes }) : t("Started"),
    ]);
  if (job.ended_ms !== null && (isUnlisted || job.started_ms === null))
    list.push([
      job.ended_ms,
      job.cancelled_by ? t("Cancelled by {user}", { user: visible(job.cancelled_by) }) : t("Ended"),
    ]);
  return list;
}

export function Timeline({ job }: { job: Job }): VNode {
  const { data } = useLoad(
    job.counts ? null : `${job.state} ${job.attempts}`,
    () => call("GET /jobs/{job}/attempts", { path: { job: job.ref } }),
    { keep: true },
  );
  const limitMs =
    !hasEnded(job) &&
    !job.counts &&
    job.started_ms &&
    job.time_limit_s &&
    job.started_ms + job.time_limit_s * 1000;
  return (
    <Section title={t("Timeline")}>
      <ol class="timeline">
        {events(job, data?.attempts ?? []).map(([atMs, text], at, all) => {
          const sinceS = (atMs - (all[at - 1]?.[0] ?? atMs)) / 1000;
          return (
            <li key={at}>
              {text}
              <small>
                {withCommas([
                  moment(atMs),
                  sinceS >= 1 && t("{time} later", { time: duration(sinceS) }),
                ])}
              </small>
            </li>
          );
        })}
        {!!limitMs && (
          <li class="ahead">
            {t("Reaches its time limit")}
            <small>{moment(limitMs)}</small>
          </li>
        )}
      </ol>
    </Section>
  );
}
