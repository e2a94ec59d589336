// What the controller says, in the page's language. Its English is in src/base/wording.
import { visible } from "../lib/bytes";
import {
  allOf,
  anyOf,
  capitalised,
  dateAndTime,
  exactDuration,
  size,
  withFullStop,
} from "../lib/format";
import { stateName } from "../lib/states";
import { catalogue, fill, isEnglish, t } from "../lib/text";
import { type Phrase, recognise, rowOf } from "./codes";
import { translatePam } from "./pam";
import type { Refusal, Why } from "./types";

/** Arguments that hold another message, and not a name or something that she has typed. */
const MESSAGES = ["detail", "harms"];

// Not for translation: these are the C library's own words, by which its errors are known.
const SYSTEM_ERRORS = new Map([
  ["Directory not empty", t("the folder is not empty")],
  ["Disk quota exceeded", t("the disk quota is used up")],
  ["File name too long", t("the name is too long")],
  ["Is a directory", t("it is a folder")],
  ["No space left on device", t("the disk is full")],
  ["No such file or directory", t("there is no such file or folder")],
  ["Not a directory", t("it is not a folder")],
  ["Operation not permitted", t("permission is denied")],
  ["Permission denied", t("permission is denied")],
  ["Read-only file system", t("the disk is read-only")],
]);

/** A number is left to the message, which knows whether it is a count or an id. */
function argumentOf(code: string, name: string, value: unknown): string | number | undefined {
  if (Array.isArray(value)) {
    const type = rowOf(code)?.arguments.find((each) => each.name === name)?.type;
    return type === "any_of" ? anyOf(value) : allOf(value);
  }
  if (typeof value === "string") {
    if (name === "state") return stateName(value);
    return MESSAGES.includes(name) ? said(value) : value;
  }
  if (typeof value !== "number") return translate(value as Phrase);
  if (name.endsWith("_bytes")) return size(value);
  if (name.endsWith("_ms")) return dateAndTime(value);
  return name.endsWith("_s") ? exactDuration(value) : value;
}

function inPlace(place: string, message: string): string {
  return t("{place}: {message}", { place, message });
}

/** Undefined if the catalogue lacks any part of it. */
function translate({ code, arguments: given, context = [] }: Phrase): string | undefined {
  const message = catalogue.codes[code];
  const values = Object.entries(given).map(([name, value]) => [
    name,
    argumentOf(code, name, value),
  ]);
  const places = context.map(translate);
  if (!message || values.some(([, value]) => value === undefined) || places.includes(undefined))
    return undefined;
  const text = String(fill(message, Object.fromEntries(values)));
  return places.reduceRight<string>((rest, place) => inPlace(place ?? "", rest), text);
}

/** Whether it starts with a word, and not with a name whose case is not ours to change. */
function startsWithWord({ code, arguments: given, context }: Phrase): boolean {
  if (context?.[0]) return startsWithWord(context[0]);
  const message = catalogue.codes[code] ?? "";
  const first = given[/^\{(\w+)\}/.exec(message)?.[1] ?? ""];
  if (first && typeof first === "object" && "code" in first) return startsWithWord(first as Phrase);
  return /^(?!berth)[\p{L}’-]+(,?\s|$)/u.test(message);
}

function opening(phrase: Phrase): string | undefined {
  const text = translate(phrase);
  return text && startsWithWord(phrase) ? capitalised(text) : text;
}

export function refusalText(error: Refusal["error"]): { message: string; hint: string | null } {
  if (isEnglish) return error;
  const hint =
    error.hint_code && opening({ code: error.hint_code, arguments: error.hint_arguments ?? {} });
  return { message: opening(error) ?? error.message, hint: hint || error.hint };
}

/** A row that takes no arguments. */
export function wordingOf(code: string): string {
  return catalogue.codes[code] ?? rowOf(code)?.wording ?? code;
}

const JOINTS = /(?<=\.) |[:;] /g;

function translateWhole(english: string): string | undefined {
  const phrase = recognise(english);
  return phrase ? translate(phrase) : (SYSTEM_ERRORS.get(english) ?? translatePam(english));
}

/** It may be several messages, one after another. A part that is no row stays as it is. */
function translateParts(english: string): string {
  const whole = translateWhole(english);
  if (whole !== undefined) return whole;
  const splits = [...english.matchAll(JOINTS)].map(({ 0: joint, index }) => ({
    head: english.slice(0, index),
    joint,
    rest: english.slice(index + joint.length),
  }));
  const split = splits.find(({ head }) => recognise(head)) ?? splits[0];
  if (!split) return english;
  return (translateWhole(split.head) ?? split.head) + split.joint + translateParts(split.rest);
}

// The controller's own messages are shorter. A longer one is what some other program has printed.
const LONGEST_MESSAGE = 1000;
const MOST_REMEMBERED = 2000;
const remembered = new Map<string, string>();

/** For a message that the API has only as English text, such as how a job ended. */
export function said(english: string): string {
  if (isEnglish || english.length > LONGEST_MESSAGE) return visible(english);
  if (remembered.size > MOST_REMEMBERED) remembered.clear();
  const text = remembered.get(english) ?? visible(translateParts(english));
  remembered.set(english, text);
  return text;
}

/** With a capital, unless the translation starts with a name. */
export function saidAsHeading(english: string): string {
  const phrase = !isEnglish && english.length <= LONGEST_MESSAGE && recognise(english);
  return phrase && !startsWithWord(phrase) ? said(english) : capitalised(said(english));
}

export function saidAsSentence(english: string): string {
  return withFullStop(saidAsHeading(english));
}

const isTime = (name: string): boolean => name.endsWith("_ms");

/** A sentence that has a time has only times and texts; tests/unit/wording.c sees to that. */
function inLocalTime({ code, arguments: values, text }: Why["sentences"][number]): string {
  if (!Object.keys(values).some(isTime)) return text;
  return (rowOf(code)?.wording ?? text).replace(/\{(\w+)\}/g, (_, name: string) =>
    isTime(name) ? dateAndTime(Number(values[name])) : visible(String(values[name])),
  );
}

/** Why a job waits, with its times in the browser's time zone and not in the controller's. */
export function blockerOf(why: Why): string {
  return why.sentences.map((each) => translate(each) ?? inLocalTime(each)).join(" ");
}
