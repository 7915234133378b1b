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

/** The editor may measure its lines at any later time, so the place is held until the user moves. */
export function returnTo(editor: EditorView, box: HTMLElement, place: Place): void {
  const { doc } = editor.state;
  if (place.position > doc.length) return;
  const held = new AbortController();
  const release = () => held.abort();
  let ownScroll = box.scrollTop;
  let isSettling = true;

  const correct = (further: number): void => {
    if (!editor.dom.isConnected || editor.state.doc !== doc) release();
    if (held.signal.aborted) return;
    box.scrollTop += placeOf(editor, box, place.position).offset - place.offset;
    ownScroll = box.scrollTop;
    isSettling = further > 0;
    if (isSettling) requestAnimationFrame(() => correct(further - 1));
  };
  const resizes = new ResizeObserver(() => {
    if (isSettling) return;
    requestAnimationFrame(() => (box.scrollTop === ownScroll ? correct(CORRECTIONS) : release()));
  });

  held.signal.addEventListener("abort", () => resizes.disconnect());
  for (const type of ["pointerdown", "keydown", "wheel"])
    box.addEventListener(type, release, { capture: true, passive: true, signal: held.signal });
  resizes.observe(editor.contentDOM);
  correct(CORRECTIONS);
}
