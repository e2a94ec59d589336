// A usage report as `berth usage --csv` writes it.
import type { Usage } from "../../../api/types";
import { visible } from "../../../lib/bytes";
import { localTime } from "../../../lib/format";

const HOURS = [
  "cpu_hours",
  "gpu_hours",
  "cpu_hours_measured",
  "cpu_hours_used",
  "gpu_hours_measured",
  "gpu_hours_used",
] as const;
const SLEPT = ["cpu_hours_slept", "gpu_hours_slept"] as const;
const WAITS = ["jobs_started", "mean_wait_s", "longest_wait_s"] as const;

/** A spreadsheet would run a cell that starts like a formula. */
function textCell(name: string | null): string {
  const text = visible(name ?? "").replace(/^[=+\-@]/, "'$&");
  return /^[=+\-@]|[,"]/.test(name ?? "") ? `"${text.replaceAll('"', '""')}"` : text;
}

export function downloadCsv(rows: Usage[], fileName: string): void {
  const lines = [
    ["user", "account", "queue", "jobs", ...HOURS, "gpu_type", "from", ...WAITS, ...SLEPT],
    ...rows.map((row) => [
      ...[row.user, row.account, row.queue].map(textCell),
      row.jobs,
      ...HOURS.map((key) => row[key].toFixed(3)),
      textCell(row.gpu_type),
      row.from_ms === null ? "" : localTime(row.from_ms).replace("T", " "),
      ...WAITS.map((key) => row[key]),
      ...SLEPT.map((key) => row[key].toFixed(3)),
    ]),
  ];
  const file = new Blob(
    lines.map((cells) => `${cells.join()}\n`),
    { type: "text/csv" },
  );
  const href = URL.createObjectURL(file);
  Object.assign(document.createElement("a"), { href, download: fileName }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
