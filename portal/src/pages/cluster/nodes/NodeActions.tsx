// What an admin can do to one node, or to several at once.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { call, me } from "../../../api/client";
import type { Node } from "../../../api/types";
import { t } from "../../../lib/text";
import { ActionButton, Dialog, DialogButton, toast } from "../../../ui/actions";
import { Check, Input, Select } from "../../../ui/fields";

interface DialogProps {
  nodes: Node[];
  onClose: () => void;
}

const pathOf = (nodes: Node[]) => ({ nodes: nodes.map(({ name }) => name).join() });
const titleOf = (nodes: Node[]): string =>
  nodes.length === 1
    ? pathOf(nodes).nodes
    : t("{count, plural, one {# node} other {# nodes}}", { count: nodes.length });

function Names({ nodes }: { nodes: Node[] }): VNode | null {
  if (nodes.length === 1) return null;
  return (
    <p class="node-names small" tabIndex={0}>
      {nodes.map(({ name }) => name).join(", ")}
    </p>
  );
}

function Drain({ nodes: given, onClose }: DialogProps): VNode {
  // She confirms the nodes that the dialog opened with, whatever the list behind it does.
  const [nodes] = useState(given);
  const [reason, setReason] = useState("");
  const [queue, setQueue] = useState("");
  const queues = [...new Set(nodes.flatMap((node) => node.queues))];
  const body = queue ? { queue } : { reason: reason.trim() || undefined };
  return (
    <Dialog
      title={t("Drain {nodes}", { nodes: titleOf(nodes) })}
      verb={t("Drain")}
      onClose={onClose}
      work={() => call("POST /nodes/{nodes}/drain", { path: pathOf(nodes), body })}
    >
      <Names nodes={nodes} />
      <p>{t("No more jobs start there. Those that are running go on.")}</p>
      {!queue && (
        <Input
          label={t("Reason")}
          note={t("Shown to everyone who waits for it")}
          value={reason}
          set={setReason}
          maxLength={200}
          autofocus
        />
      )}
      {queues.length > 1 && (
        <Select
          label={t("For the jobs of")}
          value={queue}
          set={setQueue}
          options={[["", t("Every queue")], ...queues.map((name) => [name, name] as const)]}
        />
      )}
    </Dialog>
  );
}

function Remove({ nodes: given, onClose }: DialogProps): VNode {
  const [nodes] = useState(given);
  const [force, setForce] = useState(false);
  const hasJobs = given.some((node) => node.jobs);
  async function remove(): Promise<void> {
    await call("DELETE /nodes/{nodes}", { path: pathOf(nodes), query: { force } });
    toast(t("Removed {nodes}.", { nodes: titleOf(nodes) }));
  }
  return (
    <Dialog
      title={t("Remove {name}?", { name: titleOf(nodes) })}
      verb={t("Remove")}
      danger
      onClose={onClose}
      work={remove}
    >
      <Names nodes={nodes} />
      <p>
        {t(
          "A machine that is removed needs a new invitation to join again. If the " +
            "configuration names it, it stays in the list as absent.",
        )}
      </p>
      {hasJobs && (
        <Check
          label={t("Remove it although jobs are there, which then fail")}
          checked={force}
          set={setForce}
        />
      )}
    </Dialog>
  );
}

async function resume(nodes: Node[], queue?: string): Promise<void> {
  await call("POST /nodes/{nodes}/resume", { path: pathOf(nodes), body: { queue } });
  const down = nodes.filter(({ state }) => state === "down");
  if (down.length)
    toast(t("Resumed. Jobs start on {nodes} only once it is connected.", { nodes: titleOf(down) }));
}

function canResume(node: Node): boolean {
  return node.drained || node.rested || node.closed_queues.length > 0 || node.gpus_withdrawn > 0;
}

/** With several nodes, each button says to how many of them it applies. */
export function NodeActions({ nodes }: { nodes: Node[] }): VNode | null {
  const joined = nodes.filter(({ state }) => state !== "absent");
  if (!me().admin || !joined.length) return null;
  const resumable = joined.filter(canResume);
  const drainable = joined.filter(({ drained }) => !drained);
  const isOne = nodes.length === 1;
  const closed = isOne ? (nodes[0]?.closed_queues ?? []) : [];
  const hasOtherCause = closed.length > 1 || nodes.some(({ drained }) => drained);
  return (
    <div class="row">
      {resumable.length > 0 && (
        <ActionButton work={() => resume(resumable)}>
          {isOne
            ? t("Resume")
            : t("Resume {count, plural, one {# node} other {# nodes}}", {
                count: resumable.length,
              })}
        </ActionButton>
      )}
      {hasOtherCause &&
        closed
          .map((entry) => entry.replace(/=.*/, ""))
          .map((queue) => (
            <ActionButton key={queue} work={() => resume(nodes, queue)}>
              {t("Resume for {queue}", { queue })}
            </ActionButton>
          ))}
      {drainable.length > 0 && (
        <DialogButton
          label={
            isOne
              ? t("Drain")
              : t("Drain {count, plural, one {# node} other {# nodes}}", {
                  count: drainable.length,
                })
          }
        >
          {(close) => <Drain nodes={drainable} onClose={close} />}
        </DialogButton>
      )}
      <DialogButton
        label={
          isOne
            ? t("Remove")
            : t("Remove {count, plural, one {# node} other {# nodes}}", { count: joined.length })
        }
      >
        {(close) => <Remove nodes={joined} onClose={close} />}
      </DialogButton>
    </div>
  );
}
