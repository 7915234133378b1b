// What an undo or a redo will do in git, said before it is clicked.

import type { GitOutlook } from "../protocol";
import { el } from "../view/dom";
import { revealed } from "../view/text";

const list = new Intl.ListFormat("en-GB");

/** `undo` is the name of the button that undoes. */
export function gitOutlook(outlook: GitOutlook | undefined, undo = "Undo"): HTMLElement | undefined {
  const { redo, deeds = [], stays = [] } = outlook ?? {};
  const sentences = deeds.length > 0 ? [`${redo ? "Redo" : undo} will ${list.format(deeds)}.`, ...stays] : stays;
  return sentences.length > 0 ? el("p", "muted", revealed(sentences.join(" "))) : undefined;
}
