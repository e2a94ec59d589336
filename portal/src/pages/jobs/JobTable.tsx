// Jobs a page at a time, newest first. The page's place is in the address.
import type { ComponentChildren, VNode } from "preact";
import { call, type Query, withQuery } from "../../api/client";
import { useLoad } from "../../api/resource";
import type { Job } from "../../api/types";
import { visible } from "../../lib/bytes";
import { useNow } from "../../lib/clock";
import { duration, moment } from "../../lib/format";
import { setParameters, useAddress } from "../../lib/router";
import { Badge, Loaded } from "../../ui/states";
import { elapsedS, holdings, jobLink, whereabouts } from "./words";

const PAGE = 50;
const FIELDS =
  "id,ref,name,user,state,reason,tasks,submitted_ms,started_ms,ended_ms,elapsed_s,cpus,gpus,gpu_type,nodes";

interface JobPage {
  jobs: Job[];
  next: number | null;
}

/** The controller ends a page early once it has looked at enough, even if it has found nothing. */
async function loadPage(query: Query, signal: AbortSignal): Promise<JobPage> {
  const jobs: Job[] = [];
  for (let before = query.before; ;) {
    const page = await call<JobPage>(
      "GET",
      withQuery("/jobs", { ...query, before, fields: FIELDS, limit: PAGE - jobs.length }),
      undefined,
      signal,
    );
    jobs.push(...page.jobs);
    if (page.next === null || jobs.length >= PAGE) return { jobs, next: page.next };
    before = page.next;
  }
}

function Rows({ jobs }: { jobs: Job[] }): VNode {
  const nowMs = useNow();
  return (
    <tbody>
      {jobs.map((job) => (
        <tr key={job.ref}>
          <td class="grow">
            <a class="name" href={jobLink(job)}>
              {visible(job.name)}
            </a>
            <small class="name">
              {job.ref} · {visible(job.user)}
            </small>
          </td>
          <td>
            <Badge state={job.state} />
          </td>
          <td class="wide muted clip">{whereabouts(job)}</td>
          <td class="wide">{holdings(job)}</td>
          <td class="number">{job.started_ms !== null && duration(elapsedS(job, nowMs))}</td>
          <td class="wide number muted">{moment(job.submitted_ms)}</td>
        </tr>
      ))}
    </tbody>
  );
}

export function JobTable({ query, empty }: { query: Query; empty: ComponentChildren }): VNode {
  const before = useAddress().searchParams.get("before");
  const all = { ...query, before };
  const page = useLoad(withQuery("", all), (signal) => loadPage(all, signal), {
    topics: ["jobs"],
    keep: true,
    delayMs: query.search ? 150 : 0,
  });
  return (
    <Loaded from={page}>
      {({ jobs, next }) => (
        <>
          {jobs.length ? (
            <div class="card flush">
              <table>
                <thead>
                  <tr>
                    <th>Job</th>
                    <th>State</th>
                    <th class="wide">Where</th>
                    <th class="wide">Size</th>
                    <th class="number">Time</th>
                    <th class="wide number">Submitted</th>
                  </tr>
                </thead>
                <Rows jobs={jobs} />
              </table>
            </div>
          ) : (
            empty
          )}
          {(before || next) && (
            <div class="row end">
              <button disabled={!before} onClick={() => setParameters({ before: null }, false)}>
                Newest
              </button>
              <button disabled={!next} onClick={() => setParameters({ before: next }, false)}>
                Older
              </button>
            </div>
          )}
        </>
      )}
    </Loaded>
  );
}
