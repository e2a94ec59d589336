// Reads a job's results. They are unpacked here, so that the controller parses nobody's archive.
import { fromBytes } from "./bytes";

const BLOCK = 512;
const LONG_NAME = "L";

export interface TarFile {
  name: string;
  size: number;
  /** If it was wanted. */
  contents: Blob | null;
}

class Reader {
  private rest: Uint8Array = new Uint8Array();

  constructor(private readonly source: ReadableStreamDefaultReader<Uint8Array>) {}

  /** Fails if there are not that many. */
  async take(length: number, keep: boolean): Promise<Blob> {
    const pieces: Uint8Array[] = [];
    for (let left = length; left > 0;) {
      if (!this.rest.length) {
        const { value } = await this.source.read();
        if (!value) throw new Error("the archive ends early");
        this.rest = value;
      }
      const piece = this.rest.subarray(0, left);
      if (keep) pieces.push(piece);
      this.rest = this.rest.subarray(piece.length);
      left -= piece.length;
    }
    return new Blob(pieces as BlobPart[]);
  }
}

async function bytesOf(blob: Blob): Promise<Uint8Array> {
  return new Uint8Array(await blob.arrayBuffer());
}

function textOf(field: Uint8Array): string {
  const end = field.indexOf(0);
  return fromBytes(end < 0 ? field : field.subarray(0, end));
}

/** Octal; or, from 8 GiB, binary after a marking byte. */
function sizeOf(field: Uint8Array): number {
  if ((field[0] ?? 0) < 0x80) return parseInt(textOf(field), 8) || 0;
  return field.subarray(1).reduce((sum, byte) => sum * 256 + byte, 0);
}

/** The plain files of a .tar.gz, as they arrive. */
export async function* readTar(
  packed: ReadableStream<Uint8Array>,
  wanted: (name: string, size: number) => boolean,
): AsyncGenerator<TarFile> {
  const unpack = new DecompressionStream("gzip") as TransformStream<Uint8Array, Uint8Array>;
  const source = packed.pipeThrough(unpack).getReader();
  const reader = new Reader(source);
  try {
    for (let longName: string | null = null; ;) {
      const header = await bytesOf(await reader.take(BLOCK, true));
      if (!header[0]) return;
      const kind = String.fromCharCode(header[156] || 0x30);
      const name: string = longName ?? textOf(header.subarray(0, 100));
      const size = sizeOf(header.subarray(124, 136));
      const keep = kind === LONG_NAME || (kind === "0" && wanted(name, size));
      const contents = await reader.take(size, keep);
      await reader.take((BLOCK - (size % BLOCK)) % BLOCK, false);
      if (kind === "0") yield { name, size, contents: keep ? contents : null };
      if (kind !== "K") longName = kind === LONG_NAME ? textOf(await bytesOf(contents)) : null;
    }
  } finally {
    source.cancel().catch(() => undefined);
  }
}
