// The card of a file edit: a diff whose later side the user may change before accepting it.

import { DiffView } from "../code/diff-view";
import type { Card } from "../protocol";
import { el, iconButton, textButton } from "../view/dom";
import { icon } from "../view/icons";
import { argumentList } from "../view/input";
import { baseName, fileLink } from "../view/links";
import { count, revealed } from "../view/text";
import { cellEdit } from "./cell";
import { subjectBox, tabHint, type CardContent, type CardContext } from "./content";

export function editContent(card: Card, { send, relative, comments, changed }: CardContext): CardContent {
  const { path = "", after, before = card.creates ? "" : undefined } = card;
  const frame = {
    icon: icon("edit"),
    title: `${card.creates ? "Create" : "Edit"} ${baseName(path)}`,
    allowLabel: "Accept",
    refuseLabel: "Refuse",
  };
  if (before === undefined || after === undefined)
    return { ...frame, subject: subjectBox(fileLink(path), argumentList(card.input, ["file_path"])) };

  const cell = card.tool === "NotebookEdit" ? cellEdit(before, after) : undefined;
  const shown = cell ?? { before, after };
  const place = cell ? `${relative(path)}, cell ${cell.number}` : relative(path);
  const isEditable = cell?.kind !== "Delete";
  /** A notebook from the IDE's viewer goes to the core as it is, which refuses changes outside the cell. */
  let given: { file: string; source: string } | undefined;
  const fileText = () => {
    if (given?.source === diff.text) return given.file;
    return diff.text === shown.after ? after : (cell?.notebookWith(diff.text) ?? diff.text);
  };
  const setFileText = (file: string) => {
    const source = cell ? (cell.sourceIn(file) ?? diff.text) : file;
    given = cell && { file, source };
    diff.text = source;
    if (cell) onChange();
  };

  const position = el("span", { class: "muted", "data-hunks": true });
  const editedText = () => (fileText() === after ? undefined : fileText());
  const restore = textButton("Discard my edits", () => setFileText(after), { hidden: true });
  const title = "Type in the new text to change it before you accept";
  const hint = el("span", { class: "tag", title, hidden: !isEditable }, "Editable");
  const unchanged = el(
    "p",
    { class: "caution", hidden: true },
    "You have taken back every change, so Accept would change nothing.",
  );
  const onChange = () => {
    const { text, hunks } = diff;
    position.textContent = count(hunks.length, "change");
    restore.hidden = editedText() === undefined;
    hint.hidden = !restore.hidden || !isEditable;
    unchanged.hidden = text !== before || card.creates === true || cell !== undefined;
    changed();
  };
  const diff: DiffView = new DiffView({
    path,
    extension: cell?.extension,
    before: shown.before,
    after: shown.after,
    indent: cell ? undefined : card.indent,
    onChange: isEditable ? onChange : undefined,
    onMove: (moved) => comments.follow(moved),
    onComment: (lines) => comments.beginOnLines(place, lines),
  });
  diff.element.toggleAttribute("data-diff", true);

  const step = (direction: 1 | -1) => {
    const index = diff.step(direction);
    if (index !== undefined) position.textContent = `${index + 1} of ${diff.hunks.length}`;
  };
  const showInIde = () => send({ type: "show_diff", card: card.id, text: fileText() });
  const toggleFolds = () => whole.setAttribute("aria-pressed", String(diff.toggleFolds()));
  const whole: HTMLElement = iconButton("unfold", "Show the whole file", toggleFolds, { "aria-pressed": "false" });
  const tools = el(
    "div",
    "diff-tools",
    hint,
    restore,
    position,
    iconButton("up", "Previous change (Shift+F7)", () => step(-1), { "data-repeats": true }),
    iconButton("down", "Next change (F7)", () => step(1), { "data-repeats": true }),
    whole,
    iconButton("comment", "Comment on this line, or click a line's number", () => diff.comment()),
    iconButton("external", "Open in the IDE's diff viewer", showInIde, { "data-needs": "diff-viewer" }),
  );
  const bar = el("div", "diff-bar", fileLink(path, relative(path)), tools);
  const subject = el("div", { class: "subject editor", tabindex: -1 }, bar, diff.element, tabHint());
  subject.addEventListener("keydown", (event) => {
    if (event.key !== "F7") return;
    event.preventDefault();
    step(event.shiftKey ? -1 : 1);
  });

  return {
    ...frame,
    ...(cell && { title: `${cell.kind} cell ${cell.number} of ${baseName(path)}` }),
    subject,
    remarks: [
      !!cell?.remarks.length && el("p", "muted", revealed(cell.remarks.join(" "))),
      card.merged !== undefined && mergeOffer(setFileText, card.merged),
      unchanged,
    ],
    editable: { field: "text", get: editedText, set: setFileText },
    destroy: () => diff.destroy(),
  };
}

function mergeOffer(setText: (text: string) => void, merged: string): HTMLElement {
  const apply = textButton("Apply my edits", () => setText(merged));
  return el("p", {}, "Your edits to the last proposal also fit this one. ", apply);
}
