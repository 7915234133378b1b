// The view of the MCP servers.

import type { Page } from "../page";
import { ServersPanel } from "../panels/servers";

/** `claude` does not say when a server has started, or when a sign-in in the browser has ended. */
const ASK_AGAIN_MS = 1500;

export function servers(page: Page): void {
  const panel = new ServersPanel(page.send);
  let timer: number | undefined;
  const reload = () => page.panels.current === panel && panel.load();
  page.addTool(panel);
  page.commands.push({ name: "mcp", description: "Show the MCP servers", run: () => page.panels.open(panel) });
  page.on("servers", (message) => {
    panel.show(message.servers);
    clearTimeout(timer);
    const mayChange = message.servers.some(({ status, sign_in_url: url }) => status === "starting" || url);
    if (mayChange) timer = setTimeout(reload, ASK_AGAIN_MS);
  });
  let wasStarting = false;
  page.on("state", ({ status, unsupported = [] }) => {
    const canSignIn = !unsupported.includes("server_sign_in");
    if (canSignIn !== panel.canSignIn) reload();
    panel.canSignIn = canSignIn;
    if (wasStarting && status === "idle") reload();
    wasStarting = status === "starting";
  });
}
