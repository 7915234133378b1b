// The project's earlier conversations, any of which can be resumed.

import type { Send } from "../bridge";
import type { EarlierConversation } from "../protocol";
import { button, el, fill, textButton } from "../view/dom";
import { oneLine } from "../view/text";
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

const AT_ONCE = 50;

export class HistoryPanel implements Panel {
  readonly title = "Earlier conversations";
  readonly icon = "history";
  readonly #filter = el("input", { type: "text", class: "history-search", placeholder: "Filter", "aria-label": "Filter by title" });
  readonly #results = el("div");
  readonly element = el("div", {}, this.#filter, this.#results);
  readonly #send: Send;
  readonly #onResume: () => void;
  #conversations: EarlierConversation[] = [];
  #limit = AT_ONCE;

  constructor(send: Send, onResume: () => void) {
    this.#send = send;
    this.#onResume = onResume;
    this.#filter.addEventListener("input", () => this.show(this.#conversations));
  }

  load(): void {
    this.#limit = AT_ONCE;
    this.#send({ type: "list_conversations" });
  }

  show(conversations: EarlierConversation[]): void {
    this.#conversations = conversations;
    const wanted = this.#filter.value.trim().toLowerCase();
    const found = conversations.filter(({ title }) => title.toLowerCase().includes(wanted));
    const rows = found.slice(0, this.#limit).map((each) => this.#row(each));
    const showOlder = () => {
      this.#limit += AT_ONCE;
      this.show(conversations);
      this.#results.querySelectorAll<HTMLElement>(".conversation")[rows.length]?.focus();
    };
    const rest = found.length - rows.length;
    const older = rest > 0 && el("p", "more-rows", textButton(`Show older (${rest.toLocaleString("en")} left)`, showOlder));
    const none = conversations.length > 0 ? "No title matches." : "This project has no earlier conversations.";
    fill(this.#results, rows.length > 0 ? el("ul", "listing", ...rows) : emptyNote(none), older);
  }

  #row({ session, title, modified, open_elsewhere }: EarlierConversation): HTMLElement {
    const resume = () => {
      this.#send({ type: "resume", session });
      this.#onResume();
    };
    const row = button("", resume, { class: "conversation", disabled: open_elsewhere });
    row.append(oneLine(title || "Untitled"), el("span", "muted", open_elsewhere ? "open in another tab" : ago(modified)));
    return el("li", {}, row);
  }
}
