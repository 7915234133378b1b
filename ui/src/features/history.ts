// The project's earlier conversations.

import type { Page } from "../page";
import { HistoryPanel } from "../panels/history";

export function history(page: Page): void {
  const panel = new HistoryPanel(page.send, page.backToConversation);
  page.addTool(panel);
  page.on("conversations", (message) => panel.show(message));
  page.commands.push({
    name: "resume",
    aliases: ["continue"],
    description: "Go on with an earlier conversation",
    run: () => page.panels.open(panel),
  });
}
