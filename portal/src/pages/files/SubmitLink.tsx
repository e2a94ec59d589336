import type { VNode } from "preact";
import { escapeUrl } from "../../lib/bytes";
import { t } from "../../lib/text";

const SCRIPT_NAME = /\.(sh|bash|py|r|pl|jl|sbatch|slurm|sub|submit|condor|job|qsub|sge)$/i;

/** Opens the form with a file, if that looks like a script by its name, or by its text if known. */
export function SubmitLink({ path, text }: { path: string; text?: string }): VNode | null {
  if (!SCRIPT_NAME.test(path) && !/^\ufeff?#!/.test(text ?? "")) return null;
  return (
    <a class="button" href={`/jobs/new?script=${escapeUrl(path)}`}>
      {t("Submit")}
    </a>
  );
}
