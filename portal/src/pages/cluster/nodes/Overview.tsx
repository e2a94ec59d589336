// The three things that one comes to the Nodes page for: what is wrong, what is free, and who holds
// the rest.
import type { ComponentChildren, VNode } from "preact";
import type { Node, Occupancy } from "../../../api/types";
import { said } from "../../../api/wording";
import { visible } from "../../../lib/bytes";
import { amount, gpus, number } from "../../../lib/format";
import { t } from "../../../lib/text";
import { nodeLink, troubleOf, TROUBLES } from "../words";

// More nodes with one trouble than this are reached by a search.
const MOST_NAMED = 8;

function Panel({ title, children }: { title: string; children: ComponentChildren }): VNode {
  return (
    <section class="card" aria-label={title} tabIndex={0}>
      {children}
    </section>
  );
}

function Troubles({ nodes }: { nodes: Node[] }): VNode {
  return (
    <Panel title={t("Needs attention")}>
      <h2>{t("Needs attention")}</h2>
      <ul>
        {TROUBLES.map((trouble) => {
          const some = nodes.filter((node) => troubleOf(node) === trouble);
          const reasons = new Set(some.flatMap(({ reason }) => reason ?? []));
          const search = `/cluster?search=${encodeURIComponent(trouble.label)}`;
          return (
            some.length > 0 && (
              <li key={trouble.label}>
                <a class={`badge ${trouble.tone}`} href={search}>
                  {t("{count, number} {trouble}", { count: some.length, trouble: trouble.label })}
                </a>
                {some.slice(0, MOST_NAMED).map(({ name }) => (
                  <a key={name} href={nodeLink(name)}>
                    {name}
                  </a>
                ))}
                {some.length > MOST_NAMED && (
                  <a href={search}>
                    {t("and {more, number} more", { more: some.length - MOST_NAMED })}
                  </a>
                )}
                {reasons.size > 0 && (
                  <small class="name">{[...reasons].map(said).join(" · ")}</small>
                )}
              </li>
            )
          );
        })}
      </ul>
    </Panel>
  );
}

function Resources({ resources }: { resources: Occupancy["resources"] }): VNode {
  const gpusFirst = resources.toSorted((a, b) => Number(!a.gpu_type) - Number(!b.gpu_type));
  return (
    <Panel title={t("What is free")}>
      <table>
        <thead>
          <tr>
            <th>{t("Resource")}</th>
            <th class="number">{t("Free")}</th>
            <th class="number">{t("resources::Held")}</th>
            <th class="number may-wrap" title={t("No job holds them, and none can start there")}>
              {t("Unavailable")}
            </th>
          </tr>
        </thead>
        <tbody>
          {gpusFirst.map(
            ({ gpu_type, free, free_fractions, lendable, held, lent, unavailable }) => (
              <tr key={gpu_type}>
                <td class="grow">
                  <span class="name">{gpu_type ?? t("Cores")}</span>
                </td>
                <td class="number">
                  <b>{amount(free)}</b>
                  {free_fractions > 0 && (
                    <small title={t("In fractions of GPUs that are partly held")}>
                      {" "}
                      + {amount(free_fractions)}
                    </small>
                  )}
                  {lendable > 0 && (
                    <div
                      class="small"
                      title={t("Left by sleeping jobs, for sessions and short jobs")}
                    >
                      {t("+ {count, number} to borrow", { count: lendable })}
                    </div>
                  )}
                </td>
                <td class="number">
                  {amount(held)}
                  {lent > 0 && <div class="small">{t("{gpus, number} lent", { gpus: lent })}</div>}
                </td>
                <td class="number">{amount(unavailable)}</td>
              </tr>
            ),
          )}
        </tbody>
      </table>
    </Panel>
  );
}

function Holders({ users }: { users: Occupancy["users"] }): VNode {
  return (
    <Panel title={t("Who holds what")}>
      <table>
        <thead>
          <tr>
            <th>{t("Held by")}</th>
            <th>{t("GPUs")}</th>
            <th class="number">{t("Cores")}</th>
            <th class="number">{t("Jobs")}</th>
          </tr>
        </thead>
        <tbody>
          {users.map(({ user, jobs, cpus, gpu_types }) => (
            <tr key={user}>
              <td class="grow">
                <a class="name" href={`/cluster?user=${encodeURIComponent(visible(user))}`}>
                  {visible(user)}
                </a>
              </td>
              <td>
                {gpu_types.map((held) => (
                  <div key={held.type}>{gpus(held.gpus, held.type)}</div>
                ))}
              </td>
              <td class="number">{number(cpus)}</td>
              <td class="number">{number(jobs)}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </Panel>
  );
}

export function Overview({ nodes, occupancy }: { nodes: Node[]; occupancy?: Occupancy }): VNode {
  return (
    <div class="overview">
      {nodes.some(troubleOf) && <Troubles nodes={nodes} />}
      {occupancy && <Resources resources={occupancy.resources} />}
      {!!occupancy?.users.length && <Holders users={occupancy.users} />}
    </div>
  );
}
