// Why an undo or a redo wrote nothing: each file, the edits that are in the way, and the way on.

import type { Send } from "../bridge";
import { hunkDiff } from "../code/hunk";
import type { Clash, Conflict } from "../protocol";
import { button, el, whenOpened } from "../view/dom";
import { fileLink } from "../view/links";
import { count } from "../view/text";

const MOST_LISTED = 20;

export const conflictTitle = ({ redo }: Conflict): string => `Nothing was ${redo ? "redone" : "undone"}`;

function clashEntry({ path, reason, hunks }: Clash, name: string, isOpen: boolean): HTMLElement {
  const entry = el("li", { "data-clash": name }, fileLink(path, name), `: ${reason}.`);
  if (hunks.length === 0) return entry;
  const edits = el("details", { open: isOpen }, el("summary", "muted", "The edit that is in the way"));
  whenOpened(edits, () => edits.append(...hunks.map((hunk) => hunkDiff(path, hunk).element)));
  entry.append(edits);
  return entry;
}

export function conflictView(conflict: Conflict, relative: (path: string) => string, send: Send): HTMLElement {
  const { clashes, others, undo, redo } = conflict;
  const entries = clashes.slice(0, MOST_LISTED).map((clash, index) => clashEntry(clash, relative(clash.path), index === 0));
  const rest = button(`${redo ? "Redo" : "Undo"} the rest (${count(others, "file")})`, () => {
    rest.disabled = true;
    send(redo ? { type: "redo", ...redo, rest: true } : { type: "undo", ...undo, rest: true });
  });
  return el(
    "div",
    "conflict",
    el("strong", {}, conflictTitle(conflict)),
    el("p", {}, "It would have overwritten later work."),
    el("ul", {}, ...entries, clashes.length > MOST_LISTED && el("li", "muted", `and ${clashes.length - MOST_LISTED} more`)),
    others > 0 && el("div", "buttons", rest),
  );
}
