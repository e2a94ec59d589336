// What `berth show` tells a job that has ended to ask for next time.
import type { VNode } from "preact";
import { useGet } from "../../api/resource";
import type { Job } from "../../api/types";
import { rich, t } from "../../lib/text";
import { ActionButton } from "../../ui/actions";
import { Notice } from "../../ui/states";
import { rerun } from "./JobActions";

export function Advice({ job }: { job: Job }): VNode | null {
  const advice = useGet("GET /jobs/{job}/advice", { path: { job: job.ref } }).data;
  const hasCompleted = job.state === "completed";
  if (!advice?.options) return null;
  return (
    <Notice tone={hasCompleted ? "good" : "wait"}>
      <div class="row between">
        <span>
          {hasCompleted
            ? rich("Next time, ask for <code>{options}</code>, and it can start sooner.", {
                options: advice.options,
              })
            : rich("Next time, ask for <code>{options}</code>.", { options: advice.options })}
        </span>
        {!hasCompleted && !job.app && (
          <ActionButton work={() => rerun(job, advice.changes)}>
            {t("Run again with that")}
          </ActionButton>
        )}
      </div>
    </Notice>
  );
}
