import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { call, cluster, me } from "../../api/client";
import { visible } from "../../lib/bytes";
import { navigate } from "../../lib/router";
import { useStore } from "../../lib/store";
import { t } from "../../lib/text";
import { type Theme, theme } from "../../lib/theme";
import { ActionButton } from "../../ui/actions";
import { Switch } from "../../ui/fields";
import { LanguageMenu } from "../../ui/LanguageMenu";
import { Page, Section } from "../../ui/Page";
import { Notice } from "../../ui/states";
import { cancelAllUploads } from "../files/uploads";
import { PasswordForm } from "./Password";
import { Tokens } from "./Tokens";

function Password(): VNode {
  return (
    <Section title={t("Password")}>
      {me().needs_password && (
        <Notice tone="wait">{t("You have none yet. Without one, you cannot log in again.")}</Notice>
      )}
      <PasswordForm />
    </Section>
  );
}

function Notifications(): VNode {
  const [permission, setPermission] = useState(
    "Notification" in window ? Notification.permission : "denied",
  );
  return (
    <Section title={t("Warnings")}>
      <p class="muted">
        {t("The portal warns you before a session ends.")}{" "}
        {permission === "granted" && t("This browser also tells you while you are in another tab.")}
        {permission === "denied" &&
          t("This browser does not let it tell you while you are in another tab.")}
      </p>
      {permission === "default" && (
        <div class="row">
          <ActionButton work={() => Notification.requestPermission().then(setPermission)}>
            {t("Also warn me in other tabs")}
          </ActionButton>
        </div>
      )}
    </Section>
  );
}

async function logOut(): Promise<void> {
  await call("DELETE /browser-login");
  cancelAllUploads();
  cluster.set(null);
  navigate("/", { replace: true });
}

export function Account(): VNode {
  const { user, admin, guest, name, version } = me();
  const who = visible(user);
  return (
    <Page
      narrow
      title={t("Account")}
      lead={
        admin
          ? t("You are {who}, an admin of {name}, which runs berth {version}.", {
              who,
              name,
              version,
            })
          : t("You are {who}, a user of {name}, which runs berth {version}.", {
              who,
              name,
              version,
            })
      }
      actions={<ActionButton work={logOut}>{t("Log out")}</ActionButton>}
    >
      <Section
        title={t("Theme")}
        actions={
          <Switch
            label={t("Theme")}
            value={useStore(theme)}
            set={(value) => theme.set(value as Theme)}
            options={[
              ["system", t("System")],
              ["light", t("Light")],
              ["dark", t("Dark")],
            ]}
          />
        }
      >
        {null}
      </Section>
      <div class="card">
        <LanguageMenu />
      </div>
      {guest ? <Password /> : <Notifications />}
      <Tokens />
    </Page>
  );
}
