// The folder that a job or a session starts in. It is checked as she types, by listing it.
import type { VNode } from "preact";
import { ApiError, asApiError, call } from "../../api/client";
import { type Resource, useLoad } from "../../api/resource";
import { t } from "../../lib/text";
import { Input } from "../../ui/fields";
import { locate } from "./paths";

function problemOf(code: string | null, folder: string): string | undefined {
  if (code === "file_forbidden") return t("You may not open the folder ''{folder}''.", { folder });
  if (code === "file_not_found" || code === "file_unsuitable")
    return t("There is no folder ''{folder}''.", { folder });
}

/** What Files calls the folder, or null if it cannot show it. */
async function pathOf(folder: string, signal?: AbortSignal): Promise<string | null> {
  if (folder.startsWith("/")) return locate(folder, await call("GET /home/places", { signal }));
  const names = folder.replace(/^~(\/|$)/, "").split("/");
  return names.filter((name) => name && name !== ".").join("/");
}

/** Throws if a job could not start there. Returns false if that cannot be told from here, as
 * for a folder that only the job's node has. */
export async function checkFolder(folder: string, signal?: AbortSignal): Promise<boolean> {
  try {
    const path = await pathOf(folder, signal);
    if (path) await call("GET /home", { query: { path, limit: 1 }, signal });
    return path !== null;
  } catch (thrown) {
    const { code, status } = asApiError(thrown);
    const problem = problemOf(code, folder);
    if (!problem) return code === "folder_too_large";
    throw new ApiError(status, problem, t("Name another, or make it under Files."));
  }
}

export function useFolderCheck(folder: string): Resource<boolean> {
  return useLoad(folder, (signal) => checkFolder(folder, signal), { delayMs: 300 });
}

interface Props {
  label: string;
  placeholder: string;
  note?: string;
  value: string;
  set: (value: string) => void;
  check: Resource<boolean>;
}

export function FolderField({ label, placeholder, note, value, set, check }: Props): VNode {
  return (
    <Input
      label={label}
      placeholder={placeholder}
      maxLength={4096}
      spellcheck={false}
      autocapitalize="off"
      aria-invalid={!!check.error}
      note={
        check.data === false
          ? t("That cannot be checked from here. It must exist on the node.")
          : note
      }
      value={value}
      set={set}
    />
  );
}
