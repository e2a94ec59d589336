import type { VNode } from "preact";
import { me } from "../../api/client";
import { t } from "../../lib/text";
import { Copyable } from "../../ui/actions";

/** How to let other machines reach a controller that listens only on loopback. */
export function ListenAdvice(): VNode {
  const port = me().listen.split(":").at(-1) ?? "";
  // Not for translation.
  const command = `berth up --detach --listen 0.0.0.0:${port}`;
  return (
    <>
      <p>
        {t("To open it to the network, run this on the controller's machine. Jobs keep running.")}
      </p>
      <Copyable text={command} />
    </>
  );
}
