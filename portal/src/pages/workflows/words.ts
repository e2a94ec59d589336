// How workflows are put into words.
import type { Job, Reply } from "../../api/types";
import { said } from "../../api/wording";
import { withCommas } from "../../lib/format";
import { t } from "../../lib/text";

export type Stage = Reply<"GET /jobs/{job}/stages">["stages"][number];

export const PROGRESS_FIELDS = ["stages", "stages_done", "stages_failed", "cancelled_by"] as const;
type Progress = Pick<Job, (typeof PROGRESS_FIELDS)[number]>;

/** A workflow's own job is pending for as long as its stages run, but people call that running. */
export function workflowState(job: Progress & Pick<Job, "state" | "held" | "started_ms">): string {
  if (job.state !== "pending") return job.state;
  if (job.cancelled_by) return "stopping";
  if (job.held) return "held";
  return job.started_ms === null ? "pending" : "running";
}

export function progressText(job: Progress): string {
  const { stages, stages_done: done, stages_failed: failed } = job;
  return withCommas([
    t("{done, number} of {stages, plural, one {# stage} other {# stages}} done", { done, stages }),
    failed && t("{failed, number} failed", { failed }),
  ]);
}

const NOT_SUBMITTED = -1001;
const CANCELLED = -1002;

function cause({ message, status }: Stage): string {
  if (message) return said(message);
  if (status === NOT_SUBMITTED) return t("it could not submit its job");
  if (status === CANCELLED) return t("its job was cancelled");
  return status < 0
    ? t("killed by signal {signal}", { signal: -status })
    : t("exit code {status}", { status });
}

export function stageNote(stage: Stage): string {
  return [
    stage.role === "pre" && t("its pre job"),
    stage.role === "post" && t("its post job"),
    stage.state === "failed" && cause(stage),
    stage.retries > 0 &&
      t("retried {count, plural, one {# time} other {# times}}", { count: stage.retries }),
  ]
    .filter(Boolean)
    .join("; ");
}
