// The languages that there are, and the one that she has chosen.
import { loadSetting, saveSetting } from "./store";

/** `portal` goes by the English text, and `codes` by the codes of src/base/wording. */
export type Catalogue = Record<"portal" | "codes", Partial<Record<string, string>>>;

export interface Language {
  tag: string;
  /** In that language. */
  name: string;
  load?: () => Promise<{ default: Catalogue }>;
}

// Not for translation.
export const ENGLISH: Language = { tag: "en", name: "English" };

// Not for translation.
export const LANGUAGES: Language[] = [
  { tag: "de", name: "Deutsch", load: () => import("../languages/de.json") },
  ENGLISH,
  { tag: "fr", name: "Français", load: () => import("../languages/fr.json") },
  { tag: "pt-BR", name: "Português (Brasil)", load: () => import("../languages/pt-BR.json") },
  { tag: "ja", name: "日本語", load: () => import("../languages/ja.json") },
];

// On the apps' origin, the apps share the local storage.
const SETTING = "berth-language";

/** A tag, or "" to go by the browser. */
export function chosenLanguage(): string {
  const tag = loadSetting<string>(SETTING);
  return LANGUAGES.find((each) => each.tag === tag)?.tag ?? "";
}

/** It takes effect when a page is next loaded. */
export function chooseLanguage(tag: string): void {
  saveSetting(SETTING, tag);
}
