// Bundles the portal into the folder that is given. Each file's name holds a hash of its contents,
// and a packed copy lies beside it.
import { createHash } from "node:crypto";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";

const folder = process.argv[2];
const { outputFiles } = await build({
  entryPoints: ["src/main.tsx"],
  outdir: folder,
  entryNames: "[name]-[hash]",
  bundle: true,
  splitting: true,
  format: "esm",
  target: "es2022",
  minify: true,
  write: false,
});

const icon = readFileSync("src/icon.svg");
const files = new Map(outputFiles.map((file) => [basename(file.path), file.contents]));
files.set(`icon-${createHash("sha256").update(icon).digest("hex").slice(0, 8)}.svg`, icon);
const page = readFileSync("src/index.html", "utf8").replace(
  /\/assets\/(\w+)(\.\w+)/g,
  (_, stem, suffix) =>
    `/assets/${[...files.keys()].find((name) => name.startsWith(stem) && name.endsWith(suffix))}`,
);
files.set("index.html", page);

rmSync(folder, { recursive: true, force: true });
mkdirSync(folder, { recursive: true });
for (const [name, contents] of files) {
  writeFileSync(join(folder, name), contents);
  writeFileSync(join(folder, `${name}.gz`), gzipSync(contents, { level: 9 }));
}
