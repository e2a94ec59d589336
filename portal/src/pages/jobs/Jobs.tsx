import type { VNode } from "preact";
import { me } from "../../api/client";
import { useGet } from "../../api/resource";
import { setParameters, useAddress } from "../../lib/router";
import { t } from "../../lib/text";
import { BareSelect, type Options, Search, Switch } from "../../ui/fields";
import { Icon } from "../../ui/Icon";
import { Page } from "../../ui/Page";
import { Empty } from "../../ui/states";
import { JobTable } from "./JobTable";

const STATES: Options = [
  ["", t("Any state")],
  ["active", t("Not ended")],
  ["pending", t("Pending")],
  ["running", t("Running")],
  ["completed", t("Completed")],
  ["failed,timeout", t("Failed")],
  ["cancelled", t("Cancelled")],
];

function useSummary(): string | undefined {
  const totals = useGet("GET /queues", {}, { topics: ["jobs"] }).data;
  if (!totals) return "\u00a0";
  const { running, pending } = totals;
  return t(
    "{running, plural, =0 {None} other {#}} running on the cluster, and " +
      "{pending, plural, =0 {none} other {#}} waiting.",
    { running, pending },
  );
}

export function Jobs(): VNode {
  const parameters = useAddress().searchParams;
  const bind = (name: string): { value: string; set: (value: string) => void } => ({
    value: parameters.get(name) ?? "",
    set: (value) => setParameters({ [name]: value, before: null }),
  });
  const [search, state, whose] = [bind("search"), bind("state"), bind("whose")];
  const submit = (
    <a class="button primary" href="/jobs/new">
      <Icon name="plus" />
      {t("Submit a job")}
    </a>
  );
  return (
    <Page title={t("Jobs")} lead={useSummary()} actions={submit}>
      <div class="row">
        <Search label={t("Search by name, user or id")} {...search} />
        <BareSelect label={t("State")} options={STATES} {...state} />
        <Switch
          label={t("Whose")}
          options={[
            ["", t("Everyone's")],
            ["mine", t("Mine")],
          ]}
          {...whose}
        />
      </div>
      <JobTable
        query={{
          search: search.value.trim(),
          state: state.value || "all",
          user: whose.value && me().user,
        }}
        empty={
          parameters.size ? (
            <Empty icon="search" title={t("No job matches")}>
              <a class="button" href="/jobs">
                {t("Show all jobs")}
              </a>
            </Empty>
          ) : (
            <Empty icon="jobs" title={t("No job has been submitted yet")}>
              <p>
                {t(
                  "A job is a command, a script, an image or a zip. It runs on a machine that " +
                    "has room for it.",
                )}
              </p>
            </Empty>
          )
        }
      />
    </Page>
  );
}
