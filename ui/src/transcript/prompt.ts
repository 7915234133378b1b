// What the user said. A long prompt is folded.

import type { MessageOf } from "../protocol";
import { el, textButton } from "../view/dom";
import { count, portioned } from "../view/text";

const LONG = { lines: 8, characters: 600 };

export function promptEntry({ text, images }: MessageOf<"user">): HTMLElement {
  const isLong = text.length > LONG.characters || text.split("\n").length > LONG.lines;
  const words = el("p", { class: isLong && "folded" }, portioned(text));
  const toggle = textButton(
    "Show all",
    () => (toggle.textContent = words.classList.toggle("folded") ? "Show all" : "Show less"),
    { class: "text-button more" },
  );
  const attached = images > 0 && el("span", "tag", count(images, "image"));
  return el("div", "prompt", el("span", "spoken", "You: "), words, isLong && toggle, attached);
}

/** In place of the prompt that Retry sends, which says nothing new. */
export const retryEntry = (): HTMLElement => el("p", "retried muted", "You tried again");
