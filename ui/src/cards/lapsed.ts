// What is left of a card that lapsed, or that ended without all that the user had typed. It keeps their text.

import type { MessageOf } from "../protocol";
import { copyButton } from "../view/clipboard";
import { el } from "../view/dom";
import { fieldsOf, textOf } from "../view/input";
import { revealed, shortened, withinProject } from "../view/text";
import type { CardView } from "./card";

const LAPSES = {
  expired: ["Expired", "The request was withdrawn before you answered."],
  stale: ["Out of date", "Things changed while the card was open, so nothing was written."],
  allowed: ["Allowed", "It was answered elsewhere."],
  refused: ["Refused", "Nothing was done."],
} as const;

/** Gives nothing for a card that left nothing to say. The entry has no buttons to answer with. */
export function lapsedEntry(
  { card, content, entries, isAnswered }: CardView,
  { end, reason }: MessageOf<"card_closed">,
  relative: (path: string) => string,
): HTMLElement | undefined {
  const edited = content.editable?.get();
  const wasSent = isAnswered && (end === "allowed" || end === "refused");
  // A note goes with any answer, and all the rest with an approval alone.
  const words = [...entries.written, wasSent ? "" : entries.message].filter(Boolean).join("\n\n");
  // The IDE's diff viewer accepts the user's version itself, and then there is no reason.
  const isDropped = words !== "" || (edited !== undefined && (end === "refused" || reason !== undefined));
  if (end === "allowed" ? wasSent || !isDropped : end === "refused" && !isDropped) return undefined;

  const [label, explanation] = LAPSES[end];
  const subject = card.path === undefined ? textOf(fieldsOf(card.input).command) : relative(card.path);
  const kept = (what: string, text: string) =>
    el(
      "p",
      "kept",
      `Your ${what} is kept here.`,
      copyButton(`Copy your ${what}`, () => text),
    );
  return el(
    "div",
    { class: "lapsed", "data-lapsed": end },
    el("p", {}, el("span", "tag", label), " ", revealed(content.title)),
    subject !== undefined && el("code", "quote", revealed(shortened(subject, 300))),
    el("p", "muted", revealed(withinProject(reason ?? explanation, relative))),
    edited !== undefined && kept("version", edited),
    words !== "" && kept("note", words),
    words !== "" && el("p", "quote", revealed(shortened(words, 2000))),
  );
}
