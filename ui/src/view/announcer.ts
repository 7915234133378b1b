// Tells the user of something without taking focus: to a screen reader alone, or to the eye as well.

import { el, fill, iconButton } from "./dom";
import { icon } from "./icons";
import { revealed, shortened } from "./text";

const SPOKEN_AT_MOST = 3;
const TOAST_MS = 10_000;

export class Announcer {
  readonly #spoken = el("div", { class: "spoken", "aria-live": "polite" });
  readonly #toast = el("div", { class: "toast", role: "alert" });
  readonly element = el("div", "announcer", this.#spoken, this.#toast);
  #timer: number | undefined;

  /** Only the latest few are kept, so that a replayed conversation is not read out. */
  say(text: string): void {
    this.#spoken.append(el("p", {}, shortened(text, 2000)));
    if (this.#spoken.childElementCount > SPOKEN_AT_MOST) this.#spoken.firstElementChild?.remove();
  }

  dismiss(): void {
    fill(this.#toast);
  }

  warn(text: string): void {
    const dismiss = () => this.dismiss();
    fill(this.#toast, icon("warning"), el("p", {}, revealed(text)), iconButton("close", "Dismiss", dismiss));
    clearTimeout(this.#timer);
    this.#timer = setTimeout(dismiss, TOAST_MS);
  }
}
