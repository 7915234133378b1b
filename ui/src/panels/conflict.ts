// Why an undo, a redo or a rewind wrote nothing: each file, the edits that are in the way, and the way on.

import type { Send } from "../bridge";
import { hunkDiff } from "../code/hunk";
import type { Clash, Conflict } from "../protocol";
import { button, el, whenOpened } from "../view/dom";
import { fileLink } from "../view/links";
import { count } from "../view/text";

const MOST_LISTED = 20;

export function conflictTitle({ redo, rewind }: Conflict): string {
  if (rewind) return "Nothing was rewound";
  return `Nothing was ${redo ? "redone" : "undone"}`;
}

function clashEntry({ path, reason, hunks }: Clash, name: string, isOpen: boolean): HTMLElement {
  const entry = el("li", { "data-clash": name }, fileLink(path, name), `: ${reason}.`);
  if (hunks.length === 0) return entry;
  const edits = el("details", { open: isOpen }, el("summary", "muted", "The edit that is in the way"));
  whenOpened(edits, () => edits.append(...hunks.map((hunk) => hunkDiff(path, hunk).element)));
  entry.append(edits);
  return entry;
}

export function conflictView(conflict: Conflict, relative: (path: string) => string, send: Send): HTMLElement {
  const { clashes, others, undo, redo, rewind } = conflict;
  const entries = clashes.slice(0, MOST_LISTED).map((clash, index) => clashEntry(clash, relative(clash.path), index === 0));
  const choice = (label: string, request: Parameters<Send>[0]) => {
    const element = button(label, () => {
      for (const each of element.parentElement?.querySelectorAll("button") ?? []) each.disabled = true;
      send(request);
    });
    return element;
  };
  const rest = `the rest (${count(others, "file")})`;
  const choices = [];
  if (rewind) {
    if (others > 0) choices.push(choice(`Rewind ${rest}`, { type: "rewind", prompt: rewind, files: true, rest: true }));
    choices.push(choice("Rewind and keep the files", { type: "rewind", prompt: rewind, files: false }));
  } else if (others > 0) {
    choices.push(redo ? choice(`Redo ${rest}`, { type: "redo", ...redo, rest: true }) : choice(`Undo ${rest}`, { type: "undo", ...undo, rest: true }));
  }
  return el(
    "div",
    "conflict",
    el("strong", {}, conflictTitle(conflict)),
    el("p", {}, "It would have overwritten later work."),
    el("ul", {}, ...entries, clashes.length > MOST_LISTED && el("li", "muted", `and ${clashes.length - MOST_LISTED} more`)),
    choices.length > 0 && el("div", "buttons", ...choices),
  );
}
