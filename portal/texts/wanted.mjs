// Everything that a catalogue must have: the portal's texts, the apps' and the controller's.
import { readdirSync, readFileSync } from "node:fs";
import { IntlMessageFormat } from "intl-messageformat";
import { readRows } from "./rows.mjs";
import { readSource } from "./source.mjs";

const PLAIN_TAGS = ["b", "code", "s"];
// The kinds of element in a parsed message.
const [LITERAL, NUMBER, PLURAL, TAG] = [0, 2, 6, 8];

/** The names of a message's arguments and tags, and of the arguments that it takes as numbers. */
export function partsOf(message) {
  const [names, numbers] = [new Set(), new Set()];
  function visit({ type, value, options = {}, children = [] }) {
    if (type !== LITERAL && value) names.add(type === TAG ? `<${value}>` : value);
    if (type === NUMBER || type === PLURAL) numbers.add(value);
    [...children, ...Object.values(options).flatMap((option) => option.value)].forEach(visit);
  }
  new IntlMessageFormat(message, "en").getAst().forEach(visit);
  return { names: [...names].sort(), numbers: [...numbers] };
}

function filesIn(folder) {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) =>
    entry.isDirectory() ? filesIn(`${folder}/${entry.name}`) : `${folder}/${entry.name}`,
  );
}

function checkCall({ english, isRich, given }) {
  if (english === undefined) throw new Error("the text must be a literal");
  const parts = partsOf(english);
  if (!isRich && parts.names.some((name) => name.startsWith("<")))
    throw new Error("a text with tags needs rich()");
  const needed = parts.names
    .filter((name) => !PLAIN_TAGS.some((tag) => name === `<${tag}>`))
    .map((name) => name.replace(/[<>]/g, ""));
  if (needed.sort().join() !== given.sort().join())
    throw new Error(`the text takes {${needed}}, but is given {${given}}`);
  return parts;
}

function portalTexts(problems) {
  const wanted = new Map();
  for (const path of filesIn("src").filter((path) => /\.tsx?$/.test(path))) {
    const { texts, bypasses } = readSource(path);
    for (const { place, node } of bypasses)
      problems.push(`${place}: this needs t(): ${node.text.trim().replace(/\s+/g, " ")}`);
    for (const text of texts)
      try {
        wanted.set(text.english, { english: text.english, ...checkCall(text) });
      } catch (error) {
        problems.push(`${text.place}: ${error.message}`);
      }
  }
  return wanted;
}

function appTexts() {
  return filesIn("../apps")
    .filter((path) => path.endsWith("/app.conf"))
    .flatMap((path) => [
      ...readFileSync(path, "utf8").matchAll(/^(?:title|summary|label|note) *= *(.+)$/gm),
    ])
    .map(([, english]) => [english, { english, names: [], numbers: [] }]);
}

function codeTexts() {
  return readRows().map(({ code, wording, arguments: declared }) => {
    const used = declared.filter(({ name }) => wording.includes(`{${name}}`));
    const counts = used.filter(({ type }) => type === "count" || type === "number");
    const namesOf = (some) => some.map(({ name }) => name).sort();
    return [code, { english: wording, names: namesOf(used), numbers: namesOf(counts) }];
  });
}

/** A map for each part of a catalogue. Mistakes in the source are added to `problems`. */
export function readWanted(problems) {
  return {
    portal: new Map([...appTexts(), ...portalTexts(problems)]),
    codes: new Map(codeTexts()),
  };
}
