// The conversation's prompts, to go back to one: with its files, without them, or in a copy.

import type { Send } from "../bridge";
import type { MessageOf, Tally } from "../protocol";
import { gitOutlook } from "../transcript/git-outlook";
import { button, el, fill } from "../view/dom";
import { count, revealed, shortened } from "../view/text";
import { emptyNote, type Panel } from "./panels";

interface Prompt {
  id: string;
  text: string;
}

export class RewindPanel implements Panel {
  readonly title = "Rewind";
  readonly icon = "undo";
  readonly element = el("div", "rewind");
  readonly #send: Send;
  readonly #relative: (path: string) => string;
  readonly #close: () => void;
  #prompts: Prompt[] = [];
  /** The choices of the prompt that is open. */
  #open: { prompt: Prompt; element: HTMLElement } | undefined;
  #chosen: string | undefined;
  #isWorking = false;

  constructor(send: Send, relative: (path: string) => string, close: () => void) {
    this.#send = send;
    this.#relative = relative;
    this.#close = close;
  }

  clear(): void {
    this.#prompts = [];
  }

  prompted({ id, text, images }: MessageOf<"user">): void {
    this.#prompts.push({ id, text: text || count(images, "image") });
  }

  /** Asks the core what has changed since the prompt that is open. */
  count(): void {
    if (this.#open) this.#send({ type: "tally", prompt: this.#open.prompt.id });
  }

  counted(prompt: string, tally: Tally): void {
    if (this.#open?.prompt.id !== prompt) return;
    const { element } = this.#open;
    const hadFocus = element.contains(document.activeElement);
    this.#drawChoices(element, this.#open.prompt, tally);
    if (hadFocus) element.querySelector("button")?.focus();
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
    this.#open = undefined;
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
    head.append(el("span", { title: shortened(prompt.text, 300) }, shortened(prompt.text, 300)));
    return el("li", {}, head, isChosen && this.#choices(prompt));
  }

  #choices(prompt: Prompt): HTMLElement {
    const element = el("div", "rewind-choices");
    this.#open = { prompt, element };
    this.#drawChoices(element, prompt, undefined);
    this.count();
    return element;
  }

  #drawChoices(element: HTMLElement, prompt: Prompt, tally: Tally | undefined): void {
    const rewind = (label: string, files: boolean, isPrimary: boolean) => {
      const act = () => {
        this.#send({ type: "rewind", prompt: prompt.id, files });
        this.#close();
      };
      return button(label, act, { class: isPrimary ? "button primary" : "button", disabled: this.#isWorking || !tally });
    };
    const fork = () => {
      this.#send({ type: "fork", prompt: prompt.id });
      this.#close();
    };
    const { standing = 0, names = [] } = tally ?? {};
    const git = tally?.git?.redo ? undefined : tally?.git;
    const hasChanges = standing > 0 || !!git?.deeds.length;
    const more = standing > names.length && ` and ${standing - names.length} more`;
    const since = standing > 0 ? ["Changed since: ", revealed(names.map(this.#relative).join(", ")), more] : ["No file has changed since."];
    const label = standing > 0 ? `Rewind with ${count(standing, "file")}` : "Rewind";
    fill(
      element,
      el("p", "muted", ...(tally ? since : ["Looking for changes…"])),
      gitOutlook(git, "Rewind"),
      this.#isWorking && el("p", "caution", "Stop Claude before you rewind."),
      el(
        "div",
        "buttons",
        rewind(label, hasChanges || !!git, true),
        hasChanges && rewind(standing > 0 ? "Keep the files" : "Keep git as it is", false, false),
        button("Fork", fork, { title: "Go on from here in a copy. This conversation and the files stay as they are." }),
      ),
    );
  }
}
