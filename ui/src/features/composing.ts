// The composer, and the line above it that says what Claude is doing.

import { Activity } from "../composer/activity";
import type { Page } from "../page";

export function composing(page: Page): void {
  const { composer } = page;
  const activity = new Activity(page.send, (text) => composer.insert(text));
  const show = () => {
    if (!page.state) return;
    activity.show(page.state, page.deck.size > 0);
    composer.show(page.state, page.isBusy);
  };

  page.slots.desk.append(activity.element);
  page.on("reset", ({ draft }) => composer.reset(draft));
  for (const type of ["reset", "state", "card", "card_closed"] as const) page.on(type, show);
  page.on("user", ({ text }) => composer.remember(text));
  page.on("insert", ({ text }) => composer.insert(text));
  page.on("completions", (message) => composer.completion.offerFiles(message));
  page.on("progress", (message) => activity.progress(message));
}
