// The tasks of an array: why some did not complete, and a list of them by state or by cause.
import type { VNode } from "preact";
import { useGet } from "../../api/resource";
import type { Job, Reply } from "../../api/types";
import { said, saidAsSentence } from "../../api/wording";
import { capitalised, number } from "../../lib/format";
import { setParameters, useAddress } from "../../lib/router";
import { stateName } from "../../lib/states";
import { linkTo, rich, t } from "../../lib/text";
import { BareSelect, type Options } from "../../ui/fields";
import { Log } from "../../ui/Log";
import { Section } from "../../ui/Page";
import { Empty, Loaded } from "../../ui/states";
import { JobTable } from "./JobTable";
import { hasEnded, mayManage, tasksIn, UNSUCCESSFUL } from "./words";

// Each log that is read is a process on a node.
const GROUPS_WITH_LOG = 6;

type Failure = Reply<"GET /jobs/{job}/failures">["failures"][number];

function Group({ failure, withLog }: { failure: Failure; withLog: boolean }): VNode {
  const { cause, tasks, example, message } = failure;
  const a = linkTo(`/jobs/${example}`);
  return (
    <li>
      <div>
        <b>
          {t("{tasks, plural, one {# task} other {# tasks}}: {cause}", {
            tasks,
            cause: said(cause),
          })}
        </b>
        <small>
          {tasks > 1
            ? rich("For example <a>{example}</a>.", { a, example })
            : rich("It is <a>{example}</a>.", { a, example })}{" "}
          {message && saidAsSentence(message)}
        </small>
      </div>
      <button
        aria-label={t("List: {cause}", { cause: said(cause) })}
        onClick={() => setParameters({ cause, state: null, before: null })}
      >
        {t("verb::List")}
      </button>
      {withLog && <Log key={example} job={example} follow={false} stderr lines={3} />}
    </li>
  );
}

function Failures({ job }: { job: Job }): VNode {
  const resource = useGet(
    "GET /jobs/{job}/failures",
    { path: { job: job.ref } },
    { topics: hasEnded(job) ? [] : ["jobs"] },
  );
  return (
    <Section title={t("Failures")}>
      <Loaded from={resource}>
        {({ failures }) => (
          <ul class="list failures">
            {failures.map((failure, at) => (
              <Group
                key={failure.cause}
                failure={failure}
                withLog={failure.has_output && mayManage(job) && at < GROUPS_WITH_LOG}
              />
            ))}
          </ul>
        )}
      </Loaded>
    </Section>
  );
}

function stateOptions(job: Job, chosen: string): Options {
  const states = new Set([...Object.keys(job.counts ?? {}), chosen].filter(Boolean));
  return [
    ["", `${t("Any state")} (${number(job.tasks)})`],
    ...[...states].map((state): [string, string] => [
      state,
      `${capitalised(stateName(state))} (${number(tasksIn(job, [state]))})`,
    ]),
  ];
}

export function ArrayTasks({ job }: { job: Job }): VNode {
  const parameters = useAddress().searchParams;
  const state = parameters.get("state") ?? "";
  const cause = parameters.get("cause");
  return (
    <>
      {tasksIn(job, UNSUCCESSFUL) > 0 && <Failures key={job.ended_ms} job={job} />}
      <div class="row">
        <BareSelect
          label={t("State")}
          options={stateOptions(job, state)}
          value={state}
          set={(value) => setParameters({ state: value, cause: null, before: null })}
        />
        {cause && (
          <>
            <span>{rich("Only those with the cause <b>{cause}</b>", { cause: said(cause) })}</span>
            <button onClick={() => setParameters({ cause: null, before: null })}>
              {t("Show all")}
            </button>
          </>
        )}
      </div>
      <JobTable
        query={
          cause
            ? {
                id: job.ref,
                state: UNSUCCESSFUL.join(),
                // Not for translation.
                where: `cause == ${JSON.stringify(cause)}`,
              }
            : { id: job.ref, state: state || "all" }
        }
        empty={<Empty icon="search" title={t("No task matches")} />}
      />
    </>
  );
}
