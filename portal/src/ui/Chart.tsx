// A line over time. The chart library is fetched only by pages that show one.
import "uplot/dist/uPlot.min.css";
import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type Plot from "uplot";
import { useStore } from "../lib/store";
import { isEnglish, t } from "../lib/text";
import { cssColour, isDark } from "../lib/theme";

const HEIGHT = 150;

interface Props {
  title: string;
  /** What it shows, in words. */
  summary: string;
  xs: number[];
  ys: (number | null)[];
  /** The top of the scale, unless the line goes higher. */
  max: number;
  formatX: (x: number) => string;
  formatY: (y: number) => string;
  /** Steps between the labels along the bottom, of which one that fits is used. */
  xSteps: number[];
}

export function Chart({ title, summary, xs, ys, max, formatX, formatY, xSteps }: Props): VNode {
  const frame = useRef<HTMLDivElement>(null);
  const [pointed, setPointed] = useState<number | null>(null);
  const dark = useStore(isDark);
  const top = Math.max(max, ...ys.map((y) => y ?? 0)) || 1;

  useEffect(() => {
    let plot: Plot | undefined;
    let ended = false;
    const fit = new ResizeObserver(() =>
      plot?.setSize({ width: frame.current?.clientWidth ?? 0, height: HEIGHT }),
    );
    void import("uplot").then(({ default: uPlot }) => {
      if (ended || !frame.current) return;
      const axis = {
        stroke: cssColour("--muted"),
        // Not for translation.
        font: "12px system-ui, sans-serif",
        ticks: { show: false },
      };
      const colour = cssColour("--accent");
      plot = new uPlot(
        {
          width: frame.current.clientWidth,
          height: HEIGHT,
          padding: [10, 20, 0, 0],
          legend: { show: false },
          cursor: { y: false, drag: { x: false } },
          scales: { x: { time: false }, y: { range: [0, top] } },
          series: [
            {},
            { stroke: colour, fill: `${colour}22`, width: 2, points: { show: xs.length < 3 } },
          ],
          axes: [
            {
              ...axis,
              size: 28,
              space: isEnglish ? 70 : 100,
              incrs: xSteps,
              grid: { show: false },
              values: (_, marks) => marks.map(formatX),
            },
            {
              ...axis,
              size: 60,
              grid: { stroke: cssColour("--line"), width: 1 },
              splits: [0, top / 2, top],
              values: (_, marks) => marks.map(formatY),
            },
          ],
          hooks: { setCursor: [({ cursor }) => setPointed(cursor.idx ?? null)] },
        },
        [xs, ys],
        frame.current,
      );
      fit.observe(frame.current);
    });
    return () => {
      ended = true;
      fit.disconnect();
      plot?.destroy();
    };
  }, [dark, top, xs.join(), ys.join()]);

  const [x, y] = pointed === null ? [] : [xs[pointed], ys[pointed]];
  return (
    <figure class="chart">
      <figcaption>
        <b>{title}</b>
        <span>
          {x === undefined || y == null
            ? summary
            : t("{value} at {time}", { value: formatY(y), time: formatX(x) })}
        </span>
      </figcaption>
      <div ref={frame} style={{ height: HEIGHT }} aria-hidden="true" />
    </figure>
  );
}
