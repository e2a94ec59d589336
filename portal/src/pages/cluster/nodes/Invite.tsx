import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { call, cluster, loadCluster, me } from "../../../api/client";
import { useLoad } from "../../../api/resource";
import { useStore } from "../../../lib/store";
import { t } from "../../../lib/text";
import { Copyable, Dialog } from "../../../ui/actions";
import { Check } from "../../../ui/fields";
import { Notice } from "../../../ui/states";
import { ListenAdvice } from "../ListenAdvice";

export function Invite({ onClose }: { onClose: () => void }): VNode {
  const [access, setAccess] = useState(false);
  const [line, setLine] = useState("");
  const [installLine, setInstallLine] = useState<string | null>(null);
  const isLocal = useStore(cluster)?.listens_locally;
  // The dialog goes on by itself once she has done what it asks.
  useLoad(isLocal ? "listening" : null, loadCluster, { everyMs: 2000 });
  async function invite(): Promise<"stay"> {
    const { url, secret, install } = await call("POST /invitations", { body: { access } });
    const quote = url?.includes("[") ? "'" : "";
    // Not for translation.
    setLine(`berth-node join ${quote}${url}/join/${secret}${quote}`);
    setInstallLine(install);
    return "stay";
  }
  if (isLocal)
    return (
      <Dialog title={t("Add a machine")} onClose={onClose}>
        <Notice tone="wait">
          {t("The controller listens only on {address}, where no other machine can reach it.", {
            address: me().listen,
          })}
        </Notice>
        <ListenAdvice />
      </Dialog>
    );
  return (
    <Dialog
      title={t("Add a machine")}
      verb={line ? undefined : t("Make an invitation")}
      work={invite}
      onClose={onClose}
    >
      <p>
        {t(
          "Install berth on the machine, and run one line there as root. The line works once, " +
            "within a day.",
        )}
      </p>
      {line ? (
        <Copyable text={line} />
      ) : (
        <Check
          label={t("Trust it to say who is logged in there")}
          checked={access}
          set={setAccess}
        />
      )}
      {installLine && (
        <>
          <p>
            {t("If the machine has no berth yet, run this instead. It fetches berth from here.")}
          </p>
          <Copyable text={installLine} />
        </>
      )}
    </Dialog>
  );
}
