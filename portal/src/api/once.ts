// Starting a job or a session exactly once, even if the reply is lost on its way back.
import { sleep } from "../lib/clock";
import { t } from "../lib/text";
import { ApiError, asApiError, call, type RequestArgument, toJson } from "./client";
import type { Body, Reply } from "./types";

type Creating = "POST /jobs" | "POST /sessions";

const PAUSES_MS = [300, 1000, 2000];
// With these, the controller may have acted, though nothing was heard from it.
const UNANSWERED = [0, 502, 504];

/** The idempotency key of each purpose that has been tried, and not yet seen to succeed. */
const keys = new Map<string, string>();

/** Calls with the same `purpose` start one thing between them, until one of them has returned. */
export async function createOnce<R extends Creating>(
  route: R,
  body: Body<R>,
  purpose = toJson(body),
): Promise<Reply<R>> {
  const idempotencyKey = keys.get(purpose) ?? crypto.randomUUID();
  keys.set(purpose, idempotencyKey);
  for (let tries = 0; ; tries++) {
    try {
      const request = [{ body, idempotencyKey }] as unknown as RequestArgument<R>;
      const reply = await call(route, ...request);
      keys.delete(purpose);
      return reply;
    } catch (thrown) {
      const error = asApiError(thrown);
      if (error.code === "idempotency_key_reused") {
        keys.delete(purpose);
        throw new ApiError(
          409,
          t("Your earlier press did queue it, without the changes that you have made since."),
          t("Look for it under Jobs, or press again to queue this one as well."),
        );
      }
      if (!UNANSWERED.includes(error.status)) throw error;
      const pauseMs = PAUSES_MS[tries];
      if (pauseMs === undefined)
        throw new ApiError(
          0,
          t("No reply came from the cluster, so it may or may not have been queued."),
          t("Press again: it will not run twice."),
        );
      await sleep(pauseMs);
    }
  }
}
