// What is said of a job or a session that sleeps. The portal and the apps' banner share it.
import type { Job, Session } from "../../api/types";
import { said } from "../../api/wording";
import { moment } from "../../lib/format";
import { t } from "../../lib/text";

export type Sleep = NonNullable<Session["sleep"]>;

/** Its state for a badge, which tells of its sleep while that is all there is to say. */
export function shownState({ state, sleep }: Pick<Job | Session, "state" | "sleep">): string {
  if (!sleep?.state || !["running", "ready"].includes(state)) return state;
  if (isSuspended(sleep)) return "suspended";
  return sleep.state === "waiting" ? "waiting_to_wake" : sleep.state;
}

export function isSuspended({ state, cause }: Sleep): boolean {
  return state === "asleep" && cause === "suspension";
}

/** Whether it sleeps until someone asks, and its owner may. */
export function canWake(sleep: Sleep | null): boolean {
  return sleep?.state === "asleep" && !isSuspended(sleep);
}

function describeAsleep(sleep: Sleep): string {
  const time = moment(sleep.since_ms ?? 0);
  if (isSuspended(sleep)) return t("An admin suspended it ({time}). Nothing is lost.", { time });
  return sleep.cause === "request"
    ? t("It was put to sleep ({time}). Nothing is lost.", { time })
    : t("It was idle, and fell asleep ({time}). Nothing is lost.", { time });
}

function describeState(sleep: Sleep): string {
  const why = sleep.why && said(sleep.why);
  switch (sleep.state) {
    case "falling_asleep":
      return t("It is falling asleep…");
    case "asleep":
      return describeAsleep(sleep);
    case "waiting": {
      const by = sleep.wake_by_ms && moment(sleep.wake_by_ms);
      const until = by && t("It wakes by about {time} at the latest.", { time: by });
      return [t("It is waiting to wake."), why, until].filter(Boolean).join(" ");
    }
    case "waking":
      return why ?? t("It is waking…");
    default:
      return why ?? "";
  }
}

export function describeSleep(sleep: Sleep): string {
  return [describeState(sleep), sleep.warning && said(sleep.warning)].filter(Boolean).join(" ");
}
