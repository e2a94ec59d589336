// A job's output or another long text, with its colours, a page at a time.
import "./log.css";
import Anser from "anser";
import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { ApiError } from "../api/client";
import { jobLog, type Piece, type TextSource } from "../api/logs";
import { size } from "../lib/format";
import { settle } from "../lib/terminalText";
import { t } from "../lib/text";
import { ErrorNotice, ErrorText } from "./states";
import { endOf, type Place, type TextPage, useTextPage } from "./textPage";

const PAGE_BYTES = 256 * 1024;
const BRIEF_BYTES = 16 * 1024;

function colour(text: string): ComponentChildren {
  return Anser.ansiToJson(text, { remove_empty: true }).map(({ content, fg, bg, decorations }) => {
    if (!fg && !bg && !decorations.length) return content;
    const style = { "--fg": fg && `rgb(${fg})`, "--bg": bg && `rgb(${bg})` };
    const classes = [fg && "fg", bg && "bg", ...decorations].filter(Boolean);
    return (
      <span class={classes.map((name) => `ansi-${name}`).join(" ")} style={style}>
        {content}
      </span>
    );
  });
}

/** What is shown while there is no output. */
function placeholder({ piece, error }: TextPage, isGrowing: boolean): VNode | string {
  if (error) return <ErrorText error={error} />;
  if (!piece) return t("Reading…");
  if (piece.start || endOf(piece) < piece.size) return t("This part has only blank lines.");
  return isGrowing ? t("Nothing has been printed yet.") : t("Nothing was printed.");
}

interface TextProps {
  page: TextPage;
  label: string;
  isGrowing: boolean;
  /** Show only this many lines from the end. */
  lines?: number;
}

function Text({ page, label, isGrowing, lines }: TextProps): VNode {
  const { piece, place } = page;
  const frame = useRef<HTMLPreElement>(null);
  const staysAtEnd = useRef(true);
  const text = useMemo(() => {
    const all = settle(new TextDecoder().decode(piece?.bytes));
    return all.length ? colour(all.slice(lines ? -lines : 0).join("\n")) : null;
  }, [piece]);
  useLayoutEffect(() => {
    staysAtEnd.current = typeof place !== "object" || "until" in place;
    frame.current?.scrollTo(0, 0);
  }, [place]);
  useLayoutEffect(() => {
    if (staysAtEnd.current) frame.current?.scrollTo(0, frame.current.scrollHeight);
  }, [piece]);
  return (
    <>
      <pre
        ref={frame}
        class={lines ? "text log brief" : "text log"}
        tabIndex={0}
        role="region"
        aria-label={label}
        onScroll={({ currentTarget: pre }) =>
          (staysAtEnd.current = pre.scrollHeight - pre.scrollTop - pre.clientHeight < 30)
        }
      >
        {text ?? <span class="muted">{placeholder(page, isGrowing)}</span>}
      </pre>
      {text && <ErrorNotice error={page.error} />}
    </>
  );
}

function describe(piece: Piece): string {
  const [part, whole] = [size(piece.bytes.length), size(piece.size)];
  if (!piece.start) return t("This is the first {part} of {whole}.", { part, whole });
  if (endOf(piece) >= piece.size) return t("This is the last {part} of {whole}.", { part, whole });
  return t("This is {part} of {whole}, from {start} on.", {
    part,
    whole,
    start: size(piece.start),
  });
}

function Pager({
  piece,
  place,
  goTo,
}: {
  piece: Piece;
  place: Place;
  goTo: (place: Place) => void;
}): VNode | null {
  const isLast = endOf(piece) >= piece.size;
  if (!piece.start && isLast) return null;
  const step = (text: string, to: Place, disabled: boolean): VNode => (
    <button data-repeats disabled={disabled} onClick={() => goTo(to)}>
      {text}
    </button>
  );
  return (
    <div class="row between">
      <span class="muted">{describe(piece)}</span>
      <div class="row">
        {step(t("page::Start"), { from: 0 }, !piece.start)}
        {step(t("Earlier"), { until: piece.start }, !piece.start)}
        {step(t("Later"), { from: endOf(piece) }, isLast)}
        {step(t("page::End"), "end", place === "end")}
      </div>
    </div>
  );
}

interface PagesProps {
  source: TextSource;
  label: string;
  first?: Place;
  /** Beneath the text, once there is some. */
  children?: ComponentChildren;
  /** May give something to show in place of it all. */
  instead?: (error: ApiError) => VNode | null;
}

export function TextPages({ source, label, first = "end", children, instead }: PagesProps): VNode {
  const [place, goTo] = useState(first);
  const page = useTextPage(source, place, PAGE_BYTES);
  return (
    (page.error && instead?.(page.error)) ?? (
      <>
        {page.piece && <Pager piece={page.piece} place={place} goTo={goTo} />}
        <Text page={page} label={label} isGrowing={!!source.follow} />
        {!!page.piece?.size && children}
      </>
    )
  );
}

interface Props {
  job: string | number;
  follow: boolean;
  stderr?: boolean;
  lines: number;
}

/** The last few lines of a job's output. */
export function Log({ job, follow, stderr = false, lines }: Props): VNode {
  const page = useTextPage(jobLog(job, stderr, follow), "end", BRIEF_BYTES);
  return (
    <Text page={page} label={t("Output of {job}", { job })} isGrowing={follow} lines={lines} />
  );
}
