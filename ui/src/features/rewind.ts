// Going back to an earlier prompt.

import type { Page } from "../page";
import { RewindPanel } from "../panels/rewind";
import { iconButton } from "../view/dom";

export function rewind(page: Page): void {
  const panel = new RewindPanel(page.send, page.relative, page.backToConversation);
  const open = (prompt?: string) => {
    panel.choose(prompt);
    page.panels.open(panel);
  };
  page.addTool(panel);
  page.commands.push({
    name: "rewind",
    aliases: ["checkpoint", "fork"],
    description: "Go back to an earlier prompt, or fork from it",
    run: () => open(),
  });
  page.transcript.onPrompt((entry, { id }) => {
    entry.append(iconButton("undo", "Rewind or fork from here", () => open(id), { class: "icon-button rewind-here" }));
  });

  page.on("reset", () => panel.clear());
  page.on("user", (message) => !message.retry && panel.prompted(message));
  let isStale = false;
  for (const type of ["change", "undone", "redone"] as const) page.on(type, () => (isStale = true));
  page.afterBatch(() => {
    if (isStale && page.panels.current === panel) panel.count();
    isStale = false;
  });
  page.on("tally", ({ prompt, tally }) => prompt && panel.counted(prompt, tally));
  page.on("state", ({ status }) => {
    if (panel.setWorking(status === "working") && page.panels.current === panel) panel.load();
  });
}
