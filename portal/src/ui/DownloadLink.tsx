import type { ComponentChildren, VNode } from "preact";
import { Icon } from "./Icon";

/** The server marks it as an attachment. With the `download` attribute, Chromium would not honour
 * the exception that she has made for berth's own certificate. */
export function DownloadLink({
  href,
  children,
}: {
  href: string;
  children: ComponentChildren;
}): VNode {
  return (
    <a class="button" href={href} target="_blank">
      <Icon name="download" />
      {children}
    </a>
  );
}
