// The cards that wait. They sit apart from the transcript, so that no reply can pass for one.

import type { Card } from "../protocol";
import { shortcutName } from "../shortcuts";
import { el } from "../view/dom";
import { CardView } from "./card";
import type { Surroundings } from "./content";

/** After any card comes or goes, another may be under the pointer. None can be answered for this long. */
const ARMING_MS = 500;

/** How much of `element` shows in `box`, of as much as could. */
function shareInView(element: Element, box: Element): number {
  const [inner, outer] = [element.getBoundingClientRect(), box.getBoundingClientRect()];
  const shown = Math.min(inner.bottom, outer.bottom, innerHeight) - Math.max(inner.top, outer.top, 0);
  return shown > 0 ? shown / Math.min(inner.height, outer.height) : 0;
}

export class Deck {
  readonly #count = el("p", { class: "deck-count", hidden: true });
  readonly #list = el("div", "deck-list");
  readonly element = el(
    "section",
    { class: "deck", "aria-label": "Waiting for you", hidden: true },
    this.#count,
    this.#list,
  );
  readonly #cards = new Map<string, CardView>();
  /** Cards from before a `reset`. One that is sent again keeps what was typed in it. */
  readonly #setAside = new Map<string, CardView>();
  readonly #around: Surroundings;
  readonly #returnFocus: () => void;
  /** A card that has closed, and whose place the next one takes. */
  #replaced: { view: CardView; next: Element | null; hadFocus: boolean } | undefined;
  #arming: number | undefined;

  constructor(around: Surroundings, returnFocus: () => void) {
    this.#around = around;
    this.#returnFocus = returnFocus;
    for (const type of ["focusin", "focusout"]) this.element.addEventListener(type, () => this.#markTarget());
    addEventListener("pagehide", () => this.#cards.forEach((view) => view.saveDraft()));
  }

  get size(): number {
    return this.#cards.size;
  }

  get(id: string): CardView | undefined {
    return this.#cards.get(id);
  }

  open(card: Card): CardView {
    const earlier = this.#cards.get(card.id) ?? this.#setAside.get(card.id);
    const isSame = earlier && JSON.stringify(earlier.card) === JSON.stringify(card);
    if (!isSame) earlier?.close();
    const view = isSame ? earlier : new CardView(card, this.#around);
    const replaced = this.#replaced?.view.card.call === card.call ? this.#replaced : undefined;
    this.#replaced = undefined;
    view.reopen();
    this.#setAside.delete(card.id);
    this.#cards.set(card.id, view);
    if (!view.element.isConnected)
      this.#list.insertBefore(view.element, replaced?.next?.isConnected ? replaced.next : null);
    if (replaced) view.succeed(replaced.view);
    this.#changed();
    // Else the same shortcut, pressed again, would go to another card.
    if (replaced?.hadFocus && this.size > 1) view.element.focus();
    requestAnimationFrame(() => view.content.shown?.());
    return view;
  }

  close(id: string, isReplaced = false): CardView | undefined {
    const view = this.#cards.get(id);
    if (!view) return undefined;
    const { hasFocus } = view;
    if (isReplaced) this.#replaced = { view, next: view.element.nextElementSibling, hadFocus: hasFocus };
    view.close();
    this.#cards.delete(id);
    this.#changed();
    if (hasFocus) this.#returnFocus();
    return view;
  }

  /** Answers the marked card. If that is out of sight, this only brings it into view. */
  answerTarget(allow: boolean): void {
    const view = this.#target;
    if (!view) return;
    const isDelicate = allow && view.isRisky;
    if (isDelicate ? this.#showsWarning(view) : shareInView(view.element, this.#list) >= 0.5)
      return view.answer(allow ? view.firstApproval : "deny");
    view.element.scrollIntoView({ block: "nearest" });
    if (!isDelicate) return;
    view.element.querySelector(".remarks")?.scrollTo(0, 0);
    view.element.querySelector(".remarks")?.scrollIntoView({ block: "nearest" });
    this.#rearm();
  }

  /** After an error: an answer may have been turned down, and its card must not stay dead. */
  reopenAll(): void {
    for (const view of this.#cards.values()) view.reopen();
  }

  reset(): void {
    for (const view of this.#setAside.values()) view.close();
    this.#setAside.clear();
    for (const [id, view] of this.#cards) this.#setAside.set(id, view);
    this.#cards.clear();
    this.#list.replaceChildren();
    this.#changed();
  }

  /** The card that has the focus, else the topmost. One that is answered stays the target until it has gone. */
  get #target(): CardView | undefined {
    const views = [...this.#cards.values()];
    const topmost = views.find(({ element }) => element === this.#list.firstElementChild);
    return views.find(({ hasFocus }) => hasFocus) ?? topmost;
  }

  #showsWarning({ element }: CardView): boolean {
    const remarks = element.querySelector(".remarks");
    if (!remarks || document.hidden || remarks.scrollTop > 0) return false;
    const parts: [Element, Element][] = [
      [element, this.#list],
      [remarks, this.#list],
      [remarks, element],
    ];
    return parts.every(([part, box]) => shareInView(part, box) > 0.95);
  }

  #markTarget(): void {
    const target = this.#target;
    for (const view of this.#cards.values()) view.element.toggleAttribute("data-target", view === target);
  }

  #changed(): void {
    const keys = `${shortcutName("allow")} allows the outlined one`;
    this.element.hidden = this.size === 0;
    this.#count.hidden = this.size < 2;
    this.#count.textContent = `${this.size} are waiting. ${keys}.`;
    this.#markTarget();
    this.#rearm();
  }

  #rearm(): void {
    const arm = (armed: boolean) => this.#cards.forEach((view) => (view.armed = armed));
    arm(false);
    clearTimeout(this.#arming);
    this.#arming = setTimeout(arm, ARMING_MS, true);
  }
}
