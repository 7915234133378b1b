// The composer, and the queue above it.

import { Queue } from "../composer/queue";
import type { Page } from "../page";

export function composing(page: Page): void {
  const { composer } = page;
  const queue = new Queue(page.send, () => composer.focus());
  const show = () => {
    if (!page.state) return;
    queue.show(page.state.queue);
    composer.show(page.state, page.isBusy);
  };

  page.slots.footer.append(queue.element);
  page.on("reset", ({ draft }) => composer.reset(draft));
  for (const type of ["reset", "state", "card", "card_closed"] as const) page.on(type, show);
  page.on("user", ({ text, retry }) => !retry && composer.remember(text));
  page.on("returned", (message) => composer.restore(message));
  for (const type of ["insert", "quoted"] as const) page.on(type, ({ text }) => composer.insert(text));
  page.on("completions", (message) => composer.completion.offerFiles(message));
}
