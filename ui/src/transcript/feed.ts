// The transcript's scrolling box, which follows its end unless the user reads further up.

import { el, iconButton } from "../view/dom";
import { Entries } from "./entries";

const NEAR_END_PX = 24;
/** How long a wheel or a key goes on scrolling. */
const HANDLED_MS = 500;

export class Feed {
  readonly #entries = new Entries();
  readonly #placeholder: HTMLElement;
  readonly #scroller: HTMLElement;
  readonly #jump = iconButton("down", "Go to the latest message", () => this.follow(), { class: "icon-button jump" });
  readonly element: HTMLElement;
  #following = true;
  #top = 0;
  #settledEnd = 0;

  /** `placeholder` shows until the feed has an entry that is no `data-preface`. */
  constructor(placeholder: HTMLElement) {
    // Not a live region: it would be read out again at each step of a streaming reply.
    const log = { class: "scroller", role: "log", "aria-live": "off", "aria-label": "Conversation", tabindex: 0 };
    this.#placeholder = placeholder;
    this.#scroller = el("div", log, placeholder, this.#entries.element);
    this.element = el("div", "feed", this.#scroller, this.#jump);
    this.clear();

    // The box takes its new height a frame late, so that a card is painted without waiting for the transcript.
    new ResizeObserver(() => {
      requestAnimationFrame(() => (this.#scroller.style.height = `${this.element.clientHeight}px`));
    }).observe(this.element);
    const resizes = new ResizeObserver(() => this.#settle());
    resizes.observe(this.#scroller);
    resizes.observe(this.#entries.element);
    let [isHeld, handledAt] = [false, -Infinity];
    this.#scroller.addEventListener("scroll", () => {
      // A row that shrinks for a moment pushes the position up too. Only the user's hand or a long way counts as leaving.
      const isByHand = isHeld || performance.now() - handledAt < HANDLED_MS;
      const rise = this.#top - this.#scroller.scrollTop;
      const isJump = rise > NEAR_END_PX && this.#end === this.#settledEnd;
      if (rise > 0 && (isByHand || isJump)) this.#following = false;
      this.#settle();
    });
    for (const type of ["wheel", "keydown", "touchmove"]) {
      this.#scroller.addEventListener(type, () => (handledAt = performance.now()), { passive: true });
    }
    this.#scroller.addEventListener("pointerdown", () => (isHeld = true));
    for (const type of ["pointerup", "pointercancel"]) addEventListener(type, () => (isHeld = false));
    // What the user unfolds must stay where they clicked it.
    const unfold = ({ target }: Event) => {
      if (target instanceof Element && target.closest("summary, .more")) this.#following = false;
    };
    this.#scroller.addEventListener("click", unfold, { capture: true });
  }

  get isFollowing(): boolean {
    return this.#following;
  }

  add(entry: HTMLElement): void {
    if (entry.hasAttribute("data-preface")) this.#placeholder.classList.add("prefaced");
    else this.#placeholder.hidden = true;
    this.#entries.add(entry, this.#following);
  }

  follow(): void {
    this.#following = true;
    this.#settle();
  }

  clear(): void {
    this.#entries.clear();
    this.#placeholder.hidden = false;
    this.#placeholder.classList.remove("prefaced");
    this.#following = this.#jump.hidden = true;
    this.#top = 0;
  }

  get #end(): number {
    return this.#scroller.scrollHeight - this.#scroller.clientHeight;
  }

  #settle(): void {
    const scroller = this.#scroller;
    const end = (this.#settledEnd = this.#end);
    if (this.#following) scroller.scrollTop = end;
    // The first pixels of a slow scroll upwards are still near the end.
    const isLeaving = scroller.scrollTop < this.#top && scroller.scrollTop < end - 1;
    this.#top = scroller.scrollTop;
    if (!isLeaving && end - this.#top < NEAR_END_PX) this.#following = true;
    this.#jump.hidden = this.#following;
  }
}
