// Marks the document's title while the user is wanted. A window shows the mark, and asks the desktop for attention.

import type { Page } from "../page";

export function attention(page: Page): void {
  let wasWorking = false;
  /** A turn has ended while the user was elsewhere. */
  let isUnseen = false;
  const show = () => (document.title = page.deck.size > 0 || isUnseen ? "● Countersign" : "Countersign");
  page.on("state", ({ status }) => {
    isUnseen = status !== "working" && (isUnseen || (wasWorking && !document.hasFocus()));
    wasWorking = status === "working";
  });
  addEventListener("focus", () => {
    isUnseen = false;
    show();
  });
  page.afterBatch(show);
}
