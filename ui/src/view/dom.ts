// Builds elements. Strings always become text nodes, so nothing here can be parsed as markup.

import { dropFurtherClicks } from "./clicks";
import { icon, type IconName } from "./icons";

export type Child = Node | string | false | undefined;
type Attributes = Record<string, string | number | boolean | undefined>;

const present = (children: Child[]): (Node | string)[] =>
  children.filter((child) => child !== false && child !== undefined);

/** `attributes` may be just the class. An attribute that is `false` or `undefined` is left out. */
export function el<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Attributes | string = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(typeof attributes === "string" ? { class: attributes } : attributes)) {
    if (value !== false && value !== undefined) element.setAttribute(name, value === true ? "" : String(value));
  }
  element.append(...present(children));
  return element;
}

export function fill(element: Element, ...children: Child[]): void {
  element.replaceChildren(...present(children));
}

/** A double click acts once, unless the button has the attribute `data-repeats`. */
export function button(
  label: string,
  act: (event: MouseEvent) => void,
  attributes: Attributes = {},
): HTMLButtonElement {
  const element = el("button", { type: "button", class: "button", ...attributes }, label);
  element.addEventListener("click", (event) => {
    if (!attributes["data-repeats"]) dropFurtherClicks();
    act(event);
  });
  return element;
}

/** A button that looks like a link, for the lesser actions of a row. */
export function textButton(label: string, act: () => void, attributes: Attributes = {}): HTMLButtonElement {
  return button(label, act, { class: "text-button", ...attributes });
}

export function iconButton(name: IconName, label: string, act: () => void, attributes: Attributes = {}) {
  const element = button("", act, { class: "icon-button", "aria-label": label, title: label, ...attributes });
  element.append(icon(name));
  return element;
}

/** For what cannot be taken back: the first click asks `question`, and a separate second one acts. */
export function confirmButton(label: string, question: string, act: () => void): HTMLButtonElement {
  let asking = false;
  const ask = (now: boolean) => {
    asking = now;
    element.textContent = now ? question : label;
    element.classList.toggle("asking", now);
  };
  const confirm = (event: MouseEvent) => {
    if (event.detail > 1) return;
    // WebKit does not focus a button that is clicked, and the question is withdrawn on blur.
    element.focus();
    ask(!asking);
    if (!asking) act();
  };
  const element = button(label, confirm, { class: "text-button" });
  element.addEventListener("blur", () => ask(false));
  element.addEventListener("keydown", (event) => {
    if (event.key !== "Escape" || !asking) return;
    // It would also close the panel, or stop Claude.
    event.stopPropagation();
    ask(false);
  });
  return element;
}

/** Builds the content of a `details` element when it is first opened. */
export function whenOpened(details: HTMLDetailsElement, build: () => void): void {
  details.addEventListener("toggle", build, { once: true });
}

export function select(label: string, choices: [value: string, label: string][]): HTMLSelectElement {
  return el("select", { "aria-label": label }, ...choices.map(([value, text]) => el("option", { value }, text)));
}

/** The box of a task, which only shows: it is no input. */
export function taskBox(isDone: boolean): HTMLElement {
  return el("span", { class: "task-box", role: "img", "aria-label": isDone ? "Done" : "To do" });
}

let serial = 0;

export const uniqueId = (): string => `id-${++serial}`;
