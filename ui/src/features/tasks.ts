// Work in the background: a line for each task above the composer, its end in the transcript, and its panel.

import type { Page } from "../page";
import { ENDS, runningParts, TasksPanel } from "../panels/tasks";
import type { Task } from "../protocol";
import { button, el, fill } from "../view/dom";
import { icon } from "../view/icons";
import { revealed } from "../view/text";

export function tasks(page: Page): void {
  const panel = new TasksPanel(page.send);
  const open = () => page.panels.open(panel);
  const strip = el("ul", { class: "task-strip activity", "aria-label": "Background work" });
  const names = new Map<string, HTMLElement>();
  page.slots.footer.append(strip);
  page.addTool(panel);
  page.commands.push({ name: "tasks", aliases: ["bashes"], description: "Show what runs in the background", run: open });

  const line = (task: Task) => {
    const name = button("", open, { class: "what" });
    names.set(task.id, name);
    return el("li", "task-line", el("span", "spinner"), name, ...runningParts(task, page.send));
  };
  let shown = "";
  /** The lines are made anew only when tasks come or go, so that a button keeps its focus. */
  const show = (running: Task[]) => {
    panel.listed(running);
    const key = running.map(({ id, call }) => [id, call].join()).join(" ");
    if (key !== shown) {
      if (strip.contains(document.activeElement)) page.composer.focus();
      names.clear();
      fill(strip, ...running.map(line));
      if (page.panels.current === panel) panel.load();
    }
    shown = key;
    for (const { id, description, activity = "" } of running) {
      names.get(id)?.replaceChildren(revealed(description), " ", el("span", "muted", revealed(activity)));
      names.get(id)?.setAttribute("title", `${description} ${activity}\nClick for its output.`);
    }
  };

  page.on("reset", () => {
    panel.clear();
    show([]);
  });
  page.on("tasks", (message) => show(message.tasks));
  page.on("output", ({ call, text }) => panel.output(call, text));
  page.on("task_ended", ({ task, end }) => {
    panel.ended(task, end);
    if (page.panels.current === panel) panel.load();
    // A notice names all that ended with `claude`.
    if (end === "lost") return;
    const mark = icon(({ completed: "check", failed: "error", stopped: "stop" } as const)[end]);
    const words = `${ENDS[end]} in the background: `;
    const entry = el("p", { class: "task-end", "data-end": end }, mark, el("span", {}, words, revealed(task.description)));
    page.transcript.feed.add(entry);
    page.announcer.say(words + task.description);
  });
}
