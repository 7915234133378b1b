// What the host tells the page, and the links that the page hands to it.

import type { Page } from "../page";
import { applyTheme } from "../theme";
import { followLinks } from "../view/links";
import { Tooltips } from "../view/tooltips";

export function host(page: Page): void {
  followLinks(page.send);
  const tooltips = new Tooltips();
  page.on("host", ({ diff_viewer, off_screen = false }) => {
    document.body.toggleAttribute("data-diff-viewer", diff_viewer);
    tooltips.isOn = off_screen;
  });
  page.on("ping", () => page.send({ type: "pong" }));
  page.on("theme", applyTheme);
  page.on("open", ({ path }) => page.announcer.say(`Opening ${path}`));
  page.on("open_url", ({ url }) => page.announcer.say(`Opening ${url} in your browser`));
  page.on("link_refused", ({ reason }) => page.announcer.warn(page.plain(reason)));
}
