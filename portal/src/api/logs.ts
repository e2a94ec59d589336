// Text of any size that is read a piece at a time: a job's log, or a file.
import { send, unreachable } from "./client";

export interface Piece {
  start: number;
  bytes: Uint8Array;
  /** Of the whole text. */
  size: number;
}

export interface TextSource {
  /** Names the text, so that a change of it can be noticed. */
  key: string;
  /** With an offset of null, the last bytes. */
  read: (offset: number | null, length: number, signal: AbortSignal) => Promise<Piece>;
  /** While it may still grow: what is added from this offset on. */
  follow?: (offset: number, signal: AbortSignal) => AsyncGenerator<Uint8Array>;
}

async function bytesOf(from: Response | Blob): Promise<Uint8Array> {
  return new Uint8Array(await from.arrayBuffer());
}

export function jobLog(job: string | number, stderr: boolean, isRunning: boolean): TextSource {
  async function read(offset: number | null, length: number, signal: AbortSignal): Promise<Piece> {
    const query = offset === null ? { stderr, tail: length } : { stderr, offset, length };
    const response = await send("GET /jobs/{job}/logs", { path: { job }, query, signal });
    const size = Number(response.headers.get("Berth-Log-Size"));
    const start = offset ?? Math.max(size - length, 0);
    const bytes = await bytesOf(response);
    return { start, bytes, size: Math.max(size, start + bytes.length) };
  }
  async function* follow(offset: number, signal: AbortSignal): AsyncGenerator<Uint8Array> {
    const query = { stderr, offset, follow: true };
    const { body } = await send("GET /jobs/{job}/logs", { path: { job }, query, signal });
    const reader = body?.getReader();
    for (let added; reader && !(added = await reader.read().catch(unreachable)).done;)
      yield added.value;
  }
  return { key: `${job} ${stderr} ${isRunning}`, read, follow: isRunning ? follow : undefined };
}

/** For a text whose size is known, and does not change. */
function fixedText(
  key: string,
  size: number,
  slice: (offset: number, length: number, signal: AbortSignal) => Promise<Response> | Blob,
): TextSource {
  async function read(offset: number | null, length: number, signal: AbortSignal): Promise<Piece> {
    const start = offset ?? Math.max(size - length, 0);
    return { start, bytes: await bytesOf(await slice(start, length, signal)), size };
  }
  return { key: `${size} ${key}`, read };
}

export function fileText(path: string, size: number): TextSource {
  return fixedText(path, size, (offset, length, signal) =>
    send("GET /home/content", { query: { path, offset, length }, signal }),
  );
}

export function blobText(name: string, blob: Blob): TextSource {
  return fixedText(name, blob.size, (offset, length) => blob.slice(offset, offset + length));
}
