// The account and the service level of a job or a session, and the budgets that it would draw on.
import type { VNode } from "preact";
import { useGet } from "../api/resource";
import type { Why } from "../api/types";
import { said } from "../api/wording";
import { exactDuration } from "../lib/format";
import { t } from "../lib/text";
import { type Options, Select } from "./fields";
import { Notice } from "./states";

/** One that is empty stands for the default. */
export interface Payer {
  account: string;
  qos: string;
}

/** A choice that is no longer on offer stays in the list, so that she can see it and change it. */
function optionsOf(names: string[], unset: string, chosen: string): Options {
  const all = chosen && !names.includes(chosen) ? [...names, chosen] : names;
  return [["", unset], ...all.map((name) => [name, name] as const)];
}

/** Shows only the fields in which she has a choice. `base` is what a script or a job has named. */
export function PayerFields({
  payer,
  set,
  base,
}: {
  payer: Payer;
  set: (payer: Payer) => void;
  base?: { account?: string | null; qos?: string | null } | null;
}): VNode | null {
  const account = payer.account || (base?.account ?? undefined);
  const own = useGet(
    "GET /entitlements",
    { query: { account } },
    { topics: ["config"], keep: true },
  ).data;
  if (!own) return null;
  const levels = own.levels.map(({ name }) => name);
  const hasChoice = (names: string[], usual: string | null, chosen: string): boolean =>
    !!chosen || names.some((name) => name !== usual);
  const unset = (named: string | null | undefined, usual: string | null): string => {
    if (named) return t("As above: {value}", { value: named });
    return usual ? t("Default: {value}", { value: usual }) : t("None");
  };
  const level = own.levels.find(
    ({ name }) => name === (payer.qos || (base?.qos ?? own.default_qos)),
  );
  const terms = level && [
    level.max_time_s !== null && t("Up to {time}.", { time: exactDuration(level.max_time_s) }),
    level.price !== 1 && t("An hour takes {price, number} from a budget.", { price: level.price }),
    level.may_be_preempted && t("It may be stopped and requeued for a higher level."),
  ];
  return (
    <>
      {hasChoice(own.accounts, base?.account ?? own.default_account, payer.account) && (
        <Select
          label={t("Account")}
          options={optionsOf(
            own.accounts,
            unset(base?.account, own.default_account),
            payer.account,
          )}
          value={payer.account}
          set={(chosen) => set({ ...payer, account: chosen })}
        />
      )}
      {hasChoice(levels, base?.qos ?? own.default_qos, payer.qos) && (
        <Select
          label={t("Service level")}
          options={optionsOf(levels, unset(base?.qos, own.default_qos), payer.qos)}
          note={terms?.filter(Boolean).join(" ")}
          value={payer.qos}
          set={(qos) => set({ ...payer, qos })}
        />
      )}
    </>
  );
}

/** Leaves out a budget that the job waits for, since `why.blocker` has said the same. */
export function BudgetsLeft({ why }: { why: Why }): VNode {
  return (
    <>
      {why.budgets
        .filter(({ summary }) => !why.blocker.includes(summary))
        .map(({ summary, low }) => (
          <Notice key={summary} tone={low ? "wait" : "plain"}>
            {low && <b>{t("Running low.")} </b>}
            {said(summary)}
          </Notice>
        ))}
    </>
  );
}
