// The apps' origin sends a browser here to be vouched for, and this sends it back.
import type { VNode } from "preact";
import { call } from "../../api/client";
import { useLoad } from "../../api/resource";
import { useAddress } from "../../lib/router";
import { t } from "../../lib/text";
import { Page } from "../../ui/Page";
import { Loaded, Loading } from "../../ui/states";

export function Connect(): VNode {
  const parameters = useAddress().searchParams;
  const link = useLoad("link", async () => {
    const { url } = await call("POST /app-links", {
      body: { nonce: parameters.get("nonce") },
    });
    location.replace(`${url}?to=${encodeURIComponent(parameters.get("to") ?? "")}${location.hash}`);
    return url;
  });
  return (
    <Page title={t("Opening your session")}>
      <Loaded from={link}>{() => <Loading />}</Loaded>
    </Page>
  );
}
