// What the form holds, and the job that this stands for.
import { me, toJson } from "../../../api/client";
import type { JobBody } from "../../../api/types";
import { GIB, MIB } from "../../../lib/format";
import { halfWidth } from "../../../lib/typedNumber";
import { type Amounts, amountsOf, choicesOf, withoutEmpty } from "../../../ui/sizes";
import { commandLine } from "../words";
import type { Bundle, Upload } from "./attachments";
import { type Member, override, without } from "./override";

// Stands for a file's hash in a dry run, which needs no upload.
const ANY_HASH = "0".repeat(64);

/** There is a task for each of its lines. */
export interface List {
  /** Of its file, if it came from one. */
  name: string;
  /** All of it; or only its first lines, if it has a `source`. */
  text: string;
  /** The whole of one that is too long to edit. */
  source?: Blob;
}

/** Text is as it was typed. A field that is empty overrides nothing. */
export interface FormValues {
  kind: string;
  command: string;
  script: string;
  /** A full path only while `script` is what was just read from there; otherwise a bare name. */
  scriptPath: string;
  bundle: Bundle | null;
  /** "inside" or "above" the bundle's top folder; empty until she chooses. */
  startIn: string;
  image: string;
  imageFile: Upload | null;
  mounts: string;
  amounts: Amounts;
  name: string;
  queue: string;
  account: string;
  qos: string;
  platform: string;
  nodes: string;
  disk: string;
  folder: string;
  array: string;
  list: List | null;
  resumes: string;
  maxMemory: string;
}

export const EMPTY_FORM: FormValues = {
  kind: "command",
  command: "",
  script: "",
  scriptPath: "",
  bundle: null,
  startIn: "",
  image: "",
  imageFile: null,
  mounts: "",
  amounts: amountsOf({}),
  name: "",
  queue: "",
  account: "",
  qos: "",
  platform: "",
  nodes: "",
  disk: "",
  folder: "",
  array: "",
  list: null,
  resumes: "",
  maxMemory: "",
};

/** The job that is being edited. */
export interface Earlier {
  ref: string;
  /** Its body, less what has gone into the form's fields. */
  rest: JobBody;
  /** What its script's directives asked for, before she edited them. */
  directives: JobBody;
}

export function commandText(body: JobBody): string {
  const command = body.command ?? [];
  return body.use_shell ? command.join(" ") : commandLine({ command });
}

/** Undoes the quoting of commandLine(). Null if the line needs a shell. */
function wordsOf(line: string): string[] | null {
  const word = /(?:[\w@%+=:,./-]|'[^']*'|\\')+/g;
  if (/[^ ]/.test(line.replace(word, ""))) return null;
  return [...line.matchAll(word)].map(([text]) => text.replace(/'([^']*)'|\\(')/g, "$1$2"));
}

/** An earlier job's program stays the program: it may be one to transfer, or its image may have no
 * shell. */
function commandOf(line: string, earlier: JobBody | undefined): string[] {
  if (!line) return [];
  if (earlier?.use_shell) return [line];
  const words = wordsOf(line);
  return words && words[0] === earlier?.command?.[0] ? words : ["sh", "-c", line];
}

/** Everyone can see a job's name, so it ends before any argument or the value of any variable. */
function programOf(command: string): string | undefined {
  return command.split(/[\s=;&|<>()`]/)[0]?.slice(0, 80);
}

/** An earlier job keeps what it got from options, unless she has changed that directive. */
function withEditedDirectives({ rest, directives }: Earlier, draft: JobBody): JobBody {
  const changed = (Object.keys({ ...directives, ...draft }) as Member[]).filter(
    (key) => toJson(directives[key]) !== toJson(draft[key]),
  );
  // A command is no argument for a script.
  const kept = without(rest, rest.script ? changed : [...changed, "command"]);
  return { ...kept, ...Object.fromEntries(changed.map((key) => [key, draft[key]])) };
}

/** The job before the form's other fields go over it. Null until a script has been read. */
export function baseOf(form: FormValues, earlier?: Earlier, draft?: JobBody): JobBody | null {
  // A new job does not come from a shell, so it reads the user's profile for its variables.
  // Grid Engine and HTCondor have rules of their own.
  if (form.kind === "script") {
    if (!draft) return null;
    if (earlier) return withEditedDirectives(earlier, draft);
    return !draft.dialect || draft.dialect === "slurm" ? { ...draft, login_profile: true } : draft;
  }
  const command = commandOf(form.command.trim(), earlier?.rest);
  if (earlier) return { ...without(earlier.rest, ["script", "script_path"]), command };
  return { login_environment: true, login_profile: true, command };
}

/** As much of a list as is worth sending to ask about it. */
export function firstLines(text: string): string {
  const start = text.slice(0, 128 * 1024);
  return start === text ? text : start.replace(/([\r\n])[^\r\n]*$/, "$1");
}

function hashOf({ source }: Upload): string {
  return typeof source === "string" ? source : ANY_HASH;
}

function givenOf(form: FormValues): JobBody {
  const mounts = form.mounts.split("\n").flatMap((line) => line.trim() || []);
  const given = withoutEmpty<JobBody>({
    ...choicesOf(form.amounts),
    name: form.name.trim(),
    queues: form.queue ? [form.queue] : null,
    account: form.account,
    qos: form.qos,
    nodes: Number(form.nodes),
    disk_bytes: Math.round(Number(form.disk) * GIB),
    platform: form.platform,
    image: form.imageFile?.name ?? form.image.trim(),
    image_file: form.imageFile && hashOf(form.imageFile),
    runtime: /\.sif$/i.test(form.imageFile?.name ?? "") ? "apptainer" : null,
    mounts: mounts.length ? mounts : null,
    bundle: form.bundle && hashOf(form.bundle),
    folder: form.folder,
    array: form.list ? null : halfWidth(form.array).trim(),
    items_name: form.list?.name,
    max_memory_bytes: Math.round((Number(form.maxMemory) * GIB) / MIB) * MIB,
  });
  if (form.list) given.items = firstLines(form.list.text);
  // In these two, 0 is an answer too.
  if (form.amounts.gpus) given.gpus = Number(form.amounts.gpus);
  if (form.resumes) given.max_resumes = Number(form.resumes);
  return given;
}

/** `start` is the folder of the bundle in which the job starts, with its slash, or "" for its top.
 * Returns null if there is nothing to run. Files and a long list are only stood in for. */
export function bodyOf(form: FormValues, base: JobBody | null, start: string): JobBody | null {
  if (!base) return null;
  const given = givenOf(form);
  // For HTCondor it is where the file is submitted from, and the draft was made there.
  if (base.dialect === "htcondor" && form.kind === "script") delete given.folder;
  const body = override(base, given);
  const { bundle } = form;
  if (bundle && start) body.in_top_folder = true;
  if (!body.script && !body.command?.length && !body.image && !form.list) {
    // Not for translation.
    if (!bundle || bundle.listing?.outline.includes(`${start}Dockerfile`) === false) return null;
    body.build = true;
  }
  if (!body.bundle) delete body.build;
  if (!body.image && !body.build) delete body.runtime;
  if (body.bundle || me().guest) delete body.folder;
  if (form.kind === "command")
    body.name ??= bundle?.name ?? (programOf(form.command.trim()) || form.list?.name || undefined);
  return body;
}
