// What the features of the page share: the messages, the parts that are always there, and the slots for their own.

import type { Send } from "./bridge";
import { Deck } from "./cards/deck";
import type { Command } from "./composer/completion";
import { Composer } from "./composer/composer";
import { Panels, type Panel } from "./panels/panels";
import { Toolbar } from "./panels/toolbar";
import type { Incoming, MessageOf, State } from "./protocol";
import { errorEntry } from "./transcript/notices";
import { Transcript } from "./transcript/transcript";
import { Announcer } from "./view/announcer";
import { el } from "./view/dom";
import { relativeTo } from "./view/links";
import { asSentence, withinProject } from "./view/text";

/** Adds its elements to the page's slots, and subscribes to the messages that it draws. */
export type Feature = (page: Page) => void;

/** A slash command that the page carries out itself. It never reaches the model. */
export interface PageCommand extends Command {
  /** With anything after its name, it goes to `claude`'s command of that name. */
  onlyBare?: boolean;
  /** `rest` is what was typed after the name. */
  run(rest: string): void;
}

export class Page {
  readonly slots = {
    /** The header's left side. */
    title: el("div", "header-title"),
    /** In the header: a tag for what is unusual about this conversation. Empty when all is as usual. */
    badges: el("div", "header-badges"),
    /** Lines between the cards and the composer. */
    footer: el("div"),
  };
  readonly announcer = new Announcer();
  readonly commands: PageCommand[] = [];
  readonly transcript: Transcript;
  readonly deck: Deck;
  readonly composer: Composer;
  readonly panels: Panels;
  readonly #toolbar: Toolbar;
  readonly #handlers = new Map<string, ((message: never) => void)[]>();
  readonly #afterBatch: (() => void)[] = [];
  #state: State | undefined;

  constructor(readonly send: Send) {
    this.transcript = new Transcript(send, this.relative);
    this.deck = new Deck({ send, relative: this.relative }, () => this.composer.focus());
    this.composer = new Composer(send, (text) => this.announcer.warn(text), this.backToConversation);
    this.panels = new Panels(this.transcript.feed.element, () => this.composer.focus());
    this.#toolbar = new Toolbar(this.panels, () => send({ type: "new_conversation" }));
    this.on("state", (state) => (this.#state = state));
    this.on("reset", () => this.panels.close());
  }

  get state(): State | undefined {
    return this.#state;
  }

  /** A background subagent may ask between turns. */
  get isBusy(): boolean {
    return this.#state?.status === "working" || this.deck.size > 0;
  }

  /** `path` without the project's folder, if it is inside it. */
  readonly relative = (path: string): string => relativeTo(this.#state?.project ?? "", path);

  /** A message of the core as a sentence, without the project's folder in its paths. */
  readonly plain = (message: string): string => withinProject(asSentence(message), this.relative);

  readonly backToConversation = (): void => {
    this.panels.close();
    this.transcript.feed.follow();
    this.composer.focus();
  };

  /** The handlers of one type run in the order in which they were added. */
  on<Type extends Incoming["type"]>(type: Type, handler: (message: MessageOf<Type>) => void): void {
    this.#handlers.set(type, [...(this.#handlers.get(type) ?? []), handler]);
  }

  /** `draw` runs once after all the messages that arrived together. */
  afterBatch(draw: () => void): void {
    this.#afterBatch.push(draw);
  }

  /** Offers `panel` in the header: the first three get a button, and the others a line in its menu. */
  addTool(panel: Panel): void {
    this.#toolbar.add(panel);
  }

  /** Adds an entry that must not be missed, even with a panel over the transcript or its end out of view. */
  report(entry: HTMLElement, words: string): void {
    const { feed } = this.transcript;
    feed.add(entry);
    if (this.panels.current || !feed.isFollowing) this.announcer.warn(words);
    else this.announcer.say(words);
  }

  mount(parent: HTMLElement): void {
    const { title, badges, footer } = this.slots;
    const stage = el("div", "stage", this.transcript.feed.element, this.panels.element, this.announcer.element);
    parent.append(
      el("header", "header", title, badges, this.#toolbar.element),
      el("main", {}, stage, this.deck.element, el("div", "footer", el("div", "footer-lines", footer), this.composer.element)),
    );
    this.composer.focus();
  }

  receive(messages: Incoming[]): void {
    for (const message of messages) this.#drawAll(this.#handlers.get(message.type) ?? [], message as never);
    this.#drawAll(this.#afterBatch, undefined);
  }

  /** A handler that fails must not cost the others, or the messages behind it. One fault a message is reported. */
  #drawAll<Input>(handlers: ((input: Input) => void)[], input: Input): void {
    const faults: unknown[] = [];
    for (const handler of handlers) {
      try {
        handler(input);
      } catch (fault) {
        faults.push(fault);
      }
    }
    if (faults.length === 0) return;
    const message = `The page could not show a message: ${String(faults[0])}`;
    this.report(errorEntry({ type: "error", code: "internal", message }, this.send), message);
  }
}
