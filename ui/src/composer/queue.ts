// Above the composer: the prompts that wait their turn.

import type { Send } from "../bridge";
import type { QueuedPrompt } from "../protocol";
import { el, fill, iconButton } from "../view/dom";
import { shortened } from "../view/text";

export class Queue {
  readonly element = el("ul", { class: "queue activity", "aria-label": "Queued prompts" });
  readonly #send: Send;
  readonly #takeBack: (text: string) => void;
  #shown = "";

  constructor(send: Send, takeBack: (text: string) => void) {
    this.#send = send;
    this.#takeBack = takeBack;
  }

  /** Redraws only after a change, so that a button keeps its focus. */
  show(prompts: QueuedPrompt[]): void {
    const ids = prompts.map(({ id }) => id).join();
    if (ids !== this.#shown) fill(this.element, ...prompts.map((prompt) => this.#queued(prompt)));
    this.#shown = ids;
  }

  #queued({ id, text }: QueuedPrompt): HTMLElement {
    const remove = () => this.#send({ type: "unqueue", id });
    const edit = () => {
      remove();
      this.#takeBack(text);
    };
    return el(
      "li",
      {},
      el("span", "tag", "Queued"),
      el("span", "what", shortened(text, 300)),
      // The core shortens a long prompt for this list, so its whole text is not here to edit.
      !text.endsWith("…") && iconButton("edit", "Edit this prompt", edit),
      iconButton("close", "Remove from the queue", remove),
    );
  }
}
