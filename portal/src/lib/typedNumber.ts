// Numbers as people type them: with a decimal comma or point, and in digits of either width.
import { plainNumber } from "./format";
import { t } from "./text";

/** As a Japanese input method has it, "１ー１０" is "1-10". */
export function halfWidth(text: string): string {
  const signs: Record<string, string> = { ー: "-", "−": "-", "。": ".", "、": "," };
  return text.normalize("NFKC").replace(/[ー−。、]/g, (sign) => signs[sign] ?? sign);
}

/** `value` is as Number() takes it. It is empty if nothing is typed, or if there is a problem. */
export function readNumber(typed: string): { value: string; problem?: string } {
  const text = halfWidth(typed)
    .trim()
    .replace(/(?<=\d)[ '’](?=\d{3}(\D|$))/g, "");
  if (!text) return { value: "" };
  // 64.000 and 1,500 mean one thing in her language, and another in the manual of her program.
  const separator = /^[1-9]\d{0,2}([.,])\d{3}$/.exec(text)?.[1];
  if (separator && !plainNumber(0.5).includes(separator)) {
    const whole = text.replace(separator, "");
    const fraction = plainNumber(Number(text.replace(",", ".")));
    return { value: "", problem: t("Write {whole} or {fraction}.", { whole, fraction }) };
  }
  if (/^-?(\d+[.,]?\d*|[.,]\d+)$/.test(text)) return { value: text.replace(",", ".") };
  return {
    value: "",
    problem: t("Write a number, such as {example}.", { example: plainNumber(2.5) }),
  };
}

export interface Bounds {
  min?: number;
  max?: number;
  isWhole: boolean;
}

export function breachOf(value: number, { min, max, isWhole }: Bounds): string | undefined {
  const rounded = (bound: number): string => plainNumber(Number(bound.toPrecision(6)));
  if (isWhole && !Number.isInteger(value)) return t("Write a whole number.");
  if (min !== undefined && value < min) return t("The least is {least}.", { least: rounded(min) });
  if (max !== undefined && value > max) return t("The most is {most}.", { most: rounded(max) });
}
