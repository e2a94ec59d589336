// How the cluster's figures and nodes are put into words.
import type { Node } from "../../api/types";
import { withDecimals } from "../../lib/format";
import { stateName } from "../../lib/states";
import { t } from "../../lib/text";
import type { Tone } from "../../ui/states";

/** To a tenth, with halves going up, as `berth usage` has it; but a little is not nothing. */
export function hours(value: number): string {
  const tenths = Math.round(Math.round(value * 1000) / 100);
  if (value > 0 && !tenths) return `<${hours(0.1)}`;
  return withDecimals(tenths / 10, 1);
}

/** As in "157.0 of 672.0 h". What is under an hour is in minutes, so that a share can be read. */
export function partOfHours(part: number, whole: number): string {
  const minutes = (value: number): string => hours(value * 60);
  if (whole < 1) return t("{part} of {whole} min", { part: minutes(part), whole: minutes(whole) });
  if (part > 0 && part < 1)
    return t("{part} min of {whole} h", { part: minutes(part), whole: hours(whole) });
  return t("{part} of {whole} h", { part: hours(part), whole: hours(whole) });
}

export function nodeLink(name: string): string {
  return `/cluster/nodes/${name}`;
}

export interface Trouble {
  label: string;
  tone: Tone;
  /** It stands for the label where there is no room for that. */
  mark: string;
  applies: (node: Node) => boolean;
}

const inState = (state: string) => (node: Node) => node.state === state;

/** What an admin may have to see to, the worst first. */
export const TROUBLES: Trouble[] = [
  { label: stateName("down"), tone: "bad", mark: "×", applies: inState("down") },
  { label: stateName("unhealthy"), tone: "bad", mark: "!", applies: inState("unhealthy") },
  {
    label: t("GPU fault"),
    tone: "bad",
    mark: "G",
    applies: (node) => node.gpus_withdrawn > 0 || node.gpu_trouble !== null,
  },
  { label: stateName("drained"), tone: "wait", mark: "D", applies: inState("drained") },
  { label: stateName("draining"), tone: "wait", mark: "D", applies: inState("draining") },
  {
    label: t("closed to a queue"),
    tone: "wait",
    mark: "Q",
    applies: (node) => node.closed_queues.length > 0,
  },
  {
    label: stateName("absent"),
    tone: "plain",
    mark: "?",
    applies: (node) => node.state === "absent" && !node.provider,
  },
];

export function troubleOf(node: Node): Trouble | undefined {
  return TROUBLES.find(({ applies }) => applies(node));
}
