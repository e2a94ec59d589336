// What is around every page once someone is logged in.
import type { VNode } from "preact";
import { useEffect, useErrorBoundary, useRef } from "preact/hooks";
import { me } from "./api/client";
import { followEvents, lostAt } from "./api/events";
import { visible } from "./lib/bytes";
import { useNow } from "./lib/clock";
import { moment } from "./lib/format";
import { useAddress } from "./lib/router";
import { useStore } from "./lib/store";
import { rich, t } from "./lib/text";
import { UploadPanel } from "./pages/files/UploadPanel";
import { SessionsProvider } from "./pages/sessions/context";
import { Warnings } from "./pages/sessions/Warnings";
import { type Area, pageAt } from "./routes";
import { Toasts } from "./ui/actions";
import { Icon, type IconName } from "./ui/Icon";
import { Brand, SiteNotice } from "./ui/site";
import { Empty, Notice } from "./ui/states";

const AREAS: { area: Area; title: string; icon: IconName; needsHome?: boolean }[] = [
  { area: "sessions", title: t("Sessions"), icon: "sessions", needsHome: true },
  { area: "jobs", title: t("Jobs"), icon: "jobs" },
  { area: "files", title: t("Files"), icon: "folder", needsHome: true },
  { area: "cluster", title: t("Cluster"), icon: "cluster" },
  { area: "account", title: t("Account"), icon: "person" },
];

// A restart of the controller takes less time than this, and is not worth a notice.
const QUIET_MS = 2000;

function ReconnectingNotice(): VNode | null {
  const since = useStore(lostAt);
  const nowMs = useNow();
  if (since === null || nowMs - since < QUIET_MS) return null;
  return (
    <Notice tone="wait">
      {rich("<b>Reconnecting.</b> What you see is from {time}. Jobs and sessions go on running.", {
        time: moment(since),
      })}
    </Notice>
  );
}

function ErrorBoundary({ page }: { page: VNode }): VNode {
  const [error] = useErrorBoundary() as [unknown, () => void];
  if (!error) return page;
  return (
    <Empty icon="warning" title={t("This page has failed")}>
      <p>{String(error)}</p>
      <button onClick={() => location.reload()}>{t("Reload")}</button>
    </Empty>
  );
}

export function Shell(): VNode {
  const { pathname } = useAddress();
  const { area: current, page } = pageAt(pathname);
  const main = useRef<HTMLElement>(null);
  const firstPath = useRef<string | null>(pathname);
  useEffect(followEvents, []);
  // After going to another page, the keyboard focus moves to the top of that page.
  useEffect(() => {
    if (firstPath.current === pathname) return;
    firstPath.current = null;
    if (!main.current?.contains(document.activeElement))
      main.current?.focus({ preventScroll: true });
  }, [pathname]);

  return (
    <SessionsProvider>
      <nav class="rail" aria-label={t("Main")}>
        <a class="skip" href="#main">
          {t("Skip to the page")}
        </a>
        <div class="brand">
          <Brand otherwise={me().name} />
        </div>
        {AREAS.filter(({ needsHome }) => !needsHome || !me().guest).map(({ area, title, icon }) => (
          <a
            key={area}
            href={`/${area}`}
            class={`place ${area}`}
            aria-current={area === current ? "page" : undefined}
          >
            <Icon name={icon} />
            <span>{title}</span>
            {area === "account" && <small>{visible(me().user)}</small>}
          </a>
        ))}
      </nav>
      <main id="main" ref={main} tabIndex={-1}>
        <div class="banners">
          <ReconnectingNotice />
          <Warnings />
          <SiteNotice />
        </div>
        <ErrorBoundary key={pathname} page={page} />
      </main>
      <aside class="corner" aria-label={t("Messages")}>
        <Toasts />
        <UploadPanel />
      </aside>
    </SessionsProvider>
  );
}
