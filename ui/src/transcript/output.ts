// Picks the few lines of a command's output that say what came of it.

/** Colours, cursor movements and window titles of a terminal. */
// eslint-disable-next-line no-control-regex
const ESCAPES = /\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)/g;

/** How test runners, compilers and build tools say that they have failed. A count of zero is no failure. */
const FAILURE = new RegExp(
  [
    /\b[1-9]\d* (tests? |examples?, [1-9]\d* )?(failed|failing|failures?|errors?)\b/,
    /\b(FAIL|FAILED|FAILURE)\b(?!:? 0\b)/,
    /\b(Failed|Failures|Errors|[#ℹ] fail):? +[1-9]|^[#ℹ] fail [1-9]/,
    /^(not ok \d|npm (ERR!|error)|make(\[\d+\])?: \*\*\*|Traceback \()/,
    /(^|: )(error|fatal)(\[\w+\]| [A-Z]+\d+)?:|^\w*(Error|Exception): /,
  ]
    .map(({ source }) => source)
    .join("|"),
);
const SEARCHED_CHARACTERS = 50_000;
const SHORTEST_CUT = 4000;
const LONGEST_LINE = 240;
const GLIMPSED_LINES = 5;
/** A run sums itself up this close to its end. */
const SUMMARY_LINES = 12;

export const plainOutput = (text: string): string => text.replace(ESCAPES, "");

/** As a terminal would leave them: a progress bar writes over its own line. */
function linesOf(text: string): string[] {
  return plainOutput(text.slice(-SEARCHED_CHARACTERS))
    .split("\n")
    .map((line) => line.trimEnd().split("\r").at(-1) ?? "")
    .filter(Boolean)
    .map((line) => (line.length > LONGEST_LINE ? `${line.slice(0, LONGEST_LINE)}…` : line));
}

export function lastLines(text: string, most = GLIMPSED_LINES): string[] {
  return linesOf(text.slice(-4000)).slice(-most);
}

/** The last lines, after the last one that names a failure if that is further up. */
export function failureLines(text: string): string[] {
  const lines = linesOf(text);
  const at = lines.findLastIndex((line) => FAILURE.test(line));
  if (at < 0 || at >= lines.length - GLIMPSED_LINES) return lines.slice(-GLIMPSED_LINES);
  return [...lines.slice(at, at + 1), "…", ...lines.slice(2 - GLIMPSED_LINES)];
}

/** The exit code of `npm test | tail` is that of `tail`, so only the output tells. */
export function hidesFailure(command: string, text: string): boolean {
  return /[|;\n]/.test(command) && lastLines(text, SUMMARY_LINES).some((line) => FAILURE.test(line));
}

/** `claude` reports only the start of a very long output. `latest` is its end, as it was last seen while it ran. */
export function withItsEnd(reported: string, latest = ""): string {
  const [last] = lastLines(latest, 1);
  const isCut = reported.length >= SHORTEST_CUT && last !== undefined && !plainOutput(reported).includes(last.replace(/…$/, ""));
  return isCut ? `${reported}\n…\n${latest.slice(latest.indexOf("\n") + 1)}` : reported;
}
