import type { VNode } from "preact";
import { me } from "../../api/client";
import { useGet } from "../../api/resource";
import type { Queue } from "../../api/types";
import { number } from "../../lib/format";
import { setParameters, useAddress } from "../../lib/router";
import { BareSelect, type Options, Search, Switch } from "../../ui/fields";
import { Icon } from "../../ui/Icon";
import { Page } from "../../ui/Page";
import { Empty } from "../../ui/states";
import { JobTable } from "./JobTable";

const STATES: Options = [
  ["", "Any state"],
  ["active", "Not ended"],
  ["pending", "Pending"],
  ["running", "Running"],
  ["completed", "Completed"],
  ["failed,timeout", "Failed"],
  ["cancelled", "Cancelled"],
];

function useSummary(): string | undefined {
  const queues = useGet<{ queues: Queue[] }>("/queues", { topics: ["jobs"] }).data?.queues;
  const running = queues?.reduce((sum, queue) => sum + queue.running, 0) ?? 0;
  const waiting = queues?.some((queue) => queue.pending);
  if (!queues) return "\u00a0";
  return `${running ? number(running) : "None"} running on the cluster, and ${waiting ? (running ? "more" : "some") : "none"} waiting.`;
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
      Submit a job
    </a>
  );
  return (
    <Page title="Jobs" lead={useSummary()} actions={submit}>
      <div class="row">
        <Search label="Search by name, user or id" {...search} />
        <BareSelect label="State" options={STATES} {...state} />
        <Switch
          label="Whose"
          options={[
            ["", "Everyone's"],
            ["mine", "Mine"],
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
            <Empty icon="search" title="No job matches">
              <a class="button" href="/jobs">
                Show all jobs
              </a>
            </Empty>
          ) : (
            <Empty icon="jobs" title="No job has been submitted yet">
              <p>
                A job is a command, a script, an image or a zip. It runs on a machine that has room
                for it.
              </p>
            </Empty>
          )
        }
      />
    </Page>
  );
}
