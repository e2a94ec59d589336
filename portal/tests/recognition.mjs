// Each row of the table of wording is found again from its English, with its arguments, and can
// then be filled in in every language. It needs no browser.
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { buildSync } from "esbuild";
import { readRows } from "../texts/rows.mjs";

const SAMPLES = {
  count: ["12", 12],
  id: ["1234", 1234],
  number: ["0.5", 0.5],
  bytes: ["1.5G", 1.5 * 2 ** 30],
  duration: ["1h30m", 5400],
  phrase: ["3 units", { code: "some_units", arguments: { units: 3 } }],
};
// These come with their codes wherever they are used.
const NEVER_STORED = ["all_of", "any_of"];

const contents = 'export * from "./src/api/codes"; export * from "./src/api/wording";';
const [{ text: bundle }] = buildSync({
  stdin: { contents, resolveDir: "." },
  bundle: true,
  format: "esm",
  write: false,
}).outputFiles;

function sampleOf({ wording, arguments: declared }) {
  const values = {};
  const english = wording.replace(/\{(\w+)(?:\|\w+\|(\w+))?\}/g, (_, name, plural) => {
    const { type } = declared.find((each) => each.name === name);
    const [text, value] = SAMPLES[type] ?? ["<x{1}>", "<x{1}>"];
    values[name] = value;
    return plural ?? text;
  });
  return { english, values };
}

const readingOf = ({ wording }) => wording.replace(/\{\w+(?:\|\w+\|(\w+))?\}/g, "$1");

const rows = readRows();
const worded = rows.filter(
  ({ wording, arguments: declared }) =>
    /[a-z]/i.test(wording.replace(/\{\w+\}/g, "")) &&
    !declared.some(({ type }) => NEVER_STORED.includes(type)),
);
assert(worded.length > 500);

for (const file of readdirSync("src/languages")) {
  const languages = [file.replace(".json", "")];
  Object.defineProperty(globalThis, "navigator", { value: { languages }, configurable: true });
  const source = Buffer.from(`${bundle}// ${file}`).toString("base64");
  const { learnCodes, recognise, rowOf, said } = await import(
    `data:text/javascript;base64,${source}`
  );
  learnCodes(rows);
  for (const row of worded) {
    const { english, values } = sampleOf(row);
    const found = recognise(english);
    // Two rows may read the same, and then either will do.
    assert.equal(found && readingOf(rowOf(found.code)), readingOf(row));
    if (found.code === row.code && !row.wording.includes("}{"))
      assert.deepEqual(found.arguments, values);
    assert.doesNotMatch(said(english), /undefined|NaN|\[object/);
  }
  if (file !== "de.json") continue;
  const samples = {
    "on n1, it was killed for using too much memory: it peaked at 2.1G, and its limit was 2G":
      "auf n1: wegen zu hohen Speicherverbrauchs beendet: Die Spitze lag bei 2,1 GB, das Limit " +
      "bei 2 GB",
    "The budget of account 'lab' has 7.5 of its 10 GPU hours left. It does not renew.":
      "Im Budget für Konto „lab“ sind noch 7,5 von 10 GPU-Stunden übrig. Es wird nicht erneuert.",
    "cannot run a.out: No such file or directory":
      "Fehler beim Ausführen von a.out: Datei oder Ordner nicht gefunden",
    "new disks; drained for queues a, b": "new disks; gesperrt für die Queues a, b",
    "job failed in the night": "job failed in the night",
  };
  for (const [english, german] of Object.entries(samples))
    assert.equal(said(english).replace(/\s/g, " "), german);
}
