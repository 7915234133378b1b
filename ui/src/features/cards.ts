// The cards that wait for an answer, and the keys that answer them.

import { lapsedEntry } from "../cards/lapsed";
import { Typing } from "../cards/typing";
import type { Page } from "../page";
import { bindShortcuts } from "../shortcuts";

const KEPT_FROM_BUTTON = "You were typing, so that key pressed nothing. Wait a moment, or press Esc, and press it again.";

export function cards(page: Page): void {
  const { deck, transcript, announcer } = page;
  const typing = new Typing(
    () => announcer.warn(KEPT_FROM_BUTTON),
    () => deck.size > 0,
  );
  page.on("reset", () => deck.reset());
  page.on("card", (card) => {
    const { content } = deck.open(card);
    transcript.waiting(card.call, true);
    announcer.say(`A card is waiting: ${content.title}. ${card.again ?? card.reason}`);
  });
  page.on("card_draft", (draft) => deck.get(draft.card)?.restore(draft));
  page.on("card_closed", (closed) => {
    const view = deck.get(closed.id);
    if (!view) return;
    if (view.hasFocus && view.isAnswered) typing.stop();
    deck.close(closed.id, closed.replaced);
    transcript.waiting(view.card.call, false);
    const entry = !closed.replaced && lapsedEntry(view, closed, page.relative);
    if (entry) page.report(entry, `No longer waiting for you: ${view.content.title}`);
  });
  page.on("error", () => deck.reopenAll());
  page.on("diff_text", ({ card, text }) => deck.get(card)?.takeText(text));
  page.on("shortcut", ({ allow }) => deck.answerTarget(allow));
  bindShortcuts({
    allow: () => deck.answerTarget(true),
    deny: () => deck.answerTarget(false),
    stop: () => page.send({ type: "interrupt" }),
  });
}
