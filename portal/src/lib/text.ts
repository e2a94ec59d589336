// The page's language, and its texts. A text is written in English where it is used, in ICU's
// message syntax; docs/internals/contributing.md has examples.
//
// The catalogue is loaded before any module that imports this one runs, and the language stays the
// same until the page is loaded again. So a constant may hold a text.
import { IntlMessageFormat } from "intl-messageformat";
import { type ComponentChild, type ComponentChildren, h } from "preact";
import { type Catalogue, chosenLanguage, ENGLISH, type Language, LANGUAGES } from "./languages";

const areAlike = (a: string, b: string): boolean => a.split("-")[0] === b.split("-")[0];

function preferredLanguage(): Language {
  const found = [chosenLanguage(), ...navigator.languages].flatMap((wanted) =>
    LANGUAGES.filter(({ tag }) => areAlike(tag, wanted)),
  );
  return found[0] ?? ENGLISH;
}

const preferred = preferredLanguage();
// If it cannot be fetched, English is better than no page.
const loaded = await preferred.load?.().catch(() => undefined);

export const language = loaded ? preferred : ENGLISH;
export const isEnglish = language === ENGLISH;
export const catalogue: Catalogue = loaded?.default ?? { portal: {}, codes: {} };
/** For Intl. It has the browser's region, so that the Swiss get their own way with numbers. */
export const locale =
  navigator.languages.find((tag) => /^[a-z]+-[A-Z]{2}$/.test(tag) && areAlike(tag, language.tag)) ??
  language.tag;

type Values = Record<string, string | number | null | undefined>;
type RichValues = Record<string, ComponentChild | ((inside: ComponentChild[]) => ComponentChild)>;

const parsed = new Map<string, IntlMessageFormat>();

/** Values are never parsed, so users' text stays text. */
export function fill(message: string, values: Values | RichValues | undefined): unknown {
  if (!values) return message;
  const format = parsed.get(message) ?? new IntlMessageFormat(message, locale);
  parsed.set(message, format);
  return format.format(values as Values);
}

/** For a text that comes from elsewhere and has no arguments, such as the title of an app. */
export function translated(english: string): string {
  return (Object.hasOwn(catalogue.portal, english) && catalogue.portal[english]) || english;
}

/** "verb::List" is shown as "List". Its context lets it be translated apart from the noun. */
function messageOf(english: string): string {
  return translated(english).replace(/^\w+::/, "");
}

export function t(english: string, values?: Values): string {
  return String(fill(messageOf(english), values));
}

const PLAIN_TAGS: RichValues = {
  b: (inside) => h("b", null, inside),
  code: (inside) => h("code", null, inside),
  s: (inside) => h("s", null, inside),
};

/** For a text with elements in it. A tag other than <b>, <code> and <s> needs a function. */
export function rich(english: string, values?: RichValues): ComponentChildren {
  return fill(messageOf(english), { ...PLAIN_TAGS, ...values }) as ComponentChildren;
}

/** The function for a tag that stands for a link. */
export function linkTo(href: string): (inside: ComponentChild[]) => ComponentChild {
  return (inside) => h("a", { href }, inside);
}
