// The changes that can be made to what is in a folder.
import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { call } from "../../api/client";
import { changedTopics } from "../../api/events";
import type { Entry } from "../../api/types";
import { visible } from "../../lib/bytes";
import { navigate } from "../../lib/router";
import { t } from "../../lib/text";
import { Dialog, toast } from "../../ui/actions";
import { Input } from "../../ui/fields";
import { FolderPicker } from "./FolderPicker";
import { join, pageOf } from "./paths";

interface Props {
  folder: string;
  onClose: () => void;
}

type Chosen = Props & { entries: Entry[] };

const NAME_RULES = {
  required: true,
  pattern: "[^\\/]*",
  title: t("A name cannot hold a slash"),
  maxLength: 255,
  autocapitalize: "off",
} as const;

/** Stops at the first that fails. */
async function forEach(entries: Entry[], act: (name: string) => Promise<unknown>): Promise<void> {
  try {
    for (const { name } of entries) await act(name);
  } finally {
    changedTopics.set(["files"]);
  }
}

function describe(entries: Entry[]): string {
  return entries.length === 1
    ? t("“{name}”", { name: visible(entries[0]?.name ?? "") })
    : t("{count, plural, one {# item} other {# items}}", { count: entries.length });
}

function NameDialog({
  title,
  verb,
  initial = "",
  work,
  onClose,
}: {
  title: string;
  verb: string;
  initial?: string;
  work: (name: string) => Promise<unknown>;
  onClose: () => void;
}): VNode {
  const [name, setName] = useState(initial);
  return (
    <Dialog
      {...{ title, verb, onClose }}
      work={() => work(name).then(() => changedTopics.set(["files"]))}
    >
      <Input label={t("Name")} value={name} set={setName} autofocus {...NAME_RULES} />
    </Dialog>
  );
}

export function NewFolder({ folder, onClose }: Props): VNode {
  return (
    <NameDialog
      title={t("New folder")}
      verb={t("Make folder")}
      onClose={onClose}
      work={(name) => call("POST /home/folders", { query: { path: join(folder, name) } })}
    />
  );
}

export function NewFile({ folder, onClose }: Props): VNode {
  async function make(name: string): Promise<void> {
    await call("PUT /home/content", { query: { path: join(folder, name) }, body: new Blob() });
    navigate(`${pageOf(join(folder, name), false)}?edit=yes`);
  }
  return <NameDialog title={t("New file")} verb={t("Make file")} onClose={onClose} work={make} />;
}

const move = (path: string, to: string): Promise<unknown> =>
  call("POST /home/moves", { query: { path, to } });

export function Rename({ folder, entries, onClose }: Chosen): VNode {
  const old = entries[0]?.name ?? "";
  return (
    <NameDialog
      title={t("Rename {items}", { items: describe(entries) })}
      verb={t("Rename")}
      initial={visible(old)}
      onClose={onClose}
      work={async (name) => {
        if (name !== visible(old)) await move(join(folder, old), join(folder, name));
      }}
    />
  );
}

export function Move({ folder, entries, onClose }: Chosen): VNode {
  const [target, setTarget] = useState(folder);
  return (
    <Dialog
      title={t("Move {items}", { items: describe(entries) })}
      verb={t("Move here")}
      onClose={onClose}
      work={() =>
        forEach(target === folder ? [] : entries, (name) =>
          move(join(folder, name), join(target, name)),
        )
      }
    >
      <FolderPicker
        value={target}
        set={setTarget}
        except={entries.map(({ name }) => join(folder, name))}
      />
    </Dialog>
  );
}

/** The name of a copy beside its original: run.sh gives run-copy.sh. */
function nameOfCopy(name: string): string {
  return name.replace(/^\.?[^.]*/, "$&-copy");
}

export function Copy({ folder, entries, onClose }: Chosen): VNode {
  const [target, setTarget] = useState(folder);
  const [typed, setTyped] = useState<string>();
  // If one fails, pressing the button again goes on from that one.
  const copied = useRef(new Set<string>());
  const only = entries.length === 1 ? entries[0] : undefined;
  const newName = (name: string): string => (target === folder ? nameOfCopy(name) : name);
  async function copy(name: string): Promise<void> {
    const to = join(target, typed ?? newName(name));
    if (copied.current.has(to)) return;
    await call("POST /home/copies", { query: { path: join(folder, name), to } });
    copied.current.add(to);
  }
  return (
    <Dialog
      title={t("Copy {items}", { items: describe(entries) })}
      verb={t("Copy here")}
      onClose={onClose}
      work={() =>
        forEach(entries, copy).then(() => toast(t("Copied {items}.", { items: describe(entries) })))
      }
    >
      <FolderPicker
        value={target}
        set={setTarget}
        except={entries.map(({ name }) => join(folder, name))}
      />
      {only && (
        <Input
          label={t("Name of the copy")}
          value={typed ?? visible(newName(only.name))}
          set={setTyped}
          {...NAME_RULES}
        />
      )}
    </Dialog>
  );
}

export function Delete({ folder, entries, onClose }: Chosen): VNode {
  const hasFolder = entries.some(({ kind, link }) => kind === "folder" && !link);
  return (
    <Dialog
      title={t("Delete {items}?", { items: describe(entries) })}
      verb={t("Delete")}
      danger
      onClose={onClose}
      work={() =>
        forEach(entries, (name) => call("DELETE /home", { query: { path: join(folder, name) } }))
      }
    >
      <p>
        {hasFolder && `${t("A folder goes with all that is in it.")} `}
        {t("This cannot be undone.")}
      </p>
    </Dialog>
  );
}
