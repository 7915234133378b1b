// Going back to an earlier prompt.

import type { Page } from "../page";
import { RewindPanel } from "../panels/rewind";
import { el, iconButton, textButton } from "../view/dom";
import { icon } from "../view/icons";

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
  offerRedo(page);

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

/** The rows of what a rewind took back have left with their prompts, and so have their Redo buttons. */
function offerRedo(page: Page): void {
  const words = "Rewound, with the files.";
  const offers = new Map<number, HTMLElement>();
  page.on("reset", () => offers.clear());
  page.on("rewound", ({ undo, changes }) => {
    const offer = textButton("Bring the files back", () => page.send({ type: "redo", undo }));
    for (const change of changes) offers.set(change, offer);
    page.report(el("div", "callout info", icon("info"), el("div", {}, el("p", {}, `${words} `, offer))), words);
  });
  page.on("redone", ({ change }) => offers.get(change)?.remove());
}
