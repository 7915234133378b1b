// The conversation so far: puts each event's entry in its place, at the top level or inside a subagent's call.

import type { Send } from "../bridge";
import type { Decided, MessageOf, Text } from "../protocol";
import { el } from "../view/dom";
import { icon } from "../view/icons";
import { CallRow } from "./call";
import { refusal } from "./details";
import { Feed } from "./feed";
import { promptEntry, retryEntry } from "./prompt";
import { Reads } from "./reads";
import { standingOf, type CallRecord } from "./record";
import { Reply, stoppedEntry } from "./reply";
import { Todos } from "./todos";

function welcome(): HTMLElement {
  const hint = (key: string, meaning: string) => el("li", {}, el("kbd", {}, key), meaning);
  return el(
    "div",
    "welcome",
    icon("shield"),
    el("h2", {}, "What shall we work on?"),
    el("p", {}, "Every command and edit is checked before it runs, and what is risky waits for you."),
    el("ul", {}, hint("@", "mention a file"), hint("/", "list the commands"), hint("Shift+Tab", "change the mode")),
  );
}

type PromptListener = (entry: HTMLElement, message: MessageOf<"user">) => void;

export class Transcript {
  readonly feed = new Feed(welcome());
  readonly #replies = new Map<string, Reply>();
  readonly #undrawn = new Set<Reply | CallRow>();
  readonly #calls = new Map<string, CallRow>();
  /** The calls that have no result yet, and those whose work goes on in the background. */
  readonly #open = new Set<CallRow>();
  readonly #reads = new Reads();
  readonly #todos = new Todos();
  readonly #promptListeners: PromptListener[] = [];
  readonly #send: Send;
  readonly #relative: (path: string) => string;
  #lastReply: Reply | undefined;
  #checklist: CallRow | undefined;

  constructor(send: Send, relative: (path: string) => string) {
    this.#send = send;
    this.#relative = relative;
  }

  /** The text of the main conversation's latest reply. */
  get lastReply(): string {
    this.draw();
    return this.#lastReply?.text ?? "";
  }

  /** `listener` may add to the entry of each prompt. */
  onPrompt(listener: PromptListener): void {
    this.#promptListeners.push(listener);
  }

  prompt(message: MessageOf<"user">): void {
    const entry = message.retry ? retryEntry() : promptEntry(message);
    if (!message.retry) for (const listener of this.#promptListeners) listener(entry, message);
    this.feed.add(entry);
    this.#lastReply = undefined;
  }

  text(step: Text): void {
    let reply = this.#replies.get(step.id);
    if (!reply) {
      if (!step.html && !step.tail) return;
      reply = new Reply(step.thinking);
      this.#replies.set(step.id, reply);
      this.#place(reply.element, step.parent);
      if (!step.thinking && step.parent === undefined) this.#lastReply = reply;
    }
    reply.take(step);
    this.#undrawn.add(reply);
  }

  /** Draws what has come since the last call. */
  draw(): void {
    const undrawn = [...this.#undrawn];
    this.#undrawn.clear();
    for (const entry of undrawn) entry.draw();
  }

  call({ id, parent, tool, summary, input }: MessageOf<"tool_call">): void {
    const row = this.#row(id, tool, summary, parent === id ? undefined : parent);
    this.#update(row, { input });
    this.#open.add(row);
    if (row.parent) this.#update(row.parent, { nestedCalls: row.parent.record.nestedCalls + 1 });
  }

  waiting(call: string | undefined, isWaiting: boolean): void {
    this.#update(this.#known(call), isWaiting ? { isWaiting, cut: undefined } : { isWaiting });
  }

  decision(decided: Decided): void {
    const row = this.#row(decided.call, decided.tool, decided.summary);
    this.#update(row, { decided });
    if (standingOf(row.record) === "refused" && decided.by !== "user") row.element.append(refusal(decided, this.#send));
    if (decided.call === undefined) this.#reads.fold(row);
  }

  running({ call, since }: MessageOf<"running">): void {
    this.#update(this.#known(call), { since, cut: undefined });
  }

  output({ call, text }: MessageOf<"output">): void {
    this.#update(this.#known(call), { output: text });
  }

  taskEnded({ task, end }: MessageOf<"task_ended">): void {
    const ended = this.#known(task.call);
    const isInside = (row?: CallRow): boolean => !!row && (row.parent === ended || isInside(row.parent));
    if (!ended) return;
    this.#update(ended, { taskEnd: end });
    this.#open.delete(ended);
    for (const row of this.#open) if (isInside(row) && !row.record.result) this.#cut(row, "stopped");
  }

  result(result: MessageOf<"tool_result">): void {
    const row = this.#known(result.id);
    if (!row) return;
    this.#update(row, { result });
    if (result.end !== "background") this.#open.delete(row);
    const todos = standingOf(row.record) === "done" && this.#todos.after(row.record);
    if (todos) this.#showChecklist(row, todos);
    this.#reads.fold(row);
  }

  /** Puts `entry` under the row of a call, or at the end if there is no such row. */
  attach(entry: HTMLElement, call: string | undefined): void {
    const row = this.#known(call);
    if (row) row.element.append(entry);
    else this.feed.add(entry);
  }

  /** A call that the end of its turn cut short may never get a result. Work in the background goes on. */
  turnEnded(isStopped: boolean): void {
    // A call's row says so itself.
    if (isStopped && this.#lastReply?.element.matches(":last-child")) this.feed.add(stoppedEntry());
    const goesOn = (row?: CallRow): boolean => !!row && (standingOf(row.record) === "background" || goesOn(row.parent));
    for (const row of this.#open) if (!goesOn(row)) this.#cut(row, "stopped");
  }

  /** Nothing runs any longer. */
  claudeEnded(how: "stopped" | "crashed"): void {
    for (const row of this.#open) this.#cut(row, how);
  }

  clear(): void {
    const collections = [this.#replies, this.#undrawn, this.#calls, this.#open, this.#todos, this.feed];
    for (const collection of collections) collection.clear();
    this.#lastReply = this.#checklist = undefined;
  }

  #update(row: CallRow | undefined, facts: Partial<CallRecord>): void {
    if (!row) return;
    Object.assign(row.record, facts);
    this.#undrawn.add(row);
  }

  #cut(row: CallRow, cut: "stopped" | "crashed"): void {
    this.#update(row, { cut });
    this.#open.delete(row);
  }

  /** Only the latest list is unfolded, and of several steps in a row only the last is left. */
  #showChecklist(row: CallRow, todos: CallRecord["todos"]): void {
    const { element } = row;
    this.#checklist?.element.classList.add("superseded");
    for (const neighbour of [element.previousElementSibling, element.nextElementSibling]) {
      if (neighbour?.matches(".superseded")) neighbour.remove();
    }
    this.#update(row, { todos });
    this.#checklist = row;
  }

  #known(call: string | undefined): CallRow | undefined {
    return call === undefined ? undefined : this.#calls.get(call);
  }

  /** A decision may come before its call, or have none. */
  #row(id: string | undefined, tool: string, summary: string, parent?: string): CallRow {
    const known = this.#known(id);
    const row = known ?? new CallRow(tool, summary, this.#relative, this.#send);
    if (id !== undefined) this.#calls.set(id, row);
    if (!known || parent !== undefined) {
      this.#place(row.element, parent);
      row.parent = this.#known(parent);
    }
    return row;
  }

  #place(entry: HTMLElement, parent: string | undefined): void {
    const row = this.#known(parent);
    if (row) row.nest(entry, this.feed.isFollowing);
    else this.feed.add(entry);
    this.#update(row, {});
  }
}
