// A workflow's stages as boxes, with an arrow from each to those that wait for it.
import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { series } from "../../lib/format";
import { useUniqueId } from "../../lib/ids";
import { useLoad } from "../../api/resource";
import { visible } from "../../lib/bytes";
import { navigate } from "../../lib/router";
import { stateName } from "../../lib/states";
import { t } from "../../lib/text";
import { Loaded } from "../../ui/states";
import type { Box, layOut } from "./layout";
import { type Stage, stageNote } from "./words";

// With more, the layout takes seconds and shows only a tangle.
const MOST_ARROWS = 600;
const LONGEST_LABEL = 26;
const LETTER_WIDTH = 8;
const HEIGHT = 46;
const JOIN_SIZE = 10;
// A box has room for any of these, so that the drawing keeps its shape as they change.
const STATES: Stage["state"][] = [
  "waiting",
  "queued",
  "held",
  "running",
  "completed",
  "failed",
  "cancelled",
  "blocked",
];

function labelOf({ name }: Stage): string {
  const letters = Array.from(visible(name));
  const half = LONGEST_LABEL / 2;
  // Generated names differ at their end as often as at their start.
  return letters.length > LONGEST_LABEL
    ? [...letters.slice(0, half - 1), "…", ...letters.slice(-half)].join("")
    : letters.join("");
}

/** A Japanese letter is as wide as two. */
const lettersIn = (text: string): number => text.replace(/[\u3000-\u9fff]/g, "..").length;

function boxOf(stage: Stage): Box {
  const width =
    Math.max(...[labelOf(stage), ...STATES.map(stateName)].map(lettersIn)) * LETTER_WIDTH + 24;
  const size = stage.join ? { width: JOIN_SIZE, height: JOIN_SIZE } : { width, height: HEIGHT };
  return { name: stage.name, after: stage.after, ...size };
}

/** The router follows only HTML's links. */
function follow(event: MouseEvent & { currentTarget: Element }): void {
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  navigate(event.currentTarget.getAttribute("href") ?? "");
}

function StageBox({ stage }: { stage: Stage }): VNode {
  const { width, height } = boxOf(stage);
  if (stage.join) return <circle class="join" r={JOIN_SIZE / 2} />;
  const after = stage.after.length
    ? t("after {stages}", { stages: visible(series(stage.after)) })
    : "";
  const title = [`${visible(stage.name)}: ${stateName(stage.state)}`, stageNote(stage), after];
  const box = (
    <g class={`stage ${stage.state}`}>
      <title>{title.filter(Boolean).join("; ")}</title>
      <rect x={-width / 2} y={-height / 2} width={width} height={height} rx="8" />
      <text y="-3">{labelOf(stage)}</text>{" "}
      <text y="14" class="state">
        {stateName(stage.state)}
      </text>
    </g>
  );
  return stage.job === null ? (
    box
  ) : (
    <a
      href={`/jobs/${stage.job}`}
      onClick={follow}
      aria-label={`${visible(stage.name)}: ${stateName(stage.state)}`}
    >
      {box}
    </a>
  );
}

function Drawing({ stages, place }: { stages: Stage[]; place: typeof layOut }): VNode {
  const head = useUniqueId();
  const boxes = stages.map(boxOf);
  // The states change all the time, and the shape seldom.
  const { width, height, middles, arrows } = useMemo(() => place(boxes), [JSON.stringify(boxes)]);
  const frame = useRef<HTMLDivElement>(null);
  // It opens where the action is, and after that only its reader scrolls it.
  useLayoutEffect(() => {
    const [focus] = ["failed", "running", "queued"].flatMap(
      (wanted) => middles[stages.findIndex(({ state }) => state === wanted)] ?? [],
    );
    const view = frame.current;
    if (focus && view)
      view.scrollTo(focus.x - view.clientWidth / 2, focus.y - view.clientHeight / 2);
  }, []);
  return (
    <div
      ref={frame}
      class="stage-graph"
      tabIndex={0}
      role="group"
      aria-label={t("Graph of the stages")}
    >
      <svg width={width} height={height}>
        <marker
          id={head}
          viewBox="0 0 8 8"
          refX="8"
          refY="4"
          markerWidth="6"
          markerHeight="6"
          orient="auto"
        >
          <path d="M0,0 L8,4 L0,8 z" />
        </marker>
        {arrows.map((path, at) => (
          <path key={at} class="arrow" d={path} marker-end={`url(#${head})`} />
        ))}
        {stages.map((stage, at) => (
          <g key={stage.name} transform={`translate(${middles[at]?.x},${middles[at]?.y})`}>
            <StageBox stage={stage} />
          </g>
        ))}
      </svg>
    </div>
  );
}

export function StageGraph({ stages }: { stages: Stage[] }): VNode {
  const library = useLoad("layout", () => import("./layout"));
  if (stages.reduce((sum, { after }) => sum + after.length, 0) > MOST_ARROWS)
    return <p class="muted">{t("These stages have too many dependencies to draw.")}</p>;
  return (
    <Loaded from={library}>{({ layOut }) => <Drawing stages={stages} place={layOut} />}</Loaded>
  );
}
