// What a script's directives or an earlier job ask for, and which of that the form replaces.
import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import type { JobBody } from "../../../api/types";
import { visible } from "../../../lib/bytes";
import {
  cores,
  exactDuration,
  gpus,
  moment,
  plainNumber,
  size,
  withCommas,
} from "../../../lib/format";
import { rich, t } from "../../../lib/text";
import { type Amounts, amountsOf } from "../../../ui/sizes";
import { processesPerNode } from "./override";
import { commandText } from "./values";

const MOST_VARIANTS = 4;

function coresOnNode(body: JobBody): number {
  return Math.max(body.cpus ?? 1, processesPerNode(body) * (body.cpus_per_process ?? 1));
}

function coresText(body: JobBody): string | undefined {
  const { cpus, processes, processes_per_node, cpus_per_process } = body;
  if (body.exclusive) return t("All of each machine");
  const many = processes ?? processes_per_node ?? 1;
  if (many === 1) return cpus || cpus_per_process ? String(coresOnNode(body)) : undefined;
  const each = cores(cpus_per_process ?? 1);
  return processes
    ? t("{many, number} processes of {each}", { many, each })
    : t("{many, number} processes of {each} on each machine", { many, each });
}

function memoryText({ all_memory, memory_bytes, memory_per_cpu_bytes }: JobBody): Text {
  if (all_memory) return t("All of each machine");
  if (memory_per_cpu_bytes) return t("{size} for each core", { size: size(memory_per_cpu_bytes) });
  return memory_bytes && size(memory_bytes);
}

function gpusText(body: JobBody): Text {
  const type = body.gpu_type ?? null;
  const withCard = (text: string): string =>
    body.gpu_memory_bytes
      ? t("{gpus}, of {size} or more", { gpus: text, size: size(body.gpu_memory_bytes) })
      : text;
  if (body.total_gpus) return withCard(t("{gpus} in all", { gpus: gpus(body.total_gpus, type) }));
  if (body.gpus_per_process)
    return withCard(t("{gpus} for each process", { gpus: gpus(body.gpus_per_process, type) }));
  return body.gpus && withCard(gpus(body.gpus, type));
}

type Text = string | number | false | null | undefined;

const ROWS: [string, (body: JobBody) => Text][] = [
  [t("Name"), (body) => body.name],
  [t("Cores"), coresText],
  [t("Memory"), memoryText],
  [t("GPUs"), gpusText],
  [t("Time limit"), (body) => body.time_limit_s && exactDuration(body.time_limit_s)],
  [
    t("Machines"),
    (body) =>
      body.max_nodes
        ? t("{from} to {to}", { from: body.nodes ?? 1, to: body.max_nodes })
        : body.nodes,
  ],
  [t("Queue"), (body) => body.queues?.join(", ")],
  [t("Account"), (body) => body.account],
  [t("Service level"), (body) => body.qos],
  [t("Scratch space"), (body) => body.disk_bytes && size(body.disk_bytes)],
  [t("Array"), (body) => body.array],
  [t("Tasks at once"), (body) => body.array_limit],
  [t("Program"), (body) => body.dialect === "htcondor" && commandText(body)],
  [t("Arguments"), (body) => body.script && commandText({ command: body.command })],
  [t("Image"), (body) => body.image],
  [t("Features"), (body) => body.features?.join(", ")],
  [t("Only on"), (body) => body.required_nodes],
  [t("Not on"), (body) => body.excluded_nodes],
  [t("Condition"), (body) => body.require],
  [t("Reservation"), (body) => body.reservation],
  [
    t("Licences"),
    (body) => [body.consumables, body.consumables_per_process].flat().join(" ").trim(),
  ],
  [t("After"), (body) => body.after?.join(", ")],
  [t("Not before"), (body) => body.begin_ms && moment(body.begin_ms)],
  [t("Held"), (body) => body.hold && t("Until you release it")],
  [t("Resumes"), (body) => body.max_resumes],
  [t("Memory may grow to"), (body) => body.max_memory_bytes && size(body.max_memory_bytes)],
  [t("Retries"), (body) => body.retries],
  [t("Notices"), (body) => body.notify?.join(", ")],
  [t("Input"), (body) => body.input],
  [t("Output"), (body) => body.output],
  [t("Errors"), (body) => body.error],
];

/** The text of each row, which is empty if the job does not ask for that. Tasks may differ. */
function textsOf(body: JobBody): string[] {
  const tasks = (body.tasks ?? [{}]).map((patch): JobBody => ({ ...body, ...patch }));
  return ROWS.map(([, textOf]) => {
    const texts = [...new Set(tasks.map((task) => String(textOf(task) || "")))];
    if (texts.length === 1) return texts.join();
    const shown = texts.slice(0, MOST_VARIANTS).map((text) => text || t("none"));
    return t("By task: {values}", {
      values: withCommas([...shown, texts.length > MOST_VARIANTS && "…"]),
    });
  });
}

/** What each of the fields for amounts stands for while it is empty. */
export function unsetAmounts(base: JobBody | null): Partial<Amounts> {
  if (!base) return {};
  const asTyped = (value: string | number): string =>
    typeof value === "number" ? plainNumber(value) : value;
  const asks = (text: Text, plain: Text): string | undefined =>
    text ? asTyped((!base.tasks && plain) || t("As above")) : undefined;
  return {
    hours: asks(base.time_limit_s, Number(amountsOf({ time_limit_s: base.time_limit_s }).hours)),
    cpus: asks(coresText(base), !base.exclusive && coresOnNode(base)),
    memory: asks(memoryText(base), base.memory_bytes && size(base.memory_bytes)),
    gpus: asks(gpusText(base), base.gpus),
    gpuType: base.gpu_type ? t("As above: {value}", { value: base.gpu_type }) : undefined,
    gpuMemory: base.gpu_memory_bytes
      ? t("As above: {value}", { value: size(base.gpu_memory_bytes) })
      : undefined,
  };
}

export function Asked({
  title,
  base,
  body,
}: {
  title: string;
  base: JobBody;
  body: JobBody;
}): VNode {
  const asked = useMemo(() => textsOf(base), [base]);
  const final = useMemo(() => textsOf(body), [body]);
  const rows = ROWS.flatMap(([name], at) =>
    asked[at] ? { name, was: asked[at], is: final[at] } : [],
  );
  return (
    <section class="asked" aria-label={title}>
      <h2>{title}</h2>
      {rows.length ? (
        <dl class="facts">
          {rows.map(({ name, was, is }) => (
            <div key={name}>
              <dt>{name}</dt>
              <dd>
                {was === is
                  ? visible(was)
                  : rich("<s>{was}</s> replaced below by <b>{is}</b>", {
                      was: visible(was),
                      is: visible(is || t("none")),
                    })}
              </dd>
            </div>
          ))}
        </dl>
      ) : (
        <p class="muted">{t("Nothing in particular.")}</p>
      )}
    </section>
  );
}
