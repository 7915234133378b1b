// What differs from one kind of card to the next, and the parts that several kinds are built from.

import type { Send } from "../bridge";
import type { Answer } from "../protocol";
import type { Comments } from "../view/comments";
import { el, type Child } from "../view/dom";
import { revealed, type Utf8Text } from "../view/text";

/** What a card needs of the page around it. */
export interface Surroundings {
  send: Send;
  /** A path without the project's folder, if it is inside it. */
  relative: (path: string) => string;
}

export interface CardContext extends Surroundings {
  comments: Comments;
  /** To be called when the user has changed an editor's text. Plain fields are watched by the frame. */
  changed: () => void;
}

/** Text of the model's that the user may change before approving it. */
export interface Editable {
  /** The field of the answer that carries it. */
  field: "text" | "command";
  /** The user's version, if it differs. */
  get(): string | undefined;
  set(text: string): void;
}

export interface CardContent {
  icon: SVGElement;
  title: string;
  /** What the call is for, in the model's words. */
  purpose?: string;
  /** What is to be approved, in full. */
  subject: HTMLElement;
  /** A command so long that each finding should quote its part. */
  quotable?: Utf8Text;
  /** Shown under the findings. */
  remarks?: Child[];
  allowLabel: string;
  refuseLabel: string;
  /** The answer goes to someone other than the model, so there is no field for a note. */
  takesNoNote?: boolean;
  editable?: Editable;
  /** What an approval carries. Gives nothing while the card is incomplete, after pointing at what it lacks. */
  approval?(): Partial<Answer> | undefined;
  /** Called once the card has a size. */
  shown?(): void;
  destroy?(): void;
}

/** The scrolling part of a card, which a keyboard must be able to reach. */
export function subjectBox(...children: Child[]): HTMLElement {
  return el("div", { class: "subject", tabindex: 0 }, ...children);
}

/** Shown while an editor in the same subject has the focus. */
export const tabHint = (): HTMLElement => el("span", "tab-hint muted", "Esc, then Tab, leaves the editor");

/** A radio button or a checkbox with its label. */
export function choice(input: HTMLInputElement, label: string, description?: string, preview?: string): HTMLElement {
  const words = el(
    "span",
    {},
    revealed(label),
    !!description && el("small", {}, revealed(description)),
    !!preview && el("code", "quote", revealed(preview)),
  );
  return el("label", "choice", input, words);
}
