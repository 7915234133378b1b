// Above the composer: the prompts that have not reached the model yet.

import type { Send } from "../bridge";
import type { QueuedPrompt } from "../protocol";
import { el, fill, iconButton, textButton } from "../view/dom";
import { count, shortened } from "../view/text";

function label({ steer, held }: QueuedPrompt): HTMLElement {
  if (held) return el("span", "tag warning", "Held");
  if (steer) return el("span", { class: "tag accent", title: "Claude reads this after its current step" }, "Next");
  return el("span", { class: "tag", title: "This is sent when Claude has finished" }, "Queued");
}

export class Queue {
  readonly #list = el("ul", { class: "queue", "aria-label": "Queued prompts" });
  readonly #hold: HTMLElement;
  readonly element: HTMLElement;
  readonly #send: Send;
  readonly #leave: () => void;
  #shown = "";

  /** `leave` takes the focus from a button that is about to go. */
  constructor(send: Send, leave: () => void) {
    this.#send = send;
    this.#leave = leave;
    const release = () => {
      send({ type: "send_queue" });
      leave();
    };
    const why = "Not sent, because of the error above. ";
    this.#hold = el("p", { class: "queue-hold", hidden: true }, why, textButton("Send now", release));
    this.element = el("div", "activity", this.#list, this.#hold);
  }

  /** Redraws only after a change, so that a button keeps its focus. */
  show(prompts: QueuedPrompt[]): void {
    const key = prompts.map(({ id, steer, held }) => [id, steer, held].join()).join(" ");
    if (key !== this.#shown) fill(this.#list, ...prompts.map((prompt) => this.#queued(prompt)));
    this.#shown = key;
    this.#hold.hidden = !prompts.some(({ held }) => held);
  }

  #queued(prompt: QueuedPrompt): HTMLElement {
    const { id, text, images = 0 } = prompt;
    const unqueue = (edit?: true) => () => {
      this.#send({ type: "unqueue", id, edit });
      this.#leave();
    };
    return el(
      "li",
      {},
      label(prompt),
      el("span", { class: "what", title: shortened(text, 2000) }, shortened(text, 300)),
      images > 0 && el("span", "tag", count(images, "image")),
      iconButton("edit", "Edit this prompt", unqueue(true)),
      iconButton("close", "Remove from the queue", unqueue()),
    );
  }
}
