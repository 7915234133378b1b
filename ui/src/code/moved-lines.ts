// Where the lines of a file have gone between two of its reviews, which have their earlier side in common.

import type { Hunk } from "../protocol";
import { changedLines } from "./changes";

interface Moves {
  /** The later side as it was. */
  was: string[];
  /** A line's number now, by its number then. */
  moved: (line: number) => number;
}

const linesOf = (text: string): string[] => (text === "" ? [] : text.replace(/\n$/, "").split("\n"));
const startOf = ({ before_line }: Hunk): number => Math.max(before_line, 1) - 1;

export function movesBetween(earlier: Hunk[], later: Hunk[]): Moves {
  const known = new Map<number, string>();
  let length = 0;
  for (const hunk of [...earlier, ...later]) {
    const lines = linesOf(hunk.before);
    for (const [at, text] of lines.entries()) known.set(startOf(hunk) + at, text);
    length = Math.max(length, startOf(hunk) + lines.length);
  }
  // A line that no hunk shows is equal only to itself.
  const common = Array.from({ length }, (_, at) => known.get(at) ?? `\n${at}`);
  const applied = (hunks: Hunk[]) => {
    let end = 0;
    const parts = hunks.map((hunk) => {
      const kept = common.slice(end, startOf(hunk));
      end = startOf(hunk) + linesOf(hunk.before).length;
      return kept.concat(linesOf(hunk.after));
    });
    return parts.flat().concat(common.slice(end));
  };
  const was = applied(earlier);
  const runs = changedLines(was, applied(later));
  const moved = (line: number) => {
    const run = runs.findLast(({ fromA }) => fromA < line);
    if (!run) return line;
    if (line > run.toA) return line - run.toA + run.toB;
    return Math.max(run.fromB + 1, Math.min(line - run.fromA + run.fromB, run.toB));
  };
  return { was, moved };
}
