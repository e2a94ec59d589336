import type { VNode } from "preact";
import { call } from "../../api/client";
import { useGet } from "../../api/resource";
import type { Session } from "../../api/types";
import { blockerOf, said, saidAsSentence } from "../../api/wording";
import { useNow } from "../../lib/clock";
import { cores, duration, gpus, moment, percent, runTime, size } from "../../lib/format";
import { navigate } from "../../lib/router";
import { rich, t } from "../../lib/text";
import { ActionButton, Dialog, DialogButton } from "../../ui/actions";
import { Icon } from "../../ui/Icon";
import { Log } from "../../ui/Log";
import { expectedStart } from "../../ui/sizes";
import { Badge, Meter, TextWithCode } from "../../ui/states";
import { OverlapNotice } from "../cluster/reservations/ReservationNotice";
import { appIcon, showSession, startSession } from "./context";
import { Extend } from "./Extend";
import { describeSleep, shownState } from "./sleep";
import { SleepButton } from "./SleepButton";
import { isEndingSoon, nameOf, secondsLeft } from "./warning";

interface Props {
  session: Session;
  /** Whether the page is about this session only. */
  isAlone?: boolean;
}

function Waiting({ session }: Props): VNode {
  const { data: why } = useGet(
    "GET /jobs/{job}/why",
    { path: { job: session.id } },
    {
      topics: ["nodes"],
      everyMs: 10_000,
    },
  );
  return (
    <p>
      {why?.reason ? `${blockerOf(why)} ${expectedStart(why)}` : t("It is waiting for its turn.")}
    </p>
  );
}

function Running({ session }: Props): VNode {
  const nowMs = useNow();
  const { ends_ms, time_limit_s, gpu_percent, sleep } = session;
  const leftS = secondsLeft(session, nowMs);
  return (
    <>
      {ends_ms !== null && (
        <Meter
          label={t("Ends {time}", { time: moment(ends_ms) })}
          text={t("{time} left", { time: duration(leftS) })}
          value={leftS}
          max={time_limit_s ?? 0}
          tone={isEndingSoon(session, nowMs) ? "wait" : "busy"}
        />
      )}
      {sleep && <p role="status">{describeSleep(sleep)}</p>}
      {session.gpus > 0 && !sleep?.state && (
        <Meter
          label={t("GPU use")}
          text={gpu_percent === null ? t("not measured") : percent(gpu_percent)}
          value={gpu_percent ?? 0}
          max={100}
          tone="good"
        />
      )}
    </>
  );
}

function lifetime({ created_ms, started_ms }: Session, endedMs: number): string {
  const lengthS = (endedMs - (started_ms ?? created_ms)) / 1000;
  const [length, end] = [runTime(lengthS), moment(endedMs)];
  return started_ms === null
    ? t("It waited for {length}, until {end}, and never started.", { length, end })
    : t("It ran for {length}, until {end}.", { length, end });
}

function Ended({ session }: Props): VNode {
  const { message, ended_ms, state, log } = session;
  return (
    <>
      <p>
        {message && <TextWithCode text={`${saidAsSentence(message)} `} />}
        <span class="muted">{lifetime(session, ended_ms ?? 0)}</span>
      </p>
      {state === "failed" && log && <Log job={session.id} follow={false} lines={8} />}
    </>
  );
}

function Status({ session }: Props): VNode {
  switch (session.state) {
    case "queued":
      return <Waiting session={session} />;
    case "starting":
      return (
        <p>
          <span class="spinner" />{" "}
          {session.progress
            ? t("Starting on {node}: {progress}", {
                node: session.node,
                progress: said(session.progress),
              })
            : t("Starting on {node}…", { node: session.node })}
        </p>
      );
    case "ready":
      return <Running session={session} />;
    case "lost":
      return (
        <p>
          {t("Its node, {node}, is out of reach. It may still be running there.", {
            node: session.node,
          })}
        </p>
      );
    case "stopping":
      return (
        <p>
          <span class="spinner" /> {t("Stopping…")}
        </p>
      );
    default:
      return <Ended session={session} />;
  }
}

function Stop({ session }: Props): VNode {
  const stop = (): Promise<unknown> =>
    call("POST /sessions/{session}/stop", { path: { session: session.id } });
  if (session.state === "queued") return <ActionButton work={stop}>{t("Cancel")}</ActionButton>;
  return (
    <DialogButton label={t("Stop")}>
      {(close) => (
        <Dialog
          title={t("Stop {name}?", { name: nameOf(session) })}
          verb={t("Stop session")}
          danger
          work={stop}
          onClose={close}
        >
          <p>
            {t("Your files stay. Whatever is not saved, such as a kernel's variables, is lost.")}
          </p>
        </Dialog>
      )}
    </DialogButton>
  );
}

function EndedActions({ session, isAlone }: Props): VNode {
  async function relaunch(): Promise<void> {
    showSession(await startSession(session.choices), session.listens === "terminal");
  }
  async function remove(): Promise<void> {
    await call("DELETE /sessions/{session}", { path: { session: session.id } });
    if (isAlone) navigate("/sessions", { replace: true });
  }
  return (
    <>
      <ActionButton work={relaunch}>{t("Relaunch")}</ActionButton>
      <ActionButton work={remove}>{t("Delete")}</ActionButton>
    </>
  );
}

function Actions({ session }: Props): VNode {
  const { id, state, url, listens } = session;
  return (
    <>
      {state === "ready" && listens === "terminal" && (
        <a class="button primary" href={`/sessions/${id}/terminal`}>
          {t("Connect")}
        </a>
      )}
      {url && listens !== "terminal" && (
        <a class="button primary" href={url} target="_blank" rel="noopener">
          {t("Connect")}
          <Icon name="open" />
        </a>
      )}
      {state === "ready" && <SleepButton job={String(id)} sleep={session.sleep} />}
      {state === "ready" && <Extend session={session} />}
      {state !== "stopping" && <Stop session={session} />}
    </>
  );
}

export function SessionCard({ session, isAlone }: Props): VNode {
  const { id, environment_title, node, memory_bytes } = session;
  const holds = [
    cores(session.cpus),
    memory_bytes && size(memory_bytes),
    session.gpus && gpus(session.gpus, session.gpu_type),
  ];
  return (
    <article class="card session" aria-label={t("Session {id}", { id })}>
      <header>
        <span class="tile">
          <Icon name={appIcon(session.app)} />
        </span>
        <div>
          <h2>{nameOf(session)}</h2>
          <small>{[`#${id}`, environment_title, node].filter(Boolean).join(" · ")}</small>
        </div>
        <span aria-live="polite">
          <Badge state={shownState(session)} />
        </span>
      </header>
      <div class="row between">
        <ul class="chips">
          {holds.filter(Boolean).map((text) => (
            <li key={text}>{text}</li>
          ))}{" "}
        </ul>
        <a href={`/jobs/${id}`}>{session.log ? t("Log") : t("Details")}</a>
      </div>
      <Status session={session} />
      {["starting", "ready"].includes(session.state) && <OverlapNotice id={id} isSession />}
      {session.state === "ready" && !session.url && (
        <p>
          {rich(
            "The cluster is not serving sessions. An admin should check <code>app_listen</code>.",
          )}
        </p>
      )}
      <footer class="row">
        {session.ended_ms === null ? (
          <Actions session={session} />
        ) : (
          <EndedActions session={session} isAlone={isAlone} />
        )}
      </footer>
    </article>
  );
}
