// A path in the home folder is relative to it, so the empty path is the home folder itself. A path
// in one of the cluster's shared folders is absolute.
import type { VNode } from "preact";
import { apiUrl, call, me } from "../../api/client";
import { useLoad } from "../../api/resource";
import type { Entry, Places } from "../../api/types";
import { escapeUrl, visible } from "../../lib/bytes";
import { t } from "../../lib/text";

export const nameOf = (path: string): string => path.slice(path.lastIndexOf("/") + 1);

export function join(folder: string, name: string): string {
  return folder === "" || folder === "/" ? folder + name : `${folder}/${name}`;
}

export function parentOf(path: string): string {
  const slash = path.lastIndexOf("/");
  return slash < 0 ? "" : path.slice(0, slash) || "/";
}

export function pageOf(path: string, isFolder: boolean): string {
  const escaped = path === "/" ? escapeUrl(path) : path.split("/").map(escapeUrl).join("/");
  return `/${isFolder ? "files" : "file"}/${escaped}`;
}

export function downloadOf(path: string, isFolder: boolean): string {
  return apiUrl(isFolder ? "GET /home/zip" : "GET /home/content", { query: { path } });
}

/** One file comes as it is, and anything more as a zip. */
export function downloadOfEntries(folder: string, entries: Entry[]): string {
  const [first] = entries;
  if (first && entries.length === 1)
    return downloadOf(join(folder, first.name), first.kind === "folder");
  const names = entries.map(({ name }) => name).join("/");
  return apiUrl("GET /home/zip", { query: { path: folder, names } });
}

/** Shown while a page reads them again, so that nothing moves as she goes from folder to folder. */
const lastPlaces = new Map<string, Places>();

/** Undefined until they are known, and for someone who has no home. */
export function usePlaces(): Places | undefined {
  const { user, guest } = me();
  const { data } = useLoad(guest ? null : user, (signal) => call("GET /home/places", { signal }), {
    topics: ["config"],
  });
  if (data) lastPlaces.set(user, data);
  return lastPlaces.get(user);
}

function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(join(folder, ""));
}

/** The home or shared folder that holds a path. */
export function rootOf(path: string, places: Places | undefined): string {
  if (!path.startsWith("/")) return "";
  return places?.shared.find((folder) => isWithin(path, folder)) ?? path;
}

/** What Files calls an absolute path, or null if it cannot show it. */
export function locate(absolute: string, places: Places | undefined): string | null {
  const names = absolute.split("/").filter((name) => name && name !== ".");
  if (!places || !absolute.startsWith("/") || names.includes("..")) return null;
  const path = `/${names.join("/")}`;
  const home = [places.home, places.real_home].find((folder) => isWithin(path, folder));
  if (home) return path.slice(join(home, "").length);
  return places.shared.some((folder) => isWithin(path, folder)) ? path : null;
}

export function titleOf(path: string, root: string): string {
  return visible(path === root ? root || t("Home") : nameOf(path));
}

/** The folders from the root down to the path, with both. */
export function trailOf(path: string, root: string): string[] {
  const parent = parentOf(path);
  return path === root || path === parent ? [path] : [...trailOf(parent, root), path];
}

/** The folders above a path. */
export function Breadcrumbs({ path, root }: { path: string; root: string }): VNode | null {
  if (path === root) return null;
  return (
    <nav class="crumbs" aria-label={t("Place")}>
      {trailOf(parentOf(path), root).map((folder) => (
        <a key={folder} href={pageOf(folder, true)}>
          {titleOf(folder, root)}
        </a>
      ))}
    </nav>
  );
}
