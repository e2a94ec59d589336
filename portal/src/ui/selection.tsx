// Choosing rows of a table, and the bar of buttons that act on them.
import "./selection.css";
import type { ComponentChildren, VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { t } from "../lib/text";
import { Icon } from "./Icon";

export interface Selection<Row> {
  /** Those to show. */
  rows: Row[];
  /** Only rows that are shown, so that nothing is acted on unseen. */
  chosen: Row[];
  isAll: boolean;
  allows: (row: Row) => boolean;
  has: (row: Row) => boolean;
  /** With `asRange`, also the rows between this one and the last that was toggled. */
  toggle: (row: Row, asRange: boolean) => void;
  chooseAll: () => void;
  clear: () => void;
}

interface Options<Row> {
  allows?: (row: Row) => boolean;
  /** For a list that changes by itself: its rows stay as they are while any is chosen. */
  standsStill?: boolean;
}

export function useSelection<Row>(
  latest: Row[],
  keyOf: (row: Row) => string,
  { allows = () => true, standsStill }: Options<Row> = {},
): Selection<Row> {
  const [picked, setPicked] = useState({ keys: new Set<string>(), from: latest });
  const lastKey = useRef<string>();
  const rows = standsStill && picked.keys.size ? picked.from : latest;
  const allowed = rows.filter(allows);
  const has = (row: Row): boolean => picked.keys.has(keyOf(row));
  const chosen = allowed.filter(has);
  const choose = (some: Row[]): void => setPicked({ keys: new Set(some.map(keyOf)), from: rows });
  function toggle(row: Row, asRange: boolean): void {
    const at = allowed.indexOf(row);
    const last = asRange ? allowed.findIndex((other) => keyOf(other) === lastKey.current) : -1;
    const span = last < 0 ? [row] : allowed.slice(Math.min(at, last), Math.max(at, last) + 1);
    lastKey.current = keyOf(row);
    choose(has(row) ? chosen.filter((other) => !span.includes(other)) : [...chosen, ...span]);
  }
  return {
    rows,
    chosen,
    isAll: chosen.length > 0 && chosen.length === allowed.length,
    allows,
    has,
    toggle,
    chooseAll: () => choose(allowed),
    clear: () => choose([]),
  };
}

/** The first cell of the table's heading. */
export function TickAll<Row>({ selection }: { selection: Selection<Row> }): VNode {
  const { rows, chosen, isAll, allows, chooseAll, clear } = selection;
  return (
    <td class="tick">
      <input
        type="checkbox"
        aria-label={t("Select all")}
        disabled={!rows.some(allows)}
        checked={isAll}
        indeterminate={!isAll && chosen.length > 0}
        onChange={isAll ? clear : chooseAll}
      />
    </td>
  );
}

/** The first cell of a row. */
export function Tick<Row>({
  selection,
  row,
  name,
}: {
  selection: Selection<Row>;
  row: Row;
  name: string;
}): VNode {
  return (
    <td class="tick">
      <input
        type="checkbox"
        aria-label={t("Select {name}", { name })}
        disabled={!selection.allows(row)}
        checked={selection.has(row)}
        onClick={(event) => selection.toggle(row, event.shiftKey)}
      />
    </td>
  );
}

export function SelectionBar<Row>({
  selection,
  text = t("{count, number} selected", { count: selection.chosen.length }),
  children,
}: {
  selection: Selection<Row>;
  text?: string;
  children: ComponentChildren;
}): VNode | null {
  if (!selection.chosen.length) return null;
  return (
    <div class="row selection" role="group" aria-label={t("Selection")}>
      <b>{text}</b>
      {children}
      <button class="quiet" aria-label={t("Select none")} onClick={selection.clear}>
        <Icon name="cross" />
      </button>
    </div>
  );
}
