// Folds each run of calls that only read, with the thoughts between them, into one row.

import { el, fill } from "../view/dom";
import { icon } from "../view/icons";
import { baseName } from "../view/links";
import { count, revealed, shortened } from "../view/text";
import type { CallRow } from "./call";
import { Entries } from "./entries";
import { onlyReads, standingOf } from "./record";

const MOST_NAMED = 12;

class Run {
  readonly #name = el("span", "name");
  readonly #what = el("span", "what");
  readonly #entries = new Entries();
  readonly element = el(
    "details",
    "reads",
    el("summary", "row", icon("search"), this.#name, this.#what, icon("chevron")),
    el("div", "nested", this.#entries.element),
  );
  readonly #members: [row: CallRow, thoughts: HTMLElement[]][] = [];
  readonly #files = new Set<string>();
  readonly #fileNames = new Set<string>();
  readonly #lookups: string[] = [];

  add(row: CallRow, thoughts: HTMLElement[]): void {
    const { tool, summary } = row.record;
    this.#members.push([row, thoughts]);
    for (const entry of [...thoughts, row.element]) this.#entries.add(entry, !this.element.open);
    if (row.isBeingRead) this.element.open = true;
    if (tool === "Read") this.#files.add(summary);
    else this.#lookups.push(shortened(summary, 60));
    if (tool === "Read" && this.#fileNames.size < MOST_NAMED) this.#fileNames.add(baseName(summary));

    const files = this.#files.size > 0 && `Read ${count(this.#files.size, "file")}`;
    const lookups = this.#lookups.length > 0 && count(this.#lookups.length, "lookup");
    const named = files ? [...this.#fileNames] : this.#lookups.slice(0, MOST_NAMED);
    this.#name.textContent = [files, lookups].filter(Boolean).join(", ");
    fill(this.#what, revealed(named.join(", ")));
    this.#what.title = named.join(", ");
  }

  /** Takes the place of `later`, and of the thoughts before it. */
  absorb(later: Run, between: HTMLElement[]): void {
    this.element.open ||= later.element.open;
    later.element.remove();
    later.#members.forEach(([row, thoughts], index) => this.add(row, index === 0 ? between : thoughts));
  }
}

export class Reads {
  /** What each entry that may be folded is. */
  readonly #kinds = new WeakMap<Element, CallRow | Run>();

  /** For a call that has just ended. Calls that ran side by side may end in any order. */
  fold(row: CallRow): void {
    if (!onlyReads(row.record) || standingOf(row.record) !== "done" || this.#kinds.has(row.element)) return;
    this.#kinds.set(row.element, row);
    const before = this.#neighbour(row.element, "previousElementSibling");
    let first = before?.found ?? row;
    for (let next; (next = this.#neighbour(first.element, "nextElementSibling")); ) {
      const run = first instanceof Run ? first : this.#begin(first);
      if (next.found instanceof Run) run.absorb(next.found, next.thoughts);
      else run.add(next.found, next.thoughts);
      first = run;
    }
  }

  #begin(row: CallRow): Run {
    const run = new Run();
    this.#kinds.set(run.element, run);
    row.element.replaceWith(run.element);
    run.add(row, []);
    return run;
  }

  #neighbour(entry: Element, side: "previousElementSibling" | "nextElementSibling") {
    const thoughts: HTMLElement[] = [];
    let next = entry[side];
    for (; next instanceof HTMLDetailsElement && next.matches(".thinking:not([open])"); next = next[side]) {
      thoughts.push(next);
    }
    const found = next && this.#kinds.get(next);
    return found && { found, thoughts };
  }
}
