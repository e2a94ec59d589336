// Which page is at which address.
import type { VNode } from "preact";
import { me } from "./api/client";
import { unescapeUrl } from "./lib/bytes";
import { t } from "./lib/text";
import { Account } from "./pages/account/Account";
import { ChoosePassword } from "./pages/account/Password";
import { Config } from "./pages/cluster/config/Config";
import { NodePage } from "./pages/cluster/nodes/NodePage";
import { Nodes } from "./pages/cluster/nodes/Nodes";
import { People } from "./pages/cluster/people/People";
import { Queues } from "./pages/cluster/Queues";
import { Reservations } from "./pages/cluster/reservations/Reservations";
import { Usage } from "./pages/cluster/usage/Usage";
import { Files } from "./pages/files/Files";
import { FileView } from "./pages/files/FileView";
import { JobPage } from "./pages/jobs/JobPage";
import { Jobs } from "./pages/jobs/Jobs";
import { Submit } from "./pages/jobs/Submit";
import { Connect } from "./pages/sessions/Connect";
import { ExtendPage } from "./pages/sessions/ExtendPage";
import { Launch } from "./pages/sessions/Launch";
import { Sessions } from "./pages/sessions/Sessions";
import { TerminalPage } from "./pages/sessions/TerminalPage";
import { Page } from "./ui/Page";
import { Empty } from "./ui/states";

export type Area = "sessions" | "jobs" | "files" | "cluster" | "account";

const ROUTES: [RegExp, Area, (part: string) => VNode][] = [
  [/^\/sessions$/, "sessions", () => <Sessions />],
  [/^\/sessions\/new$/, "sessions", () => <Launch />],
  [/^\/sessions\/(\d+)\/terminal$/, "sessions", (id) => <TerminalPage key={id} id={Number(id)} />],
  [/^\/sessions\/(\d+)\/extend$/, "sessions", (id) => <ExtendPage key={id} id={Number(id)} />],
  [/^\/connect$/, "sessions", () => <Connect />],
  [/^\/jobs$/, "jobs", () => <Jobs />],
  [/^\/jobs\/new$/, "jobs", () => <Submit />],
  [/^\/jobs\/(\d[^/]*)$/, "jobs", (ref) => <JobPage key={ref} jobRef={ref} />],
  [/^\/files(?:\/(.*))?$/, "files", (path) => <Files key={path} path={path} />],
  [/^\/file\/(.+)$/, "files", (path) => <FileView key={path} path={path} />],
  [/^\/cluster$/, "cluster", () => <Nodes />],
  [/^\/cluster\/nodes\/([^/]+)$/, "cluster", (name) => <NodePage key={name} name={name} />],
  [/^\/cluster\/reservations$/, "cluster", () => <Reservations />],
  [/^\/cluster\/queues$/, "cluster", () => <Queues />],
  [/^\/cluster\/usage$/, "cluster", () => <Usage />],
  [/^\/cluster\/configuration$/, "cluster", () => <Config />],
  [/^\/cluster\/people$/, "cluster", () => <People />],
  [/^\/account$/, "account", () => <Account />],
  [/^\/account\/password$/, "account", () => <ChoosePassword />],
];

export function pageAt(pathname: string): { area: Area | null; page: VNode } {
  const path = pathname.replace(/\/+$/, "") || (me().guest ? "/jobs" : "/sessions");
  for (const [pattern, area, draw] of ROUTES) {
    const match = pattern.exec(path);
    if (match) return { area, page: draw(unescapeUrl(match[1] ?? "")) };
  }
  return {
    area: null,
    page: (
      <Page title={t("No such page")}>
        <Empty icon="search" title={t("There is nothing at this address")}>
          <a class="button" href="/">
            {t("Go to the start")}
          </a>
        </Empty>
      </Page>
    ),
  };
}
