// When a session's owner is warned, and in what words. The portal and the apps' banner share it.
import type { Session } from "../../api/types";
import { said } from "../../api/wording";
import { visible } from "../../lib/bytes";
import { duration, MINUTE_S } from "../../lib/format";
import { t, translated } from "../../lib/text";

const NOTICE_S = 15 * MINUTE_S;

/** A session is named after its app, unless someone has renamed its job. */
export function nameOf(session: Session): string {
  return visible(translated(session.name));
}

export function secondsLeft({ ends_ms }: Session, nowMs: number): number {
  return ends_ms === null ? Infinity : (ends_ms - nowMs) / 1000;
}

/** A short session gets its notice halfway. */
export function isEndingSoon(session: Session, nowMs: number): boolean {
  return secondsLeft(session, nowMs) < Math.min(NOTICE_S, (session.time_limit_s ?? 0) / 2);
}

export interface Warning {
  text: string;
  canExtend: boolean;
  /** The same for as long as it is the same warning. */
  tag: string;
  /** Whether describeSleep() says it too. */
  isOfSleep?: boolean;
}

/** `name` is what the text calls the session. */
export function warningOf(session: Session, name: string, nowMs: number): Warning | null {
  const leftS = secondsLeft(session, nowMs);
  const { sleep } = session;
  if (sleep?.warning && sleep.state !== "asleep") {
    const isWaiting = sleep.state === "waiting";
    return {
      text: t("{name}: {sentences}", { name, sentences: said(sleep.warning) }),
      canExtend: isWaiting,
      tag: `${session.id}-${isWaiting ? "waiting" : "awaited"}`,
      isOfSleep: true,
    };
  }
  if (session.state === "ready" && isEndingSoon(session, nowMs))
    return {
      text: t("{name} ends in {left}. Save your work, or extend it.", {
        name,
        left: duration(leftS),
      }),
      canExtend: true,
      tag: `${session.id} ${session.ends_ms}`,
    };
  if (!session.warning) return null;
  return {
    text: t("{name}: {warning}.", { name, warning: said(session.warning) }),
    canExtend: false,
    tag: `${session.id}-idle`,
  };
}
