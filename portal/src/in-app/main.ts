// The controller adds this script to the pages of a session's app, such as JupyterLab. It shows a
// banner when the session is about to end, and says why once it has.
import { reviveBytes } from "../lib/bytes";
import { setClock } from "../lib/clock";
import { chooseLanguage } from "../lib/languages";
import type { Status } from "./texts";

const POLL_MS = 10_000;

function watch(id: string): void {
  let status: Status | undefined;
  let draw: (() => void) | undefined;

  async function refresh(): Promise<void> {
    if (status?.session.ended_ms) return;
    try {
      const response = await fetch(`/berth/sessions/${id}`);
      if (!response.ok) return;
      const latest = JSON.parse(await response.text(), reviveBytes) as Status;
      setClock(latest.now_ms);
      if (latest.language) chooseLanguage(latest.language);
      const { Banner, messageOf, prepareFor } = await import("./texts");
      await prepareFor(latest.session);
      status = latest;
      if (!draw) {
        const banner = new Banner();
        draw = () => banner.show(status ? messageOf(status) : null);
        setInterval(draw, 1000);
      }
      draw();
    } catch {
      // While the controller is away, the countdown goes on from what it said last.
    }
  }

  setInterval(refresh, POLL_MS);
  // She may be coming back from extending it.
  addEventListener("focus", refresh);
  void refresh();
}

// This is a module, so document.currentScript is null.
const refusal = document.querySelector<HTMLElement>("[data-berth-refusal]");
const id = /^\/s\/(\d+)\//.exec(location.pathname)?.[1];
if (refusal) void import("./texts").then(({ translateRefusal }) => translateRefusal(refusal));
else if (id) watch(id);
