// Calls to the public API, as the user whose cookie the browser holds.
import { escapeUrl, replace, revive } from "../lib/bytes";
import { setClock } from "../lib/clock";
import { Store } from "../lib/store";
import type { Cluster } from "./types";

export class ApiError extends Error {
  constructor(
    /** 0 if there was no answer. */
    readonly status: number,
    message: string,
    readonly hint: string | null = null,
  ) {
    super(message);
  }

  /** Whether the same call may well work in a moment. */
  get isPassing(): boolean {
    return [0, 429, 502, 503, 504].includes(this.status);
  }
}

export function asApiError(error: unknown): ApiError {
  return error instanceof ApiError
    ? error
    : new ApiError(0, error instanceof Error ? error.message : String(error));
}

/** Null while logged out, and undefined until that is known. */
export const cluster = new Store<Cluster | null | undefined>(undefined);

export type Query = Record<string, string | number | boolean | null | undefined>;

/** Parameters that are empty are left out. */
export function withQuery(path: string, query: Query): string {
  const given = Object.entries(query).filter(([, value]) => value);
  return (
    path +
    given
      .map(([name, value], at) => `${at ? "&" : "?"}${name}=${escapeUrl(String(value))}`)
      .join("")
  );
}

export function apiUrl(path: string): string {
  return `/api/v1${path}`;
}

export function openSocket(path: string): WebSocket {
  return new WebSocket(`wss://${location.host}${apiUrl(path)}`);
}

export function toJson(value: unknown): string {
  return JSON.stringify(value, replace);
}

async function refusalOf(response: Response): Promise<ApiError> {
  try {
    const { error } = (await response.json()) as { error: { message: string; hint?: string } };
    return new ApiError(response.status, error.message, error.hint);
  } catch {
    return new ApiError(
      response.status,
      `a server on the way answered with status ${response.status}`,
    );
  }
}

/** A body that is not a Blob is sent as JSON. */
export async function send(
  method: string,
  path: string,
  body?: unknown,
  signal?: AbortSignal,
): Promise<Response> {
  const response = await fetch(apiUrl(path), {
    method,
    signal,
    headers: { "Berth-Portal": "1" },
    body: body === undefined || body instanceof Blob ? body : toJson(body),
  }).catch(() => {
    throw new ApiError(0, "the cluster cannot be reached");
  });
  if (response.status === 401 && path !== "/browser-login") cluster.set(null);
  if (!response.ok) throw await refusalOf(response);
  return response;
}

export async function call<T = unknown>(
  method: string,
  path: string,
  body?: unknown,
  signal?: AbortSignal,
): Promise<T> {
  const response = await send(method, path, body, signal);
  return JSON.parse(await response.text(), revive) as T;
}

export async function loadCluster(): Promise<void> {
  const about = await call<Cluster>("GET", "/cluster");
  setClock(about.now_ms);
  cluster.set(about);
}

/** For the pages behind the login. */
export function me(): Cluster {
  if (!cluster.value) throw new Error("nobody is logged in");
  return cluster.value;
}
