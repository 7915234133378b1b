// Lengths of time, and text that counts them while it is in view.

import { el } from "./dom";

/** "4 s", "2 min 5 s" or "1 h 10 min". */
export function duration(millis: number): string {
  const seconds = Math.max(0, Math.round(millis / 1000));
  const minutes = Math.floor(seconds / 60);
  if (minutes === 0) return `${seconds} s`;
  return minutes < 60 ? `${minutes} min ${seconds % 60} s` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** An element whose text is made anew each second, until it has left the document. */
export function ticking(text: () => string): HTMLElement {
  // A live region around it would read out each second.
  const element = el("span", { class: "ticking", "aria-live": "off" }, text());
  const timer = setInterval(() => {
    if (element.isConnected) element.textContent = text();
    else clearInterval(timer);
  }, 1000);
  return element;
}

/** "at 8:00", or "on Friday at 8:00" if it is not today. */
export function moment(seconds: number): string {
  const date = new Date(seconds * 1000);
  const time = `at ${date.toLocaleTimeString(undefined, { hour: "numeric", minute: "2-digit" })}`;
  const isToday = date.toDateString() === new Date().toDateString();
  return isToday ? time : `on ${date.toLocaleDateString("en", { weekday: "long" })} ${time}`;
}
