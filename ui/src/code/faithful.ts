// What every editor of the page needs so that no part of its text can hide, or come back changed.

import { syntaxHighlighting, type Language } from "@codemirror/language";
import { EditorState, type Extension } from "@codemirror/state";
import { EditorView, highlightSpecialChars } from "@codemirror/view";

import { INVISIBLE, invisibleBadge } from "../view/text";
import { highlighter } from "./languages";
import { wrapping } from "./wrapping";

export function faithful(label: string, language: Language | undefined): Extension {
  return [
    // A lone CR is content, and must come back as it went in.
    EditorState.lineSeparator.of("\n"),
    wrapping,
    EditorView.contentAttributes.of({ "aria-label": label, tabindex: "0" }),
    highlightSpecialChars({ addSpecialChars: INVISIBLE, render: (code) => invisibleBadge(code) }),
    language ?? [],
    syntaxHighlighting(highlighter),
  ];
}
