// Reads tarballs, such as a job's results. That is done here, so that the controller parses
// nobody's archive.
import { fromBytes } from "./bytes";
import { t } from "./text";

const BLOCK = 512;
const LARGEST_NAME_BLOCK = 2 ** 20;
const KINDS: Partial<Record<string, TarEntry["kind"]>> = {
  "0": "file",
  "2": "link",
  "5": "folder",
};

export interface TarEntry {
  name: string;
  kind: "file" | "folder" | "link" | "other";
  size: number;
  mode: number;
  modifiedMs: number;
  /** Of a link. */
  target: string;
  /** It must be read before the next entry is asked for, or not at all. */
  open: () => ReadableStream<Uint8Array>;
}

export interface TarFile {
  name: string;
  size: number;
  /** If it was wanted. */
  contents: Blob | null;
}

class Reader {
  position = 0;
  private rest: Uint8Array = new Uint8Array();

  constructor(private readonly source: ReadableStreamDefaultReader<Uint8Array>) {}

  /** The next bytes that lie before `end`. Fails if there are none. */
  async piece(end: number): Promise<Uint8Array> {
    while (!this.rest.length) {
      const { value } = await this.source.read();
      if (!value) throw new Error(t("the archive ends early"));
      this.rest = value;
    }
    const piece = this.rest.subarray(0, end - this.position);
    this.rest = this.rest.subarray(piece.length);
    this.position += piece.length;
    return piece;
  }

  async skipTo(end: number): Promise<void> {
    while (this.position < end) await this.piece(end);
  }

  async take(length: number): Promise<Uint8Array> {
    const start = this.position;
    const bytes = new Uint8Array(length);
    for (let at = 0; at < length; at = this.position - start)
      bytes.set(await this.piece(start + length), at);
    return bytes;
  }

  streamTo(end: number): ReadableStream<Uint8Array> {
    return new ReadableStream({
      pull: async (stream) =>
        this.position < end ? stream.enqueue((await this.piece(end)).slice()) : stream.close(),
    });
  }
}

function textOf(field: Uint8Array): string {
  const end = field.indexOf(0);
  return fromBytes(end < 0 ? field : field.subarray(0, end));
}

/** Octal; or, from 8 GiB, binary after a marking byte. */
function numberOf(field: Uint8Array): number {
  if ((field[0] ?? 0) < 0x80) return parseInt(textOf(field), 8) || 0;
  return field.subarray(1).reduce((sum, byte) => sum * 256 + byte, 0);
}

function isHeader(block: Uint8Array): boolean {
  const sum = block.reduce((total, byte, at) => total + (at >= 148 && at < 156 ? 32 : byte), 0);
  return sum === numberOf(block.subarray(148, 156));
}

function nameOf(header: Uint8Array): string {
  const prefix = textOf(header.subarray(257, 263)) === "ustar" && textOf(header.subarray(345, 500));
  return (prefix ? `${prefix}/` : "") + textOf(header.subarray(0, 100));
}

/** What a GNU or a pax header says of the entry after it. */
function extensionOf(type: string, text: string): Record<string, string> {
  if (type === "L") return { path: text };
  if (type === "K") return { linkpath: text };
  const records = text.matchAll(/^\d+ (path|linkpath|size)=(.*)$/gm);
  return Object.fromEntries([...records].map(([, key, value]) => [key, value]));
}

export function gunzip(packed: ReadableStream<Uint8Array>): ReadableStream<Uint8Array> {
  return packed.pipeThrough(
    new DecompressionStream("gzip") as TransformStream<Uint8Array, Uint8Array>,
  );
}

/** The entries of a plain tar, as they arrive. */
export async function* tarEntries(tar: ReadableStream<Uint8Array>): AsyncGenerator<TarEntry> {
  const source = tar.getReader();
  const reader = new Reader(source);
  try {
    for (let extended: Partial<Record<string, string>> = {}; ;) {
      const header = await reader.take(BLOCK);
      if (header.every((byte) => !byte)) return;
      if (!isHeader(header)) throw new Error(t("it is not a tar file"));
      const type = String.fromCharCode(header[156] || 0x30);
      const isExtension = "LKxg".includes(type);
      const size = (!isExtension && Number(extended.size)) || numberOf(header.subarray(124, 136));
      const start = reader.position;
      if (!isExtension) {
        yield {
          name: extended.path ?? nameOf(header),
          kind: KINDS[type] ?? "other",
          size,
          mode: numberOf(header.subarray(100, 108)) & 0o777,
          modifiedMs: numberOf(header.subarray(136, 148)) * 1000,
          target: extended.linkpath ?? textOf(header.subarray(157, 257)),
          open: () => reader.streamTo(start + size),
        };
        extended = {};
      } else if (size <= LARGEST_NAME_BLOCK) {
        Object.assign(extended, extensionOf(type, textOf(await reader.take(size))));
      }
      await reader.skipTo(start + Math.ceil(size / BLOCK) * BLOCK);
    }
  } finally {
    source.cancel().catch(() => undefined);
  }
}

/** The plain files of a .tar.gz, as they arrive. */
export async function* readTar(
  packed: ReadableStream<Uint8Array>,
  wanted: (name: string, size: number) => boolean,
): AsyncGenerator<TarFile> {
  for await (const { name, kind, size, open } of tarEntries(gunzip(packed)))
    if (kind === "file")
      yield { name, size, contents: wanted(name, size) ? await new Response(open()).blob() : null };
}
