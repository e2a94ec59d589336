// What a job's page shows if the job is a workflow.
import "./workflow.css";
import type { VNode } from "preact";
import { useGet } from "../../api/resource";
import type { Job } from "../../api/types";
import { saidAsSentence } from "../../api/wording";
import { visible } from "../../lib/bytes";
import { moment, withFullStop } from "../../lib/format";
import { t } from "../../lib/text";
import { Facts, Section } from "../../ui/Page";
import { Badge, Bar, Loaded, Notice } from "../../ui/states";
import { StageGraph } from "./StageGraph";
import { progressText, type Stage, stageNote, workflowState } from "./words";

const MOST_SHOWN = 100;

export function WorkflowSummary({ job }: { job: Job }): VNode {
  return (
    <>
      <Badge state={workflowState(job)} /> {withFullStop(progressText(job))}
    </>
  );
}

function StageTable({ title, stages }: { title: string; stages: Stage[] }): VNode | null {
  if (!stages.length) return null;
  return (
    <Section title={title}>
      <table>
        <thead>
          <tr>
            <th>{t("Stage")}</th>
            <th>{t("State")}</th>
            <th class="number">{t("Job")}</th>
          </tr>
        </thead>
        <tbody>
          {stages.map((stage) => (
            <tr key={stage.name}>
              <td class="grow">
                <span class="name">{visible(stage.name)}</span>
                <small>{stageNote(stage)}</small>
              </td>
              <td>
                <Badge state={stage.state} />
              </td>
              <td class="number">
                {stage.job !== null && <a href={`/jobs/${stage.job}`}>{stage.job}</a>}
              </td>
            </tr>
          ))}
        </tbody>
      </table>
    </Section>
  );
}

function Stages({ job, stages }: { job: Job; stages: Stage[] }): VNode {
  const shown = stages.filter(({ join }) => !join).length;
  const inStates = (...states: Stage["state"][]): Stage[] =>
    stages.filter(({ state }) => states.includes(state));
  return (
    <>
      <Section title={t("Stages")}>
        <Bar share={job.stages_done / job.stages} tone="good" />
        {shown < job.stages && (
          <p class="muted">
            {t(
              "This is {shown, number} of its {stages, " +
                "plural, one {# stage} other {# " +
                "stages}}: first those that have failed or have a job, and then their neighbours.",
              { shown, stages: job.stages },
            )}
          </p>
        )}
        <StageGraph stages={stages} />
      </Section>
      <StageTable title={t("stages::Failed")} stages={inStates("failed")} />
      <StageTable title={t("In the queue")} stages={inStates("running", "queued", "held")} />
    </>
  );
}

export function WorkflowBody({ job }: { job: Job }): VNode {
  const resource = useGet(
    "GET /jobs/{job}/stages",
    { path: { job: job.ref }, query: { limit: MOST_SHOWN } },
    { topics: ["jobs"] },
  );
  return (
    <div class="stack loose">
      {job.message && (
        <Notice tone={job.state === "failed" ? "bad" : "wait"}>
          {saidAsSentence(job.message)}
        </Notice>
      )}
      <Loaded from={resource}>{({ stages }) => <Stages job={job} stages={stages} />}</Loaded>
      <Section title={t("Details")}>
        <Facts
          rows={[
            [t("Owner"), visible(job.user)],
            [t("File"), job.script_path && <code>{visible(job.script_path)}</code>],
            [t("Part of"), job.workflow && <a href={`/jobs/${job.workflow}`}>{job.workflow}</a>],
            [t("Submitted"), moment(job.submitted_ms)],
            [t("Ended"), job.ended_ms && moment(job.ended_ms)],
          ]}
        />
      </Section>
    </div>
  );
}
