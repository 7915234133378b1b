// Claude's to-do list, which it writes whole with `TodoWrite`, or by the item with `TaskCreate` and `TaskUpdate`.

import { el, taskBox } from "../view/dom";
import { fieldsOf, itemsOf, textOf } from "../view/input";
import type { CallRecord } from "./record";

export interface Todo {
  subject: string;
  status: string;
}

export class Todos {
  readonly #items = new Map<string, Todo>();

  /** Gives the list after a call that has succeeded, if the call changed it. */
  after({ tool, input, result }: CallRecord): Todo[] | undefined {
    const fields = fieldsOf(input);
    if (tool === "TodoWrite") {
      return itemsOf(fields.todos)
        .map(fieldsOf)
        .map(({ content, status }) => ({ subject: textOf(content) ?? "", status: textOf(status) ?? "pending" }));
    }
    const id = tool === "TaskCreate" ? result?.todo : tool === "TaskUpdate" ? textOf(fields.taskId) : undefined;
    const known = id === undefined ? undefined : this.#items.get(id);
    const subject = textOf(fields.subject) ?? known?.subject;
    if (id === undefined || subject === undefined) return undefined;
    // A new item after a finished list begins another.
    if (!known && [...this.#items.values()].every(({ status }) => status === "completed")) this.clear();
    const status = textOf(fields.status) ?? known?.status ?? "pending";
    if (status === "deleted") this.#items.delete(id);
    else this.#items.set(id, { subject, status });
    return [...this.#items.values()];
  }

  clear(): void {
    this.#items.clear();
  }
}

/** What is being worked on. */
export function currentTodo(todos: Todo[]): string {
  return todos.find(({ status }) => status === "in_progress")?.subject ?? "";
}

export function checklist(todos: Todo[]): HTMLElement {
  const items = todos.map(({ subject, status }) => {
    const isDone = status === "completed";
    const attributes = { class: isDone && "done", "aria-current": status === "in_progress" && "step" };
    return el("li", attributes, taskBox(isDone), subject);
  });
  return el("ul", "checklist", ...items);
}
