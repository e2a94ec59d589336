// The form for a new reservation.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { ApiError, call } from "../../../api/client";
import { useLoad } from "../../../api/resource";
import { visible } from "../../../lib/bytes";
import { now } from "../../../lib/clock";
import { anyOf, DAY_S, exactDuration, HOUR_S, localTime } from "../../../lib/format";
import { t } from "../../../lib/text";
import { halfWidth } from "../../../lib/typedNumber";
import { Dialog, toast } from "../../../ui/actions";
import { Input, Switch } from "../../../ui/fields";
import { Notice } from "../../../ui/states";

/** Only a warning, since the account may be yet to come, or known only to other machines. */
function UnknownUsers({ users }: { users: string[] }): VNode | null {
  const names = users.join();
  const unknown = useLoad(
    names || null,
    (signal) => call("GET /unknown-users", { query: { names }, signal }),
    { delayMs: 400 },
  ).data?.names;
  if (!unknown?.length) return null;
  return (
    <Notice tone="wait">
      {t("The controller knows no user called {names}.", { names: anyOf(unknown.map(visible)) })}
    </Notice>
  );
}

/** An empty start means now. */
function timeOf(text: string): number {
  return text ? new Date(text).getTime() : now();
}

export function Plan({ onClose }: { onClose: () => void }): VNode {
  const tomorrow = (hours: number): string =>
    `${localTime(now() + (DAY_S + hours * HOUR_S) * 1000).slice(0, 13)}:00`;
  const [kind, setKind] = useState("maintenance");
  const [name, setName] = useState("");
  const [nodes, setNodes] = useState("");
  const [people, setPeople] = useState("");
  const [from, setFrom] = useState(tomorrow(0));
  const [until, setUntil] = useState(tomorrow(2));
  const [reason, setReason] = useState("");
  const users = kind === "people" ? people.split(/[\s,;、，]+/).filter(Boolean) : [];
  const lengthS = until ? Math.round((timeOf(until) - timeOf(from)) / 60_000) * 60 : 0;
  async function plan(): Promise<void> {
    if (kind === "people" && !users.length) throw new ApiError(400, t("Name at least one user."));
    const { overlapping_jobs } = await call("POST /reservations", {
      body: {
        name: name.trim(),
        nodes: halfWidth(nodes).trim() || undefined,
        users,
        reason: reason.trim() || undefined,
        start_ms: from ? timeOf(from) : undefined,
        end_ms: timeOf(until),
      },
    });
    toast(
      overlapping_jobs
        ? t(
            "Reserved. {count, plural, one {# job} other {# jobs}} may run into it, and will " +
              "be left to run.",
            { count: overlapping_jobs },
          )
        : t("Reserved."),
    );
  }
  return (
    <Dialog title={t("Reserve nodes")} verb={t("Reserve")} work={plan} onClose={onClose}>
      <div>
        <Switch
          label={t("Purpose")}
          value={kind}
          set={setKind}
          options={[
            ["maintenance", t("For maintenance")],
            ["people", t("For some users")],
          ]}
        />
      </div>
      <Input
        label={t("Name")}
        note={t("Letters, digits, dots, dashes and underscores")}
        value={name}
        set={setName}
        required
        autofocus
        maxLength={64}
        autocapitalize="off"
      />
      <Input
        label={t("Nodes")}
        note={t("As in gpu[01-04], big1. Leave it empty for all.")}
        value={nodes}
        set={setNodes}
        autocapitalize="off"
      />
      {kind === "people" && (
        <Input
          label={t("Users")}
          note={t("Their user names, with commas between")}
          value={people}
          set={setPeople}
          required
          autocapitalize="off"
        />
      )}
      <UnknownUsers users={users} />
      <div class="period-fields">
        <Input
          label={t("From")}
          type="datetime-local"
          note={t("Leave it empty to begin now")}
          value={from}
          set={setFrom}
        />
        <Input
          label={t("Until")}
          type="datetime-local"
          note={lengthS > 0 && t("It lasts {time}", { time: exactDuration(lengthS) })}
          value={until}
          set={setUntil}
          required
        />
      </div>
      <Input
        label={t("Reason")}
        note={t("Shown to everyone who submits a job or starts a session")}
        value={reason}
        set={setReason}
        maxLength={250}
      />
    </Dialog>
  );
}
