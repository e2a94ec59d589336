// Maintenance and reservations, told to someone who is about to submit, or whose job runs.
import type { VNode } from "preact";
import { me } from "../../../api/client";
import { type Resource, useGet } from "../../../api/resource";
import type { Reservation } from "../../../api/types";
import { visible } from "../../../lib/bytes";
import { now } from "../../../lib/clock";
import { dateAndTime, duration, sentence } from "../../../lib/format";
import { rich, t } from "../../../lib/text";
import { Notice } from "../../../ui/states";

const MOST_SHOWN = 3;

/** The earliest first. It also polls, since the start and the end of one raise no event.
 * With the id of a running job, it gives only those that the job may last into. */
export function useReservations(job?: number): Resource<Reservation[]> {
  const resource = useGet(
    "GET /reservations",
    { query: { job } },
    { topics: ["nodes"], everyMs: 10_000 },
  );
  const data = resource.data?.reservations.toSorted((a, b) => a.start_ms - b.start_ms);
  return { ...resource, data };
}

export function periodOf({ start_ms, end_ms }: Reservation): string {
  return t("from {start} to {end}", { start: dateAndTime(start_ms), end: dateAndTime(end_ms) });
}

/** What it means for the reader's own jobs. */
function effectOf({ users, start_ms }: Reservation): string {
  if (users.includes(me().user)) return t("Your jobs may run there.");
  if (start_ms <= now()) return t("Your jobs do not start there until it ends.");
  const left = duration((start_ms - now()) / 1000);
  return t("It begins in {left}; a longer job does not start there until it ends.", { left });
}

function Line({ reservation, effect }: { reservation: Reservation; effect: string }): VNode {
  const { users, reason } = reservation;
  const [nodes, period] = [reservation.nodes ?? t("all nodes"), periodOf(reservation)];
  return (
    <p>
      {users.length
        ? rich("<b>Reservation of {nodes}</b> {period}.", { nodes, period })
        : rich("<b>Maintenance of {nodes}</b> {period}.", { nodes, period })}{" "}
      {reason && sentence(visible(reason))} {effect}
    </p>
  );
}

export function ReservationNotice(): VNode | null {
  const all = useReservations().data ?? [];
  if (!all.length) return null;
  // Maintenance concerns everyone, and must not be pushed out by next week's classes.
  const shown = all
    .toSorted((a, b) => Number(a.users.length > 0) - Number(b.users.length > 0))
    .slice(0, MOST_SHOWN);
  return (
    <Notice tone="wait">
      <div class="stack">
        {all
          .filter((each) => shown.includes(each))
          .map((each) => (
            <Line key={each.name} reservation={each} effect={effectOf(each)} />
          ))}
        {all.length > MOST_SHOWN && (
          <a href="/cluster/reservations" target="_blank">
            {t("See all {count, number} reservations", { count: all.length })}
          </a>
        )}
      </div>
    </Notice>
  );
}

/** The maintenance that a running job or session overlaps. */
export function OverlapNotice({ id, isSession }: { id: number; isSession: boolean }): VNode | null {
  const all = useReservations(id).data?.filter(({ users }) => !users.length) ?? [];
  if (!all.length) return null;
  const effect = isSession
    ? t("This session overlaps it, and is cut short if its machine is shut down.")
    : t("This job overlaps it, and is cut short if its machine is shut down.");
  return (
    <Notice tone="wait">
      <div class="stack">
        {all.slice(0, MOST_SHOWN).map((each) => (
          <Line key={each.name} reservation={each} effect={effect} />
        ))}
      </div>
    </Notice>
  );
}
