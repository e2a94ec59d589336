// The buttons at the top of a job's page.
import type { VNode } from "preact";
import { call, me } from "../../api/client";
import type { Body, Job } from "../../api/types";
import { said } from "../../api/wording";
import { visible } from "../../lib/bytes";
import { t } from "../../lib/text";
import { ActionButton, Dialog, DialogButton, toast } from "../../ui/actions";
import { SleepButton } from "../sessions/SleepButton";
import { hasEnded, tasksIn, UNSUCCESSFUL } from "./words";

interface Props {
  job: Job;
}

export async function rerun(job: Job, body: Body<"POST /jobs/{jobs}/rerun">): Promise<void> {
  const { messages } = await call("POST /jobs/{jobs}/rerun", { path: { jobs: job.ref }, body });
  messages.map(said).forEach(toast);
}

function RerunArray({ job }: Props): VNode {
  const failed = tasksIn(job, UNSUCCESSFUL);
  const completed = tasksIn(job, ["completed"]);
  return (
    <>
      {failed > 0 && (
        <DialogButton label={t("Run failed tasks again")} kind="primary">
          {(close) => (
            <Dialog
              title={t("Run {count, plural, one {# task} other {# tasks}} again?", {
                count: failed,
              })}
              verb={t("Run again")}
              work={() => rerun(job, { failed: true })}
              onClose={close}
            >
              <p>
                {t(
                  "These failed, reached their time limit or were cancelled. Each keeps its " +
                    "id, and adds to its log. The other tasks are left as they are.",
                )}
              </p>
            </Dialog>
          )}
        </DialogButton>
      )}
      {completed > 0 && hasEnded(job) && (
        <DialogButton label={t("Run all again")}>
          {(close) => (
            <Dialog
              title={t("Run all {count, plural, one {# task} other {# tasks}} again?", {
                count: job.tasks,
              })}
              verb={t("Run all again")}
              danger
              work={() => rerun(job, {})}
              onClose={close}
            >
              <p>
                {t(
                  "This includes {count, plural, one {# task} other {# tasks}} that completed, " +
                    "and may write over their files.",
                  { count: completed },
                )}
              </p>
            </Dialog>
          )}
        </DialogButton>
      )}
    </>
  );
}

function effectOfCancelling(job: Job): string {
  if (job.stages) return t("Every stage that has not ended is stopped.");
  return job.counts
    ? t("Every task that has not ended is stopped.")
    : t("It is stopped, and keeps what it has written so far.");
}

function Control({ job }: Props): VNode {
  const act = (verb: "hold" | "release" | "cancel") => (): Promise<unknown> =>
    call(`POST /jobs/{jobs}/${verb}`, { path: { jobs: job.ref } });
  return (
    <>
      {(job.state === "pending" || tasksIn(job, ["pending"]) > 0) && (
        <>
          {/* Some tasks of an array may be held, and others not. */}
          {(!job.held || job.counts) && <ActionButton work={act("hold")}>{t("Hold")}</ActionButton>}
          {(job.held || job.counts) && (
            <ActionButton work={act("release")}>{t("Release")}</ActionButton>
          )}
        </>
      )}
      {job.state === "running" && !job.counts && job.node_count === 1 && (
        <SleepButton job={job.ref} sleep={job.sleep} />
      )}
      <DialogButton label={job.stages ? t("Cancel workflow") : t("Cancel job")}>
        {(close) => (
          <Dialog
            title={t("Cancel {name}?", { name: visible(job.name) })}
            verb={t("Yes, cancel it")}
            refusal={t("No, go back")}
            danger
            work={act("cancel")}
            onClose={close}
          >
            <p>{effectOfCancelling(job)}</p>
          </Dialog>
        )}
      </DialogButton>
    </>
  );
}

export function JobActions({ job }: Props): VNode {
  return (
    <>
      {job.counts && <RerunArray job={job} />}
      {!job.counts && !job.app && hasEnded(job) && (
        <ActionButton work={() => rerun(job, { failed: job.stages_done < job.stages })}>
          {job.stages_done < job.stages ? t("Run again from the failure") : t("Run again")}
        </ActionButton>
      )}
      {job.user === me().user && !job.app && !job.stages && (
        <a class="button" href={`/jobs/new?from=${encodeURIComponent(job.ref)}`}>
          {t("Edit as a new job")}
        </a>
      )}
      {!hasEnded(job) && <Control job={job} />}
    </>
  );
}
