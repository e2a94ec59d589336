import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { ApiError, asApiError, call, send } from "../../api/client";
import { fileText } from "../../api/logs";
import { useLoad } from "../../api/resource";
import type { Entry } from "../../api/types";
import { decodeStrictly, visible } from "../../lib/bytes";
import { MIB, moment, size } from "../../lib/format";
import { withEndsOf, withPlainEnds } from "../../lib/lineEnds";
import { setParameters, useAddress, useUnsavedGuard } from "../../lib/router";
import { t } from "../../lib/text";
import { toast, useAction } from "../../ui/actions";
import { TextArea } from "../../ui/fields";
import { DownloadLink } from "../../ui/DownloadLink";
import { TextPages } from "../../ui/Log";
import { Page } from "../../ui/Page";
import { pictureType, Preview } from "../../ui/Preview";
import { Loaded, Notice, ErrorNotice } from "../../ui/states";
import { Breadcrumbs, downloadOf, nameOf, parentOf, rootOf, usePlaces } from "./paths";
import { SubmitLink } from "./SubmitLink";

const LARGEST_TEXT = 2 * MIB;
const LARGEST_PICTURE = 32 * MIB;
const ESCAPE = 0x1b;

const SAVE_OVER = t("Save over it");
const OVERRIDES: Partial<Record<string, string>> = {
  file_changed: SAVE_OVER,
  file_exists: SAVE_OVER,
  file_moved_away: t("Save under the old name"),
};

interface Opened {
  entry: Entry;
  contents: Blob;
  /** Null unless it can be edited with no loss. */
  text: string | null;
  /** Whether it is text that is too long to show at once, or was written for a terminal. */
  isPaged: boolean;
}

async function open(path: string, signal: AbortSignal): Promise<Opened> {
  const name = nameOf(path);
  const { entries } = await call("GET /home", {
    query: { path: parentOf(path), match: name, hidden: true, limit: 10000 },
    signal,
  });
  const entry = entries.find((each) => each.name === name);
  if (!entry) throw new ApiError(404, t("There is no file {path}.", { path: visible(path) }));
  const length = pictureType(name) ? LARGEST_PICTURE : LARGEST_TEXT;
  const response = await send("GET /home/content", { query: { path, length }, signal });
  const contents = await response.blob();
  const bytes = new Uint8Array(await contents.arrayBuffer());
  const isText = !pictureType(name) && !bytes.includes(0);
  const isWhole = entry.size_bytes <= LARGEST_TEXT;
  const text = isText && isWhole ? decodeStrictly(bytes) : null;
  return { entry, contents, text, isPaged: isText && (!isWhole || bytes.includes(ESCAPE)) };
}

function Contents({ path, opened }: { path: string; opened: Opened }): VNode {
  const { entry, contents, isPaged } = opened;
  if (isPaged)
    return (
      <TextPages
        source={fileText(path, entry.size_bytes)}
        label={visible(path)}
        first={{ from: 0 }}
      />
    );
  if (pictureType(path) && contents.size < entry.size_bytes)
    return (
      <Notice tone="plain">
        {t("This picture is too large to show. Download it to open it.")}
      </Notice>
    );
  return <Preview name={path} contents={contents} />;
}

function Editor({
  path,
  entry,
  original,
  onDone,
}: {
  path: string;
  entry: Entry;
  original: string;
  onDone: () => void;
}): VNode {
  const [text, setText] = useState(() => withPlainEnds(original));
  const [saved, setSaved] = useState({ text, modified_ms: entry.modified_ms });
  // What Save has become, once she has been told that the file is not as she opened it.
  const [override, setOverride] = useState<string>();
  useUnsavedGuard(text !== saved.text);
  const save = useAction(async () => {
    const body = new Blob([withEndsOf(original, text)]);
    const written = await call("PUT /home/content", {
      query: {
        path,
        total: body.size,
        replace: override === SAVE_OVER,
        if_modified_ms: override ? undefined : saved.modified_ms,
      },
      body,
    }).catch((error: unknown) => {
      setOverride(OVERRIDES[asApiError(error).code ?? ""]);
      throw error;
    });
    setSaved({ text, modified_ms: written.modified_ms });
    setOverride(undefined);
    toast(t("Saved."));
  });
  return (
    <form
      class="card stack editor"
      onSubmit={save.run}
      onKeyDown={(event) => {
        if (!(event.ctrlKey || event.metaKey) || event.key !== "s") return;
        event.preventDefault();
        // A habit of pressing it twice must not undo someone else's change.
        if (!override) void save.run();
      }}
    >
      <TextArea
        label={text === saved.text ? t("Contents") : t("Contents, not saved yet")}
        rows={22}
        value={text}
        set={setText}
      />
      <ErrorNotice error={save.error} />
      <div class="row">
        <button class={override ? "danger" : "primary"} aria-busy={save.busy}>
          {override ?? t("Save")}
        </button>
        <button type="button" onClick={onDone}>
          {t("Close")}
        </button>
      </div>
    </form>
  );
}

export function FileView({ path }: { path: string }): VNode {
  const editing = useAddress().searchParams.has("edit");
  const file = useLoad(`${editing} ${path}`, (signal) => open(path, signal));
  const places = usePlaces();
  const { entry, text } = file.data ?? {};
  return (
    <Page
      above={<Breadcrumbs path={path} root={rootOf(path, places)} />}
      title={visible(nameOf(path))}
      lead={
        entry
          ? t("{size}, changed {time}.", {
              size: size(entry.size_bytes),
              time: moment(entry.modified_ms),
            })
          : "\u00a0"
      }
      actions={
        entry && (
          <>
            {typeof text === "string" && !editing && (
              <button onClick={() => setParameters({ edit: "yes" })}>{t("Edit")}</button>
            )}
            {typeof text === "string" && <SubmitLink path={path} text={text} />}
            <DownloadLink href={downloadOf(path, false)}>{t("Download")}</DownloadLink>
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
              original={opened.text}
              onDone={() => setParameters({ edit: null })}
            />
          ) : (
            <Contents path={path} opened={opened} />
          )
        }
      </Loaded>
    </Page>
  );
}
