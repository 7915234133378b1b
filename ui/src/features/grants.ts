// The saved approvals.

import type { Page } from "../page";
import { GrantsPanel } from "../panels/grants";

export function grants(page: Page): void {
  const panel = new GrantsPanel(page.send, page.relative);
  page.addTool(panel);
  page.on("grants", (message) => panel.show(message.grants));
  page.commands.push({
    name: "permissions",
    aliases: ["allowed-tools"],
    description: "Show and revoke saved approvals",
    run: () => page.panels.open(panel),
  });
}
