// The password of an account of berth's own.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { ApiError, call, loadCluster, me } from "../../api/client";
import { visible } from "../../lib/bytes";
import { navigate } from "../../lib/router";
import { t } from "../../lib/text";
import { toast, useAction } from "../../ui/actions";
import { Input } from "../../ui/fields";
import { Page } from "../../ui/Page";
import { ErrorNotice } from "../../ui/states";

export function PasswordForm({ onSet }: { onSet?: () => void }): VNode {
  const [password, setPassword] = useState("");
  const [again, setAgain] = useState("");
  const action = useAction(async () => {
    if (password !== again) throw new ApiError(400, t("The two passwords differ."));
    await call("PATCH /users/{name}", { path: { name: me().user }, body: { password } });
    setPassword("");
    setAgain("");
    toast(t("Your password is set."));
    await loadCluster();
    onSet?.();
  });
  const common = { type: "password", autocomplete: "new-password", required: true } as const;
  return (
    <form class="stack" onSubmit={action.run}>
      {/* A password manager files the password under this name. */}
      <input hidden autocomplete="username" value={me().user} />
      <Input
        {...common}
        label={t("New password")}
        note={t("At least 8 characters. Other browsers are logged out.")}
        minLength={8}
        value={password}
        set={setPassword}
      />
      <Input {...common} label={t("The same again")} value={again} set={setAgain} />
      <ErrorNotice error={action.error} />
      <div class="row">
        <button class={onSet && "primary"} aria-busy={action.busy}>
          {t("Set password")}
        </button>
      </div>
    </form>
  );
}

/** Where a link leads someone who has no password. */
export function ChoosePassword(): VNode {
  if (!me().guest)
    return <Page narrow title={t("Your password")} lead={t("It is that of your Unix account.")} />;
  return (
    <Page
      narrow
      title={t("Choose a password")}
      lead={t("Your link works only once. Next time, log in as {user}.", {
        user: visible(me().user),
      })}
    >
      <div class="card">
        <PasswordForm onSet={() => navigate("/", { replace: true })} />
      </div>
    </Page>
  );
}
