// Calls to the public API, as the user whose cookie the browser holds.
import { escapeUrl, replaceBytes, reviveBytes } from "../lib/bytes";
import { setClock } from "../lib/clock";
import { Store } from "../lib/store";
import { isEnglish, language, t } from "../lib/text";
import { knowsCodes, learnCodes } from "./codes";
import type { Body, Cluster, PathPart, Query, Refusal, Reply, Route } from "./types";
import { refusalText } from "./wording";

export class ApiError extends Error {
  constructor(
    /** 0 if there was no answer. */
    readonly status: number,
    message: string,
    readonly hint: string | null = null,
    /** One of those that /api/v1/codes lists, or null if the error is not the controller's. */
    readonly code: string | null = null,
  ) {
    super(message);
  }

  /** Whether the same call may well work in a moment. */
  get isTemporary(): boolean {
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

/** Whether the login has ended while a page was open. The page stays, out of sight, so that what
 * she has typed is there when she has logged in again. */
export const loginEnded = new Store(false);

function nextLogin(): Promise<void> {
  return new Promise((resolve) => {
    const stopListening = loginEnded.listen(() => {
      if (loginEnded.value) return;
      stopListening();
      resolve();
    });
  });
}

/** What a route takes. A parameter of the query is left out if it is empty, false or 0. */
export type Request<R extends Route> = PathPart<R> & {
  query?: Query<R>;
  body?: Body<R>;
  idempotencyKey?: string;
  signal?: AbortSignal;
};

/** The request may be left out, unless the route's path has a part to fill in. */
export type RequestArgument<R extends Route> = R extends `${string}{${string}`
  ? [request: Request<R>]
  : [request?: Request<R>];

interface AnyRequest {
  path?: Record<string, string | number>;
  query?: object;
  body?: unknown;
  idempotencyKey?: string;
  signal?: AbortSignal;
}

function buildUrl(route: Route, { path = {}, query = {} }: AnyRequest = {}): string {
  const pattern = route.slice(route.indexOf(" ") + 1);
  const filled = pattern.replace(/\{(\w+)\}/, (_, name: string) => escapeUrl(String(path[name])));
  const parameters = Object.entries(query)
    .filter(([, value]) => value)
    .map(([name, value]) => `${name}=${escapeUrl(String(value))}`);
  return `/api/v1${filled}${parameters.length ? "?" : ""}${parameters.join("&")}`;
}

export function apiUrl<R extends Route>(route: R, ...[request]: RequestArgument<R>): string {
  return buildUrl(route, request);
}

export function openSocket<R extends Route>(route: R, ...[request]: RequestArgument<R>): WebSocket {
  return new WebSocket(`wss://${location.host}${buildUrl(route, request)}`);
}

export function toJson(value: unknown): string {
  return JSON.stringify(value, replaceBytes);
}

async function refusalOf(response: Response): Promise<ApiError> {
  try {
    const { error } = (await response.json()) as Refusal;
    const { message, hint } = refusalText(error);
    return new ApiError(response.status, message, hint, error.code);
  } catch {
    return new ApiError(
      response.status,
      t("A server on the way answered with status {status}.", { status: response.status }),
    );
  }
}

/** For a request or a reply that breaks off, of which the browser speaks only in English. */
export function unreachable(): never {
  throw new ApiError(0, t("The cluster cannot be reached."));
}

/** A body that is not a Blob is sent as JSON. */
export async function send<R extends Route>(
  route: R,
  ...[request]: RequestArgument<R>
): Promise<Response> {
  const { body, idempotencyKey, signal }: AnyRequest = request ?? {};
  const response = await fetch(buildUrl(route, request), {
    method: route.slice(0, route.indexOf(" ")),
    signal,
    headers: {
      "Berth-Portal": "1",
      "Berth-Language": language.tag,
      ...(idempotencyKey && { "Idempotency-Key": idempotencyKey }),
    },
    body: body === undefined || body instanceof Blob ? body : toJson(body),
  }).catch(unreachable);
  if (response.status === 401 && !route.endsWith(" /browser-login")) {
    if (cluster.value) loginEnded.set(true);
    else cluster.set(null);
    // A read goes on after the next login. A change is made only if she asks for it again.
    if (!route.startsWith("GET ") || route === "GET /cluster")
      throw new ApiError(401, t("Your login had ended, so that was not done. Try again."));
    await nextLogin();
    return send(route, ...([request] as RequestArgument<R>));
  }
  if (!response.ok) throw await refusalOf(response);
  return response;
}

/** Like send(), and returns the reply's JSON. */
export async function call<R extends Route>(
  route: R,
  ...request: RequestArgument<R>
): Promise<Reply<R>> {
  const response = await send(route, ...request);
  return JSON.parse(await response.text().catch(unreachable), reviveBytes) as Reply<R>;
}

/** In English it needs only the few rows that it words by itself. */
async function loadCodes(): Promise<void> {
  const prefixes = isEnglish ? ["reason_", "why_"] : [""];
  const replies = await Promise.all(
    prefixes.map((prefix) => call("GET /codes", { query: { prefix } })),
  );
  learnCodes(replies.flatMap(({ codes }) => codes));
}

export async function loadCluster(): Promise<void> {
  const about = await call("GET /cluster");
  setClock(about.now_ms);
  if (!knowsCodes()) await loadCodes();
  cluster.set(about);
  loginEnded.set(false);
}

/** For the pages behind the login. */
export function me(): Cluster {
  // Not for translation.
  if (!cluster.value) throw new Error("nobody is logged in");
  return cluster.value;
}
