import type { VNode } from "preact";
import type { Session } from "../../api/types";
import { now } from "../../lib/clock";
import { number, withCommas, withFullStop } from "../../lib/format";
import { t } from "../../lib/text";
import { Icon } from "../../ui/Icon";
import { Page } from "../../ui/Page";
import { Empty, Loaded } from "../../ui/states";
import { useSessions } from "./context";
import { SessionCard } from "./SessionCard";

// For this long, a failed session stays among the active ones, where its owner will see it.
const FRESH_FAILURE_MS = 10 * 60 * 1000;

/** As in "2 sessions ready, and 1 on the way." Only the first part has the noun. */
function summary(sessions: Session[]): string {
  const inStates = (...states: Session["state"][]): number =>
    sessions.filter(({ state }) => states.includes(state)).length;
  const asleep = sessions.filter(({ state, sleep }) => state === "ready" && sleep?.state).length;
  const [ready, coming, lost, stopping] = [
    inStates("ready") - asleep,
    inStates("queued", "starting"),
    inStates("lost"),
    inStates("stopping"),
  ];
  const some = (count: number, before: number): string =>
    before ? number(count) : t("{count, plural, one {# session} other {# sessions}}", { count });
  const parts = [
    ready && t("{ready, plural, one {# session} other {# sessions}} ready", { ready }),
    asleep && t("{sessions} asleep", { sessions: some(asleep, ready) }),
    coming && t("{sessions} on the way", { sessions: some(coming, ready + asleep) }),
    lost && t("{sessions} out of reach", { sessions: some(lost, ready + asleep + coming) }),
    stopping &&
      t("{sessions} stopping", { sessions: some(stopping, ready + asleep + coming + lost) }),
  ].flatMap((part) => part || []);
  const last = parts.pop();
  if (!last) return t("Nothing of yours is running.");
  return parts.length
    ? t("{others}, and {last}.", { others: withCommas(parts), last })
    : withFullStop(last);
}

function Cards({ sessions }: { sessions: Session[] }): VNode {
  return (
    <div class="cards">
      {sessions.map((session) => (
        <SessionCard key={session.id} session={session} />
      ))}
    </div>
  );
}

export function Sessions(): VNode {
  const resource = useSessions();
  const launch = (
    <a class="button primary" href="/sessions/new">
      <Icon name="plus" />
      {t("New session")}
    </a>
  );
  return (
    <Page
      title={t("Sessions")}
      lead={resource.data && summary(resource.data.sessions)}
      actions={!!resource.data?.sessions.length && launch}
    >
      <Loaded from={resource}>
        {({ sessions }) => {
          const isPast = ({ state, ended_ms }: Session): boolean =>
            ended_ms !== null && (state !== "failed" || now() - ended_ms > FRESH_FAILURE_MS);
          const past = sessions.filter(isPast);
          if (!sessions.length)
            return (
              <Empty icon="notebook" title={t("Work on the cluster from here")}>
                <p>
                  {t(
                    "A session is JupyterLab, a terminal or an editor, with the cores and GPUs " +
                      "that you ask for, on your own files.",
                  )}
                </p>
                {launch}
              </Empty>
            );
          return (
            <>
              {past.length < sessions.length && (
                <Cards sessions={sessions.filter((session) => !isPast(session))} />
              )}
              {past.length > 0 && (
                <>
                  <h2 class="muted">{t("sessions::Ended")}</h2>
                  <Cards sessions={past} />
                </>
              )}
            </>
          );
        }}
      </Loaded>
    </Page>
  );
}
