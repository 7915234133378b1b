// Compares lines first, and characters only within the lines that differ.
// CodeMirror's own comparison is by character throughout, and on a long file gives up and reports one change.

import { Change, diff } from "@codemirror/merge";

const BY_LINE = { scanLimit: 20_000, timeout: 2000 };
const BY_CHARACTER = { scanLimit: 500 };
const REFINE_MS = 500;
const ONLY_BEFORE = "\0";
const ONLY_AFTER = "\x01";
/** The code units after those two and before the surrogates. */
const SYMBOLS = 0xd800 - 2;

const linesOf = (text: string): string[] => text.match(/[^\n]*\n|[^\n]+/g) ?? [];

/** The runs of lines that differ, by line index. */
export function changedLines(before: string[], after: string[]): Change[] {
  const inBefore = new Set(before);
  const symbols = new Map<string, string>();
  for (const line of after) {
    if (inBefore.has(line) && !symbols.has(line)) symbols.set(line, String.fromCharCode(2 + (symbols.size % SYMBOLS)));
  }
  const spell = (lines: string[], unshared: string) => lines.map((line) => symbols.get(line) ?? unshared).join("");
  const found = diff(spell(before, ONLY_BEFORE), spell(after, ONLY_AFTER), BY_LINE);

  // Symbols repeat in a very long file, so lines that were taken for equal are compared in full.
  const runs: Change[] = [];
  let [a, b] = [0, 0];
  const compareUpTo = (end: number) => {
    for (; a < end; a++, b++) if (before[a] !== after[b]) runs.push(new Change(a, a + 1, b, b + 1));
  };
  for (const run of found) {
    compareUpTo(run.fromA);
    runs.push(run);
    [a, b] = [run.toA, run.toB];
  }
  compareUpTo(before.length);
  return runs;
}

/** Gives the position at which a line starts. */
function positions(lines: string[]): (line: number) => number {
  let end = 0;
  const ends = lines.map((line) => (end += line.length));
  return (line) => ends[line - 1] ?? 0;
}

export function changesBetween(before: string, after: string): Change[] {
  const [linesA, linesB] = [linesOf(before), linesOf(after)];
  const [startA, startB] = [positions(linesA), positions(linesB)];
  const runs = changedLines(linesA, linesB);
  const deadline = performance.now() + REFINE_MS;
  return runs.flatMap((run) => {
    const [a, endA, b, endB] = [startA(run.fromA), startA(run.toA), startB(run.fromB), startB(run.toB)];
    if (performance.now() > deadline) return new Change(a, endA, b, endB);
    const within = diff(before.slice(a, endA), after.slice(b, endB), BY_CHARACTER);
    return within.map(({ fromA, toA, fromB, toB }) => new Change(a + fromA, a + toA, b + fromB, b + toB));
  });
}
