// Reading and writing zip files. Import it only when it is needed, since its library is large.
import {
  BlobReader,
  type Reader,
  Uint8ArrayReader,
  type ZipWriterConstructorOptions,
  configure,
  ZipReader,
  ZipWriter,
} from "@zip.js/zip.js/lib/zip-core-custom.js";
import { fromBytes, visible } from "./bytes";
import type { Dropped } from "./dropped";
import { MIB } from "./format";
import type { TarEntry } from "./tar";
import { t } from "./text";

// The browser's own compression needs no worker.
configure({ useWebWorkers: false });

const BLOB_BYTES = 8 * MIB;
const SMALL_FILE = MIB / 4;
const READ_AT_ONCE = 200;
const UNIX_SYSTEMS = [3, 19];
const FILE_TYPES = { file: 0o100000, folder: 0o040000, link: 0o120000 };

/** With the names that they get on a node: src/archive/zip_names.c has the same rule. */
export async function* zipEntries(zip: Blob): AsyncGenerator<{ name: string; size: number }> {
  const reader = new ZipReader(new BlobReader(zip), {
    filenameEncoding: "cp437",
    strictness: "tolerant",
    filenameValidation: "balanced",
  });
  for await (const entry of reader.getEntriesGenerator()) {
    if (entry.encrypted) throw new Error(t("it needs a password"));
    const isUnix = UNIX_SYSTEMS.includes(entry.versionMadeBy >> 8);
    const name = isUnix ? fromBytes(entry.rawFilename) : entry.filename.replaceAll("\\", "/");
    yield { name: name.normalize("NFC"), size: entry.uncompressedSize };
  }
}

/** Each piece that a browser adds to a Blob, or reads of a file, costs a round trip between its
 * processes. So a zip's small pieces are joined first, and small files are read many at once. */
function newWriter(options?: ZipWriterConstructorOptions): {
  writer: ZipWriter<unknown>;
  finish: () => Promise<Blob>;
} {
  const blobs: Blob[] = [];
  let pieces: BlobPart[] = [];
  let bytes = 0;
  function write(piece: Uint8Array): void {
    pieces.push(piece.slice());
    bytes += piece.length;
    if (bytes < BLOB_BYTES) return;
    blobs.push(new Blob(pieces));
    [pieces, bytes] = [[], 0];
  }
  const writer = new ZipWriter(new WritableStream({ write }), options);
  return { writer, finish: () => writer.close().then(() => new Blob([...blobs, ...pieces])) };
}

async function readerOf(file: File): Promise<Reader<unknown>> {
  if (file.size > SMALL_FILE) return new BlobReader(file);
  return new Uint8ArrayReader(new Uint8Array(await file.arrayBuffer()));
}

/** The same files give the same bytes, so that they need not be uploaded again. */
export async function zipFiles(files: Dropped[], progress: (bytes: number) => void): Promise<Blob> {
  const { writer, finish } = newWriter({ level: 0, extendedTimestamp: false });
  const sorted = files.toSorted((a, b) => (a.path < b.path ? -1 : 1));
  let bytes = 0;
  for (let at = 0; at < sorted.length; at += READ_AT_ONCE) {
    const batch = sorted.slice(at, at + READ_AT_ONCE);
    const readers = await Promise.all(batch.map(({ file }) => file && readerOf(file)));
    for (const [index, { path, file }] of batch.entries()) {
      const lastModDate = new Date(file?.lastModified ?? 0);
      await writer.add(path, readers[index], { directory: !file, lastModDate });
      bytes += file?.size ?? 0;
      if (!index || readers[index] instanceof BlobReader) progress(bytes);
    }
  }
  return finish();
}

export async function zipTar(entries: AsyncIterable<TarEntry>): Promise<Blob> {
  const { writer, finish } = newWriter();
  for await (const { name, kind, size, mode, modifiedMs, target, open } of entries) {
    if (kind === "other") continue;
    const contents = {
      file: () => ({ readable: open(), size }),
      link: () => new BlobReader(new Blob([target])),
      folder: () => undefined,
    };
    // A zip's names are UTF-8, so stray bytes are escaped.
    const safeName = name.replace(/\p{Cs}/gu, (stray) => visible(stray).replace("\\x", "%"));
    await writer.add(safeName, contents[kind](), {
      directory: kind === "folder",
      unixMode: FILE_TYPES[kind] | mode,
      lastModDate: new Date(modifiedMs || Date.now()),
    });
  }
  return finish();
}
