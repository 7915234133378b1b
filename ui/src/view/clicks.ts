// A double click acts once.

const MOUSE_EVENTS = ["mousedown", "mouseup", "click", "dblclick"] as const;

/** The further clicks of this double or triple click reach nothing, whatever has moved under the pointer. */
export function dropFurtherClicks(): void {
  const listening = new AbortController();
  const drop = (event: MouseEvent) => {
    if (event.detail > 1) {
      event.preventDefault();
      event.stopImmediatePropagation();
    } else if (event.type === "mousedown") {
      listening.abort();
    }
  };
  for (const type of MOUSE_EVENTS) addEventListener(type, drop, { capture: true, signal: listening.signal });
}
