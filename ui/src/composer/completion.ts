// Completes a slash command at the start of the prompt, and an `@file` anywhere in it.

import type { Send } from "../bridge";
import type { Choice, MessageOf } from "../protocol";
import { baseName } from "../view/links";
import { Listbox } from "./listbox";

const MOST_SHOWN = 50;
/** Fewer letters than this would bury the commands under their other names. */
const ALIASES_FROM = 3;
const LONGEST_WORD = 500;

export interface Command {
  name: string;
  aliases?: string[];
  description: string;
}

export class Completion {
  readonly list: Listbox;
  commands: Command[] = [];
  readonly #field: HTMLTextAreaElement;
  readonly #send: Send;
  /** The query that the core has yet to answer. */
  #asked: string | undefined;

  constructor(field: HTMLTextAreaElement, send: Send) {
    this.#field = field;
    this.#send = send;
    this.list = new Listbox(field, "Completions", ({ value }) => this.#insert(value));
    // A list that scrolls must be focusable, but Tab never gets there: it takes a choice, or with Shift closes the list.
    this.list.element.tabIndex = 0;
    field.addEventListener("keydown", ({ key, shiftKey }) => key === "Tab" && shiftKey && this.list.close());
    field.addEventListener("input", () => this.#suggest());
    field.addEventListener("click", () => this.list.close());
    field.addEventListener("keyup", ({ key }) => {
      if (/^(ArrowLeft|ArrowRight|Home|End)$/.test(key)) this.list.close();
    });
  }

  /** Says whether the key was for the list. Enter is not, once a command's name is whole. */
  steer(event: KeyboardEvent): boolean {
    const word = this.#word();
    const isWhole = word.startsWith("/") && this.list.active?.value === `${word} `;
    return !(isWhole && event.key === "Enter") && this.list.steer(event);
  }

  offerFiles({ query, paths }: MessageOf<"completions">): void {
    if (query !== this.#asked || this.#word() !== `@${query}` || document.activeElement !== this.#field) return;
    this.#asked = undefined;
    const choices = paths.slice(0, MOST_SHOWN).map((path) => {
      const label = baseName(path) + (path.endsWith("/") ? "/" : "");
      const mention = /\s/.test(path) ? `@"${path}" ` : `@${path}${path.endsWith("/") ? "" : " "}`;
      return { value: mention, label, description: path.slice(0, -label.length) };
    });
    this.list.show(choices);
  }

  /** The word that ends at the cursor. */
  #word(): string {
    const { value, selectionStart } = this.#field;
    return (
      value
        .slice(Math.max(0, selectionStart - LONGEST_WORD), selectionStart)
        .split(/\s/)
        .at(-1) ?? ""
    );
  }

  #suggest(): void {
    const word = this.#word();
    if (word.startsWith("@")) {
      this.#asked = word.slice(1);
      this.#send({ type: "complete", query: this.#asked });
    } else if (word.startsWith("/") && word.length === this.#field.selectionStart) {
      this.list.show(this.#commandsLike(word.slice(1).toLowerCase()));
    } else if (this.list.isOpen) {
      this.list.close();
    }
  }

  /** Each command once, under the one of its names that fits best. */
  #commandsLike(query: string): Choice[] {
    const place = (name: string) => name.toLowerCase().indexOf(query);
    const byFit = (a: string, b: string) => place(a) - place(b) || (query ? a.length - b.length : 0);
    const found = this.commands.flatMap(({ name, aliases = [], description }) => {
      const names = query.length < ALIASES_FROM ? [name] : [name, ...aliases];
      const [best] = names.filter((each) => place(each) >= 0).sort(byFit);
      return best === undefined ? [] : [{ best, name, description }];
    });
    return found
      .sort((a, b) => byFit(a.best, b.best))
      .slice(0, MOST_SHOWN)
      .map(({ best, name, description }) => ({
        value: `/${best} `,
        label: best === name ? `/${name}` : `/${best} (/${name})`,
        description,
      }));
  }

  #insert(text: string): void {
    const end = this.#field.selectionStart;
    this.#field.setRangeText(text, end - this.#word().length, end, "end");
    this.#field.dispatchEvent(new Event("input"));
  }
}
