// A button that opens a list of choices. It shows what the core last reported, never what was merely asked for.

import type { Choice } from "../protocol";
import { button, el } from "../view/dom";
import { icon } from "../view/icons";
import { Listbox } from "./listbox";

export class Picker {
  readonly element: HTMLElement;
  readonly opener: HTMLElement;
  readonly #label = el("span");
  readonly #list: Listbox;
  readonly #name: string;
  #choices: Choice[] = [];
  #current = "";

  constructor(name: string, pick: (value: string) => void) {
    this.#name = name;
    const toggle = () => (this.#list.isOpen ? this.#list.close() : this.open());
    this.opener = button("", toggle, { class: "picker", role: "combobox", "aria-label": name, title: name });
    this.#list = new Listbox(this.opener, name, ({ value }) => pick(value));
    this.opener.append(this.#label, icon("chevron"));
    this.opener.addEventListener("keydown", (event) => {
      if (event.key === "Tab") return;
      if (!this.#list.steer(event) && /^Arrow(Up|Down)$/.test(event.key)) this.open();
    });
    this.element = el("div", { class: "picker-box", hidden: true }, this.opener, this.#list.element);
  }

  open(): void {
    // WebKit does not focus a button that is clicked.
    this.opener.focus();
    const current = this.#choices.findIndex(({ value }) => value === this.#current);
    this.#list.show(this.#choices, current);
  }

  /** `label` stands in for that of the current choice. */
  set(choices: Choice[], current: string, label?: string): void {
    this.#choices = choices;
    this.#current = current;
    const shown = label ?? choices.find(({ value }) => value === current)?.label ?? current;
    this.#label.textContent = shown.replace(/ \(.*\)$/, "") || "Default";
    this.opener.title = `${this.#name}: ${shown}`;
    this.element.dataset.value = current;
    this.element.hidden = choices.length === 0;
  }
}
