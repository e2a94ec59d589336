// What an admin does to an account of berth's own.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { call, me } from "../../../api/client";
import { useLoad } from "../../../api/resource";
import type { Account } from "../../../api/types";
import { DAY_S } from "../../../lib/format";
import { linkTo, rich, t } from "../../../lib/text";
import { Copyable, Dialog } from "../../../ui/actions";
import { Check, Input } from "../../../ui/fields";
import { Loaded, Notice } from "../../../ui/states";
import { ListenAdvice } from "../ListenAdvice";

export interface AccountProps {
  account: Account;
  onClose: () => void;
}

const ADMIN_POWERS = t(
  "An admin can run anything on every node, read everyone's output, and change the " +
    "configuration and the other admins.",
);

export function NoNodesNotice(): VNode {
  return (
    <Notice tone="wait">
      {rich(
        "No node can run the jobs of such a person yet. Give some nodes " +
          "<code>throwaway_ids</code> in the <a>configuration</a>. Those then run only zips and " +
          "images, so keep others for ordinary jobs and sessions.",
        { a: linkTo("/cluster/configuration") },
      )}
    </Notice>
  );
}

function LoginLink({ user, asksForPassword }: { user: string; asksForPassword: boolean }): VNode {
  const [isForHere, setIsForHere] = useState(false);
  const grant = useLoad(user, () =>
    call("POST /login-links", { body: { user, lifetime_s: 7 * DAY_S } }),
  );
  return (
    <Loaded from={grant}>
      {({ link, link_is_local }) =>
        link_is_local && !isForHere ? (
          <>
            <Notice tone="wait">
              {t(
                "A link would not work for {user}, because the portal can be reached only from " +
                  "the controller's own machine.",
                { user },
              )}
            </Notice>
            {me().listens_locally && <ListenAdvice />}
            <p>
              {rich(
                "If it is behind a proxy, set <code>url</code> in the configuration to the " +
                  "address that people use. Then press Login link.",
              )}
            </p>
            <button type="button" onClick={() => setIsForHere(true)}>
              {t("Show a link for that machine")}
            </button>
          </>
        ) : (
          <>
            <p>
              {asksForPassword
                ? t(
                    "Send {user} this link. It logs in once, within a week, and asks for a new " +
                      "password.",
                    { user },
                  )
                : t("Send {user} this link. It logs in once, within a week.", { user })}
            </p>
            <Copyable text={link ?? ""} />
          </>
        )
      }
    </Loaded>
  );
}

export function NewAccount({
  lacksNodes,
  onClose,
}: {
  lacksNodes: boolean;
  onClose: () => void;
}): VNode {
  const [name, setName] = useState("");
  const [admin, setAdmin] = useState(false);
  const [stage, setStage] = useState<"form" | "question" | "made">("form");
  async function goOn(): Promise<"stay"> {
    if (admin && stage === "form") {
      setStage("question");
      return "stay";
    }
    await call("POST /users", { body: { name: name.trim(), admin } });
    setStage("made");
    return "stay";
  }
  const edit =
    <T,>(set: (value: T) => void) =>
    (value: T) => {
      set(value);
      setStage("form");
    };
  const verbs = { form: t("Add"), question: t("Add as an admin"), made: undefined };
  return (
    <Dialog
      title={t("Add a person")}
      verb={verbs[stage]}
      danger={stage === "question"}
      work={goOn}
      onClose={onClose}
    >
      {stage === "made" ? (
        <LoginLink user={name.trim()} asksForPassword />
      ) : (
        <>
          <Input
            label={t("User name")}
            note={t("Letters, digits, dots, dashes and underscores")}
            value={name}
            set={edit(setName)}
            required
            autofocus
            maxLength={64}
            autocapitalize="off"
          />
          {lacksNodes && <NoNodesNotice />}
          <Check label={t("An admin")} checked={admin} set={edit(setAdmin)} />
          {stage === "question" && <Notice tone="wait">{ADMIN_POWERS}</Notice>}
        </>
      )}
    </Dialog>
  );
}

export function LinkDialog({ account: { name, has_password }, onClose }: AccountProps): VNode {
  return (
    <Dialog title={t("A login link for {name}", { name })} onClose={onClose}>
      <LoginLink user={name} asksForPassword={!has_password} />
    </Dialog>
  );
}

export function ResetDialog({ account: { name }, onClose }: AccountProps): VNode {
  const [isDone, setIsDone] = useState(false);
  async function reset(): Promise<"stay"> {
    await call("POST /users/{name}/reset", { path: { name } });
    setIsDone(true);
    return "stay";
  }
  return (
    <Dialog
      title={
        isDone
          ? t("The password of {name} is reset", { name })
          : t("Reset the password of {name}?", { name })
      }
      verb={isDone ? undefined : t("Reset")}
      danger
      work={reset}
      onClose={onClose}
    >
      {isDone ? (
        <LoginLink user={name} asksForPassword />
      ) : (
        <p>
          {t(
            "The password stops working, and the account's logins and tokens end at once. Its " +
              "jobs go on. You get a link with which {name} chooses a new password.",
            { name },
          )}
        </p>
      )}
    </Dialog>
  );
}

export function RoleDialog({ account: { name, admin }, onClose }: AccountProps): VNode {
  const loss =
    name === me().user
      ? t("That is you. Only another admin can make you one again.")
      : t("The account keeps its jobs and logins, and loses an admin's rights at once.");
  return (
    <Dialog
      title={
        admin ? t("Make {name} an ordinary user?", { name }) : t("Make {name} an admin?", { name })
      }
      verb={admin ? t("Make a user") : t("Make an admin")}
      danger
      work={() => call("PATCH /users/{name}", { path: { name }, body: { admin: !admin } })}
      onClose={onClose}
    >
      <p>{admin ? loss : ADMIN_POWERS}</p>
    </Dialog>
  );
}

export function RemoveDialog({ account: { name }, onClose }: AccountProps): VNode {
  return (
    <Dialog
      title={t("Remove {name}?", { name })}
      verb={t("Remove")}
      danger
      onClose={onClose}
      work={() => call("DELETE /users/{name}", { path: { name } })}
    >
      <p>
        {name === me().user && `${t("That is you.")} `}
        {t("Its logins and tokens end at once. Its jobs are stopped and held.")}
      </p>
    </Dialog>
  );
}
