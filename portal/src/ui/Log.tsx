// The end of a job's output, followed while it runs.
import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { type ApiError, asApiError, send, withQuery } from "../api/client";
import { sleep } from "../lib/clock";
import { ErrorText } from "./states";

const KEPT_BYTES = 200_000;
const RETRY_MS = 1000;
// eslint-disable-next-line no-control-regex
const TERMINAL_CODES = /\x1b\[[0-9;?]*[A-Za-z]|[\0-\x08\x0b\x0c\x0e-\x1f]/g;

/** As a terminal would leave it: without colours, and with only the last state of a progress bar. */
function tidyLog(text: string): string {
  return text
    .replace(TERMINAL_CODES, "")
    .split("\n")
    .map((line) => line.split("\r").findLast((part) => part) ?? "")
    .join("\n");
}

/** A browser has six connections to a site, so a tab that is not seen gives its own back. */
function useIsSeen(): boolean {
  const [seen, setSeen] = useState(!document.hidden);
  useEffect(() => {
    const note = (): void => setSeen(!document.hidden);
    document.addEventListener("visibilitychange", note);
    return () => document.removeEventListener("visibilitychange", note);
  }, []);
  return seen;
}

async function read(
  path: string,
  signal: AbortSignal,
  show: (text: string) => void,
): Promise<void> {
  const response = await send("GET", path, undefined, signal);
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let text = "";
  for (let piece; reader && !(piece = await reader.read()).done;) {
    text = (text + piece.value).slice(-KEPT_BYTES);
    show(text);
  }
  show(text);
}

interface Props {
  job: string | number;
  follow: boolean;
  stderr?: boolean;
  /** Show no more than these. */
  lines?: number;
}

export function Log({ job, follow, stderr, lines }: Props): VNode {
  const [state, setState] = useState<{ text?: string; error?: ApiError }>({});
  const frame = useRef<HTMLPreElement>(null);
  const atEnd = useRef(true);
  const seen = useIsSeen();
  const path = withQuery(`/jobs/${job}/logs`, {
    tail: lines ? lines * 400 : KEPT_BYTES,
    follow: follow && seen,
    stderr,
  });

  useEffect(() => {
    const ending = new AbortController();
    void (async () => {
      while (!ending.signal.aborted) {
        const error = await read(path, ending.signal, (text) => setState({ text })).then(
          () => null,
          asApiError,
        );
        if (!error || ending.signal.aborted) return;
        setState((old) => ({ ...old, error }));
        if (!error.isPassing) return;
        await sleep(RETRY_MS);
      }
    })();
    return () => ending.abort();
  }, [path]);

  useLayoutEffect(() => {
    if (atEnd.current) frame.current?.scrollTo(0, frame.current.scrollHeight);
  }, [state.text]);

  const text = tidyLog(state.text ?? "").trimEnd();
  const placeholder = state.error ? (
    <ErrorText error={state.error} />
  ) : follow ? (
    "Nothing has been printed yet."
  ) : state.text === undefined ? (
    "Reading…"
  ) : (
    "Nothing was printed."
  );
  return (
    <pre
      ref={frame}
      class={lines ? "text log brief" : "text log"}
      tabIndex={0}
      role="region"
      aria-label={`Output of ${job}`}
      onScroll={({ currentTarget: pre }) =>
        (atEnd.current = pre.scrollHeight - pre.scrollTop - pre.clientHeight < 30)
      }
    >
      {(lines ? text.split("\n").slice(-lines).join("\n") : text) || (
        <span class="muted">{placeholder}</span>
      )}
    </pre>
  );
}
