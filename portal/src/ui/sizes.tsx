// What a job or a session asks for, and when that would start.
import type { VNode } from "preact";
import { toJson } from "../api/client";
import { useLoad } from "../api/resource";
import type { Choices, JobBody, Node, Size, Why } from "../api/types";
import { blockerOf } from "../api/wording";
import { now } from "../lib/clock";
import { duration, GIB, HOUR_S, MIB, moment, plainNumber, size } from "../lib/format";
import { isEnglish, rich, t } from "../lib/text";
import { BareSelect, Input, Select } from "./fields";
import { BudgetsLeft } from "./payer";
import { Notice, ErrorNotice } from "./states";

/** As typed. One that is empty is not asked for. */
export interface Amounts {
  hours: string;
  cpus: string;
  memory: string;
  unit: string;
  gpus: string;
  gpuType: string;
  /** In bytes. */
  gpuMemory: string;
}

const UNITS: Record<string, number> = { GB: GIB, MB: MIB };
const UNIT_NAMES: Record<string, string> = { GB: t("GB"), MB: t("MB") };

/** Rounded down, so that a limit that is typed back is not refused. */
function inUnit(amount: number, unit: number, decimals: number): number {
  return Math.floor((amount * 10 ** decimals) / unit) / 10 ** decimals;
}

export function amountsOf(choices: Choices): Amounts {
  const memory = choices.memory_bytes ?? 0;
  const unit = memory % GIB ? "MB" : "GB";
  return {
    hours: choices.time_limit_s ? String(inUnit(choices.time_limit_s, HOUR_S, 4)) : "",
    cpus: String(choices.cpus ?? ""),
    memory: memory ? String(Math.round(memory / (UNITS[unit] ?? 1))) : "",
    unit,
    gpus: String(choices.gpus ?? ""),
    gpuType: choices.gpu_type ?? "",
    gpuMemory: String(choices.gpu_memory_bytes ?? ""),
  };
}

/** The members that jobs and sessions have in common. */
export type Resources = Pick<
  Choices & JobBody,
  "time_limit_s" | "cpus" | "memory_bytes" | "gpus" | "gpu_type" | "gpu_memory_bytes"
>;

/** Leaves out the members that are empty, false or 0. */
export function withoutEmpty<T extends object>(members: T): Partial<T> {
  return Object.fromEntries(Object.entries(members).filter(([, value]) => value)) as Partial<T>;
}

export function choicesOf(amounts: Amounts): Resources {
  const gpus = Number(amounts.gpus);
  return withoutEmpty<Resources>({
    time_limit_s: Math.round(Number(amounts.hours) * HOUR_S),
    cpus: Number(amounts.cpus),
    memory_bytes: Math.round((Number(amounts.memory) * (UNITS[amounts.unit] ?? GIB)) / MIB) * MIB,
    gpus,
    gpu_type: gpus > 0 ? amounts.gpuType : null,
    gpu_memory_bytes: gpus > 0 ? Number(amounts.gpuMemory) : null,
  });
}

/** The memory of each size of card, the smallest first. */
export function gpuSizesOf(nodes: Node[]): number[] {
  const devices = nodes.flatMap((node) => node.devices);
  const sizes = new Set(devices.flatMap((device) => device.rated_memory_bytes ?? []));
  return [...sizes].sort((a, b) => a - b);
}

interface FieldsProps {
  amounts: Amounts;
  set: (amounts: Amounts) => void;
  gpuTypes: string[];
  /** The sizes of card that there are. With more than one, it offers a choice. */
  gpuSizes: number[];
  /** If these are given, each field shows its limit and enforces it. */
  limits?: Size;
  maxGpus?: number;
  /** What a field stands for while it is empty, if that is not the usual. */
  unset?: Partial<Amounts>;
}

export function AmountFields({
  amounts,
  set,
  gpuTypes,
  gpuSizes,
  limits,
  maxGpus,
  unset,
}: FieldsProps): VNode {
  const bind = (key: keyof Amounts): { value: string; set: (value: string) => void } => ({
    value: amounts[key],
    set: (value) => set({ ...amounts, [key]: value }),
  });
  const upTo = (
    limit: number | undefined,
    format: (limit: number) => string = plainNumber,
  ): string | undefined =>
    limit === undefined ? undefined : t("Up to {limit}", { limit: format(limit) });
  const unit = UNITS[amounts.unit] ?? GIB;
  return (
    <div class="fields">
      <Input
        label={t("Hours")}
        type="number"
        step="any"
        min={0.001}
        max={limits && limits.max_time_s / HOUR_S}
        required={!!limits}
        placeholder={unset?.hours ?? t("Queue's limit")}
        note={upTo(limits?.max_time_s, (limit) => plainNumber(inUnit(limit, HOUR_S, 2)))}
        {...bind("hours")}
      />
      <Input
        label={t("Cores")}
        type="number"
        min={1}
        max={limits?.max_cpus}
        placeholder={unset?.cpus ?? "1"}
        note={upTo(limits?.max_cpus)}
        {...bind("cpus")}
      />
      <Input
        label={t("Memory")}
        type="number"
        step="any"
        min={MIB / unit}
        max={limits && limits.max_memory_bytes / unit}
        placeholder={unset?.memory ?? t("Usual")}
        note={upTo(
          limits?.max_memory_bytes,
          (limit) =>
            plainNumber(inUnit(limit, unit, 1)) +
            (isEnglish ? amounts.unit.charAt(0) : ` ${UNIT_NAMES[amounts.unit]}`),
        )}
        beside={
          <BareSelect
            label={t("Unit of memory")}
            options={Object.entries(UNIT_NAMES)}
            {...bind("unit")}
          />
        }
        {...bind("memory")}
      />
      {maxGpus !== 0 && (
        <Input
          label={t("GPUs")}
          type="number"
          step="any"
          min={0}
          max={maxGpus}
          placeholder={unset?.gpus ?? "0"}
          note={upTo(maxGpus)}
          {...bind("gpus")}
        />
      )}
      {Number(amounts.gpus) > 0 && maxGpus !== 0 && (
        <Select
          label={t("GPU type")}
          options={[
            ["", unset?.gpuType ?? t("Any")],
            ...gpuTypes.map((type) => [type, type] as const),
          ]}
          {...bind("gpuType")}
        />
      )}
      {Number(amounts.gpus) > 0 && gpuSizes.length > 1 && (
        <Select
          label={t("Memory of each GPU")}
          options={[
            ["", unset?.gpuMemory ?? t("Any")],
            ...gpuSizes.map(
              (bytes) => [String(bytes), t("{amount} or more", { amount: size(bytes) })] as const,
            ),
          ]}
          {...bind("gpuMemory")}
        />
      )}
    </div>
  );
}

export function expectedStart(why: Why): string {
  if (why.expected_start_ms === null) return t("No start time can be foreseen yet.");
  const waitS = (why.expected_start_ms - now()) / 1000;
  const wait = duration(Math.max(Math.round(waitS / 60), 1) * 60);
  const time = moment(why.expected_start_ms);
  const start = why.estimated
    ? t("Expected start: {time}, in {wait}, going by how long earlier jobs ran.", { time, wait })
    : t("Expected start: {time}, in {wait}, or sooner if others end early.", { time, wait });
  return `${start} ${why.firm ? t("Its place is firm.") : t("Later jobs may still delay it.")}`;
}

/** Says when `body` would start, by a dry run of it. With no body it shows nothing. */
export function Forecast<Body extends object>({
  body,
  dryRun,
}: {
  body: Body | null;
  dryRun: (body: Body, signal: AbortSignal) => Promise<Why>;
}): VNode | null {
  const {
    data: why,
    error,
    outdated,
  } = useLoad(body && toJson(body), async (signal) => body && dryRun(body, signal), {
    delayMs: 200,
    keep: true,
    topics: ["nodes"],
    everyMs: 10_000,
  });
  if (error) return <ErrorNotice error={error} />;
  if (!why) return body && <Notice tone="plain">{t("Looking at the queue…")}</Notice>;
  return (
    <div class={outdated ? "stack outdated" : "stack"}>
      <Notice tone={why.reason ? "wait" : "good"}>
        {why.reason ? (
          <>
            <b>{t("It would wait.")}</b> {blockerOf(why)} {expectedStart(why)}
          </>
        ) : (
          rich("<b>It starts now</b>, on {nodes}.", { nodes: why.nodes })
        )}
      </Notice>
      <BudgetsLeft why={why} />
    </div>
  );
}
