import type { VNode } from "preact";
import { useGet } from "../../api/resource";
import type { Limit, Queue } from "../../api/types";
import { said } from "../../api/wording";
import { visible } from "../../lib/bytes";
import {
  cores,
  exactDuration,
  gpus,
  number,
  partOf,
  series,
  size,
  withCommas,
} from "../../lib/format";
import { t } from "../../lib/text";
import { Facts } from "../../ui/Page";
import { Loaded, Notice } from "../../ui/states";
import { ClusterPage } from "./ClusterPage";

const SUBJECTS = {
  queue: t("All its jobs together"),
  account: t("Each account"),
  user: t("Each user"),
  job: t("Each job"),
  node: t("On each node"),
};

function amounts(limit: Limit): string {
  const { max_cpus, max_gpus, max_jobs, max_memory_bytes, max_processes, max_submitted } = limit;
  return withCommas([
    max_gpus !== null && gpus(max_gpus, null),
    ...limit.max_gpus_by_type.map((entry) => {
      const [type = "", amount] = entry.split(":");
      return Number.isFinite(Number(amount)) && gpus(Number(amount), type);
    }),
    max_memory_bytes !== null && t("{size} of memory", { size: size(max_memory_bytes) }),
    max_submitted !== null &&
      t("{count, plural, one {# submitted job} other {# submitted jobs}}", {
        count: max_submitted,
      }),
    max_cpus !== null && cores(max_cpus),
    max_jobs !== null &&
      t("{count, plural, one {# running job} other {# running jobs}}", { count: max_jobs }),
    max_processes !== null &&
      t("{count, plural, one {# process} other {# processes}}", { count: max_processes }),
  ]);
}

function ownLimitText(row: Limit): string {
  const { applies_to, account, qos, limit } = row;
  const most = amounts(row);
  if (applies_to === "caller")
    return limit
      ? t("Where it applies, you may hold at most {most}.", { most })
      : t("In all queues together, you may hold at most {most}.", { most });
  const holder =
    applies_to === "account" && !qos && !limit
      ? t("the account {account}", { account })
      : said(row.holder ?? "");
  return limit
    ? t("Where it applies, {holder} may hold at most {most}.", { holder, most })
    : t("In all queues together, {holder} may hold at most {most}.", { holder, most });
}

function OwnLimits({ limits }: { limits: Limit[] }): VNode | null {
  if (!limits.length) return null;
  return (
    <Notice tone="plain">
      {limits.map((limit) => (
        <p key={limit.holder}>{ownLimitText(limit)}</p>
      ))}
    </Notice>
  );
}

function QueueCard({ queue, limits }: { queue: Queue; limits: Limit[] }): VNode {
  const time = (seconds: number | null) =>
    seconds === null ? t("No limit") : exactDuration(seconds);
  const people = [
    ...queue.users,
    ...queue.groups.map((group) => t("the group {group}", { group })),
  ];
  return (
    <article class="card queue" aria-label={t("Queue {name}", { name: queue.name })}>
      <header>
        <div>
          <h2>{queue.name}</h2>
          <small class="name" title={queue.nodes}>
            {queue.nodes || t("No nodes")}
          </small>
        </div>
        {queue.default && <span class="badge plain">{t("Default")}</span>}
      </header>
      <Facts
        rows={[
          [t("Running"), number(queue.running)],
          [t("Waiting"), number(queue.pending)],
          [t("Nodes up"), partOf(number(queue.nodes_up), number(queue.node_count))],
          [t("Size"), withCommas([cores(queue.cpus), gpus(queue.gpus, null)])],
          [t("Longest time"), time(queue.max_time_s)],
          [t("If a job names none"), time(queue.default_time_s)],
          [
            t("One job"),
            queue.max_nodes !== null &&
              t("At most {count, plural, one {# node} other {# nodes}}", {
                count: queue.max_nodes,
              }),
          ],
          ...Object.entries(SUBJECTS).map(([subject, title]): [string, string | undefined] => {
            const limit = limits.find(({ applies_to }) => applies_to === subject);
            return [title, limit && t("At most {most}", { most: amounts(limit) })];
          }),
          [t("Priority"), queue.priority !== 0 && number(queue.priority)],
          [t("Open to"), series(people.map(visible)) || t("Everyone")],
        ]}
      />
    </article>
  );
}

export function Queues(): VNode {
  const resource = useGet("GET /queues", {}, { topics: ["jobs", "nodes", "config"] });
  const limits = useGet("GET /limits", {}, { topics: ["config"] });
  const all = resource.data?.queues;
  const defaultQueue = all?.find((queue) => queue.default)?.name;
  return (
    <ClusterPage
      lead={
        all &&
        t(
          "{count, plural, one {# queue} other {# queues}}. A job that names none goes to {queue}.",
          { count: all.length, queue: defaultQueue },
        )
      }
    >
      <Loaded from={resource}>
        {({ queues }) => (
          <Loaded from={limits}>
            {({ limits: rows }) => (
              <>
                <OwnLimits limits={rows.filter(({ queue }) => !queue)} />
                <div class="cards">
                  {queues.map((queue) => (
                    <QueueCard
                      key={queue.name}
                      queue={queue}
                      limits={rows.filter((row) => row.queue === queue.name)}
                    />
                  ))}
                </div>
              </>
            )}
          </Loaded>
        )}
      </Loaded>
    </ClusterPage>
  );
}
