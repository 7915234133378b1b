// The card of `AskUserQuestion`: choices, and room for an answer in the user's own words.

import type { Card } from "../protocol";
import { el, uniqueId } from "../view/dom";
import { icon } from "../view/icons";
import { fieldsOf, itemsOf, textOf } from "../view/input";
import { revealed } from "../view/text";
import { choice, subjectBox, type CardContent } from "./content";

function question(value: unknown) {
  const fields = fieldsOf(value);
  const text = textOf(fields.question) ?? "";
  const header = textOf(fields.header);
  const isMultiple = fields.multiSelect === true;
  const name = uniqueId();
  const options = itemsOf(fields.options).map((item) => {
    const option = fieldsOf(item);
    const label = textOf(option.label) ?? textOf(item) ?? "";
    const input = el("input", { type: isMultiple ? "checkbox" : "radio", name, value: label });
    return { input, element: choice(input, label, textOf(option.description), textOf(option.preview)) };
  });
  const own = el("input", { type: "text", placeholder: "Something else", "aria-label": "Your own answer" });
  const legend = el("legend", {}, !!header && el("span", "tag", revealed(header)), " ", revealed(text));
  // Where only one answer counts, the user's words are one of the choices. They stay in their field when another is picked.
  const ownChoice = isMultiple ? undefined : el("input", { type: "radio", name, "aria-label": "Something else" });
  const ownRow = el("div", "choice own-answer", ownChoice, own);
  const element = el("fieldset", {}, legend, ...options.map((option) => option.element), ownRow);
  own.addEventListener("input", () => ownChoice && (ownChoice.checked = true));
  element.addEventListener("input", () => own.setCustomValidity(""));

  const answer = (): string => {
    const chosen = options.flatMap(({ input }) => (input.checked ? [input.value] : []));
    const joined = [...chosen, ownChoice?.checked !== false && own.value.trim()].filter(Boolean).join(", ");
    own.setCustomValidity(joined ? "" : "Choose an answer, or write your own.");
    return joined;
  };
  return { text, element, own, answer };
}

export function questionContent(card: Card): CardContent {
  const questions = itemsOf(fieldsOf(card.input).questions).map(question);
  return {
    icon: icon("question"),
    title: questions.length > 1 ? "Claude has questions" : "Claude has a question",
    subject: subjectBox(...questions.map(({ element }) => element)),
    allowLabel: "Answer",
    refuseLabel: "Skip",
    approval() {
      const answers = Object.fromEntries(questions.map(({ text, answer }) => [text, answer()]));
      return questions.every(({ own }) => own.reportValidity()) ? { answers } : undefined;
    },
  };
}
