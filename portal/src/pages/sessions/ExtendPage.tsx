// The banner inside an app opens this page in a tab of its own, which closes when she is done.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { t } from "../../lib/text";
import { Page } from "../../ui/Page";
import { Loaded } from "../../ui/states";
import { useSession } from "./context";
import { ExtendDialog } from "./Extend";
import { SessionCard } from "./SessionCard";

export function ExtendPage({ id }: { id: number }): VNode {
  const resource = useSession(id);
  const [isDone, setIsDone] = useState(false);
  function finish(): void {
    // A tab that has been to other pages cannot be closed, and goes on showing the card.
    setIsDone(true);
    window.close();
  }
  return (
    <Page title={t("Extend a session")}>
      <Loaded from={resource}>
        {(session) => (
          <div class="cards">
            <SessionCard session={session} isAlone />
            {session.state === "ready" && !isDone && (
              <ExtendDialog session={session} onClose={finish} />
            )}
          </div>
        )}
      </Loaded>
    </Page>
  );
}
