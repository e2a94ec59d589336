// What the states of jobs, sessions, stages and nodes are called.
import type { Job, Reply, Session } from "../api/types";
import { t } from "./text";

type Stage = Reply<"GET /jobs/{job}/stages">["stages"][number];
type NodeState =
  | "idle"
  | "busy"
  | "draining"
  | "drained"
  | "unhealthy"
  | "withheld"
  | "down"
  | "absent"
  | "reserved";
type SleepState = "falling_asleep" | "asleep" | "waiting_to_wake" | "waking" | "suspended";
type State = (Job | Session | Stage)["state"] | NodeState | SleepState;

const NAMES: Record<State, string> = {
  absent: t("state::absent"),
  asleep: t("state::asleep"),
  blocked: t("state::blocked"),
  busy: t("state::busy"),
  cancelled: t("state::cancelled"),
  completed: t("state::completed"),
  down: t("state::down"),
  drained: t("state::drained"),
  draining: t("state::draining"),
  ended: t("state::ended"),
  failed: t("state::failed"),
  falling_asleep: t("state::falling asleep"),
  held: t("state::held"),
  idle: t("state::idle"),
  lost: t("state::lost"),
  pending: t("state::pending"),
  queued: t("state::queued"),
  ready: t("state::ready"),
  reserved: t("state::reserved"),
  running: t("state::running"),
  starting: t("state::starting"),
  stopping: t("state::stopping"),
  suspended: t("state::suspended"),
  timeout: t("state::timeout"),
  unhealthy: t("state::unhealthy"),
  waiting: t("state::waiting"),
  waiting_to_wake: t("state::waiting to wake"),
  waking: t("state::waking"),
  withheld: t("state::withheld"),
  yielding: t("state::yielding"),
};

export function stateName(state: string): string {
  return Object.hasOwn(NAMES, state) ? NAMES[state as State] : state;
}
