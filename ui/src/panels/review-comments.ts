// The comments on lines of a review. They wait at its foot, across files and turns, and go as one prompt.

import type { Send } from "../bridge";
import { Comments } from "../view/comments";
import { button, el } from "../view/dom";
import { count } from "../view/text";

export class ReviewComments {
  readonly comments = new Comments(() => this.#changed());
  readonly #button = button("", () => this.#submit(), { class: "button primary" });
  readonly element = el("div", "review-comments", this.comments.element, this.#button);
  readonly #send: Send;
  readonly #onSent: () => void;

  constructor(send: Send, onSent: () => void) {
    this.#send = send;
    this.#onSent = onSent;
    this.#refresh();
  }

  /** What is written here now is newer than what the core has kept. */
  restore(saved: unknown): void {
    if (this.comments.written.length === 0) this.comments.restore(saved);
    this.#refresh();
  }

  #changed(): void {
    this.#send({ type: "review_draft", comments: this.comments.written });
    this.#refresh();
  }

  #refresh(): void {
    const { length } = this.comments.written;
    this.#button.textContent = length > 0 ? `Send ${count(length, "comment")}` : "Send";
    this.#button.disabled = length === 0;
  }

  #submit(): void {
    this.#send({ type: "prompt", text: `My comments on the changes:\n\n${this.comments.message}`, steer: true });
    this.comments.restore([]);
    this.#changed();
    this.#onSent();
  }
}
