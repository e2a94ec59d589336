// `npm run texts` checks the catalogues against the source, and prints a form for what they lack.
// `npm run texts -- FILE` first takes the translations in such a form, and drops the unused ones.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { partsOf, readWanted } from "./wanted.mjs";

const FOLDER = "src/languages";
const readJson = (path) => JSON.parse(readFileSync(path, "utf8"));

/** Commands and keys, which she has to type as they are. */
function literalsOf(text) {
  return [...new Set(text.match(/`[^`]*`|<code>.*?<\/code>|(?<![\w-])--[a-z][a-z-]+/g))].sort();
}

function mismatchOf(translation, { english, names, numbers }) {
  let parts;
  try {
    parts = partsOf(translation);
  } catch (error) {
    return `it is not in ICU's message syntax: ${error.message}`;
  }
  if (parts.names.join() !== names.join()) return `it has {${parts.names}}, not {${names}}`;
  if (parts.numbers.sort().join() !== numbers.sort().join())
    return `{${numbers}} must have a number or a plural format, and no others`;
  if (literalsOf(translation).join() !== literalsOf(english).join())
    return `it must have just these, unchanged: ${literalsOf(english).join(" ")}`;
}

/** Sorted, so that two people's additions seldom meet. */
function update(catalogue, tag, wanted, form) {
  for (const [part, texts] of Object.entries(wanted))
    catalogue[part] = Object.fromEntries(
      [...texts.keys()]
        .sort()
        .map((key) => [key, form[part]?.[key]?.[tag] || catalogue[part][key]]),
    );
  writeFileSync(`${FOLDER}/${tag}.json`, `${JSON.stringify(catalogue, null, 2)}\n`);
}

const problems = [];
const wanted = readWanted(problems);
const form = process.argv[2] && readJson(resolve(process.env.INIT_CWD ?? "", process.argv[2]));
const missing = {};

for (const file of readdirSync(FOLDER)) {
  const [tag, catalogue] = [file.replace(".json", ""), readJson(`${FOLDER}/${file}`)];
  if (form) update(catalogue, tag, wanted, form);
  for (const [part, texts] of Object.entries(wanted)) {
    for (const key of Object.keys(catalogue[part]))
      if (!texts.has(key)) problems.push(`${file}: nothing uses "${key}"`);
    for (const [key, text] of texts) {
      const translation = catalogue[part][key];
      const mismatch = translation && mismatchOf(translation, text);
      if (mismatch) problems.push(`${file}: "${key}": ${mismatch}`);
      if (translation) continue;
      const english = text.english === key ? {} : { en: text.english };
      const numbers = text.numbers.length ? { numbers: text.numbers.join() } : {};
      ((missing[part] ??= {})[key] ??= { ...english, ...numbers })[tag] = "";
    }
  }
}

for (const problem of problems) console.error(problem);
const count = Object.values(missing).flatMap(Object.keys).length;
if (count) console.error(`${count} to translate. Fill this in, and run: npm run texts -- FILE`);
if (count || problems.length) {
  console.log(JSON.stringify(missing, null, 2));
  process.exitCode = 1;
}
