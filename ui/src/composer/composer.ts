// Where the user writes: the text field, its pickers, Send and Stop.

import type { Send } from "../bridge";
import type { Image, State } from "../protocol";
import { shortcutName } from "../shortcuts";
import { el, iconButton } from "../view/dom";
import { Attachments } from "./attachments";
import { Completion } from "./completion";

const DRAFT_MS = 150;
const RECALLED = 100;

export const QUEUE_KEY = navigator.userAgent.includes("Mac") ? "⌘Enter" : "Ctrl+Enter";

export class Composer {
  readonly element: HTMLElement;
  readonly completion: Completion;
  /** The place for pickers, left of Send. */
  readonly pickers = el("div", "pickers");
  /** Says whether it has taken the text, which is then not sent. */
  intercept: (text: string) => boolean = () => false;
  readonly #field = el("textarea", {
    "data-composer": true,
    rows: 1,
    "aria-label": "Prompt",
    "aria-autocomplete": "list",
  });
  readonly #attachments: Attachments;
  readonly #stop: HTMLElement;
  readonly #queue: HTMLElement;
  readonly #send: Send;
  readonly #onSent: () => void;
  /** Earlier prompts, oldest first, for the arrow keys. */
  #history: string[] = [];
  #recalled = 0;
  #draftTimer: number | undefined;
  #isWorking = false;
  /** Prompts go out in order, also when one waits for its images. */
  #sent = Promise.resolve();

  constructor(send: Send, warn: (text: string) => void, onSent: () => void) {
    this.#send = send;
    this.#onSent = onSent;
    this.completion = new Completion(this.#field, send);
    this.#attachments = new Attachments(warn);
    const stop = () => {
      send({ type: "interrupt" });
      this.focus();
    };
    this.#stop = iconButton("stop", "Stop", stop, { title: `Stop (${shortcutName("stop")})`, hidden: true });
    const submit = iconButton("up", "Send", () => this.#submit(), { class: "icon-button send", title: "Send (Enter)" });
    this.#queue = iconButton("queue", "Queue", () => this.#submit(true), {
      class: "icon-button queue-it",
      title: `Queue: send when Claude has finished (${QUEUE_KEY})`,
      hidden: true,
    });
    const bar = el("div", "composer-bar", this.pickers, this.#queue, this.#stop, submit);
    this.element = el("div", "composer", this.completion.list.element, this.#attachments.element, this.#field, bar);

    this.#field.placeholder = "Ask Claude…";
    this.#field.addEventListener("keydown", (event) => this.#key(event));
    this.#field.addEventListener("input", () => this.#edited());
    this.#field.addEventListener("paste", (event) => this.#attachments.receive(event, event.clipboardData));
    this.element.addEventListener("drop", (event) => this.#attachments.receive(event, event.dataTransfer));
    addEventListener("resize", () => this.#fit());
    addEventListener("pagehide", () => this.#draftTimer !== undefined && this.#saveDraft());
  }

  focus(): void {
    this.#field.focus();
  }

  show({ status }: State, isBusy: boolean): void {
    this.#stop.hidden = !isBusy;
    this.#isWorking = status === "working";
    this.#queue.hidden = !this.#isWorking;
    this.#field.placeholder = this.#isWorking ? `Steer Claude, or queue with ${QUEUE_KEY}…` : "Ask Claude…";
  }

  /** What is in the field now is newer than any draft that the core kept. */
  reset(draft: string): void {
    this.#history = [];
    if (this.#field.value !== "") return;
    this.#field.value = draft;
    this.#fit();
  }

  /** Adds a prompt that has come back to what the field holds. A rewind's is there already, as the draft. */
  restore({ text, images }: { text: string; images: Image[] }): void {
    const typed = this.#field.value.trim();
    if (typed !== text.trim()) this.#field.value = [typed, text].filter(Boolean).join("\n\n");
    this.#attachments.restore(images);
    this.#edited();
  }

  remember(prompt: string): void {
    if (prompt) this.#history = [...this.#history.slice(-RECALLED).filter((earlier) => earlier !== prompt), prompt];
  }

  insert(text: string): void {
    const { value, selectionEnd } = this.#field;
    const before = value.charAt(selectionEnd - 1);
    // Text of several lines starts on a line of its own.
    const gap = text.includes("\n") ? /[^\n]/.test(before) && "\n" : /\S/.test(before) && " ";
    this.#field.setRangeText((gap || "") + text, selectionEnd, selectionEnd, "end");
    this.#edited();
    this.focus();
  }

  /**
   * Sends `text` with the attached images, once they are read. False if there is neither.
   * The draft is emptied first, or a prompt that resets the page, as `/clear` does, would come back as its draft.
   */
  sendPrompt(text: string, steer = false): boolean {
    const attached = this.#attachments.takeAll();
    if (!text && attached.length === 0) return false;
    this.#sent = this.#sent.then(async () => {
      const images = (await Promise.all(attached)).filter((image) => image !== undefined);
      if (images.length < attached.length) return this.restore({ text, images });
      this.#send({ type: "prompt", text, images: images.length > 0 ? images : undefined, steer: steer || undefined });
    });
    return true;
  }

  #key(event: KeyboardEvent): void {
    // WebKit ends a composition before the Enter that confirms it, which only its key code gives away.
    // eslint-disable-next-line @typescript-eslint/no-deprecated
    if (event.isComposing || event.keyCode === 229 || this.completion.steer(event) || event.shiftKey) return;
    if (event.key === "Enter") {
      event.preventDefault();
      if (!event.repeat) this.#submit(event.ctrlKey || event.metaKey || event.altKey);
    } else if (event.key === "ArrowUp" || event.key === "ArrowDown") {
      if (this.#recall(event.key === "ArrowUp" ? 1 : -1)) event.preventDefault();
    }
  }

  /** Steps through earlier prompts, but never over text that the user wrote or changed. */
  #recall(step: number): boolean {
    const prompt = (back: number) => (back === 0 ? "" : this.#history[this.#history.length - back]);
    const { value, selectionStart } = this.#field;
    if (value === "") this.#recalled = 0;
    const beyondCursor = step > 0 ? value.slice(0, selectionStart) : value.slice(selectionStart);
    const next = prompt(this.#recalled + step);
    if (value !== prompt(this.#recalled) || beyondCursor.includes("\n") || next === undefined) return false;
    this.#recalled += step;
    this.#field.value = next;
    this.#edited();
    return true;
  }

  #submit(queues = false): void {
    const text = this.#field.value.trim();
    if (this.intercept(text)) return this.#clear(text);
    if (!this.sendPrompt(text, this.#isWorking && !queues)) return;
    this.#clear(text);
    this.focus();
    this.#onSent();
  }

  #clear(sent: string): void {
    // If the core turns the prompt down, the up arrow brings it back.
    this.remember(sent);
    this.#field.value = "";
    this.completion.list.close();
    this.#fit();
    this.#saveDraft();
  }

  #edited(): void {
    this.#fit();
    this.#draftTimer ??= setTimeout(() => this.#saveDraft(), DRAFT_MS);
  }

  #saveDraft(): void {
    clearTimeout(this.#draftTimer);
    this.#draftTimer = undefined;
    this.#send({ type: "draft", text: this.#field.value });
  }

  #fit(): void {
    // The frame keeps its height meanwhile, or the transcript above would lose its scroll position.
    this.element.style.minHeight = `${this.element.offsetHeight}px`;
    this.#field.style.height = "auto";
    this.#field.style.height = `${this.#field.scrollHeight}px`;
    this.element.style.minHeight = "";
  }
}
