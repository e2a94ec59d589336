import type { VNode } from "preact";
import { call, me } from "../../api/client";
import { t } from "../../lib/text";
import { ActionButton } from "../../ui/actions";
import { canWake, isSuspended, type Sleep } from "./sleep";

/** For a running job or session. */
export function SleepButton({ job, sleep }: { job: string; sleep: Sleep | null }): VNode | null {
  const act = (verb: "sleep" | "wake") => (): Promise<unknown> =>
    call(`POST /jobs/{jobs}/${verb}`, { path: { jobs: job } });
  if (!sleep?.state) return <ActionButton work={act("sleep")}>{t("verb::Sleep")}</ActionButton>;
  if (canWake(sleep) || (isSuspended(sleep) && me().admin))
    return <ActionButton work={act("wake")}>{t("verb::Wake")}</ActionButton>;
  if (sleep.state === "waiting" && !["preemption", "suspension"].includes(sleep.cause ?? ""))
    return <ActionButton work={act("sleep")}>{t("Stop waiting")}</ActionButton>;
  return null;
}
