import type { VNode } from "preact";
import { visible } from "../../../lib/bytes";
import { t } from "../../../lib/text";
import { Page } from "../../../ui/Page";
import { NodeCards } from "./NodeCard";

export function NodePage({ name }: { name: string }): VNode {
  return (
    <Page
      narrow
      title={t("Node {name}", { name: visible(name) })}
      above={
        <nav class="crumbs" aria-label={t("Place")}>
          <a href="/cluster">{t("Cluster")}</a>
        </nav>
      }
    >
      <div class="one-node">
        <NodeCards names={[name]} />
      </div>
    </Page>
  );
}
