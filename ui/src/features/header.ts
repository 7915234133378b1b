// The header's title, and its button for another conversation.

import type { Page } from "../page";
import { el, iconButton } from "../view/dom";
import { baseName } from "../view/links";

export function header(page: Page): void {
  const name = el("h1", {}, "Countersign");
  const demo = el("span", { class: "tag warning", hidden: true }, "Demo: scripted replies");
  page.slots.title.append(name);
  page.slots.badges.append(demo);
  page.on("state", (state) => {
    name.textContent = baseName(state.project) || "Countersign";
    name.title = state.project;
    demo.hidden = !state.demo;
    document.body.dataset.status = state.status;
  });
}

export function newConversation(page: Page): void {
  page.slots.tools.append(iconButton("add", "New conversation", () => page.send({ type: "new_conversation" })));
}
