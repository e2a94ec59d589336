// What berth says on the apps' origin. It is loaded only once the language is known.
import { knowsCodes, learnCodes, type Row } from "../api/codes";
import type { Refusal, Session } from "../api/types";
import { refusalText, said } from "../api/wording";
import { now } from "../lib/clock";
import { MINUTE_S } from "../lib/format";
import { isEnglish, language, t } from "../lib/text";
import { canWake, describeSleep } from "../pages/sessions/sleep";
import { secondsLeft, warningOf } from "../pages/sessions/warning";
import type { Message } from "./banner";

export { Banner } from "./banner";

// With this little time left, a warning that was dismissed comes back.
const LAST_CALL_S = 2 * MINUTE_S;

/** From src/controller/features/in_app.c. */
export interface Status {
  now_ms: number;
  portal: string;
  /** That of her portal, if the controller knows it. */
  language?: string;
  session: Session;
}

/** Fetches what it takes to translate the controller's words about the session. */
export async function prepareFor({ message, warning, sleep }: Session): Promise<void> {
  if (isEnglish || knowsCodes() || !(message || warning || sleep?.why || sleep?.warning)) return;
  const response = await fetch("/berth/codes");
  if (response.ok) learnCodes((await response.json()) as Row[]);
}

export function messageOf({ session, portal }: Status, wake: () => void): Message | null {
  const list = { text: t("Go to your sessions"), url: `${portal}/sessions` };
  const tag = session.state;
  if (session.ended_ms !== null) {
    const text = session.message
      ? t("This session is over: {cause}. Nothing more can be saved here.", {
          cause: said(session.message),
        })
      : t("This session is over. Nothing more can be saved here.");
    return { tag, text, link: list };
  }
  if (session.state === "stopping")
    return { tag, text: t("This session is stopping."), link: list };
  if (session.state === "lost")
    return {
      tag,
      text: t("This session's node, {node}, is out of reach.", { node: session.node }),
      link: list,
    };
  const warning = warningOf(session, t("This session"), now());
  const extend = { text: t("Extend"), url: `${portal}/sessions/${session.id}/extend` };
  if (session.sleep?.state)
    return {
      tag: `${session.sleep.state} ${session.sleep.since_ms} ${warning?.tag}`,
      text: [
        t("This session is asleep."),
        describeSleep(session.sleep),
        warning?.isOfSleep ? "" : warning?.text,
      ].join(" "),
      action: canWake(session.sleep) ? { text: t("verb::Wake"), run: wake } : undefined,
      link: warning?.canExtend ? extend : undefined,
    };
  if (!warning?.canExtend) return warning;
  return {
    tag: `${warning.tag} ${secondsLeft(session, now()) < LAST_CALL_S}`,
    text: warning.text,
    link: extend,
  };
}

/** For the page that src/controller/features/proxy_pass.c sends in place of an app's. */
export function translateRefusal(page: HTMLElement): void {
  const [heading, link] = [page.querySelector("h1"), page.querySelector("a")];
  if (!heading || !link) return;
  const { error } = JSON.parse(page.dataset.berthRefusal ?? "") as Refusal;
  document.documentElement.lang = language.tag;
  heading.textContent = refusalText(error).message;
  link.textContent = t("Go to your sessions");
}
