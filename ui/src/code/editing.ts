// The keys of an editor on a card. Tab indents, and leaves only after Esc, so typed code never reaches a button.

import { defaultKeymap, historyKeymap, indentLess, indentMore } from "@codemirror/commands";
import { getIndentUnit, indentUnit } from "@codemirror/language";
import { countColumn, EditorSelection, EditorState, type Extension } from "@codemirror/state";
import { EditorView, keymap, type Command } from "@codemirror/view";
import detectIndent from "detect-indent";

import type { Indent } from "../protocol";

const USUAL_SIZE = 4;
const WIDEST = 16;
/** How much of a text is looked at, for its indentation or for an opening bracket. */
const SAMPLE = 100_000;
/** In effect, until the next key. */
const LEAVING_MS = 3_600_000;
const CLOSERS = new Map([
  ["{", "}"],
  ["(", ")"],
  ["[", "]"],
]);

/** What `.editorconfig` says, else what the first of `texts` with an indented line does. */
export function indentation(configured: Indent | null | undefined, ...texts: string[]): Extension {
  const found = texts.map((text) => detectIndent(text.slice(0, SAMPLE))).find(({ type }) => type !== undefined);
  const sane = (size?: number | null) => (size && size <= WIDEST ? size : undefined);
  const hasTabs = configured?.tabs ?? found?.type === "tab";
  const size = sane(configured?.size) ?? sane(found?.type === "space" ? found.amount : undefined) ?? USUAL_SIZE;
  return [
    indentUnit.of(hasTabs ? "\t" : " ".repeat(size)),
    EditorState.tabSize.of(sane(configured?.tab_width) ?? USUAL_SIZE),
  ];
}

const leadOf = (line: string): string => /^[ \t]*/.exec(line)?.[0] ?? "";

const TYPED = { scrollIntoView: true, userEvent: "input" };

/** Copies the line's own indentation, which a grammar would only guess at, and goes deeper where a block opens. */
const newLine: Command = (view) => {
  const { state } = view;
  const change = state.changeByRange(({ from, to }) => {
    const before = state.sliceDoc(state.doc.lineAt(from).from, from);
    const last = before.trimEnd().at(-1) ?? "";
    const lead = `\n${leadOf(before)}`;
    const opensBlock = CLOSERS.has(last) || (last === ":" && !/^\s*(#|\/\/|\/?\*|--)/.test(before));
    const first = opensBlock ? lead + state.facet(indentUnit) : lead;
    const closing = state.sliceDoc(to, to + 1) === CLOSERS.get(last) ? lead : "";
    return { changes: { from, to, insert: first + closing }, range: EditorSelection.cursor(from + first.length) };
  });
  view.dispatch(change, TYPED);
  return true;
};

const tab: Command = (view) => {
  const { state } = view;
  const { empty, head } = state.selection.main;
  if (!empty) return indentMore(view);
  const size = getIndentUnit(state);
  const column = countColumn(state.sliceDoc(state.doc.lineAt(head).from, head), state.tabSize);
  const insert = state.facet(indentUnit) === "\t" ? "\t" : " ".repeat(size - (column % size));
  view.dispatch(state.replaceSelection(insert), TYPED);
  return true;
};

/** Where the bracket opens that `closer` would close at `position`. */
function openerOf(state: EditorState, position: number, closer: string): number | undefined {
  const start = Math.max(0, position - SAMPLE);
  const text = state.sliceDoc(start, position);
  let depth = 1;
  for (let index = text.length - 1; index >= 0; index--) {
    if (text[index] === closer) depth++;
    else if (CLOSERS.get(text.charAt(index)) === closer && --depth === 0) return start + index;
  }
  return undefined;
}

/** A closing bracket that starts a line goes under the line that opened it. */
const alignClosers = EditorView.inputHandler.of((view, from, to, text) => {
  const { state } = view;
  const line = state.doc.lineAt(from);
  if (![...CLOSERS.values()].includes(text) || !/^[ \t]+$/.test(state.sliceDoc(line.from, from))) return false;
  const opener = openerOf(state, from, text);
  if (opener === undefined) return false;
  const insert = leadOf(state.doc.lineAt(opener).text) + text;
  view.dispatch({ changes: { from: line.from, to, insert }, selection: { anchor: line.from + insert.length } }, TYPED);
  return true;
});

const letTabLeave: Command = (view) => {
  view.setTabFocusMode(LEAVING_MS);
  return true;
};

export const editing: Extension = [
  keymap.of([
    { key: "Enter", run: newLine, shift: newLine },
    { key: "Tab", run: tab, shift: indentLess, preventDefault: true },
    { key: "Escape", run: letTabLeave, stopPropagation: true },
    ...defaultKeymap,
    ...historyKeymap,
  ]),
  alignClosers,
  EditorView.domEventObservers({ blur: (_, view) => view.setTabFocusMode(false) }),
  EditorView.clipboardInputFilter.of((text) => text.replace(/\r\n?/g, "\n")),
  EditorView.contentAttributes.of({ "aria-description": "Tab indents. To leave, press Escape and then Tab." }),
];
