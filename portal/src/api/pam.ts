// Why pam_unix, pam_pwquality and pam_pwhistory refuse a new password, in the page's language.
import { t } from "../lib/text";

type Reason = [patterns: RegExp | RegExp[], text: (count: number) => string];

const REASONS: Reason[] = [
  [
    /^The password is shorter than (\d+) /,
    (count) => t("The password needs at least this many characters: {count, number}.", { count }),
  ],
  [
    /^The password contains less than (\d+) digits?/,
    (count) => t("The password needs at least this many digits: {count, number}.", { count }),
  ],
  [
    /^The password contains less than (\d+) uppercase/,
    (count) => t("The password needs at least this many capitals: {count, number}.", { count }),
  ],
  [
    /^The password contains less than (\d+) lowercase/,
    (count) =>
      t("The password needs at least this many small letters: {count, number}.", { count }),
  ],
  [
    /^The password contains less than (\d+) non-alphanumeric/,
    (count) => t("The password needs at least this many symbols: {count, number}.", { count }),
  ],
  [
    /^The password (contains less than \d+|does not contain enough) character classes/,
    () => t("The password needs a wider mix of capitals, small letters, digits and symbols."),
  ],
  [
    [
      /^You must choose a longer password/,
      /^The password is too short/,
      /^No password (has been )?supplied/,
    ],
    () => t("Choose a longer password."),
  ],
  [/^You must choose a shorter password/, () => t("Choose a shorter password.")],
  [/^Sorry, passwords do not match/, () => t("The two passwords do not match.")],
  [
    [
      /^The password (has not been changed|is the same as|is too similar)/,
      /^The password (differs with case|is just rotated)/,
      /^Password (unchanged|has been already used)/,
      /^Bad: new (and old password|password (must be different|is just a wrapped))/,
    ],
    () => t("The password is too much like an earlier one."),
  ],
  [
    /^The password contains (the user name|words from the real name)/,
    () => t("The password must not contain your name."),
  ],
  [
    [
      /^The password (fails the dictionary check|is a palindrome)/,
      /^The password contains (forbidden words|.*(consecutively|monotonic))/,
      /^Bad: new password (is too simple|cannot be a palindrome)/,
    ],
    () => t("The password is too easy to guess."),
  ],
  [/^You must wait longer to change your password/, () => t("It is too soon to change it again.")],
  [
    /^(Authentication token manipulation error|Have exhausted maximum number of retries)/,
    () => t("The system refused the change."),
  ],
];

/** Undefined for any other text. */
export function translatePam(english: string): string | undefined {
  const said = english.replace(/^BAD PASSWORD: /, "");
  for (const [patterns, text] of REASONS) {
    const match = [patterns]
      .flat()
      .map((pattern) => pattern.exec(said))
      .find(Boolean);
    if (match) return text(Number(match[1]));
  }
  return undefined;
}
