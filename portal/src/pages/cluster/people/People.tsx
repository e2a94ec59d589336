// Accounts for people who have no Unix login.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { cluster, me } from "../../../api/client";
import { useGet } from "../../../api/resource";
import type { Account } from "../../../api/types";
import { visible } from "../../../lib/bytes";
import { moment, series } from "../../../lib/format";
import { useStore } from "../../../lib/store";
import { linkTo, rich, t } from "../../../lib/text";
import { DialogButton } from "../../../ui/actions";
import { Search } from "../../../ui/fields";
import { Icon } from "../../../ui/Icon";
import { Empty, Loaded } from "../../../ui/states";
import { ClusterPage } from "../ClusterPage";
import {
  type AccountProps,
  LinkDialog,
  NewAccount,
  NoNodesNotice,
  RemoveDialog,
  ResetDialog,
  RoleDialog,
} from "./dialogs";

const MOST_SHOWN = 50;
// Fewer than this are found at a glance.
const FEWEST_SEARCHED = 8;

function roleOf({ admin, in_admins }: Account): string {
  if (in_admins) return t("Admin, by the configuration");
  return admin ? t("Admin") : t("User");
}

function Row({ account, reload }: { account: Account; reload: () => void }): VNode {
  const { name, admin, in_admins, has_password, created_ms } = account;
  const action = (label: string, Question: (props: AccountProps) => VNode): VNode => (
    <DialogButton label={label}>
      {(close) => (
        <Question
          account={account}
          onClose={() => {
            close();
            reload();
          }}
        />
      )}
    </DialogButton>
  );
  return (
    <li aria-label={name}>
      <div>
        <b>{name}</b>
        <small>
          {roleOf(account)} · {t("added {time}", { time: moment(created_ms) })}
          {!has_password && ` · ${t("no password yet")}`}
        </small>
      </div>
      <div class="row">
        {action(t("Login link"), LinkDialog)}
        {has_password && name !== me().user && action(t("Reset password"), ResetDialog)}
        {!in_admins && action(admin ? t("Make a user") : t("Make an admin"), RoleDialog)}
        {action(t("Remove"), RemoveDialog)}
      </div>
    </li>
  );
}

function Accounts({ all, reload }: { all: Account[]; reload: () => void }): VNode {
  const [search, setSearch] = useState("");
  const found = all.filter(({ name }) => name.toLowerCase().includes(search.trim().toLowerCase()));
  if (!all.length)
    return (
      <Empty icon="person" title={t("There are no such accounts")}>
        <p>
          {t("With one, a person submits zips and images here, and needs no login on any machine.")}
        </p>
      </Empty>
    );
  return (
    <>
      {(all.length >= FEWEST_SEARCHED || search) && (
        <div class="row">
          <Search label={t("Search by name")} value={search} set={setSearch} />
          <span class="muted">
            {t("Showing {shown, number} of {all, number}", {
              shown: Math.min(found.length, MOST_SHOWN),
              all: all.length,
            })}
          </span>
        </div>
      )}
      {found.length > 0 && (
        <ul class="card list">
          {found.slice(0, MOST_SHOWN).map((account) => (
            <Row key={account.name} account={account} reload={reload} />
          ))}
        </ul>
      )}
    </>
  );
}

function ForAdmins(): VNode {
  const resource = useGet("GET /users", {}, { topics: ["config", "nodes"] });
  const lacksNodes = resource.data?.has_nodes === false;
  return (
    <ClusterPage
      lead={t("Anyone with a Unix login can log in already. These accounts are for the others.")}
      actions={
        <DialogButton
          kind="primary"
          label={
            <>
              <Icon name="plus" />
              {t("Add a person")}
            </>
          }
        >
          {(close) => (
            <NewAccount
              lacksNodes={lacksNodes}
              onClose={() => {
                close();
                resource.reload();
              }}
            />
          )}
        </DialogButton>
      }
    >
      <Loaded from={resource}>
        {({ users, unix_admins }) => (
          <>
            {lacksNodes && <NoNodesNotice />}
            <Accounts all={users} reload={resource.reload} />
            <p class="muted">
              {rich(
                "Admins with a Unix login: {admins}. The first owns the cluster, and " +
                  "<code>admins</code> in the <a>configuration</a> names any others.",
                { admins: series(unix_admins.map(visible)), a: linkTo("/cluster/configuration") },
              )}
            </p>
          </>
        )}
      </Loaded>
    </ClusterPage>
  );
}

export function People(): VNode {
  if (useStore(cluster)?.admin) return <ForAdmins />;
  return (
    <ClusterPage lead={t("Only an admin can see and change the accounts.")}>
      <Empty icon="person" title={t("This page is for admins")}>
        <a class="button" href="/account">
          {t("Go to your own account")}
        </a>
      </Empty>
    </ClusterPage>
  );
}
