// Brings a draft up to date with a revision that someone applied while it was being written.
import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { ApiError } from "../../../api/client";
import type { Revision } from "../../../api/types";
import { visible } from "../../../lib/bytes";
import { t } from "../../../lib/text";
import { Dialog } from "../../../ui/actions";
import { Switch } from "../../../ui/fields";
import { Diff } from "./Diff";
import { type Choice, joinRegions, type Region, regionsOf, type Texts, textsOf } from "./draft";

interface Props {
  mine: Texts;
  base: Revision;
  theirs: Revision;
  /** The result has `theirs` as its base. */
  take: (merged: Texts, base: Revision) => void;
  onClose: () => void;
}

function Side({ title, lines }: { title: string; lines: string[] }): VNode {
  return (
    <div>
      <small>{title}</small>
      <pre class="text" tabIndex={0}>
        {lines.join("\n") || t("(nothing)")}
      </pre>
    </div>
  );
}

export function Merge({ mine, base, theirs: latest, take, onClose }: Props): VNode {
  // Her choices are for this revision. If there is yet another by now, she merges again.
  const [theirs] = useState(latest);
  const [choices, setChoices] = useState(new Map<Region, Choice>());
  const [text, hook] = useMemo(() => {
    const of = (part: keyof Texts) =>
      regionsOf(mine[part], textsOf(base)[part], textsOf(theirs)[part]);
    return [of("text"), of("hook")];
  }, []);
  const conflicts = [...text, ...hook].filter((region) => "mine" in region);
  function merge(): Promise<void> {
    if (choices.size < conflicts.length)
      return Promise.reject(new ApiError(400, t("Choose what to keep in each place.")));
    const choiceFor = (region: Region): Choice => choices.get(region) ?? "mine";
    take({ text: joinRegions(text, choiceFor), hook: joinRegions(hook, choiceFor) }, theirs);
    return Promise.resolve();
  }
  const author = visible(theirs.user ?? t("someone"));
  return (
    <Dialog
      title={t("Merge revision {revision}", { revision: theirs.revision })}
      verb={t("Merge")}
      work={merge}
      onClose={onClose}
    >
      <p class="roomy">
        {t(
          "This has changed since you began. It goes into your draft, and nothing is applied yet.",
        )}
      </p>
      <Diff before={textsOf(base)} after={textsOf(theirs)} />
      {conflicts.map((region, at) => (
        <section class="stack" aria-label={t("Conflict {number}", { number: at + 1 })}>
          <h3>{t("You both changed this place")}</h3>
          <div class="sides">
            <Side title={t("Yours")} lines={region.mine} />
            <Side title={t("Theirs, by {author}", { author })} lines={region.theirs} />
          </div>
          <div>
            <Switch
              label={t("What to keep")}
              value={choices.get(region) ?? ""}
              set={(choice) => setChoices(new Map(choices).set(region, choice as Choice))}
              options={[
                ["mine", t("Keep yours")],
                ["theirs", t("Keep theirs")],
                ["both", t("Keep both")],
              ]}
            />
          </div>
        </section>
      ))}
    </Dialog>
  );
}
