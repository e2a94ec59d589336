import type { VNode } from "preact";
import { me } from "../../../api/client";
import { useGet } from "../../../api/resource";
import type { Node, Occupancy } from "../../../api/types";
import { visible } from "../../../lib/bytes";
import { allOf, gpus, number, partOf, partOfCores } from "../../../lib/format";
import { setParameters, useAddress } from "../../../lib/router";
import { stateName } from "../../../lib/states";
import { t } from "../../../lib/text";
import { DialogButton } from "../../../ui/actions";
import { Search } from "../../../ui/fields";
import { Icon } from "../../../ui/Icon";
import { Empty, Loaded } from "../../../ui/states";
import { ClusterPage } from "../ClusterPage";
import { troubleOf, TROUBLES } from "../words";
import { Invite } from "./Invite";
import { NodeActions } from "./NodeActions";
import { FOLLOW_NODES, NodeCards } from "./NodeCard";
import { NodeMap } from "./NodeMap";
import { Overview } from "./Overview";

// Two rows of cards. More nodes than this are shown as a map.
const MOST_CARDS = 6;

function summary({ nodes, nodes_open: open, resources }: Occupancy): string {
  function sumOf(resource: string, figure: "free" | "total"): number {
    const some = resources.filter((each) => each.resource === resource);
    return some.reduce((sum, each) => sum + each[figure], 0);
  }
  if (!nodes) return t("It has no nodes.");
  const shares = [partOfCores(number(sumOf("cpus", "free")), sumOf("cpus", "total"))];
  if (resources.some(({ resource }) => resource === "gpus"))
    shares.unshift(partOf(number(sumOf("gpus", "free")), gpus(sumOf("gpus", "total"), null)));
  return t(
    "{shares} are free. {open, number} of {nodes, plural, one {# node} other {# nodes}} " +
      "{open, plural, one {takes} other {take}} jobs.",
    { shares: allOf(shares), open, nodes },
  );
}

function matches(node: Node, search: string): boolean {
  const facts = [
    node.name,
    node.state,
    stateName(node.state),
    troubleOf(node)?.label,
    node.reservation && `${stateName("reserved")} ${node.reservation}`,
    node.gpu_types,
    node.gpus_free && t("free"),
    ...node.features,
  ];
  const text = facts.filter(Boolean).join(" ").toLowerCase();
  return search
    .toLowerCase()
    .split(/\s+/)
    .every((word) => text.includes(word));
}

function rank(node: Node): number {
  const trouble = troubleOf(node);
  return trouble ? TROUBLES.indexOf(trouble) : TROUBLES.length;
}

function NodeList({ all }: { all: Node[] }): VNode {
  const parameters = useAddress().searchParams;
  const [search, user] = [parameters.get("search") ?? "", parameters.get("user")];
  const found = all
    .filter((node) => matches(node, search) && (!user || node.users.map(visible).includes(user)))
    .sort((a, b) => rank(a) - rank(b));
  const isFiltered = Boolean(search || user);
  return (
    <>
      {(all.length > MOST_CARDS || isFiltered) && (
        <div class="row">
          <Search
            label={t("Search by name, state or GPU")}
            value={search}
            set={(text) => setParameters({ search: text })}
          />
          {isFiltered && (
            <>
              <span class="muted">
                {user
                  ? t("{count, plural, one {# node} other {# nodes}} with jobs of {user}", {
                      count: found.length,
                      user,
                    })
                  : t("{count, plural, one {# node} other {# nodes}}", { count: found.length })}
              </span>
              <a href="/cluster">{t("Show all")}</a>
              {found.length > 1 && <NodeActions nodes={found} />}
            </>
          )}
        </div>
      )}
      {found.length > MOST_CARDS && <NodeMap nodes={found} />}
      {found.length > 0 && found.length <= MOST_CARDS && (
        <NodeCards names={found.map(({ name }) => name)} />
      )}
      {!found.length && <Empty icon="cluster" title={t("No node matches")} />}
    </>
  );
}

export function Nodes(): VNode {
  const occupancy = useGet("GET /occupancy", {}, FOLLOW_NODES).data;
  const resource = useGet("GET /nodes", { query: { brief: true } }, FOLLOW_NODES);
  return (
    <ClusterPage
      lead={occupancy && summary(occupancy)}
      actions={
        me().admin && (
          <DialogButton
            kind="primary"
            label={
              <>
                <Icon name="plus" />
                {t("Add a machine")}
              </>
            }
          >
            {(close) => <Invite onClose={close} />}
          </DialogButton>
        )
      }
    >
      <Loaded from={resource}>
        {({ nodes }) =>
          nodes.length ? (
            <>
              <Overview nodes={nodes} occupancy={occupancy} />
              <NodeList all={nodes} />
            </>
          ) : (
            <Empty icon="cluster" title={t("No machine has joined yet")} />
          )
        }
      </Loaded>
    </ClusterPage>
  );
}
