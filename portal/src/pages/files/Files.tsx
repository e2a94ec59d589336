import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { asApiError } from "../../api/client";
import { useGet } from "../../api/resource";
import type { Entry, Reply } from "../../api/types";
import { visible } from "../../lib/bytes";
import { MIB, moment, size } from "../../lib/format";
import { navigate, setParameters, useAddress } from "../../lib/router";
import { rich, t } from "../../lib/text";
import { ActionButton, toast } from "../../ui/actions";
import { Check, FileChooser, Search } from "../../ui/fields";
import { DownloadLink } from "../../ui/DownloadLink";
import { Icon } from "../../ui/Icon";
import { DropTarget, Page } from "../../ui/Page";
import { type Selection, SelectionBar, Tick, TickAll, useSelection } from "../../ui/selection";
import { Empty, Loaded, Notice } from "../../ui/states";
import { startSession, useSessions } from "../sessions/context";
import { Copy, Delete, Move, NewFile, NewFolder, Rename } from "./dialogs";
import { Breadcrumbs, downloadOfEntries, join, pageOf, rootOf, titleOf, usePlaces } from "./paths";
import { SubmitLink } from "./SubmitLink";
import { uploadChosen, uploadDropped } from "./uploads";

const PAGE = 200;
const NEARLY_FULL = MIB;

type Change = typeof Delete;

/** In the home folder it reuses a terminal that is already running. */
function OpenTerminal({ folder }: { folder: string }): VNode {
  const running = useSessions().data?.sessions.find(
    ({ listens, state }) => listens === "terminal" && state === "ready",
  );
  async function open(): Promise<void> {
    const id =
      running && !folder
        ? running.id
        : await startSession({ app: "terminal", folder: folder || undefined });
    navigate(`/sessions/${id}/terminal`);
  }
  return (
    <ActionButton work={open}>
      <Icon name="terminal" />
      {t("Terminal")}
    </ActionButton>
  );
}

function Roots({ shared, current }: { shared: string[]; current: string }): VNode | null {
  if (!shared.length) return null;
  return (
    <nav class="tabs" aria-label={t("Home and shared folders")}>
      {["", ...shared].map((root) => (
        <a key={root} href={pageOf(root, true)} aria-current={root === current || undefined}>
          {titleOf(root, root)}
        </a>
      ))}
    </nav>
  );
}

interface FolderProps {
  folder: string;
  selection: Selection<Entry>;
}

function Table({ folder, entries, selection }: FolderProps & { entries: Entry[] }): VNode {
  return (
    <div class="card flush">
      <table class="files">
        <thead>
          <tr>
            <TickAll selection={selection} />
            <th>{t("Name")}</th>
            <th class="number">{t("file::Size")}</th>
            <th class="wide number">{t("Changed")}</th>
          </tr>
        </thead>
        <tbody>
          {entries.map((entry) => {
            const { name, kind, link, size_bytes, modified_ms } = entry;
            return (
              <tr key={name}>
                <Tick selection={selection} row={entry} name={visible(name)} />
                <td class="grow">
                  <a class={`entry ${kind}`} href={pageOf(join(folder, name), kind === "folder")}>
                    <Icon name={kind === "folder" ? "folder" : "file"} />
                    <span class="name">{visible(name)}</span>
                    {link && <small>{t("link")}</small>}
                  </a>
                </td>
                <td class="number muted">{kind === "file" && size(size_bytes)}</td>
                <td class="wide number muted">{moment(modified_ms)}</td>
              </tr>
            );
          })}
        </tbody>
      </table>
    </div>
  );
}

function Actions({
  folder,
  selection,
  open,
}: FolderProps & { open: (change: Change) => void }): VNode {
  const { chosen } = selection;
  const only = chosen.length === 1 ? chosen[0] : undefined;
  return (
    <SelectionBar selection={selection}>
      <DownloadLink href={downloadOfEntries(folder, chosen)}>{t("Download")}</DownloadLink>
      {only?.kind === "file" && <SubmitLink path={join(folder, only.name)} />}
      {only && <button onClick={() => open(Rename)}>{t("Rename")}</button>}
      <button onClick={() => open(Copy)}>{t("Copy")}</button>
      <button onClick={() => open(Move)}>{t("Move")}</button>
      <button onClick={() => open(Delete)}>{t("Delete")}</button>
    </SelectionBar>
  );
}

function summary({ total, free_bytes }: Reply<"GET /home">, isSearch: boolean): string {
  const free = size(free_bytes);
  return isSearch
    ? t("{total, plural, one {# item} other {# items}} found, and {free} free on the disk.", {
        total,
        free,
      })
    : t("{total, plural, one {# item} other {# items}}, and {free} free on the disk.", {
        total,
        free,
      });
}

export function Files({ path }: { path: string }): VNode {
  const parameters = useAddress().searchParams;
  const match = parameters.get("match") ?? "";
  const hidden = parameters.has("hidden");
  const offset = Number(parameters.get("offset"));
  const listing = useGet(
    "GET /home",
    { query: { path, match, hidden, offset, limit: PAGE } },
    { topics: ["files"], everyMs: 10_000, keep: true, delayMs: match ? 150 : 0 },
  );
  const places = usePlaces();
  const root = rootOf(path, places);
  const selection = useSelection(listing.data?.entries ?? [], ({ name }) => name);
  const [dialog, setDialog] = useState<{ Change: Change }>();
  const open = (Change: Change): void => setDialog({ Change });
  const turnTo = (to: number): void => setParameters({ offset: to }, false);

  return (
    <Page
      above={<Breadcrumbs path={path} root={root} />}
      title={titleOf(path, root)}
      lead={listing.data ? summary(listing.data, !!match) : "\u00a0"}
      actions={
        <>
          <FileChooser kind="primary" multiple take={(files) => uploadChosen(path, files)}>
            <Icon name="upload" />
            {t("Upload files")}
          </FileChooser>
          <FileChooser webkitdirectory take={(files) => uploadChosen(path, files)}>
            {t("Upload folder")}
          </FileChooser>
          <button onClick={() => open(NewFolder)}>{t("New folder")}</button>
          <button onClick={() => open(NewFile)}>{t("New file")}</button>
          <OpenTerminal folder={path} />
        </>
      }
    >
      <DropTarget
        text={t("Drop files or folders to upload them here")}
        take={(data) =>
          void uploadDropped(path, data).catch((error: unknown) => toast(asApiError(error)))
        }
      />
      {dialog && (
        <dialog.Change
          folder={path}
          entries={selection.chosen}
          onClose={() => setDialog(undefined)}
        />
      )}
      <Roots shared={places?.shared ?? []} current={root} />
      {!root && listing.data && listing.data.free_bytes < NEARLY_FULL && (
        <Notice tone="wait">
          {rich(
            "<b>Your home folder is full.</b> Nothing can be saved until you delete something. " +
              "Hidden files count too.",
          )}
        </Notice>
      )}
      <div class="row">
        <Search
          label={t("Search this folder")}
          value={match}
          set={(value) => setParameters({ match: value, offset: null })}
        />
        <Check
          label={t("Show hidden")}
          checked={hidden}
          set={(on) => setParameters({ hidden: on ? "yes" : null, offset: null })}
        />
      </div>
      <Loaded from={listing}>
        {({ entries, total }) => (
          <>
            {entries.length ? (
              <Table folder={path} {...{ entries, selection }} />
            ) : (
              <Empty
                icon={match ? "search" : "folder"}
                title={match ? t("No name matches") : t("Nothing is here")}
              >
                {!match && <p>{t("Drop files or folders on this page to upload them.")}</p>}
              </Empty>
            )}
            {(total > PAGE || offset > 0) && (
              <div class="row end">
                <span class="muted">
                  {t("{first, number} to {last, number} of {total, number}", {
                    first: Math.min(offset + 1, total),
                    last: offset + entries.length,
                    total,
                  })}
                </span>
                <button
                  data-repeats
                  disabled={!offset}
                  onClick={() => turnTo(Math.max(offset - PAGE, 0))}
                >
                  {t("Previous")}
                </button>
                <button
                  data-repeats
                  disabled={offset + PAGE >= total}
                  onClick={() => turnTo(offset + PAGE)}
                >
                  {t("Next")}
                </button>
              </div>
            )}
          </>
        )}
      </Loaded>
      <Actions folder={path} {...{ selection, open }} />
    </Page>
  );
}
