// Draws the core's words for what grants cover.

import type { Phrase } from "../protocol";
import { el } from "./dom";
import { revealed } from "./text";

/** Such as "edits in src/". */
export function rulesInWords(relative: (path: string) => string, words: Phrase[] = []): HTMLElement {
  const drawn = words.map(({ kind, text }) => {
    if (kind === "text") return text;
    const name = kind === "path" ? relative(text) : text;
    return name === "" ? "the project" : el("samp", {}, revealed(name));
  });
  return el("span", "rule-words", ...drawn);
}
