// /sign-in, where the browser leaves for the OpenID Connect provider, and where it comes back.
import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { asApiError, call, cluster, loadCluster } from "../../api/client";
import { useGet } from "../../api/resource";
import type { Body, Reply } from "../../api/types";
import { visible } from "../../lib/bytes";
import { navigate } from "../../lib/router";
import { useStore } from "../../lib/store";
import { t } from "../../lib/text";
import { useAction } from "../../ui/actions";
import { ErrorNotice } from "../../ui/states";
import { LoginFrame, LoginLinkNote } from "./Login";
import { PasswordForm } from "./PasswordForm";

interface Departure {
  state: string;
  ticket: string;
  /** The page that she was on her way to. */
  to: string;
}

// These are not in a cookie, since the pages of apps can set cookies for the portal's host.
const STORAGE_KEY = "sign-ins";
const MOST_KEPT = 10;
const MOST_TRIES = 20;
const RETRY_MS = 1000;
const LONGEST_DESCRIPTION = 300;

function departures(): Departure[] {
  return JSON.parse(localStorage.getItem(STORAGE_KEY) ?? "[]") as Departure[];
}

function keep(list: Departure[]): void {
  localStorage.setItem(STORAGE_KEY, JSON.stringify(list.slice(-MOST_KEPT)));
}

async function depart(to: string): Promise<void> {
  const { url, state, ticket } = await call("POST /sign-ins");
  keep([...departures(), { state, ticket, to: /^\/(?![/\\]|sign-in)/.test(to) ? to : "/" }]);
  location.replace(url);
}

/** When a whole class signs in at once, some have to wait their turn. */
async function present(
  body: Body<"POST /browser-sign-in">,
): Promise<Reply<"POST /browser-sign-in">> {
  for (let tries = 1; ; tries++) {
    try {
      return await call("POST /browser-sign-in", { body });
    } catch (error) {
      if (asApiError(error).status !== 429 || tries === MOST_TRIES) throw error;
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }
}

type Choice = Pick<Body<"POST /browser-sign-in">, "as_guest" | "as_proven">;

function FirstVisit(props: {
  name: string | null;
  ticket?: string;
  finish: (choice?: Choice) => Promise<void>;
}): VNode {
  const { name, ticket, finish } = props;
  const user = useStore(cluster)?.user;
  const offer = useGet("GET /sign-in", {}).data;
  const link = useAction(async () => {
    await call("POST /identities", { body: { ticket } });
    await finish();
  });
  const join = useAction(() => finish({ as_guest: true }));
  return (
    <LoginFrame title={t("Which account is yours?")}>
      {name && <p>{t("You have signed in as {name}.", { name: visible(name) })}</p>}
      {user ? (
        <>
          <button class="primary" aria-busy={link.busy} onClick={link.run}>
            {t("Always sign in as {user}", { user: visible(user) })}
          </button>
          <a class="button" href="/">
            {t("Cancel")}
          </a>
        </>
      ) : (
        <>
          <p>{t("Log in to your account on the cluster. You need to do this only once.")}</p>
          <PasswordForm proof={{ ticket, finish: () => finish({ as_proven: true }) }} />
          {offer?.guests && (
            <button aria-busy={join.busy} onClick={join.run}>
              {t("I have no account on the cluster")}
            </button>
          )}
          <LoginLinkNote />
        </>
      )}
      <ErrorNotice error={link.error ?? join.error} />
    </LoginFrame>
  );
}

export function SignIn(): VNode {
  const [given] = useState(() => Object.fromEntries(new URLSearchParams(location.search)));
  const [departure] = useState(() => departures().find(({ state }) => state === given.state));
  const [unlinked, setUnlinked] = useState<{ name: string | null }>();
  const { state, code, iss, error } = given;
  const error_description = given.error_description?.slice(0, LONGEST_DESCRIPTION);
  const ticket = departure?.ticket;

  async function finish(choice?: Choice): Promise<void> {
    const outcome = await present({
      ticket,
      state,
      code,
      iss,
      error,
      error_description,
      ...choice,
    });
    if (!outcome.user) return setUnlinked(outcome);
    keep(departures().filter((other) => other.state !== state));
    await loadCluster();
    navigate(departure?.to ?? "/", { replace: true });
  }

  const isBack = Boolean(state ?? code ?? error);
  const action = useAction(() => (isBack ? finish() : depart(given.to ?? "/")));
  useEffect(() => {
    // The code must not stay in the browser's history.
    if (state) navigate(`/sign-in?state=${encodeURIComponent(state)}`, { replace: true });
    void action.run();
  }, []);
  if (unlinked) return <FirstVisit name={unlinked.name} {...{ ticket, finish }} />;
  if (!action.error) return <LoginFrame title={t("Logging in…")}>{null}</LoginFrame>;
  return (
    <LoginFrame title={t("You are not signed in")}>
      <ErrorNotice error={action.error} />
      <a class="button" href={departure?.to ?? "/"}>
        {t("Back to the login page")}
      </a>
    </LoginFrame>
  );
}
