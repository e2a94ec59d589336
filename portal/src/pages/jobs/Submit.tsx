import "./form/form.css";
import type { VNode } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { ApiError, asApiError, call, me, toJson } from "../../api/client";
import { useLoad } from "../../api/resource";
import type { JobBody } from "../../api/types";
import { said } from "../../api/wording";
import { unescapeUrl, visible } from "../../lib/bytes";
import { chosenFiles, type Dropped, droppedFiles } from "../../lib/dropped";
import { partOf, size } from "../../lib/format";
import { useAddress } from "../../lib/router";
import { rich, t } from "../../lib/text";
import { useAction } from "../../ui/actions";
import { FileChooser, Switch, TextArea } from "../../ui/fields";
import { DropTarget, Page } from "../../ui/Page";
import { Forecast } from "../../ui/sizes";
import { ErrorNotice, Loaded, Meter, Notice, TextWithCode } from "../../ui/states";
import { ReservationNotice } from "../cluster/reservations/ReservationNotice";
import { checkFolder, useFolderCheck } from "../files/FolderField";
import { join, nameOf, usePlaces } from "../files/paths";
import { Asked } from "./form/Asked";
import { type Progress, readAttachment, type Upload } from "./form/attachments";
import { BundleField, findStart } from "./form/BundleField";
import { ListField } from "./form/ListField";
import { type Opening, openJob, openScript } from "./form/opening";
import {
  binder,
  type FieldsProps,
  ImageFields,
  RecoveryFields,
  ResourceFields,
} from "./form/Settings";
import { baseOf, bodyOf, EMPTY_FORM, firstLines, type FormValues } from "./form/values";
import { submitJob, uploadForJob, type UploadStep } from "./submission";

type Attach = (files: AsyncIterable<Dropped> | Dropped[]) => void;

function ProgramFields({ form, change, attach }: FieldsProps & { attach: Attach }): VNode {
  const bind = binder({ form, change });
  const isScript = form.kind === "script";
  const from =
    form.scriptPath && `${t("From {file}.", { file: visible(nameOf(form.scriptPath)) })} `;
  return (
    <>
      <div class="row between">
        <Switch
          label={t("What to run")}
          options={[
            ["command", t("A command")],
            ["script", t("A script")],
          ]}
          {...bind("kind")}
        />
        {isScript && (
          <FileChooser take={(files) => attach(chosenFiles(files))}>
            {t("Choose a file")}
          </FileChooser>
        )}
      </div>
      {isScript ? (
        <TextArea
          label={t("Script")}
          rows={10}
          // Not for translation.
          placeholder={"#!/bin/sh\n#SBATCH --gres=gpu:1\npython train.py"}
          note={
            from + t("Its directives are read as usual. What you fill in below overrides them.")
          }
          value={form.script}
          set={(script) => change({ script, scriptPath: script ? nameOf(form.scriptPath) : "" })}
        />
      ) : (
        <TextArea
          label={t("Command")}
          rows={2}
          // Not for translation.
          placeholder="python train.py --epochs 10"
          note={t("Leave it empty to run an image's own command, or to build a zip's Dockerfile.")}
          {...bind("command")}
        />
      )}
    </>
  );
}

function ProgressNotice({ progress: { label, done, total } }: { progress: Progress }): VNode {
  if (done === undefined || !total) return <Notice tone="plain">{label}…</Notice>;
  return (
    <Meter label={visible(label)} text={partOf(size(done), size(total))} value={done} max={total} />
  );
}

/** A folder may be typed as a full path, or from her home, with or without a `~`. */
function fullPath(typed: string, home: string | undefined): string {
  const path = typed.trim();
  return !path || !home || path.startsWith("/") ? path : join(home, path.replace(/^~(\/|$)/, ""));
}

/** The folder that must exist now, or "". A job that it waits for may be what makes the folder. */
function folderToCheck(form: FormValues, body: JobBody | null): string {
  if (form.bundle || me().guest || body?.after?.length) return "";
  return body?.folder ?? form.folder;
}

function lacksInterpreter(body: JobBody | null): boolean {
  if (!body?.script || body.use_shell || body.platform?.includes("windows")) return false;
  return !body.script.startsWith("#!");
}

function Form({ opening }: { opening: Opening }): VNode {
  const { earlier } = opening;
  const [typed, setTyped] = useState(opening.form);
  const [progress, setProgress] = useState<Progress>();
  const [attachError, setAttachError] = useState<ApiError>();
  const change = (changes: Partial<FormValues>): void =>
    setTyped((old) => ({ ...old, ...changes }));
  const places = usePlaces();
  const folder = fullPath(typed.folder, places?.home);
  const form = useMemo(() => ({ ...typed, folder }), [typed, folder]);

  const isScript = form.kind === "script";
  const draftBody = {
    script: form.script,
    script_path: form.scriptPath || undefined,
    folder: folder || opening.folder,
    platform: form.platform || (earlier?.rest.script ? earlier.rest.platform : undefined),
  };
  const readDraft = (signal?: AbortSignal) => call("POST /drafts", { body: draftBody, signal });
  const draft = useLoad(isScript && form.script.trim() ? toJson(draftBody) : null, readDraft, {
    delayMs: 300,
    keep: true,
  });
  const base = useMemo(() => baseOf(form, earlier, draft.data?.job), [form, draft.data]);
  const start = useLoad(
    form.bundle &&
      toJson([
        form.bundle,
        form.startIn,
        form.image,
        !form.imageFile,
        base?.command,
        base?.script,
        firstLines(form.list?.text ?? ""),
      ]),
    (signal) => findStart(form, base, signal),
    { delayMs: 100, keep: true },
  );
  const body = useMemo(() => bodyOf(form, base, start.data?.folder ?? ""), [base, start.data]);
  const folderCheck = useFolderCheck(folderToCheck(form, body));
  const isListEmpty = !!form.list && !form.list.source && !form.list.text.trim();

  async function upload({ name, source }: Upload): Promise<string> {
    if (typeof source === "string") return source;
    const labels: Record<UploadStep, string> = {
      reading: t("Reading {name}", { name }),
      sending: t("Sending {name}", { name }),
      waiting: t("Waiting to go on with {name}", { name }),
    };
    return uploadForJob(source, (step, done) =>
      setProgress({ label: labels[step], done, total: source.size }),
    ).finally(() => setProgress(undefined));
  }

  /** What is shown may lag behind her typing, so all is asked again. */
  async function finalBody(): Promise<JobBody> {
    if (isListEmpty)
      throw new ApiError(400, t("The list is empty. Type its lines, or choose its file."));
    const fresh = baseOf(form, earlier, isScript ? (await readDraft()).job : undefined);
    const job = bodyOf(form, fresh, (await findStart(form, fresh)).folder);
    if (!job)
      throw new ApiError(
        400,
        t("There is nothing to run. Give a command, an image, or a zip with a Dockerfile."),
      );
    await checkFolder(folderToCheck(form, job));
    if (form.bundle) job.bundle = await upload(form.bundle);
    if (form.imageFile) job.image_file = await upload(form.imageFile);
    const { list } = form;
    if (list) job.items = list.source ? undefined : list.text;
    if (list?.source) job.items_file = await upload({ name: list.name, source: list.source });
    return job;
  }

  // A script may read differently each time, so a press after a lost reply sends the same body.
  const unanswered = useRef<{ form: FormValues; job: JobBody }>();
  const [purpose] = useState(() => crypto.randomUUID());
  const action = useAction(async () => {
    const job = unanswered.current?.form === form ? unanswered.current.job : await finalBody();
    await submitJob(job, purpose).catch((error: unknown) => {
      unanswered.current = asApiError(error).isTemporary ? { form, job } : undefined;
      throw error;
    });
  });
  useEffect(() => {
    action.clear();
    setAttachError(undefined);
  }, [typed]);

  const attach: Attach = (files) => {
    if (progress) return;
    setProgress({ label: t("Reading the files") });
    readAttachment(files, setProgress)
      .then((found) => found && change("bundle" in found ? { ...found, startIn: "" } : found))
      .catch((error: unknown) => setAttachError(asApiError(error)))
      .finally(() => setProgress(undefined));
  };

  /** What stands above the buttons: progress, an error, or the forecast. */
  function status(): VNode {
    if (progress) return <ProgressNotice progress={progress} />;
    const error = attachError ?? action.error ?? draft.error ?? folderCheck.error;
    if (error) return <ErrorNotice error={error} />;
    if (isListEmpty) return <Notice tone="plain">{t("Type the list, or choose its file.")}</Notice>;
    if (start.error) return <ErrorNotice error={start.error} />;
    return (
      <Forecast body={body} dryRun={(body, signal) => call("POST /dry-runs", { body, signal })} />
    );
  }

  const askedFolder = draft.data?.job.folder;
  const usualFolders = [draftBody.folder, places?.home, places?.real_home];
  const ignoresFolder = form.bundle && places && askedFolder && !usualFolders.includes(askedFolder);
  const fields = { form: typed, change, base };
  return (
    <form class="card stack loose" onSubmit={action.run}>
      <DropTarget
        text={t("Drop a zip, a folder, a script or an image")}
        take={(data) => attach(droppedFiles(data))}
      />
      <ProgramFields {...fields} attach={attach} />
      {draft.data?.messages.map((message) => (
        <Notice key={message} tone="wait">
          <TextWithCode text={said(message.replace(/^warning: /, ""))} />
        </Notice>
      ))}
      {ignoresFolder && (
        <Notice tone="wait">
          {t(
            "The script's folder, {folder}, is ignored: the job starts among the files that " +
              "you send.",
            { folder: visible(askedFolder) },
          )}
        </Notice>
      )}
      {lacksInterpreter(body) && (
        <Notice tone="wait">
          {rich(
            "It does not start with <code>#!</code>, so <code>/bin/sh</code> will run it. For " +
              "anything else, add a first line such as <code>#!/usr/bin/env python3</code>.",
          )}
        </Notice>
      )}
      {base && body && (isScript || earlier) && (
        <Asked
          title={earlier ? t("From job {job}", { job: earlier.ref }) : t("The script asks for")}
          {...{ base, body }}
        />
      )}
      <ListField {...fields} fail={setAttachError} />
      <BundleField {...{ form, change, attach }} start={start.data} />
      <ImageFields {...fields} />
      <ResourceFields {...fields} folderCheck={folderCheck} />
      <RecoveryFields {...fields} />
      {status()}
      <div class="row">
        <button class="primary" aria-busy={action.busy} disabled={!!progress && !action.busy}>
          {t("Submit")}
        </button>
        <a class="button" href={earlier ? `/jobs/${earlier.ref}` : "/jobs"}>
          {t("Cancel")}
        </a>
      </div>
    </form>
  );
}

/** `?from=JOB` fills it from an earlier job, and `?script=PATH` from a file. */
export function Submit(): VNode {
  const { search, searchParams } = useAddress();
  const from = searchParams.get("from");
  // URLSearchParams would replace the bytes of a name that is not UTF-8.
  const script = unescapeUrl(/[?&]script=([^&]*)/.exec(search)?.[1] ?? "");
  const opening = useLoad(from || script ? search : null, (signal) =>
    from ? openJob(from, signal) : openScript(script, signal),
  );
  return (
    <Page
      narrow
      title={t("Submit a job")}
      lead={
        from
          ? t("It starts as a copy of job {job}, which stays as it is.", { job: visible(from) })
          : t("It runs on a machine that has room, and goes on when you close this page.")
      }
    >
      <ReservationNotice />
      {from || script ? (
        <Loaded from={opening}>{(data) => <Form key={search} opening={data} />}</Loaded>
      ) : (
        <Form opening={{ form: EMPTY_FORM }} />
      )}
    </Page>
  );
}
