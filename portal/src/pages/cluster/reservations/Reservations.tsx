import type { VNode } from "preact";
import { call, me } from "../../../api/client";
import { useGet } from "../../../api/resource";
import type { Reservation } from "../../../api/types";
import { visible } from "../../../lib/bytes";
import { now } from "../../../lib/clock";
import { duration, sentence, series } from "../../../lib/format";
import { t } from "../../../lib/text";
import { Dialog, DialogButton } from "../../../ui/actions";
import { Icon } from "../../../ui/Icon";
import { Empty, Loaded, Notice } from "../../../ui/states";
import { ClusterPage } from "../ClusterPage";
import { Plan } from "./Plan";
import { periodOf, useReservations } from "./ReservationNotice";

const MOST_JOBS_LINKED = 8;

function Overlap({ name }: { name: string }): VNode | null {
  const { data } = useGet(
    "GET /reservations/{name}/overlap",
    { path: { name } },
    { everyMs: 10_000 },
  );
  if (!data?.overlapping_jobs) return null;
  const { overlapping_jobs: total, overlapping_users: users, overlapping_ids: ids } = data;
  return (
    <Notice tone="wait">
      {t(
        "{total, plural, one {# job} other {# jobs}} of {users} may run into it, and will be " +
          "left to run:",
        { total, users: series(users.map(visible)) },
      )}
      {ids.slice(0, MOST_JOBS_LINKED).map((id) => (
        <>
          {" "}
          <a href={`/jobs/${id}`}>{id}</a>
        </>
      ))}
      {total > MOST_JOBS_LINKED &&
        ` ${t("and {more, number} more", { more: total - MOST_JOBS_LINKED })}`}
    </Notice>
  );
}

function ReservationCard({ reservation }: { reservation: Reservation }): VNode {
  const { name, nodes, users, reason, start_ms } = reservation;
  const where = nodes ?? t("All nodes");
  const hasBegun = start_ms <= now();
  return (
    <article class="card" aria-label={t("Reservation {name}", { name })}>
      <header>
        <div>
          <h2>{name}</h2>
        </div>
        <span class={`badge ${hasBegun ? "wait" : "plain"}`}>
          {hasBegun ? t("Now") : t("In {time}", { time: duration((start_ms - now()) / 1000) })}
        </span>
      </header>
      <p class="small">{sentence(periodOf(reservation))}</p>
      <p>
        {users.length
          ? t("{nodes}, for {users}.", { nodes: where, users: series(users.map(visible)) })
          : t("{nodes}, for maintenance.", { nodes: where })}{" "}
        {reason && sentence(visible(reason))}
      </p>
      <Overlap name={name} />
      {me().admin && (
        <footer class="row end">
          <DialogButton label={hasBegun ? t("End now") : t("Call off")}>
            {(close) => (
              <Dialog
                title={hasBegun ? t("End {name} now?", { name }) : t("Call off {name}?", { name })}
                verb={hasBegun ? t("End it") : t("Call it off")}
                danger
                onClose={close}
                work={() => call("DELETE /reservations/{name}", { path: { name } })}
              >
                <p>{t("Anyone's jobs can then start on its nodes.")}</p>
              </Dialog>
            )}
          </DialogButton>
        </footer>
      )}
    </article>
  );
}

function summary(all: Reservation[]): string {
  const begun = all.filter(({ start_ms }) => start_ms <= now()).length;
  if (!all.length) return t("No maintenance is planned, and no node is reserved.");
  return t(
    "{begun, plural, one {# reservation} other {# reservations}} in force, and " +
      "{coming, number} to come.",
    { begun, coming: all.length - begun },
  );
}

export function Reservations(): VNode {
  const resource = useReservations();
  return (
    <ClusterPage
      lead={resource.data && summary(resource.data)}
      actions={
        me().admin && (
          <DialogButton
            kind="primary"
            label={
              <>
                <Icon name="plus" />
                {t("Reserve nodes")}
              </>
            }
          >
            {(close) => <Plan onClose={close} />}
          </DialogButton>
        )
      }
    >
      <Loaded from={resource}>
        {(all) =>
          all.length ? (
            <>
              <div class="cards">
                {all.map((each) => (
                  <ReservationCard key={each.name} reservation={each} />
                ))}
              </div>
              <p class="small">
                {t(
                  "Other jobs start on those nodes only if their time limit ends before the " +
                    "reservation begins. A job without a limit starts until a day before.",
                )}
              </p>
            </>
          ) : (
            <Empty icon="clock" title={t("There are no reservations")}>
              <p>{t("A reservation keeps nodes for maintenance, or for a class or a deadline.")}</p>
            </Empty>
          )
        }
      </Loaded>
    </ClusterPage>
  );
}
