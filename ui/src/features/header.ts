// The header's title and branch.

import type { Page } from "../page";
import { el, fill } from "../view/dom";
import { icon } from "../view/icons";
import { baseName } from "../view/links";
import { revealed } from "../view/text";

export function header(page: Page): void {
  const name = el("h1", {}, "Countersign");
  const branchName = el("span", "what");
  const branch = el("span", { class: "branch", hidden: true }, icon("branch"), branchName);
  const demo = el("span", { class: "tag warning", title: "The replies are scripted", hidden: true }, "Demo");
  page.slots.title.append(name, branch);
  page.slots.badges.append(demo);
  page.on("state", (state) => {
    name.textContent = state.title ?? (baseName(state.project) || "Countersign");
    name.title = [state.title, state.project].filter(Boolean).join("\n");
    fill(branchName, revealed(state.branch ?? ""));
    branch.title = `On the branch ${state.branch ?? ""}`;
    branch.hidden = state.branch === undefined;
    demo.hidden = !state.demo;
    document.body.dataset.status = state.status;
  });
}
