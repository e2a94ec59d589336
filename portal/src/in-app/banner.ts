// A banner over a page that is not ours. Its shadow root keeps the two sets of styles apart.
import { language, t } from "../lib/text";
import styles from "./banner.css";

export interface Message {
  /** Once it is dismissed, the banner stays away until this changes. */
  tag: string;
  text: string;
  link?: { text: string; url: string };
  /** A message that has this cannot be dismissed. */
  action?: { text: string; run: () => void };
}

/** Replacing text with the same text would end a selection, or a click that has begun. */
function setText(element: HTMLElement, text: string): void {
  if (element.textContent !== text) element.textContent = text;
}

export class Banner {
  private readonly host = document.createElement("berth-banner");
  private readonly text = document.createElement("span");
  private readonly link = document.createElement("a");
  private readonly action = document.createElement("button");
  private readonly dismiss = document.createElement("button");
  private shownTag?: string;
  private dismissedTag?: string;

  constructor() {
    this.action.className = "primary";
    this.dismiss.textContent = t("Dismiss");
    this.dismiss.onclick = () => {
      this.dismissedTag = this.shownTag;
      this.host.remove();
    };
    this.link.target = "_blank";
    // A screen reader is to announce the banner, but not each second of its countdown.
    this.text.setAttribute("aria-live", "off");
    const box = document.createElement("div");
    box.lang = language.tag;
    box.setAttribute("role", "alert");
    box.setAttribute("aria-label", t("Your session"));
    box.append(this.text, this.action, this.link, this.dismiss);

    // The app's content security policy may forbid a <style> element.
    const sheet = new CSSStyleSheet();
    sheet.replaceSync(styles);
    const root = this.host.attachShadow({ mode: "open" });
    root.adoptedStyleSheets = [sheet];
    root.append(box);
  }

  show(message: Message | null): void {
    if (!message) this.dismissedTag = undefined;
    if (!message || message.tag === this.dismissedTag) return this.host.remove();
    this.shownTag = message.tag;
    setText(this.text, message.text);
    setText(this.link, message.link?.text ?? "");
    this.link.href = message.link?.url ?? "";
    this.link.hidden = !message.link;
    setText(this.action, message.action?.text ?? "");
    this.action.onclick = message.action?.run ?? null;
    this.action.hidden = !message.action;
    this.dismiss.hidden = !!message.action;
    if (!this.host.isConnected) document.documentElement.append(this.host);
  }
}
