// Typing only writes. If the focus slips out of a field mid-word, by a Tab or because its card has gone, the next
// space or Enter would answer a card, send a prompt or stop the turn. So it does not, until the typist pauses or presses Esc.

const PAUSE_MS = 1500;
const MODIFIERS = ["Shift", "Alt", "AltGraph", "CapsLock"];

function isTextField(target: unknown): target is HTMLElement {
  if (target instanceof HTMLInputElement) return !["checkbox", "radio", "button", "file"].includes(target.type);
  return target instanceof HTMLTextAreaElement || (target instanceof HTMLElement && target.isContentEditable);
}

const isComposer = (element: Element | undefined) => element?.matches("[data-composer]") === true;
const isEmpty = (field: Element | undefined) => field instanceof HTMLTextAreaElement && field.value === "";

/** AltGr, which types brackets on many layouts, is reported as Ctrl and Alt. */
const isChord = ({ ctrlKey, metaKey, altKey }: KeyboardEvent) => metaKey || (ctrlKey && !altKey);
const isLetter = ({ key }: KeyboardEvent) => /^\S$/u.test(key);
const presses = ({ key }: KeyboardEvent) => key === " " || key === "Enter";

/** Space ticks a form's box, and a letter picks from its list. Neither answers anything. */
function fillsInForm(control: Element, { key }: KeyboardEvent): boolean {
  return control.matches("label.field select") || (key === " " && control.matches(".card input[type=checkbox], .card input[type=radio]"));
}

function drop(event: Event): void {
  event.preventDefault();
  event.stopImmediatePropagation();
}

export class Typing {
  readonly #explain: () => void;
  readonly #hasCards: () => boolean;
  /** Where the user last typed or clicked. */
  #field: HTMLElement | undefined;
  /** How the focus has left it. After `gone`, keys land in the composer. */
  #slip: "tab" | "gone" | undefined;
  /** What was typed since, and pressed nothing. It goes into the field if more text follows. */
  #spaces = "";
  /** The last key has pressed a button, which may have handed the focus to the composer. */
  #hasPressed = false;
  #lastKey = 0;

  /** `explain` is called when a key was kept from a card's button. */
  constructor(explain: () => void, hasCards: () => boolean) {
    this.#explain = explain;
    this.#hasCards = hasCards;
    addEventListener("keydown", (event) => this.#key(event), { capture: true });
    addEventListener("input", () => (this.#hasPressed = false), { capture: true });
    addEventListener("pointerdown", () => this.stop(), { capture: true });
    addEventListener("pointerup", (event) => this.#clicked(event), { capture: true });
    // After the click's own work, which may be to open a field.
    addEventListener("click", (event) => this.#clicked(event));
  }

  stop(): void {
    this.#field = undefined;
    this.#settle();
  }

  #settle(): void {
    this.#slip = undefined;
    this.#spaces = "";
  }

  /** A click into a field is the start of typing. */
  #clicked({ timeStamp, detail }: MouseEvent): void {
    const focused = document.activeElement?.shadowRoot?.activeElement ?? document.activeElement;
    if (isTextField(focused)) this.#field = focused;
    // A click that a key has made has no count.
    this.#hasPressed = detail === 0;
    this.#lastKey = timeStamp;
  }

  #key(event: KeyboardEvent): void {
    const [target] = event.composedPath();
    if (isChord(event) || MODIFIERS.includes(event.key) || !(target instanceof Element)) return;
    const hasPaused = event.timeStamp - this.#lastKey > PAUSE_MS;
    this.#lastKey = event.timeStamp;
    if (this.#hasPressed && !hasPaused && event.key === "Enter" && isComposer(target)) return drop(event);
    this.#hasPressed = false;

    if (hasPaused) this.#settle();
    if (this.#field?.isConnected === false && isTextField(target) && isComposer(target)) {
      this.#field = target;
      this.#slip = hasPaused ? undefined : "gone";
    }
    if (event.key === "Escape") this.#escape(event, target);
    else if (isTextField(target) && !this.#hasLeftCard(event)) this.#keyInField(event, target);
    else this.#strayKey(event, target);
  }

  /** An Esc that ends the typing must not stop the turn as well. */
  #escape(event: KeyboardEvent, target: Element): void {
    const leavesPrompt = target === this.#field && isComposer(target) && !isEmpty(target);
    if (this.#slip === "gone" || (this.#hasCards() && (this.#slip || leavesPrompt))) event.preventDefault();
    this.stop();
  }

  /** Tab goes on to the next field of a form, but another card or the composer is not where the text belongs. */
  #hasLeftCard({ target }: Event): boolean {
    const card = this.#slip === "tab" ? this.#field?.closest(".card") : undefined;
    return !!card?.isConnected && target instanceof Node && !card.contains(target);
  }

  #keyInField(event: KeyboardEvent, field: HTMLElement): void {
    if (this.#slip === "gone") {
      // Enter would send the text, and Shift+Tab, which outdented a moment ago, would change the mode.
      if (event.key === "Enter") event.stopImmediatePropagation();
      if (event.key === "Tab") drop(event);
    } else if (event.key === "Tab") {
      // Tab leaves an editor only after Esc.
      if (field === this.#field && !field.isContentEditable) this.#slip = "tab";
    } else if (isLetter(event) || presses(event)) {
      // Tab selects all of the next field, and this key would replace what the user had written there.
      const isReached = this.#slip === "tab" && field !== this.#field;
      if (isReached && field instanceof HTMLInputElement && field.type === "text" && field.value !== field.defaultValue)
        field.setSelectionRange(field.value.length, field.value.length);
      this.#field = field;
      this.#settle();
    }
  }

  #strayKey(event: KeyboardEvent, control: Element): void {
    if (fillsInForm(control, event)) return;
    if (isLetter(event)) return this.#writeBack(event, control);
    // The focus is lost when the cards are drawn anew.
    if (!this.#slip && !(control === document.body && this.#field?.isConnected)) return;
    if (event.key.startsWith("Arrow") && (isTextField(control) || !control.closest(".card"))) return this.stop();
    // An editor that Tab has strayed into must not take the next Tab for indentation.
    if (event.key === "Tab") return event.stopImmediatePropagation();
    const wouldAnswer = control.matches("[data-action]");
    // Whoever has sent their prompt is done typing, and the way to a card's button is too long to be a slip.
    if (!presses(event) || (wouldAnswer && isComposer(this.#field) && isEmpty(this.#field))) return;
    drop(event);
    if (event.key === " ") this.#spaces += " ";
    if (wouldAnswer) this.#explain();
  }

  /** A letter presses nothing, so the user is typing, and it belongs in their field. */
  #writeBack(event: KeyboardEvent, control: Element): void {
    if (!this.#slip && control.matches("select, [role=combobox]")) return;
    const field = this.#field;
    event.stopImmediatePropagation();
    // The key's own effect follows the focus.
    field?.focus();
    if (!field?.matches(":focus")) {
      event.preventDefault();
      this.#slip = "tab";
      return;
    }
    const isPlain = field instanceof HTMLTextAreaElement || (field instanceof HTMLInputElement && field.type === "text");
    if (isPlain) field.setRangeText(this.#spaces, field.selectionEnd ?? 0, field.selectionEnd ?? 0, "end");
    this.#settle();
  }
}
