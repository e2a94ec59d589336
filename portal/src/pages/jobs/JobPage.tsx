import type { VNode } from "preact";
import { call, me } from "../../api/client";
import { useGet } from "../../api/resource";
import type { Job } from "../../api/types";
import { blockerOf, said, saidAsSentence } from "../../api/wording";
import { visible } from "../../lib/bytes";
import { useNow } from "../../lib/clock";
import { exactDuration, runTime, sentence, size, withCommas } from "../../lib/format";
import { stateName } from "../../lib/states";
import { rich, t } from "../../lib/text";
import { ActionButton } from "../../ui/actions";
import { Facts, Page, Section } from "../../ui/Page";
import { expectedStart } from "../../ui/sizes";
import { Badge, Loaded, Notice } from "../../ui/states";
import { OverlapNotice } from "../cluster/reservations/ReservationNotice";
import { join, locate, pageOf, usePlaces } from "../files/paths";
import { WorkflowBody, WorkflowSummary } from "../workflows/Workflow";
import { Advice } from "./Advice";
import { ArrayTasks } from "./ArrayTasks";
import { JobActions } from "./JobActions";
import { Output } from "./Output";
import { Results } from "./Results";
import { Script } from "./Script";
import { Timeline } from "./Timeline";
import { UseCharts } from "./UseCharts";
import {
  commandLine,
  elapsedS,
  hasEnded,
  itemOf,
  mayManage,
  resourcesText,
  reasonOrNodes,
} from "./words";
import { describeSleep, shownState } from "../sessions/sleep";

interface Props {
  job: Job;
}

function describeFailure({ cause, exit_code, signal }: Job, ran: string): string {
  const killer = signal !== null && /^killed by (.*)/.exec(cause ?? "")?.[1];
  if (killer) return t("It was killed by {signal} after {ran}.", { signal: killer, ran });
  if (exit_code && cause?.startsWith("exit"))
    return t("It exited with status {status} after {ran}.", { status: exit_code, ran });
  return t("It failed after {ran}: {cause}.", { ran, cause: said(cause ?? "") });
}

function describeState(job: Job, ran: string): string {
  const { nodes, progress, cancelled_by } = job;
  const phrases: Partial<Record<Job["state"], string>> = {
    pending: sentence(reasonOrNodes(job) || t("it is about to start")),
    running: progress
      ? t("It is starting on {nodes}: {progress}.", { nodes, progress: said(progress) })
      : t("It has run for {ran} on {nodes}.", { ran, nodes }),
    completed: t("It ran for {ran} on {nodes}.", { ran, nodes }),
    failed: describeFailure(job, ran),
    timeout: t("It reached its time limit after {ran}.", { ran }),
    cancelled: cancelled_by
      ? t("It was cancelled by {user}.", { user: visible(cancelled_by) })
      : "",
    lost: t("Its node, {nodes}, is out of reach. It may still be running.", { nodes }),
  };
  const sleep = job.state === "running" && job.sleep && describeSleep(job.sleep);
  return [phrases[job.state], sleep].filter(Boolean).join(" ");
}

/** Whether its message adds anything to the first line of the page. */
function hasNews(job: Job): boolean {
  const firstLine = describeState(job, "").toLowerCase();
  return !job.counts && !firstLine.includes(said(job.message ?? "").toLowerCase());
}

function StateSummary({ job }: Props): VNode {
  const ran = runTime(elapsedS(job, useNow()));
  const tasks = Object.entries(job.counts ?? {}).map(([state, amount]) =>
    t("{count, number} {state}", { count: Number(amount), state: stateName(state) }),
  );
  return (
    <>
      <Badge state={shownState(job)} />{" "}
      {job.counts
        ? t("{count, plural, one {# task} other {# tasks}}: {states}.", {
            count: job.tasks,
            states: withCommas(tasks),
          })
        : describeState(job, ran)}
    </>
  );
}

function Waiting({ job }: Props): VNode {
  const why = useGet(
    "GET /jobs/{job}/why",
    { path: { job: job.ref } },
    { topics: ["jobs", "nodes"] },
  );
  return (
    <Section title={t("Why it waits")}>
      <Loaded from={why}>
        {(answer) => (
          <>
            <p>
              {blockerOf(answer)} {answer.reason && !job.held && expectedStart(answer)}
            </p>
            {answer.remedies.map(({ options, changes, nodes }) => (
              <Notice key={options} tone="good">
                <div class="row between">
                  <span>
                    {rich("With <code>{options}</code> it starts now on {nodes}.", {
                      options,
                      nodes,
                    })}
                  </span>
                  {mayManage(job) && (
                    <ActionButton
                      work={() =>
                        call("PATCH /jobs/{job}", { path: { job: job.ref }, body: changes })
                      }
                    >
                      {t("Change it")}
                    </ActionButton>
                  )}
                </div>
              </Notice>
            ))}
          </>
        )}
      </Loaded>
    </Section>
  );
}

/** A job that names no folder starts in its owner's home, unless it gets a scratch folder. One with
 * an image may get that too, which shows only when it has ended, with results. */
function startsAtHome(job: Job): boolean {
  if (job.folder || job.stages) return false;
  return (
    !job.request?.portable ||
    (!!job.image && job.state === "completed" && !job.counts && job.results_bytes === null)
  );
}

function Details({ job }: Props): VNode {
  const places = usePlaces();
  const home = job.user === me().user && places ? places.home : `~${job.user}`;
  const folder = startsAtHome(job) ? home : job.folder;
  /** In full, and with a link if Files can show it. */
  function path(name: string | null, isFolder: boolean): VNode | null {
    if (!name) return null;
    const full =
      isFolder || job.folder || !folder || name.startsWith("/") ? name : join(folder, name);
    const mayExist =
      isFolder || (!job.counts && job.started_ms !== null && job.results_bytes === null);
    const place = mayExist ? locate(full, places) : null;
    const text = <code>{visible(full)}</code>;
    return place === null ? text : <a href={pageOf(place, isFolder)}>{text}</a>;
  }
  const code = (text: string | null): VNode | null => (text ? <code>{visible(text)}</code> : null);
  return (
    <Section title={t("Details")}>
      <Facts
        rows={[
          [t("Owner"), visible(job.user)],
          [t("Queue"), job.queue],
          [t("Account"), job.account],
          [t("Service level"), job.qos],
          [t("Size"), withCommas([resourcesText(job), job.memory_bytes && size(job.memory_bytes)])],
          [t("Time limit"), job.time_limit_s ? exactDuration(job.time_limit_s) : t("limit::None")],
          [
            t("Array"),
            job.array_id !== null && !job.counts && (
              <a href={`/jobs/${job.array_id}`}>{job.array_id}</a>
            ),
          ],
          [t("Workflow"), job.workflow && <a href={`/jobs/${job.workflow}`}>{job.workflow}</a>],
          [t("Item"), code(itemOf(job))],
          [t("Image"), code(job.image)],
          [t("Mounts"), code(job.mounts.join(", "))],
          [t("Command"), code(commandLine(job))],
          [t("Folder"), path(folder, true)],
          [t("Output"), path(job.output, false)],
          [t("Errors"), job.error !== job.output && path(job.error, false)],
        ]}
      />
    </Section>
  );
}

function Body({ job }: Props): VNode {
  const hasRun = !job.counts && job.started_ms !== null;
  const hasResults = job.results_bytes !== null && (hasEnded(job) || job.state === "pending");
  const hasLog = !job.counts && job.attempts > 0;
  return (
    <div class="split">
      <div class="stack loose">
        {job.message && hasNews(job) && (
          <Notice tone={job.state === "failed" ? "bad" : "wait"}>
            {saidAsSentence(job.message)}
          </Notice>
        )}
        {job.reason && <Waiting job={job} />}
        {job.state === "running" && !job.counts && (
          <OverlapNotice id={job.id} isSession={!!job.app} />
        )}
        {hasRun && hasEnded(job) && mayManage(job) && <Advice key={job.attempts} job={job} />}
        {job.counts && <ArrayTasks job={job} />}
        {hasLog && mayManage(job) && <Output job={job} />}
        {hasRun && mayManage(job) && hasResults && <Results job={job} />}
        {mayManage(job) && !job.app && <Script job={job} />}
        {hasRun && <UseCharts job={job} />}
        {!mayManage(job) && (
          <p class="muted">
            {t("Its output and results are private to {user}.", { user: visible(job.user) })}
          </p>
        )}
      </div>
      <div class="stack loose">
        <Timeline job={job} />
        <Details job={job} />
      </div>
    </div>
  );
}

export function JobPage({ jobRef }: { jobRef: string }): VNode {
  const resource = useGet("GET /jobs/{job}", { path: { job: jobRef } }, { topics: ["jobs"] });
  const job = resource.data;
  return (
    <Page
      above={
        <nav class="crumbs" aria-label={t("Place")}>
          <a href="/jobs">{t("Jobs")}</a>
          <span>{visible(jobRef)}</span>
        </nav>
      }
      title={job ? visible(job.name) : t("Job {job}", { job: visible(jobRef) })}
      lead={job && (job.stages ? <WorkflowSummary job={job} /> : <StateSummary job={job} />)}
      actions={job && mayManage(job) && <JobActions job={job} />}
    >
      <Loaded from={resource}>
        {(data) => (data.stages ? <WorkflowBody job={data} /> : <Body job={data} />)}
      </Loaded>
    </Page>
  );
}
