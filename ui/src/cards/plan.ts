// The card of a plan, each of whose paragraphs and steps can be commented on.

import type { Card, Mode } from "../protocol";
import type { Comments } from "../view/comments";
import { el, iconButton, select } from "../view/dom";
import { icon } from "../view/icons";
import { argumentList, fieldsOf, textOf } from "../view/input";
import { markup } from "../view/markup";
import { revealed, shortened } from "../view/text";
import { subjectBox, type CardContent, type CardContext } from "./content";

const MODES: [Mode, string][] = [
  ["default", "ask before each edit"],
  ["acceptEdits", "accept edits in the project"],
];
const PARTS = "p, li:not(:has(> p)), h1, h2, h3, h4, h5, h6, .code-block, .table";
const STEPS = new Map([
  ["ArrowUp", -1],
  ["ArrowDown", 1],
]);

/** A step without the steps below it. */
function ownText(part: Element): string {
  const own = [...part.childNodes].filter((node) => !(node instanceof Element && node.matches("ul, ol")));
  return own.reduce((text, node) => text + (node.textContent ?? ""), "").trim();
}

/** The buttons are one stop for Tab, and the arrow keys move among them. */
function offerComments(plan: HTMLElement, comments: Comments): void {
  const buttons = [...plan.querySelectorAll(PARTS)].map((part, index) => {
    const text = ownText(part);
    const begin = () => comments.begin("the plan", text);
    const attributes = { class: "icon-button comment-on", title: "Comment on this", tabindex: index === 0 ? 0 : -1 };
    const element = iconButton("comment", `Comment on “${shortened(text, 60)}”`, begin, attributes);
    element.addEventListener("keydown", (event) => {
      const next = buttons[index + (STEPS.get(event.key) ?? NaN)];
      if (!next) return;
      event.preventDefault();
      next.focus();
    });
    part.classList.add("commentable");
    part.prepend(element);
    return element;
  });
}

export function planContent(card: Card, { comments }: CardContext): CardContent {
  const mode = select("Mode after the plan", MODES);
  const plan = el("div", "prose", markup(card.html ?? ""));
  // Markdown that draws nothing, such as a comment, is still what would be approved.
  if (plan.textContent.trim() === "") plan.append(el("p", "quote", revealed(textOf(fieldsOf(card.input).plan) ?? "")));
  const isWritten = plan.textContent.trim() !== "";
  offerComments(plan, comments);
  const absent = "Claude has written no plan. It asks to leave plan mode and start on the work.";
  return {
    icon: icon("list"),
    title: isWritten ? "Approve the plan" : "Leave plan mode?",
    subject: isWritten
      ? subjectBox(plan)
      : subjectBox(el("p", {}, absent), argumentList(card.input, ["plan", "planFilePath"])),
    remarks: [el("p", "muted", "Once approved, ", mode)],
    allowLabel: "Approve",
    refuseLabel: "Keep planning",
    approval: () => ({ mode: mode.value as Mode }),
  };
}
