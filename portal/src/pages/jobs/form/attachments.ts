// Tells what has been dropped on the form: a script, an image, or files to send along.
import { ApiError, asApiError } from "../../../api/client";
import { fromBytes, visible } from "../../../lib/bytes";
import type { Dropped } from "../../../lib/dropped";
import { GIB, MIB, size } from "../../../lib/format";
import { gunzip, tarEntries, type TarEntry } from "../../../lib/tar";
import { t } from "../../../lib/text";

const ARCHIVE = /\.(zip|tar|tgz|tar\.gz)$/i;
export const LARGEST_SCRIPT = 4 * MIB;
// A folder is packed in the browser's memory.
const LARGEST_FOLDER = 2 * GIB;
const MOST_IN_FOLDER = 20_000;
const MOST_SHOWN = 200;
// With names of the greatest length, this is what POST /bundle-starts takes.
const LONGEST_OUTLINE = 2000;

/** A file to upload, or the hash of one that an earlier job has uploaded. */
export interface Upload {
  name: string;
  source: Blob | string;
}

export interface Listing {
  count: number;
  bytes: number;
  /** The first few files. */
  shown: { name: string; size: number }[];
  /** Its paths, each cut after its second name, and the shorter ones first. */
  outline: string[];
}

export interface Bundle extends Upload {
  /** Null if its file is not here to be read. */
  listing: Listing | null;
}

export type Attachment =
  | { kind: "script"; script: string; scriptPath: string }
  | { bundle: Bundle }
  | { imageFile: Upload };

export interface Progress {
  label: string;
  done?: number;
  total?: number;
}

/** Whether it is the index of a tarball from `docker save` or `podman save`. */
async function isImageIndex({ name, size, open }: TarEntry): Promise<boolean> {
  if (/^(\.\/)?oci-layout$/.test(name)) return true;
  if (!/^(\.\/)?manifest\.json$/.test(name) || size > MIB) return false;
  return /"Layers"\s*:/.test(await new Response(open()).text());
}

async function* entriesOf(
  archive: Blob,
): AsyncGenerator<{ name: string; size: number; isImageIndex?: boolean }> {
  const [first, second] = new Uint8Array(await archive.slice(0, 2).arrayBuffer());
  const isGzip = first === 0x1f && second === 0x8b;
  const isTar = (await archive.slice(257, 262).text()) === "ustar";
  if (!isGzip && !isTar) return yield* (await import("../../../lib/zip")).zipEntries(archive);
  const stream = archive.stream();
  for await (const entry of tarEntries(isGzip ? gunzip(stream) : stream)) {
    const name = entry.kind === "folder" ? entry.name.replace(/\/?$/, "/") : entry.name;
    yield { name, size: entry.size, isImageIndex: await isImageIndex(entry) };
  }
}

/** Null if it is an image. */
async function list(archive: Blob): Promise<Listing | null> {
  const listing: Listing = { count: 0, bytes: 0, shown: [], outline: [] };
  const tops = new Set<string>();
  const seconds = new Set<string>();
  for await (const entry of entriesOf(archive)) {
    if (entry.isImageIndex) return null;
    const name = entry.name.replace(/^\.\//, "");
    const [, top, second] = /^([^/]+\/?)([^/]+\/?)?/.exec(name) ?? [];
    if (!top || top === "__MACOSX/") continue;
    tops.add(top);
    if (second) seconds.add(top + second);
    if (name.endsWith("/")) continue;
    listing.count++;
    listing.bytes += entry.size;
    if (listing.shown.length < MOST_SHOWN) listing.shown.push({ name, size: entry.size });
  }
  return { ...listing, outline: [...tops, ...seconds].slice(0, LONGEST_OUTLINE) };
}

async function readArchive(name: string, source: Blob): Promise<Attachment> {
  const listing = await list(source).catch((error: unknown) => {
    const cause = asApiError(error).message.replace(/\.$/, "");
    throw new ApiError(
      400,
      t("{name} cannot be read as a zip or a tarball: {cause}", { name: visible(name), cause }),
    );
  });
  return listing ? { bundle: { name, source, listing } } : { imageFile: { name, source } };
}

export async function readScript(path: string, contents: Blob): Promise<Attachment> {
  const bytes = await contents.slice(0, LARGEST_SCRIPT).arrayBuffer();
  const script = fromBytes(new Uint8Array(bytes));
  if (contents.size > LARGEST_SCRIPT || script.includes("\0"))
    throw new ApiError(
      400,
      t("{path} is not a script in UTF-8 of up to {size}.", {
        path: visible(path),
        size: size(LARGEST_SCRIPT),
      }),
      t("To send it along with a job, put it in a folder or a zip."),
    );
  // The editor has only one kind of line end, and would not show the mark.
  return {
    kind: "script",
    scriptPath: path,
    script: script.replace(/^\ufeff/, "").replace(/\r\n?/g, "\n"),
  };
}

async function packFolder(files: Dropped[], report: (now: Progress) => void): Promise<Attachment> {
  const tops = new Set(files.map(({ path }) => path.split("/")[0] ?? ""));
  const name = tops.size > 1 ? t("The dropped files") : [...tops].join();
  const total = files.reduce((sum, { file }) => sum + (file?.size ?? 0), 0);
  if (files.length > MOST_IN_FOLDER || total > LARGEST_FOLDER)
    throw new ApiError(
      413,
      t("A folder can have up to {files, number} files and {size}.", {
        files: MOST_IN_FOLDER,
        size: size(LARGEST_FOLDER),
      }),
      t("Make a zip of it, which may be larger."),
    );
  const { zipFiles } = await import("../../../lib/zip");
  const zip = await zipFiles(files, (done) =>
    report({ label: t("Packing {name}", { name }), done, total }),
  );
  return readArchive(name, zip);
}

export async function readAttachment(
  dropped: AsyncIterable<Dropped> | Dropped[],
  report: (now: Progress) => void,
): Promise<Attachment | null> {
  const files: Dropped[] = [];
  for await (const each of dropped) if (files.push(each) > MOST_IN_FOLDER) break;
  const [first] = files;
  if (!first) return null;
  const { path, file } = first;
  if (!file || files.length > 1 || path.includes("/")) return packFolder(files, report);
  if (/\.sif$/i.test(path)) return { imageFile: { name: path, source: file } };
  return ARCHIVE.test(path) ? readArchive(path, file) : readScript(path, file);
}
