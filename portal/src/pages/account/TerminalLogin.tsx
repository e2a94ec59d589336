// /terminal-login, which `berth login URL` opens. It hands that command a login link.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { call, me } from "../../api/client";
import { visible } from "../../lib/bytes";
import { useAddress } from "../../lib/router";
import { rich, t } from "../../lib/text";
import { Copyable, useAction } from "../../ui/actions";
import { ErrorNotice, Notice } from "../../ui/states";
import { LoginFrame } from "./Login";

async function makeLink(lifetimeS: number): Promise<string> {
  return (await call("POST /login-links", { body: { lifetime_s: lifetimeS } })).link ?? "";
}

export function TerminalLogin(): VNode {
  const { port = "", state = "", outcome } = Object.fromEntries(useAddress().searchParams);
  const [link, setLink] = useState("");
  const allow = useAction(async () => {
    const secret = encodeURIComponent(await makeLink(60));
    location.replace(`http://127.0.0.1:${port}/${state}?link=${secret}`);
  });
  const show = useAction(async () => setLink(await makeLink(600)));
  // Not for translation.
  const command = `berth login '${link}'`;
  // Anything else in these two could send the link to another host.
  const isAsked = /^\d{1,5}$/.test(port) && /^[0-9a-f]{32}$/.test(state);
  return (
    <LoginFrame title={t("Log in a terminal as {user}", { user: visible(me().user) })}>
      {outcome === "done" && (
        <Notice tone="good">{t("The terminal is logged in. You can close this tab.")}</Notice>
      )}
      {outcome === "failed" && (
        <Notice tone="bad">{t("That did not work. The terminal says why.")}</Notice>
      )}
      {isAsked && (
        <>
          <p>{rich("Allow this only if you have just run <code>berth login</code> yourself.")}</p>
          <button class="primary" aria-busy={allow.busy} onClick={allow.run}>
            {t("Allow")}
          </button>
          {link ? (
            <Copyable text={command} />
          ) : (
            <button aria-busy={show.busy} onClick={show.run}>
              {t("The terminal is on another machine")}
            </button>
          )}
        </>
      )}
      <ErrorNotice error={allow.error ?? show.error} />
      <a href="/">{t("Go to the portal")}</a>
    </LoginFrame>
  );
}
