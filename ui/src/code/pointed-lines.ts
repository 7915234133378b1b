// Which lines of a diff's earlier side the pointer is on. No cursor can stand in them.

import { getChunks, MergeView } from "@codemirror/merge";
import type { Text } from "@codemirror/state";
import type { EditorView } from "@codemirror/view";

/** The number of the line of `before` that is at the pointer's height, if the pointer is on that side. */
export function earlierLineAt(view: MergeView | EditorView, before: Text, event: MouseEvent): number | undefined {
  if (view instanceof MergeView) {
    if (!event.composedPath().includes(view.a.dom)) return undefined;
    return before.lineAt(view.a.lineBlockAtHeight(event.clientY - view.a.documentTop).from).number;
  }
  for (const deleted of view.contentDOM.querySelectorAll(".cm-deletedChunk")) {
    const index = [...deleted.querySelectorAll("div.cm-deletedLine")].findIndex((line) => {
      const { top, bottom } = line.getBoundingClientRect();
      return top <= event.clientY && event.clientY < bottom;
    });
    if (index < 0) continue;
    const position = view.posAtDOM(deleted);
    const hunk = getChunks(view.state)?.chunks.findLast(({ fromB }) => fromB <= position);
    return hunk && before.lineAt(hunk.fromA).number + index;
  }
  return undefined;
}
