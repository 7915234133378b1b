// Signing in to Claude.

import type { Page } from "../page";
import { SignInPanel } from "../panels/sign-in";

export function signIn(page: Page): void {
  const panel = new SignInPanel(page.send);
  page.addTool(panel);
  page.commands.push({ name: "login", description: "Sign in to Claude", run: () => page.panels.open(panel) });
  page.on("state", ({ unsupported = [] }) => {
    panel.isSupported = !unsupported.includes("sign_in");
    document.body.toggleAttribute("data-no-sign-in", !panel.isSupported);
    if (!panel.isSupported) panel.show(undefined);
  });
  page.on("sign_in", ({ progress }) => {
    panel.show(progress);
    if (progress.step === "waiting") page.send({ type: "open_link", target: progress.url });
    if (progress.step === "done" && page.panels.current === panel) page.backToConversation();
  });
}
