// One block of the model's text or thinking, as it streams in.

import { discard } from "../code/block";
import type { Text } from "../protocol";
import { el } from "../view/dom";
import { icon } from "../view/icons";
import { markup } from "../view/markup";

export class Reply {
  readonly element: HTMLElement;
  readonly #prose = el("div", "prose");
  readonly #caption = el("span", "name", "Thinking");
  readonly #glimpse: HTMLElement | undefined;
  #tail: ChildNode[] = [];
  #unshown = { html: "", tail: "" };

  constructor(thinking: boolean) {
    this.#glimpse = thinking ? el("span", { class: "what", "aria-hidden": "true" }) : undefined;
    const summary = thinking && el("summary", "row", icon("thought"), this.#caption, this.#glimpse, icon("chevron"));
    this.element = summary ? el("details", "thinking", summary, this.#prose) : el("div", "reply", this.#prose);
  }

  get text(): string {
    return this.#prose.textContent;
  }

  /** Takes a step without drawing it: of several that arrive together, only the last tail is ever seen. */
  take({ replace, html, tail, done }: Text): void {
    if (replace) [...this.#prose.childNodes].forEach(discard);
    this.#unshown = { html: (replace ? "" : this.#unshown.html) + html, tail };
    if (done) this.#caption.textContent = "Thought";
  }

  draw(): void {
    const { html, tail } = this.#unshown;
    this.#unshown = { html: "", tail };
    this.#tail.forEach(discard);
    if (html) this.#prose.append(markup(html));
    const unfinished = markup(tail);
    this.#tail = [...unfinished.childNodes];
    this.#prose.append(unfinished);
    if (this.#glimpse) this.#glimpse.textContent = lastSentence(this.#prose.lastElementChild?.textContent ?? "");
  }
}

function lastSentence(text: string): string {
  return (
    text
      .slice(-400)
      .split(/[.!?]\s+(?=\S)/)
      .at(-1) ?? ""
  );
}

/** Under a reply that breaks off, so that it does not pass for whole. */
export const stoppedEntry = (): HTMLElement => el("p", "reply-stopped muted", icon("stop"), "Stopped before the end");
