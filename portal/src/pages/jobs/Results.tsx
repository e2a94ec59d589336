// The files that a job sent back, its output among them.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { apiUrl, send } from "../../api/client";
import { useLoad } from "../../api/resource";
import type { Job } from "../../api/types";
import { visible } from "../../lib/bytes";
import { GIB, MIB, size } from "../../lib/format";
import { gunzip, readTar, tarEntries, type TarFile } from "../../lib/tar";
import { t } from "../../lib/text";
import { ActionButton } from "../../ui/actions";
import { DownloadLink } from "../../ui/DownloadLink";
import { Icon } from "../../ui/Icon";
import { Section } from "../../ui/Page";
import { Preview, saveBlob } from "../../ui/Preview";
import { Loaded } from "../../ui/states";

// A listing reads the whole archive, so a larger one is listed only on request.
const LISTED_UNASKED = 64 * MIB;
const MAX_FILES = 1000;
const LARGEST_SHOWN = 4 * MIB;
// A zip is made in the browser, which has to hold all of it before it is saved.
const LARGEST_ZIPPED = GIB;

const ARCHIVE = "GET /jobs/{job}/results.tar.gz";

async function* filesOf(
  job: Job,
  wanted: string | null,
  signal?: AbortSignal,
): AsyncGenerator<TarFile> {
  const { body } = await send(ARCHIVE, { path: { job: job.ref }, signal });
  if (body) yield* readTar(body, (name) => name === wanted);
}

async function list(job: Job, signal: AbortSignal): Promise<TarFile[]> {
  const files = [];
  for await (const file of filesOf(job, null, signal)) {
    files.push(file);
    if (files.length > MAX_FILES) break;
  }
  return files;
}

async function extract(job: Job, name: string, signal?: AbortSignal): Promise<Blob> {
  for await (const { contents } of filesOf(job, name, signal)) if (contents) return contents;
  throw new Error(t("The file is no longer among the results."));
}

async function saveAsZip(job: Job): Promise<void> {
  const { zipTar } = await import("../../lib/zip");
  const { body } = await send(ARCHIVE, { path: { job: job.ref } });
  if (body) saveBlob(`berth-${job.ref}.zip`, await zipTar(tarEntries(gunzip(body))));
}

function Shown({ job, file }: { job: Job; file: TarFile }): VNode {
  const fits = file.size <= LARGEST_SHOWN;
  const contents = useLoad(fits ? file.name : null, (signal) => extract(job, file.name, signal));
  return (
    <>
      <div class="row between">
        <h3 class="name">{visible(file.name)}</h3>
        <ActionButton
          work={async () => saveBlob(file.name, contents.data ?? (await extract(job, file.name)))}
        >
          <Icon name="download" />
          {t("Download")}
        </ActionButton>
      </div>
      {fits ? (
        <Loaded from={contents}>{(blob) => <Preview name={file.name} contents={blob} />}</Loaded>
      ) : (
        <p class="muted">{t("It is too large to show here.")}</p>
      )}
    </>
  );
}

function Files({ job, files }: { job: Job; files: TarFile[] }): VNode {
  // The page shows the log already.
  const [chosen, choose] = useState(
    files.find(({ name }) => !job.output?.endsWith(name)) ?? files[0],
  );
  if (!chosen) return <p class="muted">{t("It made no files.")}</p>;
  return (
    <>
      <ul class="picker">
        {files.slice(0, MAX_FILES).map((file) => (
          <li key={file.name}>
            <button aria-pressed={file === chosen} onClick={() => choose(file)}>
              <Icon name="file" />
              <span class="name">{visible(file.name)}</span>
              <small>{size(file.size)}</small>
            </button>
          </li>
        ))}
      </ul>
      {files.length > MAX_FILES && (
        <p class="muted">
          {t("These are the first {most, number}. The download has them all.", { most: MAX_FILES })}
        </p>
      )}
      <Shown job={job} file={chosen} />
    </>
  );
}

export function Results({ job }: { job: Job }): VNode {
  const packed = job.results_bytes ?? 0;
  const [wanted, setWanted] = useState(packed <= LISTED_UNASKED);
  const files = useLoad(wanted ? job.ref : null, (signal) => list(job, signal));
  return (
    <Section
      title={t("Results")}
      actions={
        <>
          {packed <= LARGEST_ZIPPED && (
            <ActionButton work={() => saveAsZip(job)}>
              <Icon name="download" />
              {t("Download all as .zip")}
            </ActionButton>
          )}
          <DownloadLink href={apiUrl(ARCHIVE, { path: { job: job.ref } })}>
            {packed <= LARGEST_ZIPPED
              ? t("As .tar.gz ({size})", { size: size(packed) })
              : t("Download all as .tar.gz ({size})", { size: size(packed) })}
          </DownloadLink>
        </>
      }
    >
      {wanted ? (
        <Loaded from={files}>{(data) => <Files job={job} files={data} />}</Loaded>
      ) : (
        <div class="row">
          <button onClick={() => setWanted(true)}>{t("List the files")}</button>
        </div>
      )}
    </Section>
  );
}
