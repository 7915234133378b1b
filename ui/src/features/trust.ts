// Whether the project is trusted: a tag while it is not, and the panel that changes it.

import type { Page } from "../page";
import { TrustPanel } from "../panels/trust";
import type { ProjectTrust } from "../protocol";
import { button } from "../view/dom";

export function trust(page: Page): void {
  const panel = new TrustPanel(page.send, page.relative);
  const open = () => page.panels.open(panel);
  const title = "This project’s agent settings are not loaded";
  const tag = button("Not trusted", open, { class: "tag", title, hidden: true });
  let known: ProjectTrust | undefined;
  page.slots.badges.append(tag);
  page.addTool(panel);
  page.commands.push({ name: "trust", aliases: ["rules"], description: "Show the rules, and give or withdraw trust", run: open });
  page.on("settings", (message) => panel.show(message));
  page.on("state", (state) => {
    if (state.trust === known) return;
    known = state.trust;
    tag.hidden = known !== "untrusted";
    panel.showStanding(known);
    if (page.panels.current === panel) panel.load();
  });
}
