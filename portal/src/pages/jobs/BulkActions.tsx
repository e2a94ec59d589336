// Cancelling, holding, releasing and rerunning the jobs that are selected in a list.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { call, me } from "../../api/client";
import { type JobFilter, listJobs } from "../../api/jobs";
import type { Job } from "../../api/types";
import { visible } from "../../lib/bytes";
import { number, series } from "../../lib/format";
import { t } from "../../lib/text";
import { ActionButton, Dialog, DialogButton, toast } from "../../ui/actions";
import { type Selection, SelectionBar } from "../../ui/selection";
import { hasEnded } from "./words";

export const TARGET_FIELDS = ["ref", "user", "state", "held", "tasks", "app"] as const;
type Target = Pick<Job, (typeof TARGET_FIELDS)[number]>;

// A call names its jobs in its address, and a proxy on the way may allow that only 8 KiB.
const JOBS_PER_CALL = 250;
const MOST_SELECTED = 100_000;

const DONE = {
  cancel: (count: number) => t("Cancelled {count, plural, one {# job} other {# jobs}}.", { count }),
  hold: (count: number) => t("Held {count, plural, one {# job} other {# jobs}}.", { count }),
  release: (count: number) => t("Released {count, plural, one {# job} other {# jobs}}.", { count }),
  rerun: (count: number) =>
    t("Queued again: {count, plural, one {# job} other {# jobs}}.", { count }),
};
type Verb = keyof typeof DONE;

const tasksOf = (jobs: Target[]): number => jobs.reduce((sum, { tasks }) => sum + tasks, 0);

/** Takes each job off the list as it is dealt with, so that a second try does only the rest. */
async function actOn(verb: Verb, refs: string[]): Promise<void> {
  let changed = 0;
  try {
    while (refs.length) {
      const path = { jobs: refs.slice(0, JOBS_PER_CALL).join() };
      changed += (await call(`POST /jobs/{jobs}/${verb}`, { path })).changed;
      refs.splice(0, JOBS_PER_CALL);
    }
  } finally {
    if (changed || !refs.length) toast(DONE[verb](changed));
  }
}

function Owners({ jobs }: { jobs: Target[] }): VNode | null {
  const others = jobs.filter(({ user }) => user !== me().user);
  const names = [...new Set(others.map(({ user }) => visible(user)))];
  if (!others.length) return null;
  return (
    <p>
      <b>
        {t("This includes {count, plural, one {# job} other {# jobs}} of {users}.", {
          count: tasksOf(others),
          users:
            names.length > 3
              ? t("{count, number} other users", { count: names.length })
              : series(names),
        })}
      </b>
    </p>
  );
}

interface ConfirmProps {
  verb: "cancel" | "rerun";
  jobs: Target[];
  onDone: () => void;
  onClose: () => void;
}

function Confirm({ verb, jobs, onDone, onClose }: ConfirmProps): VNode {
  const [refs] = useState(() => jobs.map(({ ref }) => ref));
  const count = tasksOf(jobs);
  const completed = tasksOf(jobs.filter(({ state }) => state === "completed"));
  const work = (): Promise<void> => actOn(verb, refs).then(onDone);
  if (verb === "cancel")
    return (
      <Dialog
        title={t("Cancel {count, plural, one {# job} other {# jobs}}?", { count })}
        verb={t("Yes, cancel")}
        refusal={t("No, go back")}
        danger
        {...{ work, onClose }}
      >
        <p>{t("Those that run are stopped, and keep what they have written so far.")}</p>
        <Owners jobs={jobs} />
      </Dialog>
    );
  return (
    <Dialog
      title={t("Run {count, plural, one {# job} other {# jobs}} again?", { count })}
      verb={t("Run again")}
      {...{ work, onClose }}
    >
      <p>
        {t("Each keeps its id, and adds to its log.")}{" "}
        {completed > 0 &&
          t("Of these, {completed, number} completed, and may write over their files.", {
            completed,
          })}
      </p>
      <Owners jobs={jobs} />
    </Dialog>
  );
}

function Buttons({ jobs, onDone }: { jobs: Target[]; onDone: () => void }): VNode {
  const label = (text: string, some: Target[]): string =>
    some.length < jobs.length ? `${text} (${number(tasksOf(some))})` : text;
  const atOnce = (text: string, verb: Verb, some: Target[]): VNode | false =>
    some.length > 0 && (
      <ActionButton
        work={() =>
          actOn(
            verb,
            some.map(({ ref }) => ref),
          ).then(onDone)
        }
      >
        {label(text, some)}
      </ActionButton>
    );
  const askFirst = (text: string, verb: ConfirmProps["verb"], some: Target[]): VNode | false =>
    some.length > 0 && (
      <DialogButton label={label(text, some)}>
        {(onClose) => <Confirm jobs={some} {...{ verb, onDone, onClose }} />}
      </DialogButton>
    );
  const active = jobs.filter((job) => !hasEnded(job));
  return (
    <>
      {atOnce(
        t("Hold"),
        "hold",
        active.filter(({ state, held }) => state === "pending" && !held),
      )}
      {atOnce(
        t("Release"),
        "release",
        active.filter(({ held }) => held),
      )}
      {askFirst(t("Cancel"), "cancel", active)}
      {askFirst(
        t("Run again"),
        "rerun",
        jobs.filter((job) => hasEnded(job) && !job.app),
      )}
    </>
  );
}

async function listAll(filter: JobFilter): Promise<Target[]> {
  const own = me().admin ? filter : { ...filter, user: me().user };
  const { signal } = new AbortController();
  const { jobs, next } = await listJobs(own, TARGET_FIELDS, signal, MOST_SELECTED);
  if (next !== null)
    toast(t("Only the newest {most, number} are selected.", { most: MOST_SELECTED }));
  return jobs;
}

interface Props<Row> {
  selection: Selection<Row>;
  /** If the list has other pages: what chooses the jobs on all of them. */
  filter?: JobFilter;
}

/** Give it a new key whenever the selection changes. */
export function BulkActions<Row extends Target>({ selection, filter }: Props<Row>): VNode {
  const [everyPage, setEveryPage] = useState<Target[]>();
  const jobs = everyPage ?? selection.chosen;
  return (
    <SelectionBar
      selection={selection}
      text={t("{count, plural, one {# job} other {# jobs}} selected", { count: tasksOf(jobs) })}
    >
      {filter && selection.isAll && !everyPage && (
        <ActionButton work={() => listAll(filter).then(setEveryPage)}>
          {t("Select on every page")}
        </ActionButton>
      )}
      <Buttons jobs={jobs} onDone={selection.clear} />
    </SelectionBar>
  );
}
