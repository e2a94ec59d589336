// A few nodes in full, with each GPU and who holds it.
import type { VNode } from "preact";
import { me } from "../../../api/client";
import { type JobFilter, listJobs } from "../../../api/jobs";
import { type LoadOptions, useGet, useLoad } from "../../../api/resource";
import type { Device, Job, Node } from "../../../api/types";
import { said, saidAsSentence } from "../../../api/wording";
import { visible } from "../../../lib/bytes";
import { number, partOf, percent, series, size, withDecimals } from "../../../lib/format";
import { stateName } from "../../../lib/states";
import { linkTo, rich, t } from "../../../lib/text";
import { Badge, Bar, Empty, Loaded, Meter } from "../../../ui/states";
import { jobLink } from "../../jobs/words";

import { NodeActions } from "./NodeActions";

/** It also polls, since neither a GPU's load nor the start of a reservation raises an event. */
export const FOLLOW_NODES: LoadOptions = { topics: ["nodes", "jobs", "config"], everyMs: 5000 };

const HOLDER_FIELDS = ["id", "ref", "tasks", "name", "user", "allocation", "sleep"] as const;
type Holder = Pick<Job, (typeof HOLDER_FIELDS)[number]>;

function holderName(job: Holder, { lent }: Device): string {
  const user = visible(job.user);
  if (!["asleep", "waiting"].includes(job.sleep?.state ?? "")) return user;
  return lent ? t("Lent by {user}", { user }) : t("{user} (asleep)", { user });
}

function Holdings({ node, device, jobs }: { node: Node; device: Device; jobs: Holder[] }): VNode {
  const holdings = jobs.flatMap((job) =>
    job.allocation
      .filter((share) => share.node === node.name)
      .flatMap((share) => share.gpus.filter(({ uuid }) => uuid === device.uuid))
      .map(({ share }) => ({ job, share })),
  );
  return (
    <>
      {holdings.map(({ job, share }) => (
        <span key={job.id}>
          <a
            href={jobLink(job)}
            title={t("Job {job}, {name}", { job: job.ref, name: visible(job.name) })}
          >
            {holderName(job, device)}
          </a>
          {share < 1 && ` ${t("holds {share, number}", { share })}`}
        </span>
      ))}
    </>
  );
}

/** What has become of the part of a GPU that no job holds. */
function restOf(node: Node, { problem, used, free, claimed }: Device): string {
  if (problem) return t("Withdrawn: {problem}", { problem: said(problem) });
  if (free) return used ? t("{free, number} free", { free }) : t("Free");
  if (used >= 1) return "";
  if (claimed && !node.unavailable) return t("Free to borrow");
  const cause = node.unavailable ? said(stateName(node.unavailable)) : t("no core is free");
  return t("Unavailable: {cause}", { cause });
}

function gpuClass({ problem, used, free, claimed }: Device): string {
  if (problem) return "broken";
  if (used) return "held";
  return free || claimed ? "" : "unavailable";
}

function Gpu({ node, device, jobs }: { node: Node; device: Device; jobs: Holder[] }): VNode {
  const { index, type, rated_memory_bytes, busy_percent } = device;
  return (
    <li class={gpuClass(device)}>
      <span>
        <b>{type}</b>{" "}
        <small>
          #{index}
          {rated_memory_bytes && ` · ${size(rated_memory_bytes)}`}
        </small>
      </span>
      <Holdings node={node} device={device} jobs={jobs} />
      <span>{restOf(node, device)}</span>
      {busy_percent !== null && (
        <span class="load">
          <Bar share={busy_percent / 100} tone="good" />
          <small>{t("{percent} busy", { percent: percent(busy_percent) })}</small>
        </span>
      )}
    </li>
  );
}

function Notes({ node }: { node: Node }): VNode {
  return (
    <>
      {node.state === "down" && (
        <p>
          {node.drained
            ? t("It is not connected, and is also drained.")
            : t("It is not connected.")}{" "}
          {me().admin && rich("It comes back when you run <code>berth-node start</code> there.")}
        </p>
      )}
      {node.reason && <p>{saidAsSentence(node.reason)}</p>}
      {node.gpu_trouble && <p>{saidAsSentence(node.gpu_trouble)}</p>}
      {node.reservation && (
        <p>
          {rich("It is reserved for <a>{name}</a>.", {
            a: linkTo("/cluster/reservations"),
            name: node.reservation,
          })}
        </p>
      )}
    </>
  );
}

function NodeCard({ node, jobs }: { node: Node; jobs: Holder[] }): VNode {
  return (
    <article class="card node" aria-label={t("Node {name}", { name: node.name })}>
      <header>
        <div>
          <h2>{node.name}</h2>
          <small>
            {node.state === "absent"
              ? t("It has not joined")
              : [node.system, node.arch, node.rehearsed && t("rehearsed")]
                  .filter(Boolean)
                  .join(" · ")}
          </small>
        </div>
        {node.reservation && <Badge state="reserved" />}
        <Badge state={node.state} />
      </header>
      <Notes node={node} />
      <Meter
        label={t("Cores held")}
        value={node.cpus_used}
        max={node.cpus}
        text={partOf(number(node.cpus_used), number(node.cpus))}
      />
      <Meter
        label={t("Memory held")}
        value={node.memory_used_bytes}
        max={node.memory_bytes}
        text={partOf(size(node.memory_used_bytes), size(node.memory_bytes))}
      />
      {node.load !== null && node.system_memory_free_bytes !== null && (
        <p class="small">
          {t("The machine has a load of {load}, and {memory} of memory free.", {
            load: withDecimals(node.load, 2),
            memory: size(node.system_memory_free_bytes),
          })}
        </p>
      )}
      {node.devices.length > 0 && (
        <ul class="gpus" aria-label={t("GPUs")}>
          {node.devices.map((device) => (
            <Gpu key={device.index} node={node} device={device} jobs={jobs} />
          ))}
        </ul>
      )}
      <footer class="row between">
        <span class="muted">
          {node.jobs
            ? t("{count, plural, one {# job} other {# jobs}} of {users}", {
                count: node.jobs,
                users: series(node.users.map(visible)),
              })
            : t("No jobs")}
        </span>
        <NodeActions nodes={[node]} />
      </footer>
    </article>
  );
}

/** The jobs that hold GPUs on these nodes. */
function useHolders(names: string): Holder[] {
  const filter: JobFilter = {
    node: names,
    state: "running,stopping,yielding,lost",
    // Not for translation.
    where: "gpus > 0",
  };
  const load = (signal: AbortSignal) => listJobs(filter, HOLDER_FIELDS, signal);
  return useLoad(names, load, { topics: ["jobs"] }).data?.jobs ?? [];
}

export function NodeCards({ names }: { names: string[] }): VNode {
  const key = names.toSorted().join();
  const resource = useGet("GET /nodes", { query: { names: key } }, { ...FOLLOW_NODES, keep: true });
  const jobs = useHolders(key);
  return (
    <Loaded from={resource}>
      {({ nodes }) =>
        nodes.length ? (
          <div class="cards">
            {names
              .flatMap((name) => nodes.filter((node) => node.name === name))
              .map((node) => (
                <NodeCard key={node.name} node={node} jobs={jobs} />
              ))}
          </div>
        ) : (
          <Empty icon="cluster" title={t("There is no such node")} />
        )
      }
    </Loaded>
  );
}
