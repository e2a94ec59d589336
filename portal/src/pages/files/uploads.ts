// Uploads to Files. They continue while the user looks at other pages.
import { type ApiError, asApiError, call } from "../../api/client";
import { changedTopics } from "../../api/events";
import { sendInChunks } from "../../api/chunks";
import { sleep } from "../../lib/clock";
import { droppedFiles } from "../../lib/dropped";
import { MIB } from "../../lib/format";
import { Store } from "../../lib/store";
import { join } from "./paths";

const AT_ONCE = 3;
const RETRY_MS = 1000;
const LARGEST_CHUNK = 8 * MIB;

export interface Upload {
  file: File;
  path: string;
  state: "queued" | "sending" | "waiting" | "done" | "exists" | "failed";
  sent: number;
  replace?: boolean;
  error?: ApiError;
  aborter?: AbortController;
}

export const uploads = new Store<Upload[]>([]);
export const isUnderWay = ({ state }: Upload): boolean =>
  ["queued", "sending", "waiting"].includes(state);

function update(upload: Upload, changes: Partial<Upload>): void {
  Object.assign(upload, changes);
  uploads.set(uploads.value);
}

/** The tag lets an interrupted upload of the same file resume, even on another day. */
function identityOf({ file, path }: Upload): { path: string; tag: string; total: number } {
  // Not for translation.
  return { path, tag: `modified ${file.lastModified}`, total: file.size };
}

/** Deletes the pieces that have arrived. If that is refused, they stay where she can see them. */
async function discard(upload: Upload): Promise<void> {
  const query = identityOf(upload);
  while (
    await call("DELETE /home/uploads", { query }).then(
      () => false,
      (error: unknown) => asApiError(error).isTemporary,
    )
  )
    await sleep(RETRY_MS);
  changedTopics.set(["files"]);
}

async function send(upload: Upload): Promise<void> {
  const { file, replace } = upload;
  const aborter = new AbortController();
  const { signal } = aborter;
  update(upload, { state: "sending", aborter });
  try {
    await sendInChunks(file, {
      // A piece that is on its way is let through, or it could arrive after the others are deleted.
      put: (body, offset) => {
        signal.throwIfAborted();
        return call("PUT /home/content", {
          query: { ...identityOf(upload), replace, offset },
          body,
        });
      },
      largestChunk: LARGEST_CHUNK,
      signal,
      progress: (sent, waiting) => update(upload, { sent, state: waiting ? "waiting" : "sending" }),
    });
    update(upload, { state: "done", sent: file.size });
  } catch (thrown) {
    const error = asApiError(thrown);
    update(upload, { state: error.status === 412 ? "exists" : "failed", error });
    if (signal.aborted) void discard(upload);
  }
  changedTopics.set(["files"]);
  startQueued();
}

function startQueued(): void {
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
  startQueued();
}

export function uploadChosen(folder: string, files: File[]): void {
  enqueue(files.map((file) => [join(folder, file.webkitRelativePath || file.name), file]));
}

export async function uploadDropped(folder: string, data: DataTransfer): Promise<void> {
  const found: [string, File][] = [];
  for await (const { path: inside, file } of droppedFiles(data)) {
    const path = join(folder, inside);
    if (file) found.push([path, file]);
    // Only an empty folder must be made here, and it is no error if that exists already.
    else await call("POST /home/folders", { query: { path } }).catch(() => undefined);
  }
  enqueue(found);
  changedTopics.set(["files"]);
}

export function retry(chosen: Upload[], replace: boolean): void {
  for (const upload of chosen)
    Object.assign(upload, { state: "queued", replace: upload.replace || replace });
  startQueued();
}

export function forget(chosen: Upload[]): void {
  const gone = new Set(chosen);
  uploads.set(uploads.value.filter((upload) => !gone.has(upload)));
  for (const upload of chosen) {
    upload.aborter?.abort();
    // One that is being sent cleans up when it stops.
    if (upload.sent && ["queued", "exists", "failed"].includes(upload.state)) void discard(upload);
  }
}

export function cancelAllUploads(): void {
  forget(uploads.value);
}

addEventListener(
  "beforeunload",
  (event) => uploads.value.some(isUnderWay) && event.preventDefault(),
);
