// The conversation's prompts, to go back to one: with its files, without them, or in a copy.

import type { Send } from "../bridge";
import type { MessageOf } from "../protocol";
import { button, el, fill } from "../view/dom";
import { count, revealed, shortened } from "../view/text";
import { emptyNote, type Panel } from "./panels";

const NAMED_FILES = 5;

interface Prompt {
  id: string;
  text: string;
  /** The paths of each change that was made before the next prompt. */
  changes: Map<number, string[]>;
}

export class RewindPanel implements Panel {
  readonly title = "Rewind";
  readonly icon = "undo";
  readonly element = el("div", "rewind");
  readonly #send: Send;
  readonly #relative: (path: string) => string;
  readonly #close: () => void;
  #prompts: Prompt[] = [];
  readonly #undone = new Set<number>();
  #chosen: string | undefined;
  #isWorking = false;

  constructor(send: Send, relative: (path: string) => string, close: () => void) {
    this.#send = send;
    this.#relative = relative;
    this.#close = close;
  }

  clear(): void {
    this.#prompts = [];
    this.#undone.clear();
  }

  prompted({ id, text, images }: MessageOf<"user">): void {
    this.#prompts.push({ id, text: text || count(images, "image"), changes: new Map() });
  }

  changed({ id, paths, unattributed }: MessageOf<"change">): void {
    if (!unattributed) this.#prompts.at(-1)?.changes.set(id, paths);
  }

  undone(change: number, isUndone: boolean): void {
    if (isUndone) this.#undone.add(change);
    else this.#undone.delete(change);
  }

  /** Says whether that is news. */
  setWorking(isWorking: boolean): boolean {
    const isNews = isWorking !== this.#isWorking;
    this.#isWorking = isWorking;
    return isNews;
  }

  /** The prompt whose choices are open at the next `load`; by default, the latest. */
  choose(id: string | undefined): void {
    this.#chosen = id;
  }

  load(): void {
    if (this.#prompts.length === 0) return fill(this.element, emptyNote("There is no prompt to go back to yet."));
    const index = this.#prompts.findIndex(({ id }) => id === this.#chosen);
    const chosen = this.#prompts.at(index);
    const rows = this.#prompts.map((prompt) => this.#row(prompt, prompt === chosen)).reverse();
    const note = "The prompt that you choose comes back to be edited. All after it leaves the conversation.";
    fill(this.element, el("p", "muted", note), el("ul", {}, ...rows));
    const open = this.element.querySelector<HTMLElement>("[aria-expanded=true]");
    open?.parentElement?.scrollIntoView({ block: "nearest" });
    if (this.element.closest(".panel")?.contains(document.activeElement)) open?.focus();
  }

  #row(prompt: Prompt, isChosen: boolean): HTMLElement {
    const choose = () => {
      this.choose(prompt.id);
      this.load();
      this.element.querySelector<HTMLElement>("[aria-expanded=true]")?.focus();
    };
    const head = button("", choose, { class: "rewind-prompt", "aria-expanded": String(isChosen) });
    head.append(el("span", {}, shortened(prompt.text, 300)));
    return el("li", {}, head, isChosen && this.#choices(prompt));
  }

  #choices(prompt: Prompt): HTMLElement {
    const later = this.#prompts.slice(this.#prompts.indexOf(prompt)).flatMap(({ changes }) => [...changes]);
    const paths = [...new Set(later.flatMap(([id, paths]) => (this.#undone.has(id) ? [] : paths)))];
    const names = paths.slice(0, NAMED_FILES).map(this.#relative).join(", ");
    const more = paths.length > NAMED_FILES && ` and ${paths.length - NAMED_FILES} more`;
    const rewind = (label: string, files: boolean, isPrimary: boolean) => {
      const act = () => {
        this.#send({ type: "rewind", prompt: prompt.id, files });
        this.#close();
      };
      return button(label, act, { class: isPrimary ? "button primary" : "button", disabled: this.#isWorking });
    };
    const fork = () => {
      this.#send({ type: "fork", prompt: prompt.id });
      this.#close();
    };
    const hasFiles = paths.length > 0;
    return el(
      "div",
      "rewind-choices",
      el("p", "muted", ...(hasFiles ? ["Changed since: ", revealed(names), more] : ["No file has changed since."])),
      this.#isWorking && el("p", "caution", "Stop Claude before you rewind."),
      el(
        "div",
        "buttons",
        rewind(hasFiles ? `Rewind with ${count(paths.length, "file")}` : "Rewind", hasFiles, true),
        hasFiles && rewind("Keep the files", false, false),
        button("Fork", fork, { title: "Go on from here in a copy. This conversation and the files stay as they are." }),
      ),
    );
  }
}
