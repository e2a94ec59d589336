import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { useGet } from "../../../api/resource";
import type { Revision } from "../../../api/types";
import { visible } from "../../../lib/bytes";
import { moment } from "../../../lib/format";
import { t } from "../../../lib/text";
import { Dialog } from "../../../ui/actions";
import { Section } from "../../../ui/Page";
import { Loaded } from "../../../ui/states";
import { Diff } from "./Diff";
import { textsOf } from "./draft";

const PAGE = 10;

function Changes({ revision, onClose }: { revision: Revision; onClose: () => void }): VNode {
  const both = useGet("GET /config/history", { query: { from: revision.revision, limit: 2 } });
  return (
    <Dialog
      title={t("What revision {revision} changed", { revision: revision.revision })}
      onClose={onClose}
    >
      <p class="roomy muted">
        {t("Applied by {user}, {time}", {
          user: visible(revision.user ?? ""),
          time: moment(revision.applied_ms),
        })}
      </p>
      <Loaded from={both}>
        {({ revisions }) => <Diff before={textsOf(revisions[1])} after={textsOf(revision)} />}
      </Loaded>
    </Dialog>
  );
}

export function History({
  inForce,
  load,
}: {
  inForce: number;
  load: (revision: Revision) => void;
}): VNode {
  const [from, setFrom] = useState<number>();
  const [opened, setOpened] = useState<Revision>();
  const history = useGet(
    "GET /config/history",
    { query: { from, limit: PAGE } },
    { topics: ["config"] },
  );
  const older = history.data?.next;
  return (
    <Section title={t("History")}>
      <Loaded from={history}>
        {({ revisions }) =>
          revisions.length ? (
            <ul class="list">
              {revisions.map((each) => (
                <li key={each.revision}>
                  <div>
                    <b>{t("Revision {revision}", { revision: each.revision })}</b>
                    <small>
                      {visible(each.user ?? "")} · {moment(each.applied_ms)}
                    </small>
                  </div>
                  <div class="row">
                    <button
                      aria-label={t("Changes of revision {revision}", { revision: each.revision })}
                      onClick={() => setOpened(each)}
                    >
                      {t("Changes")}
                    </button>
                    {each.revision !== inForce && (
                      <button
                        aria-label={t("Load revision {revision}", { revision: each.revision })}
                        onClick={() => load(each)}
                      >
                        {t("Load")}
                      </button>
                    )}
                  </div>
                </li>
              ))}
            </ul>
          ) : (
            <p class="muted">{t("Nothing has been applied yet.")}</p>
          )
        }
      </Loaded>
      {(from || older) && (
        <div class="row end">
          <button disabled={!from} onClick={() => setFrom(undefined)}>
            {t("Newest")}
          </button>
          <button data-repeats disabled={!older} onClick={() => setFrom(older ?? undefined)}>
            {t("Older")}
          </button>
        </div>
      )}
      {opened && <Changes revision={opened} onClose={() => setOpened(undefined)} />}
    </Section>
  );
}
