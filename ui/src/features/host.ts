// What the host tells the page, and the links that the page hands to it.

import type { Page } from "../page";
import { applyTheme } from "../theme";
import { followLinks } from "../view/links";

export function host(page: Page): void {
  followLinks(page.send);
  page.on("host", ({ diff_viewer }) => document.body.toggleAttribute("data-diff-viewer", diff_viewer));
  page.on("theme", applyTheme);
  page.on("open", ({ path }) => page.announcer.say(`Opening ${path}`));
  page.on("open_url", ({ url }) => page.announcer.say(`Opening ${url} in your browser`));
  page.on("link_refused", ({ reason }) => page.announcer.warn(reason));
}
