// The row of one tool call: what it was, what came of it, and what a subagent did inside it.

import type { Send } from "../bridge";
import { el, fill } from "../view/dom";
import { icon, toolIcon } from "../view/icons";
import { fieldsOf, textOf } from "../view/input";
import { oneLine, revealed, shortened } from "../view/text";
import { callDetails } from "./details";
import { Entries } from "./entries";
import { glimpse, marks, outcome } from "./outcome";
import { patchView } from "./patch";
import { editedCommand, standingOf, type CallRecord } from "./record";
import { checklist, currentTodo } from "./todos";

/** Tools whose own names are for the model. */
const NAMES = new Map([
  ["AskUserQuestion", "Question"],
  ["EnterPlanMode", "Plan mode"],
  ["ExitPlanMode", "Plan"],
  ["NotebookEdit", "Edit"],
  ["SandboxWrite", "Change"],
  ["TaskCreate", "To do"],
  ["TaskUpdate", "To do"],
  ["TodoWrite", "To do"],
]);

/** Tools whose summary is words, not code. */
const WORDED = /^(Agent|Task|TaskCreate|TaskUpdate|TodoWrite|WebSearch)$/;

export class CallRow {
  readonly record: CallRecord;
  readonly element: HTMLElement;
  /** The row of the subagent that made the call. */
  parent: CallRow | undefined;
  readonly #what: HTMLElement;
  readonly #outcome = el("span", "outcome");
  readonly #body = el("div", "call-body");
  readonly #glimpse = el("div", "aside call-glimpse");
  readonly #details: HTMLDetailsElement;
  readonly #relative: (path: string) => string;
  readonly #send: Send;
  #nested: Entries | undefined;
  #userToggled = false;
  #hasPatch = false;

  constructor(tool: string, summary: string, relative: (path: string) => string, send: Send) {
    this.#send = send;
    this.record = { tool, summary, nestedCalls: 0 };
    this.#relative = relative;
    this.#what = el("span", WORDED.test(tool) ? "what worded" : "what");
    const name = oneLine(NAMES.get(tool) ?? tool.replace(/^mcp__(.+?)__/, "$1 · "), "name");
    const row = el("summary", "row", toolIcon(tool), name, this.#what, this.#outcome, icon("chevron"));
    row.addEventListener("click", () => {
      if (this.#userToggled) return;
      this.#userToggled = true;
      this.#drawBody();
    });
    this.#details = el("details", {}, row, this.#body);
    this.element = el("div", { class: "call", "data-tool": tool }, this.#details, this.#glimpse);
  }

  /** The user has opened it, and so may be reading it. */
  get isBeingRead(): boolean {
    return this.#userToggled && this.#details.open;
  }

  draw(): void {
    const { record } = this;
    const { decided, result, todos } = record;
    const standing = standingOf(record);
    const what = todos ? currentTodo(todos) : this.#relative(editedCommand(record) ?? record.summary);
    this.element.dataset.standing = standing;
    if (decided) Object.assign(this.#outcome.dataset, { decision: decided.outcome, by: decided.by });
    fill(this.#what, revealed(shortened(what, 300)));
    this.#what.title = shortened(what, 300);
    fill(this.#outcome, ...marks(record), ...outcome(record));
    if (this.#nested && !this.#userToggled) this.#details.open = standing === "running" || standing === "waiting";
    if (result?.patch) {
      if (!this.#hasPatch) this.#drawPatch();
    } else {
      fill(this.#glimpse, todos ? checklist(todos) : glimpse(record));
    }
    this.#drawBody();
  }

  /** A subagent's work is in view while it goes on. */
  nest(entry: HTMLElement, mayTrim: boolean): void {
    if (!this.#nested) {
      this.#nested = new Entries();
      this.#details.append(el("div", "nested", this.#nested.element));
    }
    this.#nested.add(entry, mayTrim);
  }

  #drawPatch(): void {
    const { input, result } = this.record;
    this.#hasPatch = true;
    this.element.classList.add("has-patch");
    fill(this.#glimpse, result?.patch && patchView(result.patch, textOf(fieldsOf(input).file_path)));
  }

  #drawBody(): void {
    // A row that has opened by itself shows only its subagent's work.
    if (!this.#userToggled) return;
    const followed = this.#body.querySelector(".output");
    const isAtEnd = !followed || followed.scrollHeight - followed.scrollTop <= followed.clientHeight + 1;
    const top = followed?.scrollTop ?? 0;
    fill(this.#body, ...callDetails(this.record, this.#relative, this.#send));
    const output = this.#body.querySelector(".output");
    if (output && this.record.output !== undefined) output.scrollTop = isAtEnd ? output.scrollHeight : top;
  }
}
