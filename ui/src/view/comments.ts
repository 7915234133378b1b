// The user's comments on lines of a diff or a plan, which go to Claude as one reply.

import type { Lines } from "../code/diff-view";
import { movesBetween } from "../code/moved-lines";
import type { Hunk } from "../protocol";
import { el, fill, iconButton } from "./dom";
import { fieldsOf, itemsOf, textOf } from "./input";
import { revealed, shortened } from "./text";

const LONGEST_QUOTE = 600;

type Range = Omit<Lines, "text">;

interface Target {
  /** A file, or words such as "the plan". */
  subject: string;
  range?: Range;
  quote: string;
}

export interface Comment extends Target {
  text: string;
}

interface Row {
  target: Target;
  field: HTMLTextAreaElement;
  /** Shows the target anew. */
  label(): void;
}

/** Such as `src/retry.rs:14`. */
function placeOf({ subject, range }: Target): string {
  if (!range) return subject;
  const { side, first, last } = range;
  return `${subject}:${first === last ? first : `${first}-${last}`}${side === "before" ? " (before the change)" : ""}`;
}

function rangeOf(saved: unknown): Range | undefined {
  const { side, first, last } = fieldsOf(saved);
  return side === "before" || side === "after" ? { side, first: Number(first), last: Number(last) } : undefined;
}

function move(row: Row, moved: (line: number) => number): void {
  const { range } = row.target;
  if (range?.side !== "after") return;
  row.target.range = { ...range, first: moved(range.first), last: moved(range.last) };
  row.label();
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
    const all = [...this.#rows].map(({ target, field }) => ({ ...target, text: field.value }));
    return all.filter(({ text }) => text.trim() !== "");
  }

  /** As Claude gets them. Empty if there is none. */
  get message(): string {
    const quoted = (quote: string) => quote.replace(/^/gm, "> ");
    return this.written.map((each) => `On ${placeOf(each)}:\n${quoted(each.quote)}\n${each.text.trim()}`).join("\n\n");
  }

  /** Puts the cursor into the comment on this place, which is new unless there is one. */
  begin(subject: string, quote: string, range?: Range): void {
    const target = { subject, range, quote: shortened(quote, LONGEST_QUOTE) };
    const earlier = [...this.#rows].find((row) => placeOf(row.target) === placeOf(target) && row.target.quote === target.quote);
    (earlier ?? this.#add(target, "")).field.focus();
  }

  beginOnLines(file: string, { text, ...range }: Lines): void {
    this.begin(file, text, range);
  }

  /** The user has edited the new text, and `moved` gives each of its lines' numbers now. */
  follow(moved: (line: number) => number): void {
    for (const row of this.#rows) move(row, moved);
  }

  /** A file has changed again. A comment that was made on another version of it, in another turn, stays. */
  followFile(file: string, earlier: Hunk[], later: Hunk[]): void {
    const rows = [...this.#rows].filter(({ target }) => target.subject === file);
    if (rows.length === 0) return;
    const { was, moved } = movesBetween(earlier, later);
    for (const row of rows) {
      const { range, quote } = row.target;
      if (range && quote === shortened(was.slice(range.first - 1, range.last).join("\n"), LONGEST_QUOTE)) move(row, moved);
    }
    this.#onChange();
  }

  /** Takes what `written` once gave, in place of all that is here. */
  restore(saved: unknown): void {
    this.#rows.clear();
    this.element.replaceChildren();
    this.element.hidden = true;
    for (const { subject, range, quote, text } of itemsOf(saved).map(fieldsOf)) {
      this.#add({ subject: textOf(subject) ?? "", range: rangeOf(range), quote: textOf(quote) ?? "" }, textOf(text) ?? "");
    }
  }

  #add(target: Target, text: string): Row {
    const field = el("textarea", { rows: 1, placeholder: "Your comment" });
    const head = el("p", "what muted");
    const label = () => {
      const place = placeOf(target);
      fill(head, revealed(`On ${place}: `), el("code", {}, revealed(target.quote.trim())));
      head.title = head.textContent;
      field.ariaLabel = `Comment on ${place}`;
      close.ariaLabel = close.title = `Remove the comment on ${place}`;
    };
    const row = { target, field, label };
    const fit = () => (field.rows = Math.min(field.value.split("\n").length, 6));
    const remove = () => {
      this.element.focus();
      item.remove();
      this.#rows.delete(row);
      this.element.hidden = this.#rows.size === 0;
      this.#onChange();
    };
    const close = iconButton("close", "", remove);
    const item = el("li", {}, head, close, field);
    label();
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
