// The fields that say what a job needs, and where it runs.
import type { VNode } from "preact";
import { me } from "../../../api/client";
import { type Resource, useGet } from "../../../api/resource";
import type { JobBody } from "../../../api/types";
import { visible } from "../../../lib/bytes";
import { size } from "../../../lib/format";
import { t } from "../../../lib/text";
import { FileChooser, Input, Select, TextArea } from "../../../ui/fields";
import { PayerFields } from "../../../ui/payer";
import { AmountFields, gpuSizesOf } from "../../../ui/sizes";
import { FolderField } from "../../files/FolderField";
import { unsetAmounts } from "./Asked";
import type { FormValues } from "./values";

type TextKey = { [Key in keyof FormValues]: FormValues[Key] extends string ? Key : never };

export interface FieldsProps {
  form: FormValues;
  change: (changes: Partial<FormValues>) => void;
  /** What an empty field stands for. */
  base: JobBody | null;
}

/** Returns what gives a field its value, and takes what is typed into it. */
export function binder({ form, change }: Omit<FieldsProps, "base">) {
  return (key: TextKey[keyof FormValues]): { value: string; set: (value: string) => void } => ({
    value: form[key],
    set: (value) => change({ [key]: value }),
  });
}

export function ImageFields({ form, change, base }: FieldsProps): VNode {
  const bind = binder({ form, change });
  const { imageFile } = form;
  const take = ([source]: File[]): void =>
    source && change({ imageFile: { name: source.name, source } });
  return (
    <>
      {imageFile ? (
        <Input
          label={t("Image")}
          readOnly
          note={t("The job runs in a container of this file's image")}
          value={visible(imageFile.name)}
          set={() => undefined}
          beside={
            <button type="button" onClick={() => change({ imageFile: null })}>
              {t("Remove")}
            </button>
          }
        />
      ) : (
        <Input
          label={t("Image")}
          placeholder={base?.image ?? t("image::None")}
          note={t(
            "A container image to run in: its name in a registry, or an archive or SIF of it",
          )}
          beside={
            <FileChooser accept=".tar,.tgz,.gz,.sif" take={take}>
              {t("Choose an image file")}
            </FileChooser>
          }
          {...bind("image")}
        />
      )}
      {(form.image.trim() || imageFile || form.mounts) && (
        <TextArea
          label={t("Data folders")}
          rows={2}
          // Not for translation.
          placeholder="/data/genomes:ro"
          note={t("More folders for the container to see, one on each line")}
          {...bind("mounts")}
        />
      )}
    </>
  );
}

export function ResourceFields({
  form,
  change,
  base,
  folderCheck,
}: FieldsProps & { folderCheck: Resource<boolean> }): VNode {
  const bind = binder({ form, change });
  const queues = useGet("GET /queues", {}).data?.queues ?? [];
  const nodes = useGet("GET /nodes", {}).data?.nodes ?? [];
  const gpuTypes = [
    ...new Set(nodes.flatMap((node) => node.devices.map((device) => device.type))),
  ].sort();
  const platforms = [
    ...new Set(nodes.flatMap(({ system, arch }) => (arch ? `${system}/${arch}` : []))),
  ].sort();
  const unset = unsetAmounts(base);
  // Where there are no GPUs, she still needs the field to take a script's away.
  const offersGpus = gpuTypes.length || unset.gpus || form.amounts.gpus;
  return (
    <>
      <AmountFields
        amounts={form.amounts}
        set={(amounts) => change({ amounts })}
        unset={unset}
        gpuTypes={gpuTypes}
        gpuSizes={gpuSizesOf(nodes)}
        maxGpus={offersGpus ? undefined : 0}
      />
      <div class="fields">
        <Input label={t("Name")} maxLength={200} placeholder={base?.name ?? ""} {...bind("name")} />
        <Select
          label={t("Queue")}
          options={[
            [
              "",
              base?.queues
                ? t("As above: {value}", { value: base.queues.join(", ") })
                : t("Default"),
            ],
            ...queues.map(({ name }) => [name, name] as const),
          ]}
          {...bind("queue")}
        />
        <PayerFields payer={{ account: form.account, qos: form.qos }} set={change} base={base} />
        {platforms.length > 1 && (
          <Select
            label={t("Kind of machine")}
            options={[
              [
                "",
                base?.platform
                  ? t("As it is: {value}", { value: base.platform })
                  : t("The server's"),
              ],
              ["any", t("Any")],
              ...platforms.map((name) => [name, name] as const),
            ]}
            {...bind("platform")}
          />
        )}
        <Input
          label={t("Machines")}
          type="number"
          min={1}
          placeholder={String(base?.nodes ?? 1)}
          {...bind("nodes")}
        />
        <Input
          label={t("Scratch space (GiB)")}
          type="number"
          min={0}
          step="any"
          placeholder={base?.disk_bytes ? size(base.disk_bytes) : t("What is spare")}
          {...bind("disk")}
        />
        {!form.list && !base?.tasks && (
          <Input
            label={t("Array indices")}
            placeholder={base?.array ?? t("None")}
            {...bind("array")}
          />
        )}
        {!form.bundle && !me().guest && (
          <FolderField
            label={t("Folder")}
            check={folderCheck}
            placeholder={base?.folder ?? t("Your home")}
            {...bind("folder")}
          />
        )}
      </div>
    </>
  );
}

/** How the job mends itself when it runs out of time or of memory. */
export function RecoveryFields({ form, change, base }: FieldsProps): VNode {
  const bind = binder({ form, change });
  return (
    <div class="fields recovery">
      <Input
        label={t("Times to resume")}
        type="number"
        min={0}
        placeholder={String(base?.max_resumes ?? 0)}
        note={t("At its time limit it is run again, and goes on from a checkpoint of its own")}
        {...bind("resumes")}
      />
      <Input
        label={t("Memory may grow to (GB)")}
        type="number"
        min={0}
        step="any"
        placeholder={base?.max_memory_bytes ? size(base.max_memory_bytes) : t("It does not grow")}
        note={t("If it runs out of memory, it is run again with twice as much")}
        {...bind("maxMemory")}
      />
    </div>
  );
}
