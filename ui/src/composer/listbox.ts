// A pop-up list that is steered from another element, which keeps the focus.

import type { Choice } from "../protocol";
import { el, fill, uniqueId } from "../view/dom";
import { revealed } from "../view/text";

export class Listbox {
  readonly element: HTMLElement;
  readonly #owner: HTMLElement;
  readonly #choose: (choice: Choice) => void;
  #choices: Choice[] = [];
  #active = 0;

  constructor(owner: HTMLElement, label: string, choose: (choice: Choice) => void) {
    this.element = el("ul", { class: "listbox", role: "listbox", id: uniqueId(), "aria-label": label, tabindex: -1 });
    this.#owner = owner;
    this.#choose = choose;
    owner.setAttribute("aria-controls", this.element.id);
    owner.addEventListener("blur", () => this.close());
    this.element.addEventListener("mousedown", (event) => event.preventDefault());
    this.close();
  }

  get isOpen(): boolean {
    return this.#choices.length > 0;
  }

  get active(): Choice | undefined {
    return this.#choices[this.#active];
  }

  show(choices: Choice[], active = 0): void {
    this.#choices = choices;
    const options = choices.map(({ label, description }, index) => {
      const attributes = { role: "option", id: `${this.element.id}-${index}`, title: `${label}\n${description}`.trim() };
      const option = el(
        "li",
        attributes,
        el("span", {}, revealed(label)),
        !!description && el("small", {}, description),
      );
      option.addEventListener("click", () => this.#take(index));
      return option;
    });
    fill(this.element, ...options);
    this.element.hidden = !this.isOpen;
    if (this.#owner.getAttribute("role") === "combobox") this.#owner.setAttribute("aria-expanded", String(this.isOpen));
    this.#activate(Math.max(active, 0));
  }

  close(): void {
    this.show([]);
  }

  /** Says whether the key was for the list. */
  steer(event: KeyboardEvent): boolean {
    if (!this.isOpen || event.shiftKey || event.isComposing) return false;
    const { length } = this.#choices;
    if (event.key === "ArrowDown") this.#activate((this.#active + 1) % length);
    else if (event.key === "ArrowUp") this.#activate((this.#active + length - 1) % length);
    else if (event.key === "Enter" || event.key === "Tab") this.#take(this.#active);
    else if (event.key === "Escape") this.close();
    else return false;
    event.preventDefault();
    return true;
  }

  #take(index: number): void {
    const choice = this.#choices[index];
    this.close();
    if (choice) this.#choose(choice);
  }

  #activate(index: number): void {
    this.#active = index;
    [...this.element.children].forEach((option, at) => option.setAttribute("aria-selected", String(at === index)));
    const option = this.element.children[index];
    if (option) this.#owner.setAttribute("aria-activedescendant", option.id);
    else this.#owner.removeAttribute("aria-activedescendant");
    option?.scrollIntoView({ block: "nearest" });
  }
}
