import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { ApiError, call, me } from "../../../api/client";
import { useGet, useLoad } from "../../../api/resource";
import type { Body, ConfigCheck, Revision } from "../../../api/types";
import { saidAsSentence } from "../../../api/wording";
import { visible } from "../../../lib/bytes";
import { useUnsavedGuard } from "../../../lib/router";
import { t } from "../../../lib/text";
import { Dialog, toast, useAction } from "../../../ui/actions";
import { Check } from "../../../ui/fields";
import { ErrorText, Loaded, Notice, TextWithCode, type Tone } from "../../../ui/states";
import { ClusterPage } from "../ClusterPage";
import { Diff } from "./Diff";
import { areEqual, type Texts, textsOf } from "./draft";
import { History } from "./History";
import { Merge } from "./Merge";
import { goToLine, NumberedText } from "./NumberedText";

const BOX_ID = "configuration";
// Not for translation.
const EXAMPLE = `[cluster]
max_gpus_per_user = 2

[queue short]
max_time = 1h

[environment pytorch]
image = …`;

interface Draft extends Texts {
  /** The revision that it is a change to. */
  base: Revision;
  /** False while it is only an earlier revision that was loaded, which History still has. */
  isTyped: boolean;
}

function verdictOf({ harms, warnings }: ConfigCheck): [Tone, string] {
  if (harms.length) return ["wait", t("It would do harm to the running cluster.")];
  if (warnings.length) return ["wait", t("It is valid, but check this first.")];
  return ["good", t("It is valid. Running jobs are left as they are.")];
}

function Findings({ check }: { check: ConfigCheck | undefined }): VNode {
  if (!check) return <Notice tone="plain">{t("Checking…")}</Notice>;
  const [tone, verdict] = verdictOf(check);
  return (
    <Notice tone={tone}>
      {verdict}
      {[...check.harms, ...check.warnings, ...check.notes].map((text) => (
        <p key={text}>
          <TextWithCode text={saidAsSentence(text)} />
        </p>
      ))}
    </Notice>
  );
}

function lineOf(error: ApiError | undefined): number | undefined {
  return Number(/^line[: ](\d+)/.exec(error?.message ?? "")?.[1]) || undefined;
}

function Mistake({ error: refusal }: { error: ApiError }): VNode {
  const line = lineOf(refusal);
  const message = refusal.message.replace(/^line[: ]\d+/, t("Line {line}", { line }));
  const error = new ApiError(refusal.status, message, refusal.hint);
  return (
    <Notice tone="bad">
      <div class="row between">
        <span>
          <ErrorText error={error} />
        </span>
        {line && (
          <button type="button" onClick={() => goToLine(BOX_ID, line)}>
            {t("Go to line {line}", { line })}
          </button>
        )}
      </div>
    </Notice>
  );
}

function Overtaken({ by, merge }: { by: Revision; merge: () => void }): VNode {
  return (
    <Notice tone="wait">
      <div class="row between">
        <span>
          {t("While you were editing, {user} applied revision {revision}.", {
            user: visible(by.user ?? t("someone")),
            revision: by.revision,
          })}
        </span>
        <button type="button" onClick={merge}>
          {t("Merge it with yours")}
        </button>
      </div>
    </Notice>
  );
}

/** Checks a draft as it is typed, and applies it. A `body` of null is not ready for either. */
function useProposal(body: Body<"PUT /config"> | null, onApplied: () => void) {
  const key = body && JSON.stringify(body);
  const check = useLoad(
    key,
    (signal) =>
      call("PUT /config", { body: { ...body, check_only: true, check_people: true }, signal }),
    { delayMs: 300 },
  );
  const harms = check.data?.harms ?? [];
  // The box for `force` is ticked for this text and these harms, and clears when either changes.
  const question = JSON.stringify([key, harms]);
  const [accepted, setAccepted] = useState("");
  const [tried, setTried] = useState<string | null>(null);
  const force = harms.length > 0 && accepted === question;
  const apply = useAction(async () => {
    setTried(key);
    // A refusal may be for a harm that is new since the check.
    const { revision } = await call("PUT /config", { body: { ...body, force } }).catch(
      (error: unknown) => {
        check.reload();
        throw error;
      },
    );
    onApplied();
    toast(t("Revision {revision} is in force.", { revision }));
  });
  // A check that could not be made, say for a slow directory service, does not stand in her way.
  const hasPassed = check.data ? !harms.length || force : Boolean(check.error?.isTemporary);
  return {
    check: check.data,
    error: check.error ?? (tried === key && !harms.length ? apply.error : undefined),
    force,
    setForce: (checked: boolean) => setAccepted(checked ? question : ""),
    apply,
    canApply: body !== null && hasPassed,
  };
}

function Editor({ current }: { current: Revision }): VNode {
  const inForce = textsOf(current);
  const [edit, setEdit] = useState<Draft | null>(null);
  const [isMerging, setIsMerging] = useState(false);
  // What is to take the draft's place, once she has said that it may go.
  const [replacement, setReplacement] = useState<Revision>();
  // Unless she has changed something, the page shows the latest revision.
  const draft = edit && !areEqual(edit, textsOf(edit.base)) && !areEqual(edit, inForce) && edit;
  const shown = draft || { ...inForce, base: current, isTyped: false };
  const isOvertaken = shown.base.revision !== current.revision;
  const isEmpty = !shown.text.trim();
  const { check, error, force, setForce, apply, canApply } = useProposal(
    draft && !isOvertaken && !isEmpty
      ? {
          text: draft.text,
          hook: draft.hook || undefined,
          base_revision: current.revision,
          source: "line",
        }
      : null,
    () => setEdit(null),
  );
  useUnsavedGuard(Boolean(draft));
  const type = (change: Partial<Texts>): void => setEdit({ ...shown, ...change, isTyped: true });
  const load = (revision: Revision): void =>
    setEdit({ ...textsOf(revision), base: current, isTyped: false });
  const askAndLoad = (revision: Revision): void =>
    shown.isTyped ? setReplacement(revision) : load(revision);

  function status(): VNode {
    if (isOvertaken) return <Overtaken by={current} merge={() => setIsMerging(true)} />;
    if (isEmpty)
      return (
        <Notice tone="bad">
          {t("It is empty. To have no configuration, leave a comment: a line that starts with #.")}
        </Notice>
      );
    return error ? <Mistake error={error} /> : <Findings check={check} />;
  }

  return (
    <div class="split">
      <form class="card stack" onSubmit={apply.run}>
        <NumberedText
          id={BOX_ID}
          label={t("Configuration")}
          rows={20}
          placeholder={EXAMPLE}
          value={shown.text}
          set={(text) => type({ text })}
          faultyLine={lineOf(error)}
        />
        {/^\s*submit_hook\b/im.test(shown.text) && (
          <NumberedText
            label={t("Submit hook")}
            rows={12}
            value={shown.hook}
            set={(hook) => type({ hook })}
          />
        )}
        {draft && (
          <>
            {status()}
            <h2>{t("Your changes")}</h2>
            <Diff before={textsOf(draft.base)} after={draft} />
          </>
        )}
        {!!check?.harms.length && (
          <Check label={t("Apply it in spite of this")} checked={force} set={setForce} />
        )}
        <div class="row">
          <button class="primary" disabled={!canApply} aria-busy={apply.busy}>
            {t("Apply")}
          </button>
          <button type="button" disabled={!draft} onClick={() => askAndLoad(current)}>
            {t("Discard changes")}
          </button>
        </div>
      </form>
      <History inForce={current.revision} load={askAndLoad} />
      {isMerging && (
        <Merge
          mine={shown}
          base={shown.base}
          theirs={current}
          take={(merged, base) => setEdit({ ...merged, base, isTyped: true })}
          onClose={() => setIsMerging(false)}
        />
      )}
      {replacement && (
        <Dialog
          title={t("Discard your changes?")}
          verb={t("Discard")}
          danger
          work={() => Promise.resolve(load(replacement))}
          onClose={() => setReplacement(undefined)}
        >
          <p class="roomy">
            {t("Revision {revision} takes their place in the editor. This is what you lose:", {
              revision: replacement.revision,
            })}
          </p>
          <Diff before={textsOf(shown.base)} after={shown} />
        </Dialog>
      )}
    </div>
  );
}

export function Config(): VNode {
  const resource = useGet("GET /config", {}, { topics: ["config"] });
  const revision = resource.data?.revision;
  return (
    <ClusterPage
      lead={
        revision !== undefined &&
        (revision
          ? t("Revision {revision} of the configuration is in force.", { revision })
          : t("It runs on its defaults, with no configuration."))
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
