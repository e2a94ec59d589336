// The list whose lines become a job's tasks.
import type { VNode } from "preact";
import { ApiError, asApiError } from "../../../api/client";
import { fromBytes, visible } from "../../../lib/bytes";
import { MIB, size } from "../../../lib/format";
import { rich, t } from "../../../lib/text";
import { Check, FileChooser, TextArea } from "../../../ui/fields";
import { Notice } from "../../../ui/states";
import type { FieldsProps } from "./Settings";
import { firstLines, type List } from "./values";

const LARGEST_EDITED = 256 * 1024;
const LARGEST_LIST = 200 * MIB;
const EMPTY_LIST: List = { name: "", text: "" };
/** By byte-order mark. Windows PowerShell writes these, and so does Excel for "Unicode text". */
const UTF_16: Partial<Record<string, string>> = { "255,254": "utf-16le", "254,255": "utf-16be" };

async function readList(file: File): Promise<List> {
  const { name } = file;
  if (file.size > LARGEST_LIST)
    throw new ApiError(
      413,
      t("A list can have up to {size}. Submit it in parts.", { size: size(LARGEST_LIST) }),
    );
  const encoding = UTF_16[new Uint8Array(await file.slice(0, 2).arrayBuffer()).join()];
  const source = encoding
    ? new Blob([new TextDecoder(encoding).decode(await file.arrayBuffer())])
    : file;
  const text = fromBytes(new Uint8Array(await source.slice(0, LARGEST_EDITED).arrayBuffer()));
  return source.size > LARGEST_EDITED ? { name, text: firstLines(text), source } : { name, text };
}

export function ListField({
  form: { list, kind },
  change,
  base,
  fail,
}: FieldsProps & { fail: (error: ApiError) => void }): VNode | null {
  // A submit file has a list of its own, in its queue statement.
  if (!list && base?.dialect === "htcondor") return null;
  const runs = [base?.script ?? "", ...(base?.command ?? [])];
  const isUsed = runs.join().includes("BERTH_ITEM") || runs.slice(1).join().includes("{}");
  const use =
    kind === "script"
      ? t("The script gets its task's line in $BERTH_ITEM.")
      : t(
          "A task's line takes the place of {braces} in the command. With no command, each " +
            "line is one.",
          { braces: "{}" },
        );
  const take = ([file]: File[]): void =>
    void (
      file &&
      readList(file).then(
        (read) => change({ list: read }),
        (error: unknown) => fail(asApiError(error)),
      )
    );
  return (
    <div class="stack">
      <div class="row between">
        <Check
          label={t("Run it for each line of a list")}
          checked={!!list}
          set={(isOn) => change({ list: isOn ? EMPTY_LIST : null })}
        />
        {list && <FileChooser take={take}>{t("Choose a list")}</FileChooser>}
      </div>
      {list?.source && (
        <p>
          {rich("{name}, of {size}, is too long to edit here.", {
            name: <b class="name">{visible(list.name)}</b>,
            size: size(list.source.size),
          })}{" "}
          {use}
        </p>
      )}
      {list && !list.source && (
        <TextArea
          label={t("List")}
          rows={5}
          // Not for translation.
          placeholder={"sample1.fastq\nsample2.fastq"}
          note={`${use} ${t("Blank lines are skipped.")}`}
          value={list.text}
          set={(text) => change({ list: { name: text && list.name, text } })}
        />
      )}
      {list && runs.some(Boolean) && !isUsed && (
        <Notice tone="wait">
          {rich(
            "It has neither <code>{braces}</code> in its command nor <code>BERTH_ITEM</code>, " +
              "so every task may do the same.",
            { braces: "{}" },
          )}
        </Notice>
      )}
    </div>
  );
}
