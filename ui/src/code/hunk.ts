// One hunk from the core, at its lines.

import type { Hunk } from "../protocol";
import { DiffView, type Lines } from "./diff-view";

export function hunkDiff(path: string, hunk: Hunk, onComment?: (lines: Lines) => void): DiffView {
  const { before, after, before_line, after_line } = hunk;
  // A final line break would show as one more, empty line. It stays where it is the difference, and
  // where lines are added or removed at the very end: without it, the line before them would read as changed.
  const isAtEnd = before !== "" && after !== "" && (after.startsWith(before) || before.startsWith(after));
  const cut = !isAtEnd && [before, after].every((text) => text === "" || text.endsWith("\n")) ? -1 : undefined;
  const firstLines = { before: Math.max(before_line, 1), after: Math.max(after_line, 1) };
  return new DiffView({ path, before: before.slice(0, cut), after: after.slice(0, cut), firstLines, onComment });
}

/** A hunk begins with a few lines that have not changed. */
export function firstChangedLine({ before, after, after_line }: Hunk): number {
  const earlier = before.split("\n");
  const unchanged = after.split("\n").findIndex((line, index) => line !== earlier[index]);
  return Math.max(after_line, 1) + Math.max(unchanged, 0);
}
