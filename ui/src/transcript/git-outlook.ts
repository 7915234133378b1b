// What an undo or a redo will do in git, said before it is clicked.

import type { GitOutlook } from "../protocol";
import { el } from "../view/dom";
import { revealed } from "../view/text";

const list = new Intl.ListFormat("en-GB");

/** `action` is the button's name, such as "Undo". */
export function gitOutlook(action: string, outlook: GitOutlook | undefined): HTMLElement | undefined {
  const { deeds = [], stays = [] } = outlook ?? {};
  const sentences = deeds.length > 0 ? [`${action} will ${list.format(deeds)}.`, ...stays] : stays;
  return sentences.length > 0 ? el("p", "muted", revealed(sentences.join(" "))) : undefined;
}
