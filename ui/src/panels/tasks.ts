// What runs in the background, and what has ended there, each with its output.

import type { Send } from "../bridge";
import type { Task, TaskEnd } from "../protocol";
import { plainOutput } from "../transcript/output";
import { el, fill, textButton } from "../view/dom";
import { revealed } from "../view/text";
import { duration, ticking } from "../view/time";
import { emptyNote, type Panel } from "./panels";

const ENDED_LISTED = 20;

export const ENDS: Record<TaskEnd, string> = {
  completed: "Finished",
  failed: "Failed",
  stopped: "Stopped",
  lost: "Ended with Claude",
};

/** A running task's time, and its Stop. */
export function runningParts(task: Task, send: Send): HTMLElement[] {
  const stop = textButton("Stop", () => send({ type: "stop_task", id: task.id }), {
    "aria-label": `Stop ${task.description}`,
  });
  return [ticking(() => duration(Date.now() - task.since)), stop];
}

export class TasksPanel implements Panel {
  readonly title = "Background work";
  readonly icon = "terminal";
  readonly element = el("div", "tasks");
  readonly #send: Send;
  #running: Task[] = [];
  #ended: [Task, TaskEnd][] = [];
  /** By call: a command's output, or what a subagent does. */
  readonly #outputs = new Map<string, string>();
  readonly #shown = new Map<string, HTMLElement>();

  constructor(send: Send) {
    this.#send = send;
  }

  clear(): void {
    this.#running = [];
    this.#ended = [];
    this.#outputs.clear();
  }

  listed(tasks: Task[]): void {
    this.#running = tasks;
    for (const { call, activity } of tasks) if (call && activity) this.output(call, activity);
  }

  ended(task: Task, end: TaskEnd): void {
    this.#running = this.#running.filter(({ id }) => id !== task.id);
    if (task.call && task.activity) this.#outputs.delete(task.call);
    this.#ended.unshift([task, end]);
    for (const [{ call = "" }] of this.#ended.splice(ENDED_LISTED)) this.#outputs.delete(call);
  }

  output(call: string, text: string): void {
    if (![...this.#running, ...this.#ended.map(([task]) => task)].some((task) => task.call === call)) return;
    this.#outputs.set(call, text);
    this.#draw(call);
  }

  load(): void {
    this.#shown.clear();
    const running = this.#running.map((task) => this.#row(task, el("span", "spinner"), runningParts(task, this.#send)));
    const ended = this.#ended.map(([task, end]) =>
      this.#row(task, false, [el("span", end === "failed" ? "bad" : {}, ENDS[end])]),
    );
    const rows = [...running, ...ended];
    fill(this.element, rows.length > 0 ? el("ul", {}, ...rows) : emptyNote("Nothing runs in the background."));
    for (const call of this.#shown.keys()) this.#draw(call);
  }

  #row(task: Task, mark: HTMLElement | false, standing: HTMLElement[]): HTMLElement {
    const output = el("pre", { class: "task-output", tabindex: 0, hidden: true });
    if (task.call) this.#shown.set(task.call, output);
    return el("li", {}, el("div", "task-line", mark, el("span", "what", revealed(task.description)), ...standing), output);
  }

  /** It follows the output's end, unless the reader has scrolled away from there. */
  #draw(call: string): void {
    const element = this.#shown.get(call);
    if (!element?.isConnected) return;
    const isAtEnd = element.scrollHeight - element.scrollTop - element.clientHeight < 4;
    element.textContent = plainOutput(this.#outputs.get(call) ?? "").trimEnd();
    element.hidden = element.textContent === "";
    if (isAtEnd) element.scrollTop = element.scrollHeight;
  }
}
