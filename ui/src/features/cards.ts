// The cards that wait for an answer, and the keys that answer them.

import type { Page } from "../page";
import { bindShortcuts } from "../shortcuts";
import { lapsedEntry } from "../transcript/notices";

export function cards(page: Page): void {
  const { deck, transcript } = page;
  page.on("reset", () => deck.reset());
  page.on("card", (card) => {
    const { content } = deck.open(card);
    transcript.waiting(card.call, true);
    page.announcer.say(`A card is waiting: ${content.title}. ${card.reason}`);
  });
  page.on("card_closed", ({ id, end }) => {
    const view = deck.close(id);
    if (!view) return;
    transcript.waiting(view.card.call, false);
    if (end === "expired" || end === "stale")
      page.report(lapsedEntry(view, end), `A card has lapsed: ${view.content.title}`);
  });
  page.on("error", () => deck.reopenAll());
  page.on("diff_text", ({ card, text }) => deck.get(card)?.content.setText?.(text));
  page.on("shortcut", ({ allow }) => deck.answerOldest(allow));
  bindShortcuts({
    allow: () => deck.answerOldest(true),
    deny: () => deck.answerOldest(false),
    stop: () => page.send({ type: "interrupt" }),
  });
}
