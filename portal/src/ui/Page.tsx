import type { ComponentChildren, VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { Store } from "../lib/store";

export const pageTitle = new Store("");

interface Props {
  title: string;
  /** The answer to the page's own question. */
  lead?: ComponentChildren;
  above?: ComponentChildren;
  actions?: ComponentChildren;
  narrow?: boolean;
  children?: ComponentChildren;
}

export function Page({ title, lead, above, actions, narrow, children }: Props): VNode {
  useEffect(() => pageTitle.set(title), [title]);
  return (
    <div class={narrow ? "page narrow" : "page"}>
      <header>
        <div>
          {above}
          <h1>{title}</h1>
          {lead && <p class="lead">{lead}</p>}
        </div>
        {actions && <div class="row">{actions}</div>}
      </header>
      {children}
    </div>
  );
}

export function Section({
  title,
  actions,
  children,
}: {
  title: string;
  actions?: ComponentChildren;
  children: ComponentChildren;
}): VNode {
  return (
    <section class="card stack" aria-label={title}>
      <div class="row between">
        <h2>{title}</h2>
        {actions && <div class="row">{actions}</div>}
      </div>
      {children}
    </section>
  );
}

/** Rows without a value are left out. */
export function Facts({ rows }: { rows: [string, ComponentChildren][] }): VNode {
  return (
    <dl class="facts">
      {rows
        .filter(([, value]) => value)
        .map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}

/** Takes files that are dropped anywhere on the page, and says so while they hover. */
export function DropTarget({
  text,
  take,
}: {
  text: string;
  take: (data: DataTransfer) => void;
}): VNode | null {
  const [hovering, setHovering] = useState(false);
  useEffect(() => {
    const aborter = new AbortController();
    const on = (
      name: "dragover" | "dragleave" | "drop",
      then: (event: DragEvent, data: DataTransfer) => void,
    ): void =>
      addEventListener(
        name,
        (event) => {
          // Not for translation.
          if (!event.dataTransfer?.types.includes("Files")) return;
          event.preventDefault();
          then(event, event.dataTransfer);
        },
        { signal: aborter.signal },
      );
    on("dragover", () => setHovering(true));
    on("dragleave", (event) => setHovering(event.relatedTarget !== null));
    on("drop", (_, data) => {
      setHovering(false);
      take(data);
    });
    return () => aborter.abort();
  }, [take]);
  return hovering ? <div class="drop-veil">{text}</div> : null;
}
