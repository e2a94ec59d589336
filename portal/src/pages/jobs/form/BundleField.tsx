// The files that go along with a job: what they are, and where among them it starts.
import type { VNode } from "preact";
import { call } from "../../../api/client";
import type { JobBody } from "../../../api/types";
import { visible } from "../../../lib/bytes";
import { chosenFiles, type Dropped } from "../../../lib/dropped";
import { size } from "../../../lib/format";
import { t } from "../../../lib/text";
import { FileChooser, Select } from "../../../ui/fields";
import { Icon } from "../../../ui/Icon";
import type { Listing } from "./attachments";
import { firstLines, type FormValues } from "./values";

export interface Start {
  /** The one folder that holds all of the bundle. */
  top: string | null;
  /** That, with a slash, if the job starts inside it; and else "". */
  folder: string;
}

export async function findStart(
  { bundle, startIn, image, imageFile, list }: FormValues,
  base: JobBody | null,
  signal?: AbortSignal,
): Promise<Start> {
  // An earlier job's files cannot be read from here, so the folder's name is not known.
  if (!bundle?.listing) return { top: null, folder: startIn === "inside" ? "./" : "" };
  const { top_folder: top, in_top_folder } = await call("POST /bundle-starts", {
    body: {
      paths: bundle.listing.outline,
      command: [...(base?.command ?? []), ...(list ? [firstLines(list.text)] : [])],
      script: base?.script,
      image: imageFile?.name ?? (image.trim() || undefined),
    },
    signal,
  });
  const isInside = startIn ? startIn === "inside" : in_top_folder;
  return { top, folder: top && isInside ? `${top}/` : "" };
}

/** With the paths that the job's command would use. */
function Contents({ listing, folder }: { listing: Listing; folder: string }): VNode {
  const { shown } = listing;
  return (
    <ul class="contents" tabIndex={0} aria-label={t("Its files")}>
      {shown
        .filter(({ name }) => name.startsWith(folder))
        .map((file) => (
          <li key={file.name}>
            <span class="name">{visible(file.name.slice(folder.length))}</span>
            <small>{size(file.size)}</small>
          </li>
        ))}
      {listing.count > shown.length && (
        <li class="muted">
          {t("and {more, number} more", { more: listing.count - shown.length })}
        </li>
      )}
    </ul>
  );
}

export function BundleField({
  form: { bundle },
  start,
  change,
  attach,
}: {
  form: FormValues;
  start: Start | undefined;
  change: (changes: Partial<FormValues>) => void;
  attach: (files: Dropped[]) => void;
}): VNode {
  const take = (files: File[]): void => attach(chosenFiles(files));
  if (!bundle)
    return (
      <div class="drop-zone">
        <Icon name="upload" />
        <div>
          <b>{t("Drop a zip here, or a folder, to send files along")}</b>
          <small>
            {t("The job starts among its files, and what it makes comes back to its page.")}
          </small>
        </div>
        <FileChooser accept=".zip,.tar,.tgz,.gz" take={take}>
          {t("Choose a zip")}
        </FileChooser>
        <FileChooser webkitdirectory take={take}>
          {t("Choose a folder")}
        </FileChooser>
      </div>
    );
  const { listing } = bundle;
  return (
    <section class="bundle stack" aria-label={t("Files to send")}>
      <div class="row between">
        <div>
          <b class="name">{visible(bundle.name)}</b>
          <small>
            {listing &&
              t("{count, plural, one {# file} other {# files}}, {size}.", {
                count: listing.count,
                size: size(listing.bytes),
              })}{" "}
            {start && !start.top && t("The job starts among these files.")}{" "}
            {t("What it makes comes back to its page.")}
          </small>
        </div>
        <button type="button" onClick={() => change({ bundle: null, startIn: "" })}>
          {t("Remove")}
        </button>
      </div>
      {start?.top && (
        <Select
          label={t("The job starts")}
          value={start.folder ? "inside" : "above"}
          set={(startIn) => change({ startIn })}
          options={[
            ["inside", t("Inside {folder}", { folder: visible(start.top) })],
            ["above", t("Above {folder}", { folder: visible(start.top) })],
          ]}
        />
      )}
      {listing && start && <Contents listing={listing} folder={start.folder} />}
    </section>
  );
}
