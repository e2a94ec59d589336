// The address bar is the state of the page, so that every view has a link.
import { useEffect } from "preact/hooks";
import { Store, useStore } from "./store";
import { t } from "./text";

const here = (): string => location.pathname + location.search;
const address = new Store(here());
let hasUnsavedWork = false;

function mayLeave(): boolean {
  return !hasUnsavedWork || confirm(t("Leave without saving your changes?"));
}

export function navigate(to: string, { replace = false } = {}): void {
  if (!mayLeave()) return;
  history[replace ? "replaceState" : "pushState"](null, "", to);
  address.set(here());
  if (!replace) scrollTo(0, 0);
}

export function useAddress(): URL {
  return new URL(useStore(address), location.origin);
}

/** Changes parameters of this page's address. An empty value removes one. */
export function setParameters(
  changes: Record<string, string | number | null>,
  replace = true,
): void {
  const url = new URL(location.href);
  for (const [name, value] of Object.entries(changes)) {
    if (value) url.searchParams.set(name, String(value));
    else url.searchParams.delete(name);
  }
  navigate(url.pathname + url.search, { replace });
}

export function useUnsavedGuard(unsaved: boolean): void {
  useEffect(() => {
    hasUnsavedWork = unsaved;
    return () => (hasUnsavedWork = false);
  }, [unsaved]);
}

addEventListener("beforeunload", (event) => hasUnsavedWork && event.preventDefault());
addEventListener("popstate", () => {
  if (mayLeave()) address.set(here());
  else history.pushState(null, "", address.value);
});
addEventListener("click", (event) => {
  const link = event.target instanceof Element ? event.target.closest("a") : null;
  const isPlain = !event.button && !event.ctrlKey && !event.metaKey && !event.shiftKey;
  if (!link || !isPlain || link.target || link.hasAttribute("download") || link.hash) return;
  if (link.origin !== location.origin) return;
  event.preventDefault();
  navigate(link.pathname + link.search);
});
