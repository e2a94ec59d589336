import type { VNode } from "preact";
import { visible } from "../../lib/bytes";
import { partOf, size } from "../../lib/format";
import { useStore } from "../../lib/store";
import { t } from "../../lib/text";
import { Icon } from "../../ui/Icon";
import { ErrorText, Meter, Notice } from "../../ui/states";
import { nameOf } from "./paths";
import { cancelAllUploads, forget, isUnderWay, retry, type Upload, uploads } from "./uploads";

function named(some: Upload[]): string {
  return some.length === 1
    ? visible(nameOf(some[0]?.path ?? ""))
    : t("{count, plural, one {# file} other {# files}}", { count: some.length });
}

function title(all: Upload[], done: Upload[]): string {
  if (all.some(isUnderWay)) return t("Uploading {files}", { files: named(all) });
  if (done.length === all.length) return t("Uploaded {files}", { files: named(all) });
  return t("Uploaded {done, number} of {all, plural, one {# file} other {# files}}", {
    done: done.length,
    all: all.length,
  });
}

export function UploadPanel(): VNode | null {
  const all = useStore(uploads);
  const inState = (state: Upload["state"]): Upload[] =>
    all.filter((upload) => upload.state === state);
  const [done, exists, failed] = [inState("done"), inState("exists"), inState("failed")];
  const total = all.reduce((sum, { file }) => sum + file.size, 0);
  const sent = all.reduce((sum, upload) => sum + upload.sent, 0);
  const busy = all.some(isUnderWay);
  if (!all.length) return null;
  return (
    <section class="card stack uploads" aria-label={t("Uploads")}>
      <div class="row between">
        <h2 class="name" aria-live="polite">
          {title(all, done)}
        </h2>
        <button
          class="quiet"
          aria-label={busy ? t("Cancel the uploads") : t("Dismiss")}
          onClick={cancelAllUploads}
        >
          <Icon name="cross" />
        </button>
      </div>
      {busy && (
        <Meter
          label={
            inState("waiting").length
              ? t("Waiting for the cluster…")
              : t("{done, number} of {all, number} done", { done: done.length, all: all.length })
          }
          text={partOf(size(sent), size(total))}
          value={sent}
          max={total}
        />
      )}
      {exists.length > 0 && (
        <>
          <Notice tone="wait">
            {t("{count, plural, one {{name} is} other {# files are}} there already.", {
              count: exists.length,
              name: named(exists),
            })}
          </Notice>
          <div class="row end">
            <button onClick={() => forget(exists)}>{t("Skip")}</button>
            <button onClick={() => retry(exists, true)}>{t("Replace")}</button>
          </div>
        </>
      )}
      {failed[0]?.error && (
        <>
          <Notice tone="bad">
            <ErrorText error={failed[0].error} />{" "}
            {failed.length > 1 &&
              t("{count, plural, one {# other} other {# others}} failed too.", {
                count: failed.length - 1,
              })}
          </Notice>
          <div class="row end">
            <button onClick={() => retry(failed, false)}>{t("Try again")}</button>
          </div>
        </>
      )}
    </section>
  );
}
