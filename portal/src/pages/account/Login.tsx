import type { ComponentChildren, VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { call, cluster, loadCluster, loginEnded } from "../../api/client";
import { useGet } from "../../api/resource";
import { visible } from "../../lib/bytes";
import { navigate } from "../../lib/router";
import { rich, t } from "../../lib/text";
import { useAction } from "../../ui/actions";
import { LanguageMenu } from "../../ui/LanguageMenu";
import { Brand, SiteNotice, useSite } from "../../ui/site";
import { Notice, ErrorNotice } from "../../ui/states";
import { PasswordForm } from "./PasswordForm";

export function LoginFrame({
  title,
  children,
}: {
  title: string;
  children: ComponentChildren;
}): VNode {
  const { name } = useSite();
  useEffect(() => void (document.title = name || "berth"), [name]);
  return (
    <main class="login-frame">
      <div class="card stack">
        <div class="login-brand">
          <Brand />
        </div>
        <SiteNotice />
        <h1>{title}</h1> {children}
        {/* Changing it would lose the page that waits behind this one. */}
        {!loginEnded.value && <LanguageMenu />}
      </div>
    </main>
  );
}

export function LoginLinkNote(): VNode {
  return (
    <p class="muted small">
      {rich("No password? On the cluster, <code>berth login</code> prints a link that needs none.")}
    </p>
  );
}

export function Login(): VNode {
  const offer = useGet("GET /sign-in", {}).data;
  // Leaving would lose the page that waits behind this one, so a new tab signs in then.
  const to = loginEnded.value ? "/" : location.pathname + location.search;
  return (
    <LoginFrame title={t("Log in to berth")}>
      {offer?.title && (
        <>
          <a
            class="button primary"
            href={`${offer.origin}/sign-in?to=${encodeURIComponent(to)}`}
            target={loginEnded.value ? "_blank" : undefined}
          >
            {t("Sign in with {provider}", { provider: visible(offer.title) })}
          </a>
          <p class="muted small">
            {offer.passwords
              ? t("Or use your password for the cluster:")
              : t("Only for admins, and for accounts that an admin has added:")}
          </p>
        </>
      )}
      <PasswordForm isSecondChoice={Boolean(offer?.title)} />
      <LoginLinkNote />
    </LoginFrame>
  );
}

/** Asks a logged-in user first, so that a stranger's link cannot log her in as the stranger. */
export function LinkLogin({ secret }: { secret: string }): VNode {
  const [present] = useState(cluster.value);
  const action = useAction(async () => {
    await call("POST /browser-login", { body: { link: secret } });
    await loadCluster();
    navigate(cluster.value?.needs_password ? "/account/password" : "/", { replace: true });
  });
  useEffect(() => {
    if (!present) void action.run();
  }, []);
  if (action.error)
    return (
      <LoginFrame title={t("This link does not work")}>
        {action.error.status === 401 ? (
          <Notice tone="bad">
            {rich(
              "It has been used, or has expired. Run <code>berth login</code> for another, or " +
                "ask an admin.",
            )}
          </Notice>
        ) : (
          <ErrorNotice error={action.error} />
        )}
        <a class="button" href="/">
          {present ? t("Go to the portal") : t("Log in with a password")}
        </a>
      </LoginFrame>
    );
  if (!present) return <LoginFrame title={t("Logging in…")}>{null}</LoginFrame>;
  return (
    <LoginFrame title={t("You are logged in as {user}", { user: visible(present.user) })}>
      <p>{t("This link may be for someone else. Use it only if you know where it came from.")}</p>
      <a class="button primary" href="/">
        {t("Stay logged in")}
      </a>
      <button onClick={action.run}>{t("Use the link")}</button>
    </LoginFrame>
  );
}
