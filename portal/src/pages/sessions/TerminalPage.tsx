import "@xterm/xterm/css/xterm.css";
import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { call } from "../../api/client";
import { useLoad } from "../../api/resource";
import { t } from "../../lib/text";
import { Page } from "../../ui/Page";
import { Loaded, Notice } from "../../ui/states";
import { useSession } from "./context";
import { SessionCard } from "./SessionCard";
import { canWake, describeSleep } from "./sleep";
import { SleepButton } from "./SleepButton";

function Screen({
  id,
  onConnection,
}: {
  id: number;
  onConnection: (connected: boolean) => void;
}): VNode {
  const parent = useRef<HTMLDivElement>(null);
  const library = useLoad("terminal", () => import("./terminal"));
  useEffect(
    () =>
      parent.current ? library.data?.openTerminal(parent.current, id, onConnection) : undefined,
    [library.data],
  );
  return (
    <Loaded from={library}>
      {() => (
        <div class="screen">
          <div ref={parent} />
        </div>
      )}
    </Loaded>
  );
}

export function TerminalPage({ id }: { id: number }): VNode {
  const session = useSession(id);
  const [connected, setConnected] = useState(false);
  const { state, listens, ready_ms, node, sleep = null } = session.data ?? {};
  // Coming to this page wakes it, and leaving the page open does not. If that fails, there is still
  // the button.
  useEffect(() => {
    if (canWake(sleep))
      call("POST /jobs/{jobs}/wake", { path: { jobs: String(id) } }).catch(() => undefined);
  }, [session.data?.id]);
  // What is on the screen stays there while the node is away.
  const isOpen = listens === "terminal" && (state === "ready" || (state === "lost" && !!ready_ms));
  let lead =
    state === "lost" ? t("Its node, {node}, is out of reach.", { node }) : t("Connecting…");
  if (connected) lead = t("Connected to {node}. It goes on when you leave this page.", { node });
  return (
    <Page
      title={t("Terminal")}
      lead={isOpen && <span role="status">{lead}</span>}
      actions={
        <a class="button" href="/sessions">
          {t("All sessions")}
        </a>
      }
    >
      {isOpen && sleep?.state && (
        <Notice tone="plain">
          <div class="row between">
            <span>{describeSleep(sleep)}</span>
            <SleepButton job={String(id)} sleep={sleep} />
          </div>
        </Notice>
      )}
      <Loaded from={session}>
        {(data) =>
          isOpen ? (
            <Screen id={id} onConnection={setConnected} />
          ) : (
            <div class="cards">
              <SessionCard session={data} isAlone />
            </div>
          )
        }
      </Loaded>
    </Page>
  );
}
