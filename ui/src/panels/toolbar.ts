// The header's buttons. Few views get one of their own, so that the title keeps its room.

import { Listbox } from "../composer/listbox";
import { el, iconButton } from "../view/dom";
import type { Panel, Panels } from "./panels";

const BUTTONS = 3;

export class Toolbar {
  readonly element: HTMLElement;
  readonly #buttons = el("div", "header-buttons");
  readonly #listed: Panel[] = [];
  readonly #panels: Panels;

  constructor(panels: Panels, newConversation: () => void) {
    const open = () => {
      // WebKit does not focus a button that is clicked.
      more.focus();
      menu.show(this.#listed.map(({ title }) => ({ value: title, label: title, description: "" })));
    };
    const more = iconButton("more", "More", () => (menu.isOpen ? menu.close() : open()), { role: "combobox" });
    const menu: Listbox = new Listbox(more, "More", ({ value }) => {
      const panel = this.#listed.find(({ title }) => title === value);
      if (panel) panels.open(panel);
    });
    more.addEventListener("keydown", (event) => {
      if (event.key !== "Tab" && !menu.steer(event) && event.key === "ArrowDown") open();
    });
    this.#panels = panels;
    const another = iconButton("add", "New conversation", newConversation);
    this.element = el("div", "header-tools", this.#buttons, another, el("div", "menu", more, menu.element));
  }

  add(panel: Panel): void {
    if (this.#buttons.childElementCount < BUTTONS) this.#buttons.append(this.#panels.opener(panel));
    else this.#listed.push(panel);
  }
}
