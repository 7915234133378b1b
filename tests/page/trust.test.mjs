// Trust in the page, on the real core and the real `claude`.

import assert from "node:assert/strict";
import { test } from "node:test";

import { bash } from "../model/script.mjs";
import { launch } from "../support/browser.mjs";
import { hooks } from "../support/settings.mjs";
import { live, prompt } from "./live.mjs";

const permissions = { allow: ["Bash(touch *)", "Bash(npm test *)"], deny: ["Read(./api/prod.json)", "Read($HOME/notes/**)"] };
const files = { ".claude/settings.json": { permissions, ...hooks("Stop", "true") } };

test("trust is refused, given and withdrawn in the page, which shows where it stands", async (t) => {
  const browser = await launch();
  t.after(() => browser.close());
  let asked = 0;
  const cards = () => asked++ === 0 && "deny";
  const { page, host, scratch } = await live(t, browser, { files, cards, script: [bash("touch made")] }, { viewport: { width: 450, height: 800 } });
  const tag = page.getByRole("button", { name: "Not trusted" });
  assert.match(await page.textContent("[data-notice=settings]"), /write `?Read\(~\/notes\/\*\*\)/);
  await tag.click();
  await page.getByRole("heading", { name: "Always refused" }).waitFor();
  assert.equal(await page.locator(".rule-list", { hasText: "touch" }).count(), 0);

  await page.getByRole("button", { name: "Review and trust…" }).click();
  await page.locator(".card", { hasText: "Calls that match these rules pass without asking" }).waitFor();
  await page.click("[data-action=allow]:enabled");
  await page.locator(".rule-list", { hasText: "touch" }).waitFor();
  assert.ok(!(await tag.isVisible()));
  await prompt(page, "Go ahead.");
  await host.next("turn_end");
  assert.ok(scratch.exists("made"));

  await prompt(page, "/trust");
  await page.getByRole("button", { name: "Withdraw trust" }).click();
  await tag.waitFor();
});
