// Which secrets were hidden from Claude, by their keys, with the way to send them after all.

import type { Page } from "../page";
import type { HiddenSecret } from "../protocol";
import { el, fill, textButton } from "../view/dom";
import { icon } from "../view/icons";
import { revealed } from "../view/text";

/** A longer list is folded into one line. */
const MOST_SHOWN = 3;

export function secrets(page: Page): void {
  page.on("tool_result", ({ id, hidden }) => hidden && page.transcript.attach(hiddenEntry(hidden, page), id));
  page.on("hidden", ({ secrets: hidden }) => page.transcript.attach(hiddenEntry(hidden, page), undefined));
}

function hiddenEntry(hidden: HiddenSecret[], page: Page): HTMLElement {
  // The lines of a private key share one name, and are sent together.
  const keys = [...new Set(hidden.map(({ key }) => key))];
  const lines = keys.map((key) => keyLine(key, hidden.filter((one) => one.key === key), page));
  const list = el("ul", {}, ...lines);
  const body =
    keys.length > MOST_SHOWN
      ? el("details", {}, el("summary", {}, `${keys.length} secrets hidden from Claude`), list)
      : el("div", {}, "Hidden from Claude", list);
  return el("div", "aside hidden-secrets muted", icon("key"), body);
}

function keyLine(key: string, hidden: HiddenSecret[], page: Page): HTMLElement {
  const action = el("span");
  const send = () => {
    page.send({ type: "send_secrets", placeholders: hidden.map(({ placeholder }) => placeholder) });
    const sent = el("span", { tabindex: -1 }, "Goes with your next message");
    fill(action, sent);
    sent.focus();
  };
  fill(action, textButton("Send its value", send, { "aria-label": `Send its value to Claude: ${key}` }));
  return el("li", {}, el("samp", {}, revealed(key)), action);
}
