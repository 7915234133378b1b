// The files that a call puts at stake.

import type { Card } from "../protocol";
import { el, textButton } from "../view/dom";
import { fileLink } from "../view/links";
import { count } from "../view/text";
import type { Surroundings } from "./content";

const SHOWN_AT_FIRST = 4;

const HEADINGS = {
  unrecoverable: (total: number) => `Undo could not bring ${total === 1 ? "this" : `these ${number(total)}`} back`,
  at_risk: (total: number) => `Uncommitted work in ${count(total, "file")} would be lost`,
  unreviewed: (total: number) => `Nobody has reviewed the changes in ${count(total, "file")}`,
};

const number = (value: number) => value.toLocaleString("en");

export const losesWork = ({ at_risk = [], unrecoverable = [] }: Card): boolean =>
  at_risk.length + unrecoverable.length > 0;

/** One of the card's lists under its heading, or nothing if it is empty. */
export function stakeList(card: Card, kind: keyof typeof HEADINGS, { relative }: Surroundings): HTMLElement | undefined {
  const paths = card[kind] ?? [];
  if (paths.length === 0) return undefined;
  const unlisted = card.unlisted?.[kind] ?? 0;
  const total = paths.length + unlisted;
  const items = (some: string[]) => some.map((path) => el("li", {}, fileLink(path, relative(path))));
  const list = el("ul", "files", ...items(paths.slice(0, SHOWN_AT_FIRST)));
  const showRest = () => {
    const cut = unlisted > 0 ? [el("li", "muted", `and ${number(unlisted)} more, not listed`)] : [];
    list.closest<HTMLElement>("[tabindex]")?.focus();
    more.replaceWith(...items(paths.slice(SHOWN_AT_FIRST)), ...cut);
  };
  const more = el("li", {}, textButton(`and ${number(total - SHOWN_AT_FIRST)} more`, showRest));
  if (total > SHOWN_AT_FIRST) list.append(more);
  const heading = el("p", kind === "unrecoverable" ? "caution bad" : "caution", HEADINGS[kind](total));
  return el("div", { class: "consequence", "data-stakes": kind }, heading, list);
}
