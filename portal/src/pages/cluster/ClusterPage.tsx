import "./cluster.css";
import type { ComponentChildren, VNode } from "preact";
import { me } from "../../api/client";
import { useAddress } from "../../lib/router";
import { t } from "../../lib/text";
import { Page } from "../../ui/Page";

const TABS = [
  { path: "/cluster", title: t("Nodes") },
  { path: "/cluster/queues", title: t("Queues") },
  { path: "/cluster/reservations", title: t("Reservations") },
  { path: "/cluster/usage", title: t("Usage") },
  { path: "/cluster/configuration", title: t("Configuration"), forAdmins: true },
  { path: "/cluster/people", title: t("People"), forAdmins: true },
];

export function ClusterPage({
  lead,
  actions,
  children,
}: {
  lead: ComponentChildren;
  actions?: ComponentChildren;
  children: ComponentChildren;
}): VNode {
  const { pathname } = useAddress();
  return (
    <Page title={t("Cluster")} lead={lead || "\u00a0"} actions={actions}>
      <nav class="tabs cluster-tabs" aria-label={t("Cluster")}>
        {TABS.filter(({ forAdmins }) => !forAdmins || me().admin).map(({ path, title }) => (
          <a key={path} href={path} aria-current={path === pathname ? "page" : undefined}>
            {title}
          </a>
        ))}
      </nav>
      {children}
    </Page>
  );
}
