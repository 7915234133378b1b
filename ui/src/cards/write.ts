// The card of a command in the sandbox that waits to change the user's source or settings.

import { markedCommand } from "../code/command";
import { DiffView } from "../code/diff-view";
import type { Card } from "../protocol";
import { el } from "../view/dom";
import { icon } from "../view/icons";
import { fieldsOf, textOf } from "../view/input";
import { fileLink } from "../view/links";
import { subjectBox, type CardContent, type CardContext } from "./content";

export function writeContent(card: Card, { relative }: CardContext): CardContent {
  const diffs: DiffView[] = [];
  const files = (card.files ?? []).map(({ path, before, after, remark }) => {
    const name = el("p", "held-file", fileLink(path, relative(path)), remark !== undefined && el("span", "tag", remark));
    if (before === undefined || after === undefined || before === after) return name;
    // A final line break would show as one more, empty line.
    const cut = [before, after].every((text) => text === "" || text.endsWith("\n")) ? -1 : undefined;
    const diff = new DiffView({ path, before: before.slice(0, cut), after: after.slice(0, cut) });
    diffs.push(diff);
    return el("div", {}, name, diff.element);
  });
  const command = textOf(fieldsOf(card.input).command) ?? "";
  const isSettings = card.findings.length > 0;
  return {
    icon: icon("edit"),
    title: isSettings ? "Let a command change settings" : "Let a command change files",
    subject: subjectBox(el("pre", "command", markedCommand(command, "Bash", [], [])), ...files),
    allowLabel: "Allow",
    refuseLabel: "Refuse",
    destroy: () => diffs.forEach((diff) => diff.destroy()),
  };
}
