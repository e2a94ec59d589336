// Jobs a page at a time, newest first. The page's place is in the address.
import "./jobs.css";
import type { ComponentChildren, VNode } from "preact";
import { type JobFilter, type JobList, listJobs } from "../../api/jobs";
import { useLoad } from "../../api/resource";
import type { Job } from "../../api/types";
import { said } from "../../api/wording";
import { visible } from "../../lib/bytes";
import { useNow } from "../../lib/clock";
import { duration, moment } from "../../lib/format";
import { setParameters, useAddress } from "../../lib/router";
import { t } from "../../lib/text";
import { type Selection, Tick, TickAll, useSelection } from "../../ui/selection";
import { Badge, Loaded } from "../../ui/states";
import { shownState } from "../sessions/sleep";
import { PROGRESS_FIELDS, progressText, workflowState } from "../workflows/words";
import { BulkActions, TARGET_FIELDS } from "./BulkActions";
import { elapsedS, itemOf, jobLink, mayManage, reasonOrNodes, resourcesText } from "./words";

const PAGE = 50;
const FIELDS = [
  ...TARGET_FIELDS,
  ...PROGRESS_FIELDS,
  "id",
  "name",
  "item",
  "items_are",
  "reason",
  "cause",
  "submitted_ms",
  "started_ms",
  "ended_ms",
  "elapsed_s",
  "cpus",
  "gpus",
  "gpu_type",
  "nodes",
  "sleep",
] as const;

type Field = (typeof FIELDS)[number];

function Rows({ selection }: { selection: Selection<Pick<Job, Field>> }): VNode {
  const nowMs = useNow();
  return (
    <tbody>
      {selection.rows.map((job) => (
        <tr key={job.ref}>
          <Tick selection={selection} row={job} name={job.ref} />
          <td class="grow">
            <a class="name" href={jobLink(job)}>
              {visible(job.name)}
            </a>
            <small class="name">
              {job.ref} · {visible(job.user)}
              {itemOf(job) && ` · ${visible(itemOf(job))}`}
            </small>
          </td>
          <td>
            {job.stages ? (
              <Badge state={workflowState(job)} />
            ) : (
              <Badge state={job.held && job.state === "pending" ? "held" : shownState(job)} />
            )}
            {job.state === "failed" && !job.stages && (
              <small class="cause">{said(job.cause ?? "")}</small>
            )}
          </td>
          <td class="wide muted clip">{job.stages ? progressText(job) : reasonOrNodes(job)}</td>
          <td class="wide">{job.stages ? t("Workflow") : resourcesText(job)}</td>
          <td class="number elapsed">
            {job.started_ms !== null && duration(elapsedS(job, nowMs))}
          </td>
          <td class="wide number muted">{moment(job.submitted_ms)}</td>
        </tr>
      ))}
    </tbody>
  );
}

interface Props {
  query: JobFilter;
  empty: ComponentChildren;
}

function TablePage({
  query,
  empty,
  before,
  page: { jobs, next },
}: Props & { before?: number; page: JobList<Field> }): VNode {
  const selection = useSelection(jobs, ({ ref }) => ref, { allows: mayManage, standsStill: true });
  const hasOtherPages = !!(before ?? next);
  return (
    <>
      {selection.rows.length ? (
        <div class="card flush">
          <table>
            <thead>
              <tr>
                <TickAll selection={selection} />
                <th>{t("Job")}</th>
                <th>{t("State")}</th>
                <th class="wide">{t("Where")}</th>
                <th class="wide">{t("Size")}</th>
                <th class="number">{t("Time")}</th>
                <th class="wide number">{t("Submitted")}</th>
              </tr>
            </thead>
            <Rows selection={selection} />
          </table>
        </div>
      ) : (
        empty
      )}
      {selection.chosen.length > 0 && (
        <small>{t("The list is not brought up to date while jobs are selected.")}</small>
      )}
      {hasOtherPages && (
        <div class="row end">
          <button disabled={!before} onClick={() => setParameters({ before: null }, false)}>
            {t("Newest")}
          </button>
          <button disabled={!next} onClick={() => setParameters({ before: next }, false)}>
            {t("Older")}
          </button>
        </div>
      )}
      <BulkActions
        key={selection.chosen.length}
        selection={selection}
        filter={hasOtherPages ? query : undefined}
      />
    </>
  );
}

export function JobTable({ query, empty }: Props): VNode {
  const before = Number(useAddress().searchParams.get("before")) || undefined;
  const key = JSON.stringify([query, before]);
  // An earlier page is shown until the next has come, and its selection goes with its own query.
  async function load(signal: AbortSignal) {
    const page = await listJobs({ ...query, before }, FIELDS, signal, PAGE);
    return { key, query, before, page };
  }
  const loaded = useLoad(key, load, {
    topics: ["jobs"],
    keep: true,
    delayMs: query.search ? 150 : 0,
  });
  return (
    <Loaded from={loaded}>
      {({ key: shown, ...rest }) => <TablePage key={shown} {...rest} empty={empty} />}
    </Loaded>
  );
}
