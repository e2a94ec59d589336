// A job's log: from its node, or out of its results if it ran in a scratch folder.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { ApiError, apiUrl, send } from "../../api/client";
import { blobText, jobLog } from "../../api/logs";
import { useLoad } from "../../api/resource";
import type { Job } from "../../api/types";
import { visible } from "../../lib/bytes";
import { MIB, size } from "../../lib/format";
import { readTar } from "../../lib/tar";
import { t } from "../../lib/text";
import { DownloadLink } from "../../ui/DownloadLink";
import { Switch } from "../../ui/fields";
import { Icon } from "../../ui/Icon";
import { TextPages } from "../../ui/Log";
import { Section } from "../../ui/Page";
import { saveBlob } from "../../ui/Preview";
import { Loaded } from "../../ui/states";
import { nameOf } from "../files/paths";
import { hasEnded } from "./words";

// Finding the log may take all of the results, so larger ones are searched only on request.
const SEARCHED_UNASKED = 64 * MIB;

interface Props {
  job: Job;
  stderr: boolean;
}

const pathOf = ({ job, stderr }: Props): string => (stderr ? job.error : job.output) ?? "";

/** What the log may be called among the results. A transferred job's has a name of berth's own. */
function namesInResults(props: Props): string[] {
  const path = pathOf(props);
  const name = path.startsWith("/") ? nameOf(path) : path.replace(/^(\.\/)+/, "");
  return [name, props.stderr ? ".berth-error" : ".berth-output"];
}

async function extractLog(props: Props, signal: AbortSignal): Promise<Blob> {
  const names = namesInResults(props);
  const path = { job: props.job.ref };
  const { body } = await send("GET /jobs/{job}/results.tar.gz", { path, signal });
  if (body)
    for await (const { contents } of readTar(body, (name) => names.includes(name)))
      if (contents) return contents;
  throw new ApiError(
    410,
    t("The job's results have no file {path}.", { path: visible(pathOf(props)) }),
  );
}

function LogInResults(props: Props): VNode {
  const { job } = props;
  const packed = job.results_bytes ?? 0;
  const [isWanted, setIsWanted] = useState(false);
  const isSearched = isWanted || packed <= SEARCHED_UNASKED;
  const log = useLoad(isSearched ? pathOf(props) : null, (signal) => extractLog(props, signal));
  if (!isSearched)
    return (
      <div class="row between">
        <span class="muted">
          {t("The log is among its {size} of results.", { size: size(packed) })}
        </span>
        <button onClick={() => setIsWanted(true)}>{t("Read the log")}</button>
      </div>
    );
  return (
    <Loaded from={log}>
      {(blob) => (
        <TextPages
          source={blobText(pathOf(props), blob)}
          label={t("Output of {job}", { job: job.ref })}
        >
          <div class="row end">
            <button onClick={() => saveBlob(pathOf(props), blob)}>
              <Icon name="download" />
              {t("Download the log")}
            </button>
          </div>
        </TextPages>
      )}
    </Loaded>
  );
}

export function Output({ job }: { job: Job }): VNode {
  const [stream, setStream] = useState("");
  const stderr = !!stream;
  const isRunning = !hasEnded(job) && job.state !== "pending";
  const query = { stderr, download: true };
  return (
    <Section
      title={t("Output")}
      actions={
        job.error !== job.output && (
          <Switch
            label={t("Stream")}
            value={stream}
            set={setStream}
            options={[
              ["", t("Output")],
              ["errors", t("Errors")],
            ]}
          />
        )
      }
    >
      <TextPages
        key={`${job.attempts} ${stream}`}
        source={jobLog(job.ref, stderr, isRunning)}
        label={t("Output of {job}", { job: job.ref })}
        instead={({ code }) =>
          code === "output_in_results" ? <LogInResults job={job} stderr={stderr} /> : null
        }
      >
        <div class="row end">
          <DownloadLink href={apiUrl("GET /jobs/{job}/logs", { path: { job: job.ref }, query })}>
            {t("Download the log")}
          </DownloadLink>
        </div>
      </TextPages>
    </Section>
  );
}
