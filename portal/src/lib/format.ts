// Amounts, times and lists. In English, sizes, durations and times are written exactly as the
// commands write them (src/base/units.c). In other languages they are left to Intl.
import { isEnglish, locale, t } from "./text";

export const MINUTE_S = 60;
export const HOUR_S = 60 * MINUTE_S;
export const DAY_S = 24 * HOUR_S;
export const MIB = 2 ** 20;
export const GIB = 2 ** 30;

/** Each of Intl's formats takes long to make, and a table may use one a thousand times. */
function cached<Options, Format>(
  Make: new (locale: string, options: Options) => Format,
): (options: Options) => Format {
  const made = new Map<string, Format>();
  return (options) => {
    const key = JSON.stringify(options);
    const format = made.get(key) ?? new Make(locale, options);
    made.set(key, format);
    return format;
  };
}

const numberFormat = cached<Intl.NumberFormatOptions, Intl.NumberFormat>(Intl.NumberFormat);
const listFormat = cached<Intl.ListFormatOptions, Intl.ListFormat>(Intl.ListFormat);
export const dateFormat = cached<Intl.DateTimeFormatOptions, Intl.DateTimeFormat>(
  Intl.DateTimeFormat,
);

export function number(value: number): string {
  return numberFormat({ maximumFractionDigits: Math.abs(value) < 10 ? 2 : 0 }).format(value);
}

/** A count of cores or GPUs. A GPU is shared in thousandths. */
export function amount(value: number): string {
  return numberFormat({}).format(value);
}

export function withDecimals(value: number, decimals: number): string {
  return numberFormat({ minimumFractionDigits: decimals, maximumFractionDigits: decimals }).format(
    value,
  );
}

/** As she would type it. */
export function plainNumber(value: number): string {
  return numberFormat({ useGrouping: false, maximumFractionDigits: 20 }).format(value);
}

export function percent(value: number | null | undefined): string {
  if (value == null) return "–";
  return numberFormat({ style: "percent", maximumFractionDigits: 1 }).format(value / 100);
}

/** Its space does not break. */
function withUnit(value: number, unit: string | undefined): string {
  // The short form of "byte" is that English word in most languages.
  const unitDisplay = unit === "byte" ? "long" : "short";
  return numberFormat({ style: "unit", unit, unitDisplay }).format(value).replace(" ", "\u00a0");
}

export function allOf(items: string[]): string {
  return listFormat({ type: "conjunction" }).format(items);
}

export function anyOf(items: string[]): string {
  return listFormat({ type: "disjunction" }).format(items);
}

/** For figures that stand side by side, as in "4 cores, 16G". */
export function withCommas(parts: (string | 0 | false | null | undefined)[]): string {
  return parts.filter(Boolean).join(t("list::, "));
}

/** As in "ana, ben, chen". */
export function series(items: string[]): string {
  return listFormat({ style: "narrow" }).format(items);
}

export const SIZE_LETTERS = "BKMGTP";
const SIZE_UNITS = ["byte", "kilobyte", "megabyte", "gigabyte", "terabyte", "petabyte"];

/** As in "62.5G". It is rounded down, so that the size shown is one that a job can ask for. */
export function size(bytes: number): string {
  const whole = Math.max(Math.floor(bytes), 0);
  const power = SIZE_UNITS.findLastIndex((_, each) => whole >= 1024 ** each);
  if (power < 0) return "0";
  const scale = 1024 ** power;
  const tenths = whole % scale ? `.${Math.floor(((whole % scale) * 10) / scale)}` : "";
  const digits = `${Math.floor(whole / scale)}${tenths}`;
  return isEnglish
    ? digits + SIZE_LETTERS.charAt(power)
    : withUnit(Number(digits), SIZE_UNITS[power]);
}

/** As in "1d2h30m". Use it for a limit. */
export function exactDuration(seconds: number): string {
  const whole = Math.max(Math.floor(seconds), 0);
  const parts = Object.entries({
    day: Math.floor(whole / DAY_S),
    hour: Math.floor((whole % DAY_S) / HOUR_S),
    minute: Math.floor((whole % HOUR_S) / MINUTE_S),
    second: whole % MINUTE_S,
  }).filter(([unit, value]) => value || (!whole && unit === "second"));
  return isEnglish
    ? parts.map(([unit, value]) => value + unit.charAt(0)).join("")
    : parts.map(([unit, value]) => withUnit(value, unit)).join(" ");
}

/** Rounded down to its two largest units, as in "1d2h". Use it for time that passes. */
export function duration(seconds: number): string {
  if (seconds >= DAY_S) return exactDuration(seconds - (seconds % HOUR_S));
  if (seconds >= HOUR_S) return exactDuration(seconds - (seconds % MINUTE_S));
  return exactDuration(seconds);
}

export function runTime(seconds: number): string {
  return seconds < 1 ? t("under a second") : duration(seconds);
}

/** "2026-12-25T14:20" in the browser's time zone, which is what a date field holds. */
export function localTime(timeMs: number): string {
  const offsetMs = new Date(timeMs).getTimezoneOffset() * 60_000;
  return new Date(timeMs - offsetMs).toISOString().slice(0, 16);
}

/** Always with its date, unlike moment(). */
export function dateAndTime(timeMs: number): string {
  if (isEnglish) return localTime(timeMs).replace("T", " ");
  const [part, year] = ["2-digit", "numeric"] as const;
  return dateFormat({ year, month: part, day: part, hour: part, minute: part }).format(timeMs);
}

/** "14:20:05" if it is today, and otherwise "2026-12-25 14:20", in the browser's time zone. */
export function moment(timeMs: number): string {
  const time = new Date(timeMs);
  if (time.toDateString() !== new Date().toDateString()) return dateAndTime(timeMs);
  if (isEnglish) return time.toTimeString().slice(0, 8);
  return dateFormat({ timeStyle: "medium" }).format(time);
}

export function cores(count: number): string {
  return t("{count, plural, one {# core} other {# cores}}", { count });
}

export function partOfCores(part: string, count: number): string {
  return t("{part} of {count, plural, one {# core} other {# cores}}", { part, count });
}

export function gpus(count: number, type: string | null): string {
  if (type) return `${amount(count)} × ${type}`;
  return t("{count, plural, one {# GPU} other {# GPUs}}", { count });
}

export function partOf(part: string, whole: string): string {
  return t("{part} of {whole}", { part, whole });
}

export function withFullStop(text: string): string {
  return /[.?!。？！]$/.test(text) ? text : t("{sentence}.", { sentence: text });
}

export function capitalised(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** The controller's messages start in lower case and have no full stop. */
export function sentence(text: string): string {
  return capitalised(withFullStop(text));
}
