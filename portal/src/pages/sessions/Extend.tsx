import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { call } from "../../api/client";
import type { Session } from "../../api/types";
import { HOUR_S, moment } from "../../lib/format";
import { t } from "../../lib/text";
import { Dialog, DialogButton } from "../../ui/actions";
import { Input } from "../../ui/fields";
import { nameOf } from "./warning";

export function ExtendDialog({
  session,
  onClose,
}: {
  session: Session;
  onClose: () => void;
}): VNode {
  const [hours, setHours] = useState("2");
  const by_s = Math.round(Number(hours) * HOUR_S);
  return (
    <Dialog
      title={t("Extend {name}", { name: nameOf(session) })}
      verb={t("Extend")}
      onClose={onClose}
      work={() =>
        call("POST /sessions/{session}/extend", {
          path: { session: session.id },
          body: { by_s },
        })
      }
    >
      <p>{t("It goes on as it is, unless that would keep someone else waiting.")}</p>
      <Input
        label={t("More hours")}
        type="number"
        step="any"
        min={0.01}
        max={87600}
        required
        autofocus
        value={hours}
        set={setHours}
        note={
          by_s > 0 &&
          by_s < 1e9 &&
          t("It would end {time}.", { time: moment((session.ends_ms ?? 0) + by_s * 1000) })
        }
      />
    </Dialog>
  );
}

export function Extend({ session }: { session: Session }): VNode {
  return (
    <DialogButton label={t("Extend")}>
      {(close) => <ExtendDialog session={session} onClose={close} />}
    </DialogButton>
  );
}
