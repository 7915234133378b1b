// Links carry their target in `data-link`. A click only tells the core, which runs its gate and opens the target.

import type { Send } from "../bridge";
import { el, textButton } from "./dom";
import { revealed } from "./text";

/** With no `href`, an anchor is neither focusable nor announced as a link. */
export function asLink<Anchor extends HTMLElement>(anchor: Anchor): Anchor {
  anchor.setAttribute("role", "link");
  anchor.tabIndex = 0;
  anchor.title = anchor.dataset.link ?? "";
  return anchor;
}

export function fileLink(path: string, label = path): HTMLElement {
  // The core decodes a target once, and reads `#` as the start of a position.
  const target = path.replace(/[%#]/g, encodeURIComponent);
  return asLink(el("a", { class: "path", "data-link": target }, revealed(label)));
}

const SHOWN_AT_FIRST = 8;

export function fileList(paths: string[], label: (path: string) => string = (path) => path): HTMLElement {
  const list = el("ul", "files");
  const add = (some: string[]) => some.forEach((path) => list.append(el("li", {}, fileLink(path, label(path)))));
  // "and 1 more" would take the room of that one.
  const shown = paths.length > SHOWN_AT_FIRST + 1 ? SHOWN_AT_FIRST : paths.length;
  const rest = paths.slice(shown);
  add(paths.slice(0, shown));
  if (rest.length > 0) {
    const showRest = () => {
      more.remove();
      add(rest);
    };
    const more = list.appendChild(el("li", {}, textButton(`and ${rest.length.toLocaleString("en")} more`, showRest)));
  }
  return list;
}

/** `path` without the project's folder, if it is inside it. */
export function relativeTo(project: string, path: string): string {
  const isInside = project !== "" && path.startsWith(project) && /[\\/]/.test(path.charAt(project.length));
  return isInside ? path.slice(project.length + 1) : path;
}

export const baseName = (path: string): string => path.split(/[\\/]/).findLast(Boolean) ?? path;

export function followLinks(send: Send): void {
  const follow = (event: Event) => {
    const target = event.target instanceof Element && event.target.closest<HTMLElement>("a[data-link]")?.dataset.link;
    if (typeof target !== "string") return;
    event.preventDefault();
    send({ type: "open_link", target });
  };
  document.addEventListener("click", follow);
  document.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && !event.repeat) follow(event);
  });
  // A browser navigates to a file or address that is dropped anywhere but in a text field.
  for (const type of ["dragover", "drop"] as const) {
    document.addEventListener(type, (event) => {
      const isText = event.target instanceof HTMLTextAreaElement && !event.dataTransfer?.types.includes("Files");
      if (!isText) event.preventDefault();
    });
  }
}
