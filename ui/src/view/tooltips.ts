// Shows `title` attributes, for a browser that renders off screen and has no tooltips of its own.

import { el, fill } from "./dom";
import { revealed } from "./text";

const DELAY_MS = 500;
const GAP = 6;

export class Tooltips {
  isOn = false;
  // A screen reader has the title already.
  readonly #tip = el("div", { class: "tooltip", "aria-hidden": "true" });
  #owner: HTMLElement | undefined;
  #timer: number | undefined;

  constructor() {
    addEventListener("pointerover", (event) => this.#follow(event, event.clientX));
    addEventListener("focusin", (event) => {
      if (event.target instanceof Element && event.target.matches(":focus-visible")) this.#follow(event);
    });
    document.documentElement.addEventListener("pointerleave", () => this.#hide());
    for (const type of ["pointerdown", "keydown", "wheel", "focusout"]) {
      addEventListener(type, () => this.#hide(), { capture: true, passive: true });
    }
  }

  #follow(event: Event, pointer?: number): void {
    if (!this.isOn) return;
    const owner = event.composedPath().find((node): node is HTMLElement => node instanceof HTMLElement && !!node.title);
    if (owner === this.#owner) return;
    this.#hide();
    this.#owner = owner;
    if (owner) this.#timer = setTimeout(() => this.#show(owner, pointer), DELAY_MS);
  }

  /** Under its owner, or above it where there is no room. */
  #show(owner: HTMLElement, pointer: number | undefined): void {
    if (!owner.isConnected) return;
    fill(this.#tip, revealed(owner.title));
    this.#tip.style.translate = "";
    document.body.append(this.#tip);
    const { left, top, bottom } = owner.getBoundingClientRect();
    const { width, height } = this.#tip.getBoundingClientRect();
    const x = Math.max(GAP, Math.min(pointer ?? left, innerWidth - width - GAP));
    const y = bottom + height + 2 * GAP <= innerHeight ? bottom + GAP : Math.max(GAP, top - height - GAP);
    this.#tip.style.translate = `${Math.round(x)}px ${Math.round(y)}px`;
  }

  #hide(): void {
    clearTimeout(this.#timer);
    this.#owner = undefined;
    this.#tip.remove();
  }
}
