// The site's own name, logo and notice, which are also shown before the login.
import "./site.css";
import { type ComponentChildren, createContext, type VNode } from "preact";
import { useContext } from "preact/hooks";
import { useGet } from "../api/resource";
import type { Reply } from "../api/types";
import { Logo } from "./Icon";
import { Notice } from "./states";

type Site = Partial<Reply<"GET /site">>;

const context = createContext<Site>({});

export function SiteProvider({ children }: { children: ComponentChildren }): VNode {
  // The login page gets no events, so it also polls.
  const { data } = useGet("GET /site", {}, { topics: ["config"], everyMs: 60_000 });
  return <context.Provider value={data ?? {}}>{children}</context.Provider>;
}

export function useSite(): Site {
  return useContext(context);
}

/** `otherwise` is shown if the site has no name. */
export function Brand({ otherwise }: { otherwise?: string | null }): VNode {
  const { name, logo } = useSite();
  return (
    <>
      {logo ? <img class="site-logo" src={logo} alt="" /> : <Logo />}
      <span class="site-name">{name || otherwise}</span>
    </>
  );
}

export function SiteNotice(): VNode | null {
  const { notice } = useSite();
  if (!notice) return null;
  return (
    <Notice tone="wait">
      <span class="site-notice">{notice}</span>
    </Notice>
  );
}
