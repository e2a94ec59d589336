// What a usage report is grouped by, and the colour of each group.
import type { Usage } from "../../../api/types";
import { visible } from "../../../lib/bytes";
import { t } from "../../../lib/text";

export const GROUPINGS = {
  user: { title: t("User"), noun: t("user"), none: "" },
  account: { title: t("Account"), noun: t("account"), none: t("No account") },
  gpu_type: { title: t("GPU type"), noun: t("by::GPU type"), none: t("No GPU") },
  queue: { title: t("Queue"), noun: t("queue"), none: "" },
};
export type Grouping = keyof typeof GROUPINGS;
export type Measure = "gpu_hours" | "cpu_hours";

/** There are colours for this many; the rest share one. */
export const MOST_COLOURED = 6;

export function colourOf(rank: number): string {
  return `var(--series-${Math.min(rank, MOST_COLOURED)})`;
}

export function nameOf(row: Usage, by: Grouping): string {
  return visible(row[by] ?? GROUPINGS[by].none);
}
