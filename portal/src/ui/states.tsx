// What stands in a page's place while it is loading, empty or broken.
import type { ComponentChildren, VNode } from "preact";
import type { ApiError } from "../api/client";
import type { Resource } from "../api/resource";
import { capitalised, sentence, withFullStop } from "../lib/format";
import { stateName } from "../lib/states";
import { isEnglish, t } from "../lib/text";
import { Icon, type IconName } from "./Icon";

export type Tone = "good" | "busy" | "wait" | "bad" | "plain";

/** The controller quotes commands in backticks. */
export function TextWithCode({ text }: { text: string }): VNode {
  return <>{text.split("`").map((part, at) => (at % 2 ? <code>{part}</code> : part))}</>;
}

export function Notice({ tone, children }: { tone: Tone; children: ComponentChildren }): VNode {
  const icons = {
    good: "check",
    busy: "clock",
    wait: "warning",
    bad: "warning",
    plain: "clock",
  } as const;
  return (
    <div class={`notice ${tone}`} role={tone === "bad" ? "alert" : "status"}>
      <Icon name={icons[tone]} />
      <div>{children}</div>
    </div>
  );
}

export function ErrorText({ error }: { error: ApiError }): VNode {
  // A message may start with a name, whose case is not ours to change. A translation is ready.
  const tidy = (text: string): string =>
    isEnglish && /^[a-z]+ (?!has no)/.test(text) ? sentence(text) : withFullStop(text);
  return (
    <TextWithCode
      text={[error.message, error.hint].flatMap((text) => (text ? tidy(text) : [])).join(" ")}
    />
  );
}

export function ErrorNotice({ error }: { error: ApiError | undefined }): VNode | null {
  return error ? (
    <Notice tone="bad">
      <ErrorText error={error} />
    </Notice>
  ) : null;
}

export function Empty({
  icon,
  title,
  children,
}: {
  icon: IconName;
  title: string;
  children?: ComponentChildren;
}): VNode {
  return (
    <div class="empty">
      <Icon name={icon} />
      <p class="title">{title}</p>
      {children}
    </div>
  );
}

export function Loading(): VNode {
  return (
    <div class="skeleton" role="status" aria-label={t("Loading")}>
      <span />
      <span />
      <span />
    </div>
  );
}

export function Loaded<T>({
  from,
  children,
}: {
  from: Resource<T>;
  children: (data: T) => ComponentChildren;
}): VNode {
  if (from.data !== undefined) return <>{children(from.data)}</>;
  if (!from.error) return <Loading />;
  return (
    <Empty
      icon="warning"
      title={from.error.status === 404 ? t("Not found") : t("This cannot be shown")}
    >
      <p role="alert">
        <ErrorText error={from.error} />
      </p>
      {from.error.status === 404 ? (
        <button onClick={() => history.back()}>{t("Go back")}</button>
      ) : (
        <button onClick={from.reload}>{t("Try again")}</button>
      )}
    </Empty>
  );
}

const TONES: Record<string, Tone> = {
  ready: "good",
  completed: "good",
  idle: "good",
  running: "busy",
  busy: "busy",
  starting: "busy",
  waking: "busy",
  waiting_to_wake: "wait",
  suspended: "wait",
  pending: "wait",
  queued: "wait",
  held: "wait",
  stopping: "wait",
  yielding: "wait",
  draining: "wait",
  drained: "wait",
  withheld: "wait",
  failed: "bad",
  timeout: "bad",
  lost: "bad",
  down: "bad",
  unhealthy: "bad",
};

export function Badge({ state }: { state: string }): VNode {
  return <span class={`badge ${TONES[state] ?? "plain"}`}>{capitalised(stateName(state))}</span>;
}

export function Meter({
  label,
  value,
  max,
  text,
  tone = "busy",
}: {
  label: string;
  value: number;
  max: number;
  text: string;
  tone?: Tone;
}): VNode {
  return (
    <div class="meter">
      <span>{label}</span>
      <span class="figure">{text}</span>
      <Bar share={max ? value / max : 0} tone={tone} />
    </div>
  );
}

/** Screen readers skip it, so always put the same figure beside it as text. */
export function Bar({ share, tone = "busy" }: { share: number; tone?: Tone }): VNode {
  return (
    <span class={`bar ${tone}`}>
      <span style={{ width: `${Math.min(Math.max(share, 0), 1) * 100}%` }} />
    </span>
  );
}
