// Something read from the API, and read again whenever it may have changed.
import { useEffect, useRef, useState } from "preact/hooks";
import { type ApiError, asApiError, call } from "./client";
import { news, type Topic } from "./events";

export interface Resource<T> {
  data: T | undefined;
  error: ApiError | undefined;
  /** Whether `data` is of an earlier key. */
  outdated: boolean;
  reload: () => void;
}

export interface Freshness {
  topics?: Topic[];
  everyMs?: number;
  /** Before the first read of a key, which someone may still be typing. */
  delayMs?: number;
  /** Go on showing an earlier key's data meanwhile. */
  keep?: boolean;
  whileHidden?: boolean;
}

// A change is read at once. Where they never stop, each read is followed by a pause of several
// times its own length, so that a controller which is slow to answer is asked less often.
const PAUSE_FACTOR = 5;
const [SHORTEST_PAUSE_MS, LONGEST_PAUSE_MS] = [100, 2000];
const READS_IN_A_BURST = 10;
const RETRY_MS = 2000;

/** With a key of null it reads nothing. */
export function useLoad<T>(
  key: string | null,
  load: (signal: AbortSignal) => Promise<T>,
  freshness: Freshness = {},
): Resource<T> {
  const [state, setState] = useState<{ key?: string; data?: T; error?: ApiError }>({});
  const reload = useRef<() => void>(() => undefined);

  useEffect(() => {
    if (key === null) return;
    const ending = new AbortController();
    let [timer, lastMs, gapMs, inARow] = [0, 0, 0, 0];
    let [busy, wanted] = [false, false];

    async function read(): Promise<void> {
      timer = 0;
      [busy, wanted] = [true, false];
      const beganMs = Date.now();
      inARow = beganMs - lastMs > gapMs + SHORTEST_PAUSE_MS ? 0 : inARow + 1;
      gapMs = 0;
      try {
        const data = await load(ending.signal);
        if (inARow >= READS_IN_A_BURST)
          gapMs = Math.min(
            SHORTEST_PAUSE_MS + PAUSE_FACTOR * (Date.now() - beganMs),
            LONGEST_PAUSE_MS,
          );
        if (!ending.signal.aborted) setState({ key: key ?? undefined, data });
      } catch (thrown) {
        const error = asApiError(thrown);
        if (ending.signal.aborted) return;
        setState((old) => ({
          key: key ?? undefined,
          error,
          data: old.key === key && error.isPassing ? old.data : undefined,
        }));
        if (error.isPassing) [wanted, gapMs] = [true, RETRY_MS];
      }
      [busy, lastMs] = [false, Date.now()];
      if (wanted) ask();
    }

    function ask(): void {
      wanted = true;
      if (busy || timer || ending.signal.aborted || (document.hidden && !freshness.whileHidden))
        return;
      timer = setTimeout(read, lastMs + gapMs - Date.now());
    }

    reload.current = () => {
      gapMs = 0;
      ask();
    };
    timer = setTimeout(read, freshness.delayMs ?? 0);
    const poll = freshness.everyMs && setInterval(ask, freshness.everyMs);
    const stopListening = news.listen(() => {
      const changed = news.value;
      if (freshness.topics?.some((topic) => changed === "all" || changed.includes(topic))) ask();
    });
    document.addEventListener("visibilitychange", () => wanted && ask(), { signal: ending.signal });
    return () => {
      ending.abort();
      clearTimeout(timer);
      clearInterval(poll);
      stopListening();
    };
  }, [key]);

  const outdated = state.key !== key;
  return {
    data: outdated && (!freshness.keep || key === null) ? undefined : state.data,
    error: outdated ? undefined : state.error,
    outdated,
    reload: () => reload.current(),
  };
}

export function useGet<T>(path: string | null, freshness?: Freshness): Resource<T> {
  return useLoad(path, (signal) => call<T>("GET", path ?? "", undefined, signal), freshness);
}
