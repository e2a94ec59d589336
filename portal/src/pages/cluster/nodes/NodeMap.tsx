// Many nodes on one screen: a tile for each, which fills as jobs take the node.
import type { VNode } from "preact";
import type { Node } from "../../../api/types";
import { said } from "../../../api/wording";
import { visible } from "../../../lib/bytes";
import { amount, partOf, series } from "../../../lib/format";
import { stateName } from "../../../lib/states";
import { t } from "../../../lib/text";
import { nodeLink, troubleOf } from "../words";

// Beyond this many, tiles with names no longer fit on a laptop's screen.
const MOST_NAMED = 80;

interface Look {
  label: string;
  tone: string;
  mark: string;
}

const RESERVED: Look = { label: stateName("reserved"), tone: "wait", mark: "R" };
const UNAVAILABLE: Look = { label: t("unavailable"), tone: "plain", mark: "–" };

/** Undefined for a node that simply takes jobs. */
function lookOf(node: Node): Look | undefined {
  if (node.unavailable === "reserved") return troubleOf(node) ?? RESERVED;
  return troubleOf(node) ?? (node.unavailable ? UNAVAILABLE : undefined);
}

function freeText(node: Node, share = partOf): string {
  return node.gpus
    ? t("{share} GPUs free", { share: share(amount(node.gpus_free), amount(node.gpus)) })
    : t("{share} cores free", { share: share(amount(node.cpus_free), amount(node.cpus)) });
}

function description(node: Node, look: Look | undefined): string {
  return [
    `${node.name}: ${look?.label ?? stateName(node.state)}`,
    node.reason && said(node.reason),
    freeText(node),
    node.gpus_used && t("{gpus, number} held", { gpus: node.gpus_used }),
    node.gpus_lent && t("{gpus, number} lent", { gpus: node.gpus_lent }),
    node.gpu_types,
    node.users.length && t("jobs of {users}", { users: series(node.users.map(visible)) }),
  ]
    .filter(Boolean)
    .join("; ");
}

function Tile({ node, named }: { node: Node; named: boolean }): VNode {
  const look = lookOf(node);
  const held = node.gpus ? node.gpus_used / node.gpus : node.cpus_used / (node.cpus || 1);
  const text = description(node, look);
  return (
    <a
      href={nodeLink(node.name)}
      class={look ? `marked ${look.tone}` : undefined}
      style={{ "--held": `${Math.min(held, 1) * 100}%` }}
      title={text}
      aria-label={named ? undefined : text}
    >
      {named ? (
        <>
          <b class="name">{node.name}</b>
          <span class="name">{look?.label ?? freeText(node, (free, all) => `${free}/${all}`)}</span>
        </>
      ) : (
        look?.mark
      )}
    </a>
  );
}

function Legend({ nodes }: { nodes: Node[] }): VNode {
  const looks = new Set(nodes.flatMap((node) => lookOf(node) ?? []));
  return (
    <p class="row small legend">
      <span>{t("Each square is a node, and fills as its GPUs, or else its cores, are held.")}</span>
      {[...looks].map(({ label, tone, mark }) => (
        <span key={label}>
          <b class={tone}>{mark}</b> {label}
        </span>
      ))}
    </p>
  );
}

export function NodeMap({ nodes }: { nodes: Node[] }): VNode {
  const named = nodes.length <= MOST_NAMED;
  return (
    <section class="stack" aria-label={t("Map of the nodes")}>
      <div class={named ? "node-map named" : "node-map"}>
        {nodes.map((node) => (
          <Tile key={node.name} node={node} named={named} />
        ))}
      </div>
      {!named && <Legend nodes={nodes} />}
    </section>
  );
}
