// What differs between two configurations, line by line.
import { structuredPatch } from "diff";
import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { visible } from "../../../lib/bytes";
import { t } from "../../../lib/text";
import type { Texts } from "./draft";

// The time that a comparison takes grows with the square of this, and nobody reads more.
const MOST_CHANGED_LINES = 2000;

interface Line {
  /** In the later text, or in the earlier one for a line that is removed. */
  number: number;
  /** It starts with "+", "-" or a blank. */
  text: string;
}

/** The runs of lines around each change, or undefined if there are too many. */
function compare(before: string, after: string): Line[][] | undefined {
  const ended = (text: string): string => text.replace(/([^\n])$/, "$1\n");
  const patch = structuredPatch("", "", ended(before), ended(after), undefined, undefined, {
    context: 2,
    maxEditLength: MOST_CHANGED_LINES,
  });
  return patch?.hunks.map(({ oldStart, newStart, lines }) =>
    lines.map((text) => {
      const line = { number: text.startsWith("-") ? oldStart : newStart, text };
      if (!text.startsWith("+")) oldStart++;
      if (!text.startsWith("-")) newStart++;
      return line;
    }),
  );
}

function DiffLine({ line: { number, text } }: { line: Line }): VNode {
  const Tag = ({ "+": "ins", "-": "del" } as const)[text.charAt(0)] ?? "span";
  return (
    <Tag data-line={number}>
      {text.charAt(0)} {visible(text.slice(1).replaceAll("\t", "    "))}
    </Tag>
  );
}

function TextDiff({ title, before, after }: Record<"title" | "before" | "after", string>): VNode {
  const hunks = useMemo(() => compare(before, after), [before, after]);
  if (!hunks)
    return (
      <p class="muted">
        {t("More than {most, number} lines differ.", { most: MOST_CHANGED_LINES })}
      </p>
    );
  if (!hunks.length) return <p class="muted">{t("No line differs.")}</p>;
  return (
    <div class="diff" role="group" aria-label={title} tabIndex={0}>
      {hunks.map((lines) => (
        <div>
          {lines.map((line) => (
            <DiffLine line={line} />
          ))}
        </div>
      ))}
    </div>
  );
}

export function Diff({ before, after }: { before: Texts; after: Texts }): VNode {
  return (
    <>
      {before.text !== after.text && (
        <TextDiff
          title={t("Changes to the configuration")}
          before={before.text}
          after={after.text}
        />
      )}
      {before.hook !== after.hook && (
        <>
          <h3>{t("Submit hook")}</h3>
          <TextDiff
            title={t("Changes to the submit hook")}
            before={before.hook}
            after={after.hook}
          />
        </>
      )}
    </>
  );
}
