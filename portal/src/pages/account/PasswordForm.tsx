// A name and a password, and then whatever else PAM asks, such as a code or a new password.
import "./password-form.css";
import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { call, loadCluster } from "../../api/client";
import type { Reply } from "../../api/types";
import { said } from "../../api/wording";
import { t } from "../../lib/text";
import { useAction } from "../../ui/actions";
import { Input } from "../../ui/fields";
import { ErrorNotice, Notice } from "../../ui/states";

type Question = Reply<"POST /browser-login">;

/** The words of PAM's usual modules, and what a browser may fill in. Others stay as they are. */
const KNOWN: [pattern: RegExp, text: string, autocomplete?: string][] = [
  [/^(One-time password|Verification code)/i, t("One-time code"), "one-time-code"],
  [/^\(?current\)? (UNIX )?password/i, t("Current password"), "current-password"],
  [/^(Enter )?new (UNIX )?password/i, t("New password"), "new-password"],
  [/^(Retype|Reenter) new (UNIX )?password/i, t("New password, once more"), "new-password"],
  [/^You are required to change your password/, t("Your password has expired. Choose a new one.")],
  [/^Changing password for/, ""],
];

function reword(english: string): { text: string; autocomplete: string } {
  const [, text, autocomplete = "off"] = KNOWN.find(([pattern]) => pattern.test(english)) ?? [];
  return { text: text ?? english.split("\n").map(said).join("\n").trim(), autocomplete };
}

function QuestionField(props: {
  question: Question;
  value: string;
  set: (value: string) => void;
}): VNode {
  const { question, value, set } = props;
  const box = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => box.current?.querySelector("input")?.focus(), [question]);
  const { text, autocomplete } = reword(question.prompt ?? "");
  const messages = question.messages.map((each) => reword(each).text).filter(Boolean);
  return (
    <div class="stack pam-question" ref={box}>
      {messages.length > 0 && <Notice tone="wait">{messages.join("\n")}</Notice>}
      <Input
        label={text.replace(/:$/, "") || t("Your answer")}
        type={question.echo || autocomplete === "one-time-code" ? "text" : "password"}
        autocapitalize="off"
        {...{ value, set, autocomplete }}
      />
    </div>
  );
}

export function PasswordForm(props: {
  isSecondChoice?: boolean;
  /** The password then logs nobody in. It proves that the account is that of this sign-in. */
  proof?: { ticket?: string; finish: () => Promise<void> };
}): VNode {
  const { isSecondChoice = false, proof } = props;
  const [user, setUser] = useState("");
  const [password, setPassword] = useState("");
  const [question, setQuestion] = useState<Question>();
  const [answer, setAnswer] = useState("");
  const action = useAction(async () => {
    const given = question ? { conversation: question.conversation, answer } : { password };
    let reply: Question | undefined;
    try {
      reply = await call("POST /browser-login", {
        body: { user: user.trim(), ticket: proof?.ticket, ...given },
      });
      if (!reply.conversation) await (proof ? proof.finish() : loadCluster());
    } finally {
      setAnswer("");
      setQuestion(reply?.conversation ? reply : undefined);
    }
  });
  return (
    <form class="stack" onSubmit={action.run}>
      <Input
        label={t("User name")}
        value={user}
        set={setUser}
        autocomplete="username"
        autocapitalize="off"
        readOnly={Boolean(question)}
        required
        autofocus
      />
      {question ? (
        <QuestionField question={question} value={answer} set={setAnswer} />
      ) : (
        <Input
          label={t("Password")}
          type="password"
          value={password}
          set={setPassword}
          autocomplete="current-password"
          required
        />
      )}
      <ErrorNotice error={action.error} />
      <button class={isSecondChoice && !question ? undefined : "primary"} aria-busy={action.busy}>
        {question ? t("Continue") : t("Log in")}
      </button>
      {question && (
        <button type="button" onClick={() => setQuestion(undefined)}>
          {t("Cancel")}
        </button>
      )}
    </form>
  );
}
