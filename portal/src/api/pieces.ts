// Sends a file in pieces, and goes on from wherever the other end has got to.
import { sleep } from "../lib/clock";
import { asApiError, call, type Query, withQuery } from "./client";
import type { Standing } from "./types";

const SMALLEST_PIECE = 256 * 1024;
// Pieces grow until one takes about this long, so that progress shows on a slow line too.
const PIECE_MS = 500;
const RETRY_MS = 1000;

export interface Sending {
  path: string;
  query?: Query;
  /** How much the other end is known to have. */
  offset?: number;
  largestPiece: number;
  signal?: AbortSignal;
  /** `waiting` while the cluster cannot be reached. */
  progress?: (sent: number, waiting: boolean) => void;
}

export async function sendInPieces(
  file: Blob,
  { path, query, offset = 0, largestPiece, signal, progress }: Sending,
): Promise<Standing> {
  for (let piece = SMALLEST_PIECE; ;) {
    const beganMs = Date.now();
    const part = file.slice(offset, offset + piece);
    // A file that has changed on disk fails as if the network had, unless it is read first.
    const body = new Blob([await part.arrayBuffer()]);
    try {
      const standing = await call<Standing>(
        "PUT",
        withQuery(path, { ...query, offset, total: file.size }),
        body,
        signal,
      );
      if (standing.complete) return standing;
      offset = standing.size_bytes;
      piece =
        Date.now() - beganMs < PIECE_MS
          ? Math.min(piece * 2, largestPiece)
          : Math.max(piece / 2, SMALLEST_PIECE);
      progress?.(offset, false);
    } catch (error) {
      if (signal?.aborted || !asApiError(error).isPassing) throw error;
      progress?.(offset, true);
      await sleep(RETRY_MS);
    }
  }
}
