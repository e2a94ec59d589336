import type { VNode } from "preact";
import { useGet } from "../../api/resource";
import { visible } from "../../lib/bytes";
import { rich, t } from "../../lib/text";
import { BareSelect } from "../../ui/fields";
import { Icon } from "../../ui/Icon";
import { ErrorNotice, Loading } from "../../ui/states";
import { join, parentOf, rootOf, titleOf, trailOf, usePlaces } from "./paths";

const MOST_LISTED = 1000;

interface Props {
  value: string;
  set: (path: string) => void;
  /** Folders that are not offered. */
  except: string[];
}

export function FolderPicker({ value, set, except }: Props): VNode {
  const places = usePlaces();
  const root = rootOf(value, places);
  const { data, error } = useGet("GET /home", { query: { path: value, limit: MOST_LISTED } });
  const folders = data?.entries.filter(({ kind }) => kind === "folder") ?? [];
  const row = (path: string, text: string): VNode => (
    <li key={path}>
      <button type="button" onClick={() => set(path)}>
        <Icon name="folder" />
        <span class="name">{text}</span>
      </button>
    </li>
  );
  return (
    <>
      <div class="row between">
        <p>
          {rich("To <b>{folder}</b>", {
            folder: trailOf(value, root)
              .map((folder) => titleOf(folder, root))
              .join(" / "),
          })}
        </p>
        {!!places?.shared.length && (
          <BareSelect
            label={t("Home or shared folder")}
            value={root}
            set={set}
            options={["", ...places.shared].map((folder) => [folder, titleOf(folder, folder)])}
          />
        )}
      </div>
      <ul class="picker tall">
        {value !== root &&
          row(parentOf(value), t("Up to {folder}", { folder: titleOf(parentOf(value), root) }))}
        {folders
          .filter(({ name }) => !except.includes(join(value, name)))
          .map(({ name }) => row(join(value, name), visible(name)))}
        {folders.length === MOST_LISTED && (
          <li class="muted">
            {t("These are only the first {most, number} folders.", { most: MOST_LISTED })}
          </li>
        )}
        {!data && <li>{error ? <ErrorNotice error={error} /> : <Loading />}</li>}
      </ul>
    </>
  );
}
