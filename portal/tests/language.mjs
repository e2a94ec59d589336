// For a scenario that is run with the fact `language`: it still names things in English.
import { readFileSync } from "node:fs";
import { IntlMessageFormat } from "intl-messageformat";
import { readRows } from "../texts/rows.mjs";

export const { language } = JSON.parse(process.argv[2]);

const { portal, codes } = language
  ? JSON.parse(readFileSync(new URL(`../src/languages/${language}.json`, import.meta.url), "utf8"))
  : { portal: {}, codes: {} };
/** Each English text with its translation. */
const pairs = [
  ...Object.entries(portal),
  ...readRows().flatMap(({ code, wording }) => (codes[code] ? [[wording, codes[code]]] : [])),
];

export function translated(english, values) {
  const message = portal[english] ?? english;
  return values ? new IntlMessageFormat(message, language ?? "en").format(values) : message;
}

const piecesOf = (text) => text.split(/\{\w+(?:, \w+,?)?|(?:=\d|one|other) \{|[{}#]|<.*?>/);

/** For getByText(): what stands for a part of a text. Users' own text stays as it is. */
export function partOf(english) {
  const pieces = pairs
    .filter(([text]) => text.toLowerCase().includes(english.toLowerCase()))
    .map(([, text]) => piecesOf(text).sort((a, b) => b.length - a.length)[0]);
  const escaped = pieces.map((piece) => piece.trim().replace(/[^\p{L}\s]/gu, "."));
  return pieces.length ? new RegExp(escaped.join("|"), "i") : english;
}

const wordsOf = (text) =>
  text.toLowerCase().match(/(?<![\w./@-])\p{L}{2,}(?![\w/@-]|\.\w)/gu) ?? [];
// A German compound, such as Linux-Desktop, counts as its parts.
const vocabulary = (side) =>
  new Set(
    pairs.flatMap((pair) =>
      piecesOf(pair[side].replace(/(?<=\p{L})-(?=\p{Lu})/gu, " ")).flatMap(wordsOf),
    ),
  );

/** Those of the texts that have a word which berth uses in English, and never in this language. */
export function englishAmong(texts, usersWords) {
  const [english, own] = [vocabulary(0), vocabulary(1)];
  const isEnglish = (word) => english.has(word) && !own.has(word) && !usersWords.includes(word);
  return [...texts].filter((text) => wordsOf(text).some(isEnglish));
}

/** Runs in each page, and hands noteTexts() all that the portal shows or tells a screen reader. */
export function watchTexts(origin) {
  if (location.origin !== origin) return;
  const seen = new Set();
  function look() {
    const texts = [document.title];
    for (const element of document.querySelectorAll("body *")) {
      for (const name of ["aria-label", "placeholder", "title"])
        if (!element.matches("textarea")) texts.push(element.getAttribute(name) ?? "");
      if (element.closest("code, pre, textarea, noscript, .xterm, .diff")) continue;
      for (const node of element.childNodes)
        if (node.nodeType === Node.TEXT_NODE) texts.push(node.data);
    }
    const news = texts.filter((text) => !seen.has(text) && seen.add(text));
    if (news.length) window.noteTexts(news);
  }
  new MutationObserver(look).observe(document, {
    subtree: true,
    childList: true,
    characterData: true,
  });
}

/** Runs in a page. Returns the words of its own that are cut off, or stick out of their box. */
export function findMisfits() {
  const pen = document.createElement("canvas").getContext("2d");
  function isTooLong(control, text, room) {
    pen.font = getComputedStyle(control).font;
    return control.clientWidth > 1 && pen.measureText(text).width > control.clientWidth - room;
  }
  const all = (selector) => [...document.querySelectorAll(selector)];
  return [
    ...all("button, .button, .badge, .place, .switch, .card, dialog, .node-map.named span")
      .filter((box) => box.scrollWidth > box.clientWidth + 1)
      .map((box) => box.innerText.slice(0, 60)),
    ...all("input[placeholder]")
      .filter((input) => isTooLong(input, input.placeholder, 20))
      .map((input) => input.placeholder),
    ...all("select")
      .filter((select) => isTooLong(select, select.selectedOptions[0]?.text ?? "", 25))
      .map((select) => select.selectedOptions[0].text),
  ];
}
