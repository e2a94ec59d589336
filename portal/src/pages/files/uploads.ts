// The uploads to her home. They go on while she looks at other pages.
import { type ApiError, asApiError, call, withQuery } from "../../api/client";
import { news } from "../../api/events";
import { sendInPieces } from "../../api/pieces";
import { MIB } from "../../lib/format";
import { Store } from "../../lib/store";
import { join } from "./paths";

const AT_ONCE = 3;
const LARGEST_PIECE = 8 * MIB;

export interface Upload {
  file: File;
  path: string;
  state: "queued" | "sending" | "waiting" | "done" | "exists" | "failed";
  sent: number;
  replace?: boolean;
  error?: ApiError;
  ending?: AbortController;
}

export const uploads = new Store<Upload[]>([]);
export const isUnderWay = ({ state }: Upload): boolean =>
  ["queued", "sending", "waiting"].includes(state);

function update(upload: Upload, changes: Partial<Upload>): void {
  Object.assign(upload, changes);
  uploads.set(uploads.value);
}

async function send(upload: Upload): Promise<void> {
  const { file, path, replace } = upload;
  update(upload, { state: "sending", ending: new AbortController() });
  try {
    await sendInPieces(file, {
      path: "/home/content",
      // With the same file, an upload that was cut goes on, even on another day.
      query: { path, replace, tag: `modified ${file.lastModified}` },
      largestPiece: LARGEST_PIECE,
      signal: upload.ending?.signal,
      progress: (sent, waiting) => update(upload, { sent, state: waiting ? "waiting" : "sending" }),
    });
    update(upload, { state: "done", sent: file.size });
  } catch (thrown) {
    const error = asApiError(thrown);
    update(upload, { state: error.status === 412 ? "exists" : "failed", error });
  }
  news.set(["files"]);
  pump();
}

function pump(): void {
  const busy = uploads.value.filter(({ state }) => state === "sending" || state === "waiting");
  const queued = uploads.value.filter(({ state }) => state === "queued");
  for (const upload of queued.slice(0, AT_ONCE - busy.length)) void send(upload);
}

function enqueue(files: [string, File][]): void {
  const kept = uploads.value.some(isUnderWay)
    ? uploads.value
    : uploads.value.filter(({ state }) => state !== "done");
  uploads.set([
    ...kept,
    ...files.map(([path, file]): Upload => ({ file, path, state: "queued", sent: 0 })),
  ]);
  pump();
}

export function uploadChosen(folder: string, files: File[]): void {
  enqueue(files.map((file) => [join(folder, file.webkitRelativePath || file.name), file]));
}

async function gather(
  folder: string,
  entry: FileSystemEntry,
  found: [string, File][],
): Promise<void> {
  const path = join(folder, entry.name);
  if (entry.isFile) {
    found.push([
      path,
      await new Promise((resolve, reject) => (entry as FileSystemFileEntry).file(resolve, reject)),
    ]);
    return;
  }
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  const next = (): Promise<FileSystemEntry[]> =>
    new Promise((resolve, reject) => reader.readEntries(resolve, reject));
  let batch = await next();
  // Others are made along with their files. It is no fault if this one is there already.
  if (!batch.length)
    await call("POST", withQuery("/home/folders", { path })).catch(() => undefined);
  for (; batch.length; batch = await next())
    for (const inner of batch) await gather(path, inner, found);
}

export async function uploadDropped(folder: string, data: DataTransfer): Promise<void> {
  const entries = [...data.items].flatMap((item) => item.webkitGetAsEntry() ?? []);
  if (!entries.length) return uploadChosen(folder, [...data.files]);
  const found: [string, File][] = [];
  for (const entry of entries) await gather(folder, entry, found);
  enqueue(found);
  news.set(["files"]);
}

export function retry(chosen: Upload[], replace: boolean): void {
  for (const upload of chosen)
    Object.assign(upload, { state: "queued", replace: upload.replace || replace });
  pump();
}

export function forget(chosen: Upload[]): void {
  const gone = new Set(chosen);
  uploads.set(uploads.value.filter((upload) => !gone.has(upload)));
  for (const upload of chosen) upload.ending?.abort();
}

export function cancelAllUploads(): void {
  forget(uploads.value);
}

addEventListener(
  "beforeunload",
  (event) => uploads.value.some(isUnderWay) && event.preventDefault(),
);
