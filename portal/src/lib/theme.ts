import { loadSetting, saveSetting, Store } from "./store";

export type Theme = "system" | "light" | "dark";

// Not for translation.
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
export const theme = new Store<Theme>(loadSetting("theme") ?? "system");
/** For what draws with colours of its own. */
export const isDark = new Store(false);

function apply(): void {
  const dark = theme.value === "system" ? systemIsDark.matches : theme.value === "dark";
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  isDark.set(dark);
}

export function cssColour(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(name).trim();
}

theme.listen(() => {
  saveSetting("theme", theme.value);
  apply();
});
systemIsDark.addEventListener("change", apply);
apply();
