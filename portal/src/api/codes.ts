// The controller's table of wording, and finding the row from which an English text was made.
//
// Errors and reasons for waiting come with their codes. How a job ended does not: it is stored as
// the text that a node sent, perhaps a year ago. So are nodes' reasons, and warnings.
import { DAY_S, HOUR_S, MINUTE_S, SIZE_LETTERS } from "../lib/format";
import type { Reply } from "./types";

export type Row = Reply<"GET /codes">["codes"][number];

export interface Phrase {
  code: string;
  arguments: Record<string, unknown>;
  /** The places that stand before it, the outermost first. */
  context?: Phrase[];
}

const rows = new Map<string, Row>();

export function learnCodes(more: Row[]): void {
  for (const row of more) rows.set(row.code, row);
  patterns = undefined;
}

export const knowsCodes = (): boolean => rows.size > 0;
export const rowOf = (code: string): Row | undefined => rows.get(code);

function secondsOf(text: string): number {
  const units: Record<string, number> = { d: DAY_S, h: HOUR_S, m: MINUTE_S, s: 1 };
  const parts = [...text.matchAll(/(\d+)(\w)/g)];
  return parts.reduce((sum, [, count, unit = ""]) => sum + Number(count) * (units[unit] ?? 0), 0);
}

/** Rounded up, since size() rounds down. */
function bytesOf(text: string): number {
  return Math.ceil(parseFloat(text) * 1024 ** Math.max(SIZE_LETTERS.indexOf(text.slice(-1)), 0));
}

const VERBATIM = "verbatim";

function phraseOf(text: string): Phrase {
  return recognise(text) ?? { code: VERBATIM, arguments: { text } };
}

/** How each type of argument is written, and the reverse. One of any other type stays text. */
const TYPES: Partial<Record<string, [RegExp, (text: string) => unknown]>> = {
  count: [/-?\d+/, Number],
  id: [/-?\d+/, Number],
  number: [/-?[\d.]+/, Number],
  bytes: [/[\d.]+[BKMGTP]?/, bytesOf],
  duration: [/(?:\d+[dhms])+/, secondsOf],
  phrase: [/.+?/, phraseOf],
};

interface Pattern {
  row: Row;
  /** The pieces of its wording that are always the same. */
  fixed: string[];
  letters: number;
  regex?: RegExp;
}

const ARGUMENT = /\{[^}]*\}/g;
// A row with fewer letters, such as "job {job}", would match too much if a name could have blanks.
// What follows a colon or a comma still may.
const FEW_LETTERS = 12;

/** Those with the most words of their own come first. */
let patterns: Pattern[] | undefined;

function makePatterns(): Pattern[] {
  return [...rows.values()]
    .map((row) => {
      const letters = row.wording.replace(/\{\w+\|(\w+)[^}]*\}|\{\w+\}|[^a-z]/gi, "$1").length;
      return { row, fixed: row.wording.split(ARGUMENT), letters };
    })
    .filter(({ letters }) => letters > 0)
    .sort((a, b) => b.letters - a.letters);
}

function regexOf({ row, letters }: Pattern): RegExp {
  const seen = new Set<string>();
  const source = row.wording.replace(/\{([^}]*)\}|[^\w\s]/g, (sign, inside?: string) => {
    if (inside === undefined) return `\\${sign}`;
    const [name = "", ...forms] = inside.split("|");
    if (forms.length) return `(?:${forms.join("|")})`;
    if (seen.has(name)) return `\\k<${name}>`;
    seen.add(name);
    const type = row.arguments.find((each) => each.name === name)?.type ?? "";
    const isOneWord = letters < FEW_LETTERS && !new RegExp(`[:,] \\{${name}\\}`).test(row.wording);
    return `(?<${name}>${(TYPES[type]?.[0] ?? (isOneWord ? /\S+/ : /.*?/)).source})`;
  });
  return new RegExp(`^${source}$`, "s");
}

function* matchesOf(english: string): Generator<Phrase> {
  for (const pattern of (patterns ??= makePatterns())) {
    if (!pattern.fixed.every((piece) => english.includes(piece))) continue;
    const match = (pattern.regex ??= regexOf(pattern)).exec(english);
    if (!match) continue;
    const values = pattern.row.arguments.flatMap(({ name, type }) => {
      const text = match.groups?.[name];
      return text === undefined ? [] : [[name, (TYPES[type]?.[1] ?? String)(text)]];
    });
    yield { code: pattern.row.code, arguments: Object.fromEntries(values) };
  }
}

/** Of several rows that fit, it prefers one whose inner phrases are rows too. */
export function recognise(english: string): Phrase | undefined {
  let first: Phrase | undefined;
  for (const phrase of matchesOf(english)) {
    if (!Object.values(phrase.arguments).some((value) => (value as Phrase).code === VERBATIM))
      return phrase;
    first ??= phrase;
  }
  return first;
}
