// How jobs are put into words.
import { me } from "../../api/client";
import type { Job } from "../../api/types";
import { wordingOf } from "../../api/wording";
import { cores, gpus, withCommas } from "../../lib/format";

export function hasEnded(job: Pick<Job, "state">): boolean {
  return ["completed", "failed", "cancelled", "timeout"].includes(job.state);
}

/** The states whose tasks `berth rerun --failed` runs again. */
export const UNSUCCESSFUL = ["failed", "timeout", "cancelled"];

/** How many of an array's tasks are in these states. */
export function tasksIn({ counts }: Job, states: string[]): number {
  return states.reduce((sum, state) => sum + Number(counts?.[state] ?? 0), 0);
}

/** A task's line of its list, unless that is a patch, which only a program would read. */
export function itemOf({ item, items_are }: Pick<Job, "item" | "items_are">): string {
  return items_are === "text" ? (item ?? "") : "";
}

export function mayManage(job: Pick<Job, "user">): boolean {
  return me().admin || job.user === me().user;
}

/** Why it waits, or where it runs. */
export function reasonOrNodes(job: Pick<Job, "reason" | "nodes">): string {
  return job.reason ? wordingOf(`reason_${job.reason}`) : (job.nodes ?? "");
}

export function resourcesText(job: Pick<Job, "cpus" | "gpus" | "gpu_type">): string {
  return withCommas([cores(job.cpus), job.gpus && gpus(job.gpus, job.gpu_type)]);
}

export function elapsedS(
  job: Pick<Job, "started_ms" | "ended_ms" | "elapsed_s">,
  nowMs: number,
): number {
  return job.started_ms === null || job.ended_ms !== null
    ? job.elapsed_s
    : (nowMs - job.started_ms) / 1000;
}

/** Several tasks of an array go by the array's id. */
export function jobLink(job: Pick<Job, "id" | "ref" | "tasks">): string {
  return `/jobs/${job.tasks > 1 ? job.id : job.ref}`;
}

/** As it would be typed. */
export function commandLine({ command }: Pick<Job, "command">): string {
  const [program, option, line, ...rest] = command;
  if (program === "sh" && option === "-c" && line && !rest.length) return line;
  return command
    .map((word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`))
    .join(" ");
}
