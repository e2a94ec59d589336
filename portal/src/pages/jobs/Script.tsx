// A job's script as it was submitted, whatever has become of its file.
import type { VNode } from "preact";
import { useGet } from "../../api/resource";
import type { Job } from "../../api/types";
import { visible } from "../../lib/bytes";
import { rich, t } from "../../lib/text";
import { Section } from "../../ui/Page";
import { ErrorNotice } from "../../ui/states";

export function Script({ job }: { job: Job }): VNode | null {
  const { data, error } = useGet("GET /jobs/{job}/script", { path: { job: job.ref } });
  if (!error && !data?.script) return null;
  return (
    <Section title={t("Script")}>
      <ErrorNotice error={error} />
      {data?.script_path && (
        <small>
          {data.script_path.startsWith("/")
            ? rich("<code>{path}</code>, as it was when the job was submitted", {
                path: visible(data.script_path),
              })
            : rich("Submitted as text, under the name <code>{name}</code>", {
                name: visible(data.script_path),
              })}
        </small>
      )}
      {data && (
        <pre
          class="text"
          tabIndex={0}
          role="region"
          aria-label={t("Script of {job}", { job: job.ref })}
        >
          {data.script}
        </pre>
      )}
    </Section>
  );
}
