import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { ApiError, call, send, withQuery } from "../../api/client";
import { useLoad } from "../../api/resource";
import type { Entry, Listing, Standing } from "../../api/types";
import { decodeStrictly, visible } from "../../lib/bytes";
import { MIB, moment, size } from "../../lib/format";
import { setParameters, useAddress, useUnsavedGuard } from "../../lib/router";
import { toast, useAction } from "../../ui/actions";
import { TextArea } from "../../ui/fields";
import { DownloadLink } from "../../ui/DownloadLink";
import { Page } from "../../ui/Page";
import { pictureType, Preview } from "../../ui/Preview";
import { Loaded, Notice, Problem } from "../../ui/states";
import { Crumbs, downloadOf, nameOf, parentOf } from "./paths";

const LARGEST_TEXT = 2 * MIB;
const LARGEST_PICTURE = 32 * MIB;

interface Opened {
  entry: Entry;
  contents: Blob;
  /** Null unless it can be edited with no loss. */
  text: string | null;
}

async function open(path: string, signal: AbortSignal): Promise<Opened> {
  const name = nameOf(path);
  const { entries } = await call<Listing>(
    "GET",
    withQuery("/home", { path: parentOf(path), match: name, hidden: true, limit: 10000 }),
    undefined,
    signal,
  );
  const entry = entries.find((each) => each.name === name);
  if (!entry) throw new ApiError(404, `there is no file ${visible(path)}`);
  const length = pictureType(name) ? LARGEST_PICTURE : LARGEST_TEXT;
  const contents = await (
    await send("GET", withQuery("/home/content", { path, length }), undefined, signal)
  ).blob();
  const text =
    entry.size_bytes > LARGEST_TEXT
      ? null
      : decodeStrictly(new Uint8Array(await contents.arrayBuffer()));
  return { entry, contents, text: text === null || text.includes("\0") ? null : text };
}

function Editor({
  path,
  entry,
  first,
  onDone,
}: {
  path: string;
  entry: Entry;
  first: string;
  onDone: () => void;
}): VNode {
  const plain = first.replaceAll("\r\n", "\n");
  const [text, setText] = useState(plain);
  const [saved, setSaved] = useState({ text: plain, modified_ms: entry.modified_ms });
  const [overwrite, setOverwrite] = useState(false);
  useUnsavedGuard(text !== saved.text);
  const save = useAction(async () => {
    // A browser's editor has only one kind of line end, and the file keeps its own.
    const body = new Blob([first.includes("\r\n") ? text.replaceAll("\n", "\r\n") : text]);
    const condition = overwrite
      ? { replace: true }
      : { if_modified_ms: saved.modified_ms, replace: true };
    const standing = await call<Standing>(
      "PUT",
      withQuery("/home/content", { path, total: body.size, ...condition }),
      body,
    ).catch((error: unknown) => {
      setOverwrite(error instanceof ApiError && error.status === 409);
      throw error;
    });
    setSaved({ text, modified_ms: standing.modified_ms });
    setOverwrite(false);
    toast("Saved.");
  });
  return (
    <form
      class="card stack editor"
      onSubmit={save.run}
      onKeyDown={(event) =>
        (event.ctrlKey || event.metaKey) && event.key === "s" && save.run(event)
      }
    >
      <TextArea
        label={text === saved.text ? "Contents" : "Contents, not saved yet"}
        rows={22}
        value={text}
        set={setText}
      />
      <Problem error={save.error} />
      <div class="row">
        <button class={overwrite ? "danger" : "primary"} aria-busy={save.busy}>
          {overwrite ? "Save over it" : "Save"}
        </button>
        <button type="button" onClick={onDone}>
          Close
        </button>
      </div>
    </form>
  );
}

export function FileView({ path }: { path: string }): VNode {
  const editing = useAddress().searchParams.has("edit");
  const file = useLoad(`${editing} ${path}`, (signal) => open(path, signal));
  const { entry, text } = file.data ?? {};
  return (
    <Page
      above={<Crumbs path={path} />}
      title={visible(nameOf(path))}
      lead={entry ? `${size(entry.size_bytes)}, changed ${moment(entry.modified_ms)}.` : "\u00a0"}
      actions={
        entry && (
          <>
            {typeof text === "string" && !editing && (
              <button onClick={() => setParameters({ edit: "yes" })}>Edit</button>
            )}
            <DownloadLink href={downloadOf(path, false)}>Download</DownloadLink>
          </>
        )
      }
    >
      <Loaded from={file}>
        {(opened) =>
          editing && opened.text !== null ? (
            <Editor
              path={path}
              entry={opened.entry}
              first={opened.text}
              onDone={() => setParameters({ edit: null })}
            />
          ) : (
            <>
              {opened.contents.size < opened.entry.size_bytes && (
                <Notice tone="plain">
                  This is the first {size(opened.contents.size)}. The download has it all.
                </Notice>
              )}
              <Preview name={path} contents={opened.contents} />
            </>
          )
        }
      </Loaded>
    </Page>
  );
}
