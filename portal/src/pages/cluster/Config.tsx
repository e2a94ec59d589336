import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { call, me } from "../../api/client";
import { useGet, useLoad } from "../../api/resource";
import type { Revision } from "../../api/types";
import { visible } from "../../lib/bytes";
import { moment } from "../../lib/format";
import { useUnsavedGuard } from "../../lib/router";
import { toast, useAction } from "../../ui/actions";
import { TextArea } from "../../ui/fields";
import { Section } from "../../ui/Page";
import { Loaded, Notice, Problem } from "../../ui/states";
import { ClusterPage } from "./ClusterPage";

const EXAMPLE =
  "[cluster]\nmax_gpus_per_user = 2\n\n[queue short]\nmax_time = 1h\n\n[environment pytorch]\nimage = …";

interface Edit {
  text: string;
  hook: string;
  base_revision: number;
}

function Editor({ current }: { current: Revision }): VNode {
  const inForce = { text: current.text, hook: current.hook ?? "", base_revision: current.revision };
  // Until she types, the page follows what is in force.
  const [edit, setEdit] = useState<Edit | null>(null);
  const shown = edit ?? inForce;
  const changed = shown.text !== inForce.text || shown.hook !== inForce.hook;
  const body = { ...shown, hook: shown.hook || undefined, source: "line" };
  const history = useGet<{ revisions: Revision[] }>("/config/history", { topics: ["config"] });
  const check = useLoad(
    changed ? JSON.stringify([body, current.revision]) : null,
    (signal) => call("PUT", "/config", { ...body, check_only: true }, signal),
    { delayMs: 300 },
  );
  const apply = useAction(async () => {
    const { revision } = await call<Revision>("PUT", "/config", body);
    setEdit(null);
    toast(`Revision ${revision} is in force.`);
  });
  useUnsavedGuard(changed);
  const problem = check.error ?? apply.error;
  if (problem) problem.message = problem.message.replace(/^line:/, "line ");

  return (
    <div class="split">
      <form class="card stack" onSubmit={apply.run}>
        <TextArea
          label="Configuration"
          rows={20}
          placeholder={EXAMPLE}
          value={shown.text}
          set={(text) => setEdit({ ...shown, text })}
        />
        {/^\s*submit_hook\b/im.test(shown.text) && (
          <TextArea
            label="Submit hook"
            rows={12}
            value={shown.hook}
            set={(hook) => setEdit({ ...shown, hook })}
          />
        )}
        {problem ? (
          <Problem error={problem} />
        ) : (
          changed && (
            <Notice tone={check.data ? "good" : "plain"}>
              {check.data ? "It is valid. Running jobs are left as they are." : "Checking…"}
            </Notice>
          )
        )}
        <div class="row">
          <button class="primary" disabled={!changed || !!check.error} aria-busy={apply.busy}>
            Apply
          </button>
          <button type="button" disabled={!edit} onClick={() => setEdit(null)}>
            Discard changes
          </button>
        </div>
      </form>
      <Section title="History">
        <Loaded from={history}>
          {({ revisions }) =>
            revisions.length ? (
              <ul class="list">
                {revisions.map(({ revision, user, applied_ms, text, hook }) => (
                  <li key={revision}>
                    <div>
                      <b>Revision {revision}</b>
                      <small>
                        {visible(user ?? "")} · {moment(applied_ms)}
                      </small>
                    </div>
                    {revision !== current.revision && (
                      <button
                        aria-label={`Load revision ${revision}`}
                        onClick={() => setEdit({ ...inForce, text, hook: hook ?? "" })}
                      >
                        Load
                      </button>
                    )}
                  </li>
                ))}
              </ul>
            ) : (
              <p class="muted">Nothing has been applied yet.</p>
            )
          }
        </Loaded>
      </Section>
    </div>
  );
}

export function Config(): VNode {
  const resource = useGet<Revision>("/config", { topics: ["config"] });
  const revision = resource.data?.revision;
  return (
    <ClusterPage
      lead={
        revision !== undefined &&
        (revision
          ? `Revision ${revision} of the configuration is in force.`
          : "It runs on its defaults, with no configuration.")
      }
    >
      <Loaded from={resource}>
        {(current) =>
          me().admin ? <Editor current={current} /> : <pre class="text">{current.text}</pre>
        }
      </Loaded>
    </ClusterPage>
  );
}
