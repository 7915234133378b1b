// A command as a card shows it: coloured, with each here-document in its own language, and with its marks.

import type { Language } from "@codemirror/language";
import { highlightTree } from "@lezer/highlight";

import type { Span } from "../protocol";
import { el } from "../view/dom";
import { revealed, Utf8Text } from "../view/text";
import { highlighter, languageNamed, languageOfFile } from "./languages";

const LONGEST_COLOURED = 50_000;
const HERE_DOCUMENT = /(?<!<)<<(-?)[ \t]*(?:'([^'\n]+)'|"([^"\n]+)"|\\?([A-Za-z_][\w.-]*))/g;
const WRITTEN_FILE = /(?:>|\btee(?: -a)? )\s*["']?([^\s"'<>|;&]+)/;
const READERS: [RegExp, string][] = [
  [/\bpython[\d.]*\b/, "python"],
  [/\b(node|deno|bun)\b/, "javascript"],
  [/\bruby\b/, "ruby"],
  [/\b(psql|mysql|sqlite3|duckdb)\b/, "sql"],
  [/\bkubectl\b/, "yaml"],
  [/\b(bash|zsh|sh|ssh)\b/, "shell"],
];

/** In UTF-16 units, as all positions in this file are. */
interface Range {
  from: number;
  to: number;
}

interface Token extends Range {
  classes: string;
}

interface HereDocument {
  operator: Range;
  body: Range;
  /** The line of its closing word. */
  end: Range;
  language: Language | undefined;
}

export const shellOf = (tool: string): Language | undefined =>
  languageNamed(tool === "PowerShell" ? "powershell" : "shell");

function tokensIn(text: string, language: Language | undefined, offset = 0): Token[] {
  const tokens: Token[] = [];
  const add = (from: number, to: number, classes: string) =>
    tokens.push({ from: from + offset, to: to + offset, classes });
  if (language) highlightTree(language.parser.parse(text), highlighter, add);
  return tokens;
}

function languageOfBody(line: string): Language | undefined {
  const file = /\b(cat|tee)\b/.test(line) ? WRITTEN_FILE.exec(line)?.[1] : undefined;
  if (file !== undefined) return languageOfFile(file);
  return languageNamed(READERS.find(([program]) => program.test(line))?.[1] ?? "");
}

/** Whether what follows `start` of a line is in quotes or a comment. */
function isInText(start: string): boolean {
  const innermost = start.slice(start.lastIndexOf("$(") + 1);
  return /["']|(^|\s)#/.test(innermost.replace(/\\.|'[^']*'|"[^"]*"/g, ""));
}

/** For colours alone. What the command does is for the guard to say. */
function hereDocuments(command: string): HereDocument[] {
  const documents: HereDocument[] = [];
  const open: { operator: Range; word: string; dropsTabs: boolean; language: Language | undefined }[] = [];
  let bodyStart = 0;
  for (const { 0: line, index: from } of command.matchAll(/[^\n]+/g)) {
    const to = from + line.length;
    const [current] = open;
    if (!current) {
      for (const { 0: operator, 1: dash, 2: single, 3: double, 4: bare, index } of line.matchAll(HERE_DOCUMENT)) {
        if (isInText(line.slice(0, index))) continue;
        open.push({
          operator: { from: from + index, to: from + index + operator.length },
          word: single ?? double ?? bare ?? "",
          dropsTabs: dash === "-",
          language: languageOfBody(line),
        });
      }
      bodyStart = to;
    } else if ((current.dropsTabs ? line.replace(/^\t+/, "") : line) === current.word) {
      documents.push({ ...current, body: { from: bodyStart, to: from }, end: { from, to } });
      open.shift();
      bodyStart = to;
    }
  }
  return documents;
}

function tokensOf(command: string, tool: string): Token[] {
  if (command.length > LONGEST_COLOURED) return [];
  const documents = tool === "PowerShell" ? [] : hereDocuments(command);
  const around = command.split("");
  const isApart = new Uint8Array(command.length);
  const inner = documents.flatMap(({ operator, body, end, language }) => {
    for (const { from, to } of [operator, body, end]) {
      around.fill(" ", from, to);
      isApart.fill(1, from, to);
    }
    const text = language
      ? tokensIn(command.slice(body.from, body.to), language, body.from)
      : [{ ...body, classes: "syntax-string" }];
    return [{ ...operator, classes: "syntax-meta" }, ...text, { ...end, classes: "syntax-meta" }];
  });
  const outer = tokensIn(around.join(""), shellOf(tool)).filter(
    ({ from, to }) => !isApart.subarray(from, to).includes(1),
  );
  return [...outer, ...inner].sort((a, b) => a.from - b.from);
}

function coloured(command: string, { from, to }: Range, tokens: Token[]): DocumentFragment {
  const fragment = new DocumentFragment();
  let shown = from;
  for (const token of tokens) {
    const [start, end] = [Math.max(token.from, shown), Math.min(token.to, to)];
    if (start >= end) continue;
    fragment.append(
      revealed(command.slice(shown, start)),
      el("span", token.classes, revealed(command.slice(start, end))),
    );
    shown = end;
  }
  fragment.append(revealed(command.slice(shown, to)));
  return fragment;
}

/** The whole command, with `asking` marked, and `risky` marked more strongly. Spans may overlap. */
export function markedCommand(command: string, tool: string, asking: Span[], risky: Span[]): DocumentFragment {
  const bytes = new Utf8Text(command);
  const tokens = tokensOf(command, tool);
  const edges = [...asking, ...risky].flatMap(({ start, end }) => [start, end]);
  const cuts = [...new Set([0, ...edges])].sort((a, b) => a - b);
  const fragment = new DocumentFragment();
  let from = 0;
  cuts.forEach((at, index) => {
    const to = from + bytes.slice(at, cuts[index + 1]).length;
    if (to === from) return;
    const covers = ({ start, end }: Span) => start <= at && at < end;
    const part = coloured(command, { from, to }, tokens);
    if (risky.some(covers)) fragment.append(el("mark", "risky", part));
    else fragment.append(asking.some(covers) ? el("mark", {}, part) : part);
    from = to;
  });
  return fragment;
}
