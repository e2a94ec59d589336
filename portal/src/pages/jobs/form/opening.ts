// What the form opens with: an earlier job to edit, or a script from Files.
import { call, send } from "../../../api/client";
import type { JobBody } from "../../../api/types";
import { GIB } from "../../../lib/format";
import { t } from "../../../lib/text";
import { amountsOf } from "../../../ui/sizes";
import { join, nameOf, parentOf } from "../../files/paths";
import { LARGEST_SCRIPT, readScript } from "./attachments";
import { hasRivals, type Member, without } from "./override";
import { commandText, type Earlier, EMPTY_FORM, type FormValues } from "./values";

export interface Opening {
  form: FormValues;
  earlier?: Earlier;
  /** Where a script counts as submitted from, unless she names a folder. */
  folder?: string;
}

// These have fields, and so go into them.
const SIZES: Member[] = ["time_limit_s", "cpus", "memory_bytes", "gpus", "nodes", "disk_bytes"];
const OTHERS: Member[] = ["image", "mounts", "array", "max_resumes", "max_memory_bytes"];
const LIST: Member[] = ["items", "items_are", "array"];
// Every job has these, if only by default. In a field, they would override a new directive.
const DEFAULTED: Member[] = ["name", "queues", "folder"];

/** What the job got from options, and the form's fields can hold. */
function membersForFields(job: JobBody, directives: JobBody): Member[] {
  const isOwn = (key: Member): boolean =>
    job[key] !== undefined && String(job[key]) !== String(directives[key]);
  const members = [...SIZES, ...OTHERS, ...(job.script ? [] : DEFAULTED)].filter(
    (key) => isOwn(key) && !hasRivals(job, key) && (key !== "queues" || job.queues?.length === 1),
  );
  if (members.includes("gpus") && isOwn("gpu_type")) members.push("gpu_type");
  if (isOwn("image_file")) members.push("image", "image_file");
  if (isOwn("bundle")) members.push("bundle", "in_top_folder");
  return members;
}

function pick(body: JobBody, members: Member[]): JobBody {
  return Object.fromEntries(
    Object.entries(body).filter(([key]) => members.includes(key as Member)),
  );
}

export async function openJob(ref: string, signal: AbortSignal): Promise<Opening> {
  const { job } = await call("GET /jobs/{job}/draft", { path: { job: ref }, signal });
  const { script, script_path, folder, platform } = job;
  // If it cannot be read now, the form says why when it tries the same.
  const directives: JobBody = script
    ? await call("POST /drafts", { body: { script, script_path, folder, platform }, signal }).then(
        (draft) => draft.job,
        () => ({}),
      )
    : {};
  const members = membersForFields(job, directives);
  const own = pick(job, members);
  // The draft leaves out a list that is too long, and she then has to choose its file again.
  const list = job.items_are === "text" ? { name: "", text: job.items ?? "" } : null;
  const form: FormValues = {
    ...EMPTY_FORM,
    kind: script ? "script" : "command",
    command: script ? "" : commandText(job),
    script: script ?? "",
    scriptPath: nameOf(script_path ?? ""),
    bundle: own.bundle
      ? { name: t("The files of job {job}", { job: ref }), source: own.bundle, listing: null }
      : null,
    startIn: own.in_top_folder ? "inside" : "",
    image: own.image_file ? "" : (own.image ?? ""),
    imageFile: own.image_file ? { name: own.image ?? "image", source: own.image_file } : null,
    mounts: own.mounts?.join("\n") ?? "",
    amounts: amountsOf({ ...own, environment: undefined }),
    name: own.name ?? "",
    queue: own.queues?.[0] ?? "",
    nodes: String(own.nodes ?? ""),
    disk: own.disk_bytes ? String(own.disk_bytes / GIB) : "",
    folder: own.folder ?? "",
    array: list ? "" : (own.array ?? ""),
    list,
    resumes: String(own.max_resumes ?? ""),
    maxMemory: own.max_memory_bytes ? String(own.max_memory_bytes / GIB) : "",
  };
  // A field that she empties falls back to the directive.
  const rest = {
    ...without(job, [...members, ...(list ? LIST : [])]),
    ...pick(directives, members),
  };
  return { form, earlier: { ref, rest, directives }, folder: folder ?? undefined };
}

/** `path` is as Files has it. */
export async function openScript(path: string, signal: AbortSignal): Promise<Opening> {
  const { home } = await call("GET /home/places", { signal });
  const query = { path, length: LARGEST_SCRIPT + 1 };
  const contents = await (await send("GET /home/content", { query, signal })).blob();
  const whole = path.startsWith("/") ? path : join(home, path);
  return {
    form: { ...EMPTY_FORM, ...(await readScript(whole, contents)) },
    folder: parentOf(whole),
  };
}
