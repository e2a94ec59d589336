// A configuration as the editor holds it, and how two admins' edits of one are merged.
import { diff3Merge } from "node-diff3";
import type { Revision } from "../../../api/types";

export interface Texts {
  text: string;
  hook: string;
}

/** A text box gives its lines back with LF, whatever they had. */
export function textsOf(revision: Pick<Revision, "text" | "hook"> | undefined): Texts {
  const withLf = (text: string): string => text.replaceAll("\r\n", "\n");
  return { text: withLf(revision?.text ?? ""), hook: withLf(revision?.hook ?? "") };
}

export function areEqual(a: Texts, b: Texts): boolean {
  return a.text === b.text && a.hook === b.hook;
}

/** Lines on which two edits agree, or a place that each has changed in its own way. */
export type Region = { agreed: string[] } | { mine: string[]; theirs: string[] };
export type Choice = "mine" | "theirs" | "both";

function linesOf(text: string): string[] {
  return text ? text.replace(/\n$/, "").split("\n") : [];
}

export function regionsOf(mine: string, base: string, theirs: string): Region[] {
  return diff3Merge(linesOf(mine), linesOf(base), linesOf(theirs)).map(({ ok, conflict }) =>
    conflict ? { mine: conflict.a, theirs: conflict.b } : { agreed: ok },
  );
}

export function joinRegions(regions: Region[], choiceFor: (region: Region) => Choice): string {
  const lines = regions.flatMap((region) => {
    if ("agreed" in region) return region.agreed;
    const choice = choiceFor(region);
    return choice === "both" ? [...region.theirs, ...region.mine] : region[choice];
  });
  return lines.map((line) => `${line}\n`).join("");
}
