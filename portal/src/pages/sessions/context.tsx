// The user's sessions. Every page follows them, so that a warning reaches her wherever she is.
import { type ComponentChildren, createContext, type VNode } from "preact";
import { useContext } from "preact/hooks";
import { createOnce } from "../../api/once";
import { type LoadOptions, type Resource, useGet } from "../../api/resource";
import type { Choices, Reply, Session } from "../../api/types";
import { said } from "../../api/wording";
import { navigate } from "../../lib/router";
import { toast } from "../../ui/actions";
import type { IconName } from "../../ui/Icon";

type Sessions = Resource<Reply<"GET /sessions">>;

const context = createContext<Sessions>({
  data: undefined,
  error: undefined,
  outdated: true,
  reload: () => undefined,
});

// It also polls, because a change in a GPU's load or a node's link raises no such event.
const FOLLOWING: LoadOptions = { topics: ["sessions"], everyMs: 5000, whileHidden: true };

export function SessionsProvider({ children }: { children: ComponentChildren }): VNode {
  const sessions = useGet("GET /sessions", {}, FOLLOWING);
  return <context.Provider value={sessions}>{children}</context.Provider>;
}

export function useSessions(): Sessions {
  return useContext(context);
}

export function useSession(id: number): Resource<Session> {
  return useGet("GET /sessions/{session}", { path: { session: id } }, FOLLOWING);
}

/** Goes to where a session that has just been started can be seen. */
export function showSession(id: number, isTerminal: boolean): void {
  navigate(isTerminal ? `/sessions/${id}/terminal` : "/sessions");
}

export async function startSession(choices: Choices): Promise<number> {
  const receipt = await createOnce("POST /sessions", choices);
  receipt.messages.map(said).forEach(toast);
  return receipt.id;
}

export function appIcon(app: string): IconName {
  const icons = new Map<string, IconName>([
    ["jupyterlab", "notebook"],
    ["notebook", "notebook"],
    ["terminal", "terminal"],
    ["code-server", "code"],
    ["rstudio", "code"],
    ["tensorboard", "chart"],
  ]);
  return icons.get(app) ?? "sessions";
}
