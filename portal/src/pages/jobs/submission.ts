// Sending a job, and the files that go with it.
import { sha256 } from "@noble/hashes/sha2";
import { bytesToHex } from "@noble/hashes/utils";
import { call } from "../../api/client";
import { sendInChunks } from "../../api/chunks";
import { createOnce } from "../../api/once";
import type { JobBody } from "../../api/types";
import { said } from "../../api/wording";
import { MIB } from "../../lib/format";
import { navigate } from "../../lib/router";
import { toast } from "../../ui/actions";

const CHUNK = 4 * MIB;

export type UploadStep = "reading" | "sending" | "waiting";
type Report = (step: UploadStep, done: number) => void;

/** Submits the job, and goes to the job's page. `purpose` is as for createOnce(). */
export async function submitJob(body: JobBody, purpose?: string): Promise<void> {
  const receipt = await createOnce("POST /jobs", body, purpose);
  receipt.messages.map(said).forEach(toast);
  navigate(`/jobs/${receipt.id}`);
}

const hashes = new WeakMap<Blob, string>();

async function hashOf(file: Blob, progress: Report): Promise<string> {
  // The browser's own hash needs the whole file in memory.
  const digest = sha256.create();
  for (let at = 0; at < file.size; at += CHUNK) {
    progress("reading", at);
    digest.update(new Uint8Array(await file.slice(at, at + CHUNK).arrayBuffer()));
  }
  return bytesToHex(digest.digest());
}

/** Returns the hash by which a job names it. One that the controller has is not sent again. */
export async function uploadForJob(file: Blob, progress: Report): Promise<string> {
  const hash = hashes.get(file) ?? (await hashOf(file, progress));
  hashes.set(file, hash);
  const kept = await call("GET /files/{hash}", { path: { hash } });
  if (!kept.complete)
    await sendInChunks(file, {
      put: (body, offset) =>
        call("PUT /files/{hash}", { path: { hash }, query: { offset, total: file.size }, body }),
      offset: kept.size_bytes,
      largestChunk: CHUNK,
      progress: (sent, waiting) => progress(waiting ? "waiting" : "sending", sent),
    });
  return hash;
}
