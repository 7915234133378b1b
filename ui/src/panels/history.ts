// The project's earlier conversations, any of which can be resumed. The core searches their text.

import type { Send } from "../bridge";
import type { EarlierConversation, MessageOf } from "../protocol";
import { button, el, fill, textButton } from "../view/dom";
import { oneLine, revealed } from "../view/text";
import { emptyNote, type Panel } from "./panels";

const UNITS: [Intl.RelativeTimeFormatUnit, number][] = [
  ["year", 365 * 86_400],
  ["month", 30 * 86_400],
  ["day", 86_400],
  ["hour", 3600],
  ["minute", 60],
];

function ago(seconds: number): string {
  const passed = Date.now() / 1000 - seconds;
  const unit = UNITS.find(([, length]) => passed >= length);
  if (!unit) return "just now";
  return new Intl.RelativeTimeFormat("en", { numeric: "auto" }).format(-Math.floor(passed / unit[1]), unit[0]);
}

/** The text, with each word of the query marked. */
function withMarks(text: string, query: string): Node[] {
  const words = query.split(/\s+/).map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  const parts = text.split(new RegExp(`(${words.join("|")})`, "iu"));
  return parts.map((part, index) => (index % 2 ? el("mark", {}, revealed(part)) : revealed(part)));
}

const AT_ONCE = 50;

export class HistoryPanel implements Panel {
  readonly title = "Earlier conversations";
  readonly icon = "history";
  readonly #search = el("input", {
    type: "text",
    class: "history-search",
    placeholder: "Search what was said",
    "aria-label": "Search earlier conversations",
  });
  readonly #results = el("div");
  readonly element = el("div", {}, this.#search, this.#results);
  readonly #send: Send;
  readonly #onResume: () => void;
  /** A search reads every conversation, so only one runs at a time. */
  #isSearching = false;

  constructor(send: Send, onResume: () => void) {
    this.#send = send;
    this.#onResume = onResume;
    this.#search.addEventListener("input", () => this.#isSearching || this.#ask());
  }

  load(): void {
    this.#search.select();
    this.#search.focus();
    this.#ask();
  }

  show({ conversations, query = "" }: MessageOf<"conversations">): void {
    this.#isSearching = false;
    if (query !== this.#search.value.trim()) this.#ask();
    this.#draw(conversations, query, AT_ONCE);
  }

  #ask(): void {
    this.#isSearching = true;
    this.#send({ type: "list_conversations", query: this.#search.value.trim() || undefined });
  }

  #draw(conversations: EarlierConversation[], query: string, limit: number): void {
    const rows = conversations.slice(0, limit).map((each) => this.#row(each, query));
    const showOlder = () => {
      this.#draw(conversations, query, limit + AT_ONCE);
      this.#results.querySelectorAll<HTMLElement>(".conversation")[rows.length]?.focus();
    };
    const rest = conversations.length - rows.length;
    const older = rest > 0 && el("p", "more-rows", textButton(`Show older (${rest.toLocaleString("en")} left)`, showOlder));
    const none = query ? "No conversation has all of these words." : "This project has no earlier conversations.";
    fill(this.#results, rows.length > 0 ? el("ul", "listing", ...rows) : emptyNote(none), older);
  }

  #row({ session, title, modified, open_elsewhere, excerpt }: EarlierConversation, query: string): HTMLElement {
    const resume = () => {
      this.#send({ type: "resume", session });
      this.#onResume();
    };
    const row = button("", resume, { class: "conversation", disabled: open_elsewhere });
    const when = el("span", "muted", open_elsewhere ? "open in another tab" : ago(modified));
    fill(row, oneLine(title || "Untitled"), when, !!excerpt && el("small", {}, ...withMarks(excerpt, query)));
    return el("li", {}, row);
  }
}
