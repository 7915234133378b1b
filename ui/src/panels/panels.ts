// Views that take the transcript's place for a while. Cards and the composer stay in reach beneath them.

import { el, fill, iconButton } from "../view/dom";
import type { IconName } from "../view/icons";

export interface Panel {
  readonly title: string;
  readonly icon: IconName;
  readonly element: HTMLElement;
  /** Asks the core for what the panel shows. */
  load(): void;
}

export class Panels {
  readonly element = el("section", { class: "panel", hidden: true, tabindex: -1 });
  readonly #openers = new Map<Panel, HTMLElement>();
  readonly #covered: HTMLElement;
  readonly #leave: () => void;
  #current: Panel | undefined;

  /** `leave` takes the focus from a panel that has no button to give it back to. */
  constructor(covered: HTMLElement, leave: () => void) {
    this.#covered = covered;
    this.#leave = leave;
    this.element.addEventListener("keydown", (event) => {
      if (event.key !== "Escape") return;
      event.preventDefault();
      this.close();
    });
  }

  get current(): Panel | undefined {
    return this.#current;
  }

  /** The header's button for `panel`. */
  opener(panel: Panel): HTMLElement {
    const toggle = () => (this.#current === panel ? this.close() : this.open(panel));
    const element = iconButton(panel.icon, panel.title, toggle, { "aria-pressed": "false" });
    this.#openers.set(panel, element);
    return element;
  }

  open(panel: Panel): void {
    const head = el(
      "div",
      "panel-head",
      el("h2", {}, panel.title),
      iconButton("close", "Close", () => this.close()),
    );
    fill(this.element, head, el("div", "panel-body", panel.element));
    this.element.setAttribute("aria-label", panel.title);
    this.#show(panel);
    this.element.focus();
    panel.load();
  }

  close(): void {
    if (this.#current && this.element.contains(document.activeElement)) {
      const opener = this.#openers.get(this.#current);
      if (opener) opener.focus();
      else this.#leave();
    }
    this.#show(undefined);
  }

  #show(shown: Panel | undefined): void {
    this.#current = shown;
    this.element.hidden = !shown;
    // Hiding the transcript would lose its scroll position.
    this.#covered.inert = shown !== undefined;
    for (const [panel, opener] of this.#openers) opener.setAttribute("aria-pressed", String(panel === shown));
  }
}

export const emptyNote = (text: string): HTMLElement => el("p", "empty", text);
