// How many lines were added and removed.

import type { Lines } from "../protocol";
import { el } from "./dom";

export function sum(all: Iterable<Lines | undefined>): Lines {
  const total = { added: 0, removed: 0 };
  for (const lines of all) {
    total.added += lines?.added ?? 0;
    total.removed += lines?.removed ?? 0;
  }
  return total;
}

export function lineCounts(lines: Lines | undefined): HTMLElement | undefined {
  if (!lines || lines.added + lines.removed === 0) return undefined;
  return el(
    "span",
    "line-counts",
    lines.added > 0 && el("span", "good", `+${lines.added.toLocaleString("en")}`),
    lines.removed > 0 && el("span", "bad", `−${lines.removed.toLocaleString("en")}`),
  );
}
