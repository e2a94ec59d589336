import "./styles/base.css";
import "./styles/controls.css";
import "./styles/layout.css";
import "./styles/parts.css";
import "./styles/pages.css";
import "./lib/theme";
import { render, type VNode } from "preact";
import { cluster, loadCluster } from "./api/client";
import { useLoad } from "./api/resource";
import { useAddress } from "./lib/router";
import { useStore } from "./lib/store";
import { language, t } from "./lib/text";
import { LinkLogin, Login, LoginFrame } from "./pages/account/Login";
import { LoginAgain } from "./pages/account/LoginAgain";
import { SignIn } from "./pages/account/SignIn";
import { TerminalLogin } from "./pages/account/TerminalLogin";
import { Shell } from "./Shell";
import { SiteProvider } from "./ui/site";
import { ErrorNotice } from "./ui/states";

function Portal(): VNode | null {
  const about = useStore(cluster);
  const { error } = useLoad("cluster", loadCluster, { topics: ["config"] });
  const { pathname } = useAddress();
  const secret = /^\/login\/([\w.-]+)$/.exec(pathname)?.[1];
  if (about === undefined && !error) return null;
  if (about === undefined)
    return (
      <LoginFrame title={t("Waiting for the cluster")}>
        <ErrorNotice error={error} />
      </LoginFrame>
    );
  if (secret) return <LinkLogin secret={secret} />;
  if (pathname === "/sign-in") return <SignIn />;
  if (!about) return <Login />;
  return (
    <LoginAgain>
      {pathname === "/terminal-login" ? <TerminalLogin /> : <Shell key={about.user} />}
    </LoginAgain>
  );
}

document.documentElement.lang = language.tag;
render(
  <SiteProvider>
    <Portal />
  </SiteProvider>,
  document.body,
);
