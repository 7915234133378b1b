// Typing never presses a button. Tab takes the focus out of a plain field, and the space or Enter after it would
// answer a card or stop the turn. So until the typist pauses, presses Esc or clicks, keys go back to their field.

const PAUSE_MS = 1500;
const MODIFIERS = ["Shift", "Alt", "AltGraph", "CapsLock"];

function isTextField(target: unknown): target is HTMLElement {
  if (target instanceof HTMLInputElement) return !["checkbox", "radio", "button", "file"].includes(target.type);
  return target instanceof HTMLTextAreaElement || (target instanceof HTMLElement && target.isContentEditable);
}

const isEmpty = (field: HTMLElement) => "value" in field && field.value === "";

/** AltGr, which types brackets on many layouts, is reported as Ctrl and Alt. */
const isChord = ({ ctrlKey, metaKey, altKey }: KeyboardEvent) => metaKey || (ctrlKey && !altKey);

const isText = ({ key }: KeyboardEvent) => /^.$/u.test(key) || key === "Enter";

/** Text that presses no button, and so shows that the user is typing. */
const isLetter = ({ key }: KeyboardEvent) => /^\S$/u.test(key);

/** Space ticks a form's box, and a letter picks from its list. Neither answers anything. */
function fillsInForm(control: Element, { key }: KeyboardEvent): boolean {
  return control.matches("label.field select") || (key === " " && control.matches(".card input"));
}

export class Typing {
  readonly #explain: () => void;
  #field: HTMLElement | undefined;
  #hasTabbed = false;
  #lastKey = 0;
  /** The typist's card has gone, and their keys land in the composer, where Enter would send them. */
  #isDisplaced = false;
  /** Letters are landing outside any field, and there is none to send them back to. */
  #isAdrift = false;

  /** `explain` is called when a key was kept from a card's button. */
  constructor(explain: () => void) {
    this.#explain = explain;
    addEventListener("keydown", (event) => this.#key(event), { capture: true });
    addEventListener("pointerdown", () => this.stop(), { capture: true });
    addEventListener("pointerup", (event) => this.#clicked(event), { capture: true });
    // After the click's own work, which may be to open a field.
    addEventListener("click", (event) => this.#clicked(event));
  }

  stop(): void {
    this.#field = undefined;
    this.#hasTabbed = this.#isDisplaced = this.#isAdrift = false;
  }

  displace(): void {
    this.#isDisplaced = this.#field !== undefined;
  }

  /** Their text has gone as a prompt. */
  get #wasSent(): boolean {
    return this.#field !== undefined && isEmpty(this.#field) && !this.#field.closest(".card");
  }

  /** A click into a field is the start of typing. */
  #clicked({ timeStamp }: Event): void {
    const focused = document.activeElement?.shadowRoot?.activeElement ?? document.activeElement;
    if (isTextField(focused)) this.#field = focused;
    this.#lastKey = timeStamp;
  }

  #key(event: KeyboardEvent): void {
    if (isChord(event) || MODIFIERS.includes(event.key)) return;
    const hasPaused = event.timeStamp - this.#lastKey > PAUSE_MS;
    this.#lastKey = event.timeStamp;
    const [target] = event.composedPath();
    if (event.key === "Escape") this.#escape(event, hasPaused);
    else if (isTextField(target) && (hasPaused || !this.#hasLeftCard(event))) this.#keyInField(event, target, hasPaused);
    else if (hasPaused && !isLetter(event)) this.stop();
    else if (target instanceof Element) this.#strayKey(event, target);
  }

  /** An Esc that was meant for a card would stop the turn from outside it. */
  #escape(event: KeyboardEvent, hasPaused: boolean): void {
    if (!hasPaused && (this.#isDisplaced || this.#hasLeftCard(event))) event.stopImmediatePropagation();
    this.stop();
  }

  /** Tab goes on to the next field of a form, but another card or the composer is not where the text belongs. */
  #hasLeftCard({ target }: Event): boolean {
    const card = this.#hasTabbed ? this.#field?.closest(".card") : undefined;
    return !!card?.isConnected && target instanceof Node && !card.contains(target);
  }

  #keyInField(event: KeyboardEvent, field: HTMLElement, hasPaused: boolean): void {
    if (hasPaused && this.#wasSent) this.stop();
    if (hasPaused) this.#isDisplaced = this.#hasTabbed = false;
    this.#isAdrift = false;
    // Shift+Tab, which outdented a moment ago, would change the mode.
    if (this.#isDisplaced && ["Enter", "Tab"].includes(event.key)) event.stopImmediatePropagation();
    // Tab leaves an editor only after Esc.
    this.#hasTabbed ||= event.key === "Tab" && this.#field !== undefined && !field.isContentEditable;
    if (!isText(event)) return;
    // Tab selects all of the next field, and this key would replace what the user had written there.
    const isReached = this.#hasTabbed && field !== this.#field;
    if (isReached && field instanceof HTMLInputElement && field.type === "text" && field.value !== field.defaultValue)
      field.setSelectionRange(field.value.length, field.value.length);
    this.#field = field;
    this.#hasTabbed = false;
  }

  #strayKey(event: KeyboardEvent, control: Element): void {
    // Without a Tab, the focus was put here on purpose, unless it was lost when the cards were drawn anew.
    if (!this.#field || !(this.#hasTabbed || control === document.body)) return this.#keyAdrift(event, control);
    if (event.key.startsWith("Arrow") && (isTextField(control) || !control.closest(".card"))) return this.stop();
    // An editor that Tab has strayed into must not take the next Tab for indentation.
    if (event.key === "Tab") return event.stopImmediatePropagation();
    if (!isText(event) || fillsInForm(control, event)) return;
    const wouldAnswer = control.matches("[data-action]") && [" ", "Enter"].includes(event.key);
    // The way from an empty composer to a card's button is too long to be a slip.
    if (wouldAnswer && this.#wasSent) return;
    event.stopImmediatePropagation();
    // The key's own effect follows the focus.
    this.#field.focus();
    if (!this.#field.matches(":focus")) event.preventDefault();
    if (wouldAnswer) this.#explain();
  }

  #keyAdrift(event: KeyboardEvent, control: Element): void {
    if (isLetter(event)) this.#isAdrift ||= !control.matches("select, [role=combobox]");
    else if (this.#isAdrift && isText(event) && control.matches("button")) {
      event.preventDefault();
      event.stopImmediatePropagation();
      this.#explain();
    }
  }
}
