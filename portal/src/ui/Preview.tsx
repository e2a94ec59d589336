// A file's contents, as text or as a picture. Nothing in it is ever run.
import type { VNode } from "preact";
import { useEffect, useMemo } from "preact/hooks";
import { useLoad } from "../api/resource";
import { visible } from "../lib/bytes";
import { t } from "../lib/text";
import { Empty, Loaded } from "./states";

// Not SVG, which can hold scripts.
const PICTURES: Record<string, string> = {
  png: "image/png",
  jpg: "image/jpeg",
  jpeg: "image/jpeg",
  gif: "image/gif",
  webp: "image/webp",
};

export function pictureType(name: string): string | undefined {
  const suffix = name.slice(name.lastIndexOf(".") + 1).toLowerCase();
  return Object.hasOwn(PICTURES, suffix) ? PICTURES[suffix] : undefined;
}

function Picture({ name, contents }: { name: string; contents: Blob }): VNode {
  const url = useMemo(
    () => URL.createObjectURL(contents.slice(0, contents.size, pictureType(name))),
    [contents],
  );
  useEffect(() => () => URL.revokeObjectURL(url), [url]);
  return <img class="picture" src={url} alt={visible(name)} />;
}

function Text({ name, contents }: { name: string; contents: Blob }): VNode {
  return (
    <Loaded from={useLoad(`${name} ${contents.size}`, () => contents.text())}>
      {(text) =>
        text.includes("\0") ? (
          <Empty icon="file" title={t("This is not text")}>
            <p>{t("Download it to open it.")}</p>
          </Empty>
        ) : (
          <pre class="text" tabIndex={0} role="region" aria-label={visible(name)}>
            {text || <span class="muted">{t("The file is empty.")}</span>}
          </pre>
        )
      }
    </Loaded>
  );
}

export function Preview(props: { name: string; contents: Blob }): VNode {
  return pictureType(props.name) ? <Picture {...props} /> : <Text {...props} />;
}

export function saveBlob(name: string, contents: Blob): void {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(contents.slice(0, contents.size, "application/octet-stream"));
  link.download = name.slice(name.lastIndexOf("/") + 1);
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
