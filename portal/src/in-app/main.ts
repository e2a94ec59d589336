// The controller adds this script to the pages of a session's app, such as JupyterLab. It shows a
// banner when the session is about to end, and says why once it has. It also tells the
// controller when the page is in use, and offers to wake a session that sleeps.
import { reviveBytes } from "../lib/bytes";
import { setClock } from "../lib/clock";
import { chooseLanguage } from "../lib/languages";
import { dismissDialogsWhile } from "./jupyter";
import type { Status } from "./texts";
import { watchUse } from "./use";

const POLL_MS = 10_000;
// While it falls asleep, waits to wake, or wakes.
const QUICK_POLL_MS = 1000;

/** `isStandIn` is for the page that is sent in place of a sleeping app's. */
function watch(id: string, isStandIn: boolean): void {
  const url = `/berth/sessions/${id}`;
  let isLeaving = false;
  let status: Status | undefined;
  let draw: (() => void) | undefined;

  async function refresh(action?: "used" | "wake"): Promise<void> {
    if (status?.session.ended_ms || isLeaving) return;
    try {
      const response = await (action
        ? fetch(`${url}?${action}=1`, { method: "POST" })
        : fetch(url));
      if (!response.ok) return;
      const latest = JSON.parse(await response.text(), reviveBytes) as Status;
      isLeaving = isStandIn && !latest.session.sleep?.state;
      if (isLeaving) return location.reload();
      setClock(latest.now_ms);
      if (latest.language) chooseLanguage(latest.language);
      const { Banner, messageOf, prepareFor } = await import("./texts");
      await prepareFor(latest.session);
      status = latest;
      if (!draw) {
        const banner = new Banner();
        draw = () => banner.show(status ? messageOf(status, () => void refresh("wake")) : null);
        setInterval(draw, 1000);
      }
      draw();
    } catch {
      // While the controller is away, the countdown goes on from what it said last.
    }
  }

  const sleepState = (): string | null | undefined => status?.session.sleep?.state;
  setInterval(() => refresh(), POLL_MS);
  setInterval(() => sleepState() && sleepState() !== "asleep" && refresh(), QUICK_POLL_MS);
  watchUse(() => void refresh("used"));
  dismissDialogsWhile(async () => {
    if (!sleepState()) await refresh();
    return !!sleepState();
  });
  // She may be coming back from extending it.
  addEventListener("focus", () => refresh());
  void refresh();
}

// This is a module, so document.currentScript is null.
const refusal = document.querySelector<HTMLElement>("[data-berth-refusal]");
const isStandIn = !!document.querySelector("script[data-waiting]");
const id = /^\/s\/(\d+)\//.exec(location.pathname)?.[1];
if (refusal?.dataset.language) chooseLanguage(refusal.dataset.language);
if (refusal) void import("./texts").then(({ translateRefusal }) => translateRefusal(refusal));
if (id && (isStandIn || !refusal)) watch(id, isStandIn);
