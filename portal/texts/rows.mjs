// Reads the controller's table of wording from its C source.
import { readdirSync, readFileSync } from "node:fs";

const FOLDER = new URL("../../src/base/wording/", import.meta.url);
const ROW = /^(?:ERROR_CODE|ERROR_WITH_HINT|PHRASE)\(\s*(\w+),((?:"(?:\\.|[^"\\])*"|[^";])*)\);/gm;
const STRINGS = /(?:"(?:\\.|[^"\\])*"\s*)+/g;

/** As GET /codes has them. */
export function readRows() {
  const headers = readdirSync(FOLDER).map((name) => readFileSync(new URL(name, FOLDER), "utf8"));
  return [...headers.join("\n").matchAll(ROW)].flatMap(([, code, rest]) => {
    const declared = [...rest.replace(STRINGS, "").matchAll(/(\w+)\((\w+)\)/g)].map(
      ([, type, name]) => ({ name, type: type === "milli" ? "number" : type }),
    );
    return rest.match(STRINGS).map((pieces, at) => ({
      code: at ? `${code}.hint` : code,
      wording: JSON.parse(pieces.trim().replace(/(?<!\\)"\s+"/g, "")),
      arguments: declared,
    }));
  });
}
