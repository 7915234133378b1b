// All that the user has entered on one card. The core keeps a copy, so that it outlasts a reload.

import type { CardDraft } from "../protocol";
import type { Comments } from "../view/comments";
import { itemsOf, textOf } from "../view/input";
import type { Editable } from "./content";

type Control = HTMLInputElement | HTMLSelectElement;

type Box = HTMLInputElement & { type: "checkbox" | "radio" };

const isBox = (control: Control): control is Box => ["checkbox", "radio"].includes(control.type);
const valueOf = (control: Control) => (isBox(control) ? control.checked : control.value);

export class Entries {
  readonly #note: HTMLInputElement;
  readonly #comments: Comments;
  readonly #editable: Editable | undefined;
  readonly #controls: Control[];
  readonly #initial: (string | boolean)[];

  /** Every field and list in `card` counts, so a new kind of card need do nothing to have its own kept. */
  constructor(card: HTMLElement, note: HTMLInputElement, comments: Comments, editable: Editable | undefined) {
    this.#note = note;
    this.#comments = comments;
    this.#editable = editable;
    this.#controls = [...card.querySelectorAll<Control>("input, select")].filter((control) => control !== note);
    this.#initial = this.#controls.map(valueOf);
  }

  /** The note and the comments, as one reply. */
  get message(): string {
    return [this.#note.value.trim(), this.#comments.message].filter(Boolean).join("\n\n");
  }

  /** What was written into a form's or a question's fields. */
  get written(): string[] {
    const isNew = (control: Control, index: number) => valueOf(control) !== this.#initial[index];
    return this.#controls.filter(isNew).flatMap((control) => {
      return control instanceof HTMLInputElement && !isBox(control) ? control.value : [];
    });
  }

  save(): Omit<CardDraft, "card"> {
    const edited = this.#editable?.get();
    const values = this.#controls.map(valueOf);
    const comments = this.#comments.written;
    const fields = {
      note: this.#note.value || undefined,
      comments: comments.length > 0 ? comments : undefined,
      command: this.#editable?.field === "command" ? edited : undefined,
      controls: values.some((value, index) => value !== this.#initial[index]) ? values : undefined,
    };
    return { text: this.#editable?.field === "text" ? edited : undefined, fields };
  }

  restore({ text, fields = {} }: Omit<CardDraft, "card">): void {
    this.#note.value = textOf(fields.note) ?? "";
    const edited = textOf(this.#editable?.field === "text" ? text : fields.command);
    if (edited !== undefined) this.#editable?.set(edited);
    // After the text, whose lines they already count.
    this.#comments.restore(fields.comments);
    itemsOf(fields.controls).forEach((value, index) => {
      const control = this.#controls[index];
      if (control && isBox(control)) control.checked = value === true;
      else if (control) control.value = textOf(value) ?? "";
    });
  }
}
