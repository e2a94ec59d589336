// Buttons and dialogs that call the API, and the toasts that report the result.
import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { useUniqueId } from "../lib/ids";
import { type ApiError, asApiError } from "../api/client";
import { Store, useStore } from "../lib/store";
import { t } from "../lib/text";
import { Icon } from "./Icon";
import { ErrorText, Notice, ErrorNotice } from "./states";

// Not for translation.
const PRESSABLE = "button, .button, a[href]";

/** By the second click of a double click, something else may be under the pointer: the next row's
 * Delete, a dialog's Yes, or Release in place of Hold. So on every page only the first one counts,
 * and likewise for a key that is held down. A control that is meant to be pressed many times, such
 * as Next, says so with `data-repeats`. */
function ignoreRepeat(event: Event, isRepeat: boolean): void {
  const control = event.target instanceof Element && event.target.closest(PRESSABLE);
  if (!isRepeat || !control || control.hasAttribute("data-repeats")) return;
  event.preventDefault();
  event.stopPropagation();
}

addEventListener("click", (event) => ignoreRepeat(event, event.detail > 1), true);
addEventListener(
  "keydown",
  (event) => ignoreRepeat(event, event.repeat && event.key === "Enter"),
  true,
);

const TOAST_MS = 6000;
const toasts = new Store<{ content: string | ApiError }[]>([]);

/** An error stays until it is dismissed. */
export function toast(content: string | ApiError): void {
  const entry = { content };
  toasts.set([...toasts.value.slice(-3), entry]);
  if (typeof content === "string") setTimeout(() => dismiss(entry), TOAST_MS);
}

function dismiss(entry: object): void {
  toasts.set(toasts.value.filter((other) => other !== entry));
}

export function Toasts(): VNode {
  return (
    <>
      {useStore(toasts).map((entry) => (
        <div class="toast">
          <Notice tone={typeof entry.content === "string" ? "good" : "bad"}>
            {typeof entry.content === "string" ? (
              entry.content
            ) : (
              <ErrorText error={entry.content} />
            )}
          </Notice>
          <button class="quiet" aria-label={t("Dismiss")} onClick={() => dismiss(entry)}>
            <Icon name="cross" />
          </button>
        </div>
      ))}
    </>
  );
}

export interface Action {
  busy: boolean;
  /** If `run` was a form's onSubmit, it goes as soon as anything in that form is changed. */
  error: ApiError | undefined;
  clear: () => void;
  /** Does nothing while the last is still under way. It also suits a form's onSubmit. */
  run: (event?: Event) => Promise<void>;
}

export function useAction(work: () => Promise<unknown>): Action {
  const [state, setState] = useState<{ busy: boolean; error?: ApiError }>({ busy: false });
  const underWay = useRef(false);
  const clear = (): void => setState((old) => (old.error ? { busy: old.busy } : old));
  async function run(event?: Event): Promise<void> {
    event?.preventDefault();
    if (underWay.current) return;
    underWay.current = true;
    setState({ busy: true });
    const error = await work().then(() => undefined, asApiError);
    underWay.current = false;
    setState({ busy: false, error });
    if (error && event?.type === "submit")
      event.target?.addEventListener("input", clear, { once: true });
  }
  return { busy: state.busy, error: state.error, clear, run };
}

export function ActionButton({
  work,
  kind,
  children,
}: {
  work: () => Promise<unknown>;
  kind?: string;
  children: ComponentChildren;
}): VNode {
  const action = useAction(() => work().catch((error: unknown) => toast(asApiError(error))));
  return (
    <button type="button" class={kind} aria-busy={action.busy} onClick={action.run}>
      {children}
    </button>
  );
}

interface DialogProps {
  title: string;
  onClose: () => void;
  /** With these it is a form. It closes when the work succeeds, unless that returns "stay". */
  verb?: string;
  work?: () => Promise<unknown>;
  danger?: boolean;
  /** The button that backs out, where "Cancel" could be taken for the verb. */
  refusal?: string;
  children?: ComponentChildren;
}

export function Dialog({
  title,
  onClose,
  verb,
  work,
  danger,
  refusal = t("Cancel"),
  children,
}: DialogProps): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const heading = useUniqueId();
  const close = (): void => dialog.current?.close();
  const action = useAction(async () => {
    const result = await work?.();
    if (result !== "stay") close();
  });
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} aria-labelledby={heading} onClose={onClose}>
      <form class="stack" onSubmit={action.run}>
        <h2 id={heading}>{title}</h2>
        {children}
        <ErrorNotice error={action.error} />
        <div class="row end">
          <button type="button" onClick={close}>
            {verb ? refusal : t("Close")}
          </button>
          {verb && (
            <button class={danger ? "danger" : "primary"} aria-busy={action.busy}>
              {verb}
            </button>
          )}
        </div>
      </form>
    </dialog>
  );
}

/** A button that opens a dialog. */
export function DialogButton({
  label,
  kind,
  children,
}: {
  label: ComponentChildren;
  kind?: string;
  children: (close: () => void) => VNode;
}): VNode {
  const [open, setOpen] = useState(false);
  return (
    <>
      <button type="button" class={kind} onClick={() => setOpen(true)}>
        {label}
      </button>
      {open && children(() => setOpen(false))}
    </>
  );
}

export function Copyable({ text }: { text: string }): VNode {
  const [copied, setCopied] = useState(false);
  return (
    <div class="copyable">
      <code>{text}</code>
      <ActionButton work={() => navigator.clipboard.writeText(text).then(() => setCopied(true))}>
        <Icon name={copied ? "check" : "copy"} />
        {copied ? t("Copied") : t("Copy")}
      </ActionButton>
    </div>
  );
}
