import type { VNode } from "preact";
import { call } from "../../../api/client";
import { useLoad } from "../../../api/resource";
import { allOf, dateAndTime, percent } from "../../../lib/format";
import { setParameters, useAddress } from "../../../lib/router";
import { t } from "../../../lib/text";
import { Input, Select, Switch } from "../../../ui/fields";
import { Icon } from "../../../ui/Icon";
import { Section } from "../../../ui/Page";
import { Empty, Loaded, Meter, Notice } from "../../../ui/states";
import { ClusterPage } from "../ClusterPage";
import { hours, partOfHours } from "../words";
import { downloadCsv } from "./csv";
import { type Grouping, GROUPINGS, type Measure, nameOf } from "./groups";
import { CALENDAR, cutsOf, type Period, periodIn, RECENT, splitIn, type Unit } from "./period";
import { LoadByTime, type Report, SameReport, Waits, Wasteful } from "./sections";
import { Table } from "./Table";
import { UsageChart } from "./UsageChart";

const MOST_WASTEFUL = 10;

interface Asked {
  period: Period;
  by: Grouping;
  /** The table has rows for each of these, if it is set. */
  each?: Unit;
}

function summary(report: Report): string {
  const { from_ms, to_ms, gpu_hours, cpu_hours, gpu_hours_slept, cpu_hours_slept } = report;
  const held = t("From {from} to {to}, jobs held {gpu} GPU hours and {cpu} core hours.", {
    from: dateAndTime(from_ms),
    to: dateAndTime(to_ms),
    gpu: hours(gpu_hours),
    cpu: hours(cpu_hours),
  });
  if (!cpu_hours_slept) return held;
  const won = t("{gpu} GPU hours and {cpu} core hours were won by sleep.", {
    gpu: hours(gpu_hours_slept),
    cpu: hours(cpu_hours_slept),
  });
  return `${held} ${won}`;
}

function Question({ period, by, each }: Asked): VNode {
  const days = { period: "dates", from: period.firstDay, to: period.lastDay };
  return (
    <div class="fields">
      <Select
        label={t("Period")}
        value={period.name}
        set={(name) =>
          setParameters(name === "dates" ? days : { period: name, from: null, to: null })
        }
        options={[
          ...Object.entries({ ...RECENT, ...CALENDAR }).map(
            ([name, { title }]) => [name, title] as const,
          ),
          ["dates", t("Whole days")],
        ]}
      />
      <Select
        label={t("By")}
        value={by}
        set={(value) => setParameters({ by: value })}
        options={Object.entries(GROUPINGS).map(([name, { title }]) => [name, title])}
      />
      <Input
        label={t("First day")}
        type="date"
        value={period.firstDay}
        set={(from) => setParameters({ ...days, from })}
      />
      <Input
        label={t("Last day")}
        type="date"
        value={period.lastDay}
        set={(to) => setParameters({ ...days, to })}
      />
      <Select
        label={t("Rows for")}
        value={each ?? ""}
        set={(value) => setParameters({ each: value || null })}
        options={[
          ["", t("All of it")],
          ["month", t("Each month")],
          ["day", t("Each day")],
        ]}
      />
    </div>
  );
}

function Load({ report }: { report: Report }): VNode {
  const gpusFirst = report.load.toSorted((a, b) => b.resource.localeCompare(a.resource));
  const uses = [
    [t("GPUs"), report.gpu_hours_used, report.gpu_hours_measured, report.gpu_used_percent],
    [t("Cores"), report.cpu_hours_used, report.cpu_hours_measured, report.cpu_used_percent],
  ] as const;
  return (
    <div class="charts">
      <Section title={t("How busy the cluster was")}>
        {gpusFirst
          .filter(({ held_percent }) => held_percent !== null)
          .map(({ resource, gpu_type, hours_held, hours_available, held_percent }) => (
            <Meter
              key={`${resource} ${gpu_type}`}
              label={gpu_type ?? (resource === "gpus" ? t("GPUs") : t("Cores"))}
              value={held_percent ?? 0}
              max={100}
              text={`${percent(held_percent)}: ${partOfHours(hours_held, hours_available)}`}
            />
          ))}
        <p class="small">{t("The hours that jobs held, of all that the cluster's nodes had.")}</p>
      </Section>
      <Section title={t("How much was really used")}>
        {uses.map(
          ([label, used, measured, share]) =>
            share !== null && (
              <Meter
                key={label}
                label={label}
                value={share}
                max={100}
                tone="good"
                text={`${percent(share)}: ${partOfHours(used, measured)}`}
              />
            ),
        )}
        <p class="small">
          {uses.some(([, , , share]) => share !== null)
            ? t("The hours kept busy, of those held by jobs that have ended and were measured.")
            : t("No job that was measured has ended yet.")}
        </p>
      </Section>
    </div>
  );
}

interface RowsProps extends Asked {
  report: Report;
  measure: Measure;
  names: string[];
}

function Rows({ report, period, by, each, measure, names }: RowsProps): VNode {
  const rows = report.usage.toSorted(
    (a, b) => (a.from_ms ?? 0) - (b.from_ms ?? 0) || b[measure] - a[measure],
  );
  const groups = each ? [each, by] : [by];
  const split = each ? [each === "month" ? t("month") : t("day")] : [];
  const fileName = `usage-by-${groups.join("-")}-${period.firstDay}-to-${period.lastDay}.csv`;
  return (
    <>
      <Section title={t("Hours by {groups}", { groups: allOf([...split, GROUPINGS[by].noun]) })}>
        <Table rows={rows} by={by} measure={measure} names={names} each={each} />
        <p class="small">
          {t(
            "An attempt is one run of a job or of an array's task, so a job that ran twice " +
              "counts twice.",
          )}
        </p>
        <div class="row between">
          <SameReport options={`${period.options} --by ${groups.join()}`} />
          <button onClick={() => downloadCsv(report.usage, fileName)}>
            <Icon name="download" />
            {t("Download CSV")}
          </button>
        </div>
      </Section>
      {each && (
        <LoadByTime report={report} measure={measure} options={period.options} each={each} />
      )}
    </>
  );
}

/** It keeps its rows while the period moves on, so give it a key for each other question. */
function SplitRows(props: RowsProps & { each: Unit }): VNode {
  const { from_ms, to_ms } = props.report;
  const query = {
    from_ms,
    to_ms,
    by: `${props.by},time`,
    cuts_ms: cutsOf(from_ms, to_ms, props.each).join(),
  };
  const split = useLoad(`${from_ms} ${to_ms}`, (signal) => call("GET /usage", { query, signal }), {
    keep: true,
  });
  return <Loaded from={split}>{(report) => <Rows {...props} report={report} />}</Loaded>;
}

function Answer({ report, period, by, each }: Asked & { report: Report }): VNode {
  const hadGpus = report.gpu_hours > 0;
  const of = useAddress().searchParams.get("of") ?? (hadGpus ? "gpus" : "cpus");
  const measure: Measure = of === "gpus" ? "gpu_hours" : "cpu_hours";
  const names = report.usage
    .toSorted((a, b) => b[measure] - a[measure])
    .map((row) => nameOf(row, by));
  if (!names.length) return <Empty icon="chart" title={t("No job ran in this period")} />;
  const rowsProps = { report, period, by, measure, names };
  return (
    <>
      <Load report={report} />
      <div class="row">
        <Switch
          label={t("Measure")}
          value={of}
          set={(value) => setParameters({ of: value })}
          options={[
            ["gpus", t("GPUs")],
            ["cpus", t("Cores")],
          ]}
        />
      </div>
      <UsageChart
        key={`${period.options} ${by}`}
        fromMs={report.from_ms}
        toMs={report.to_ms}
        by={by}
        measure={measure}
        names={names}
      />
      {each ? (
        <SplitRows key={`${period.options} ${by} ${each}`} {...rowsProps} each={each} />
      ) : (
        <Rows {...rowsProps} />
      )}
      <Waits report={report} />
      <Wasteful report={report} measure={measure} options={period.options} />
    </>
  );
}

export function Usage(): VNode {
  const parameters = useAddress().searchParams;
  const period = periodIn(parameters);
  const by = (Object.keys(GROUPINGS).find((key) => key === parameters.get("by")) ??
    "user") as Grouping;
  const { each, problem = period.problem } = splitIn(parameters, period);
  const resource = useLoad(
    problem ? null : `${period.options} ${by}`,
    (signal) =>
      call("GET /usage", { query: { ...period.bounds(), by, wasteful: MOST_WASTEFUL }, signal }),
    { everyMs: 60_000 },
  );
  return (
    <ClusterPage lead={resource.data && summary(resource.data)}>
      <Question period={period} by={by} each={each} />
      {problem ? (
        <Notice tone="wait">{problem}</Notice>
      ) : (
        <Loaded from={resource}>
          {(report) => <Answer report={report} period={period} by={by} each={each} />}
        </Loaded>
      )}
    </ClusterPage>
  );
}
