// Keeps a position of an editor's text in view, by scrolling the editor's own box and nothing around it.

import type { EditorView } from "@codemirror/view";

/** Heights are estimates until their lines are drawn, so a scroll is corrected for a few frames. */
const CORRECTIONS = 4;

export interface Place {
  position: number;
  /** From the top of the box, in pixels. */
  offset: number;
}

export function placeOf(editor: EditorView, box: HTMLElement, position: number): Place {
  const top = editor.coordsAtPos(position)?.top ?? editor.documentTop + editor.lineBlockAt(position).top;
  return { position, offset: top - box.getBoundingClientRect().top };
}

export function isVisible({ offset }: Place, editor: EditorView, box: HTMLElement): boolean {
  return offset >= 0 && offset + editor.defaultLineHeight <= box.clientHeight;
}

/** What the user is looking at: the first of `candidates` that is in view, else the top line. */
export function currentPlace(editor: EditorView, box: HTMLElement, candidates: number[]): Place {
  const top = editor.lineBlockAtHeight(box.getBoundingClientRect().top - editor.documentTop).from;
  const { from, to } = editor.viewport;
  const places = candidates.filter((at) => from <= at && at <= to).map((at) => placeOf(editor, box, at));
  return places.find((place) => isVisible(place, editor, box)) ?? placeOf(editor, box, top);
}

export function returnTo(editor: EditorView, box: HTMLElement, place: Place, corrections = CORRECTIONS): void {
  if (!editor.dom.isConnected || place.position > editor.state.doc.length) return;
  box.scrollTop += placeOf(editor, box, place.position).offset - place.offset;
  if (corrections > 0) requestAnimationFrame(() => returnTo(editor, box, place, corrections - 1));
}
