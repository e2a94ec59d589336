// Warns of a session's end: on every page, in the tab's title, and through the browser if allowed.
import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import { me } from "../../api/client";
import { useNow } from "../../lib/clock";
import { useStore } from "../../lib/store";
import { pageTitle } from "../../ui/Page";
import { useSite } from "../../ui/site";
import { Notice } from "../../ui/states";
import { useSessions } from "./context";
import { Extend } from "./Extend";
import { nameOf, warningOf } from "./warning";

const notified = new Set<string>();

function notify(tag: string, body: string): void {
  if (notified.has(tag) || !("Notification" in window) || Notification.permission !== "granted")
    return;
  notified.add(tag);
  try {
    new Notification("berth", { tag, body, requireInteraction: true });
  } catch {
    // Phones allow it only through a service worker.
  }
}

export function Warnings(): VNode {
  const nowMs = useNow();
  const title = useStore(pageTitle);
  const site = useSite().name || me().name;
  const warnings = (useSessions().data?.sessions ?? []).flatMap((session) => {
    const warning = warningOf(session, `${nameOf(session)} #${session.id}`, nowMs);
    return warning ? { session, ...warning } : [];
  });
  useEffect(() => {
    document.title = `${warnings.length ? "⚠ " : ""}${title} · ${site}`;
    for (const tag of notified)
      if (!warnings.some((warning) => warning.tag === tag)) notified.delete(tag);
    for (const { tag, text } of warnings) notify(tag, text);
  });
  return (
    <>
      {warnings.map(({ session, canExtend, text }) => (
        <Notice key={session.id} tone="wait">
          <div class="row between">
            <span aria-live="off">{text}</span>
            {canExtend && <Extend session={session} />}
          </div>
        </Notice>
      ))}
    </>
  );
}
