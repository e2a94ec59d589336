// When a login ends, the login form covers the page, which is kept with all that is typed in it.
import "./login-again.css";
import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { loginEnded } from "../../api/client";
import { useStore } from "../../lib/store";
import { rich, t } from "../../lib/text";
import { Notice } from "../../ui/states";
import { Login } from "./Login";

/** It is a modal dialog, since nothing else can be used above one that the page has open. */
function Cover(): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const show = (): void => dialog.current?.showModal();
  useLayoutEffect(() => {
    const { title } = document;
    show();
    return () => (document.title = title);
  }, []);
  return (
    <dialog ref={dialog} class="login-again" aria-label={t("Log in again")} onClose={show}>
      <Notice tone="wait">
        {rich(
          "<b>Your login has ended.</b> Log in again, here or in another tab, to go on with " +
            "what you have typed.",
        )}
      </Notice>
      <Login />
    </dialog>
  );
}

export function LoginAgain({ children }: { children: VNode }): VNode {
  const hasEnded = useStore(loginEnded);
  return (
    <>
      <div class={hasEnded ? "covered" : undefined}>{children}</div>
      {hasEnded && <Cover />}
    </>
  );
}
