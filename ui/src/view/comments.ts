// The user's comments on lines of a diff or a plan, which go to Claude as one reply.

import type { Lines } from "../code/diff-view";
import { el, iconButton } from "./dom";
import { fieldsOf, itemsOf, textOf } from "./input";
import { revealed, shortened } from "./text";

const LONGEST_QUOTE = 600;

export interface Comment {
  /** Such as `src/retry.rs:14`. */
  place: string;
  quote: string;
  text: string;
}

interface Row {
  place: string;
  quote: string;
  field: HTMLTextAreaElement;
}

export class Comments {
  readonly element = el("ul", { class: "comments", "aria-label": "Your comments", tabindex: -1, hidden: true });
  readonly #rows = new Set<Row>();
  readonly #onChange: () => void;

  constructor(onChange: () => void) {
    this.#onChange = onChange;
  }

  /** Those that say something. */
  get written(): Comment[] {
    const all = [...this.#rows].map(({ place, quote, field }) => ({ place, quote, text: field.value }));
    return all.filter(({ text }) => text.trim() !== "");
  }

  /** As Claude gets them. Empty if there is none. */
  get message(): string {
    const quoted = (quote: string) => quote.replace(/^/gm, "> ");
    return this.written.map(({ place, quote, text }) => `On ${place}:\n${quoted(quote)}\n${text.trim()}`).join("\n\n");
  }

  /** Puts the cursor into the comment on this place, which is new unless there is one. */
  begin(place: string, quote: string): void {
    const short = shortened(quote, LONGEST_QUOTE);
    const earlier = [...this.#rows].find((row) => row.place === place && row.quote === short);
    (earlier ?? this.#add({ place, quote: short, text: "" })).field.focus();
  }

  beginOnLines(file: string, { side, first, last, text }: Lines): void {
    const numbers = first === last ? first : `${first}-${last}`;
    this.begin(`${file}:${numbers}${side === "before" ? " (before the change)" : ""}`, text);
  }

  /** Takes what `written` once gave, in place of all that is here. */
  restore(saved: unknown): void {
    this.#rows.clear();
    this.element.replaceChildren();
    this.element.hidden = true;
    for (const { place, quote, text } of itemsOf(saved).map(fieldsOf)) {
      this.#add({ place: textOf(place) ?? "", quote: textOf(quote) ?? "", text: textOf(text) ?? "" });
    }
  }

  #add({ place, quote, text }: Comment): Row {
    const field = el("textarea", { rows: 1, placeholder: "Your comment", "aria-label": `Comment on ${place}` });
    const row = { place, quote, field };
    const fit = () => (field.rows = Math.min(field.value.split("\n").length, 6));
    const remove = () => {
      this.element.focus();
      item.remove();
      this.#rows.delete(row);
      this.element.hidden = this.#rows.size === 0;
      this.#onChange();
    };
    const item = el(
      "li",
      {},
      el("p", "what muted", revealed(`On ${place}: `), el("code", {}, revealed(quote.trim()))),
      iconButton("close", `Remove the comment on ${place}`, remove),
      field,
    );
    field.value = text;
    field.addEventListener("input", () => {
      fit();
      this.#onChange();
    });
    fit();
    this.#rows.add(row);
    this.element.append(item);
    this.element.hidden = false;
    return row;
  }
}
