// Sending a job, and the files that go with it.
import { sha256 } from "@noble/hashes/sha2";
import { bytesToHex } from "@noble/hashes/utils";
import { call } from "../../api/client";
import { sendInPieces } from "../../api/pieces";
import type { JobBody, Receipt, Standing } from "../../api/types";
import { MIB } from "../../lib/format";
import { navigate } from "../../lib/router";
import { toast } from "../../ui/actions";

const PIECE = 4 * MIB;

/** Goes to its page. */
export async function submitJob(body: JobBody): Promise<void> {
  const receipt = await call<Receipt>("POST", "/jobs", body);
  receipt.messages.forEach(toast);
  navigate(`/jobs/${receipt.id}`);
}

/** Returns the hash by which a job names it. One that the controller has is not sent again. */
export async function uploadForJob(
  file: File,
  progress: (verb: string, done: number) => void,
): Promise<string> {
  // The browser's own hash needs the whole file in memory.
  const digest = sha256.create();
  for (let at = 0; at < file.size; at += PIECE) {
    progress("Reading", at);
    digest.update(new Uint8Array(await file.slice(at, at + PIECE).arrayBuffer()));
  }
  const hash = bytesToHex(digest.digest());
  const standing = await call<Standing>("GET", `/files/${hash}`);
  if (!standing.complete)
    await sendInPieces(file, {
      path: `/files/${hash}`,
      offset: standing.size_bytes,
      largestPiece: PIECE,
      progress: (sent, waiting) => progress(waiting ? "Waiting to go on with" : "Sending", sent),
    });
  return hash;
}
