import assert from "node:assert/strict";
import { test } from "node:test";

import { bash } from "../model/script.mjs";
import { SECRET, service, skip } from "../support/sandbox.mjs";
import { live, prompt } from "./live.mjs";
import { sharedBrowser } from "./stage.mjs";

test("the sandbox introduces itself when it is turned on, and is opened from a row", { skip }, async (t) => {
  const database = await service(t);
  const files = {
    ".env": `TOKEN=${SECRET}\n`,
    "start.sh": `#!/bin/sh\ngrep -q ${SECRET} .env && echo started\n`,
    "migrate.cjs": `require("fs").writeFileSync(".envrc", ""); require("net").connect(${database.port}, "127.0.0.1").pipe(process.stdout);`,
  };
  const script = [bash("./start.sh"), "It cannot start.", bash("./start.sh"), bash("node migrate.cjs"), "It runs."];
  const { page, host, scratch, model } = await live(t, await sharedBrowser(), { files, script, mode: "acceptEdits" });
  const toggle = page.getByRole("switch", { name: "Sandbox", exact: true });
  assert.equal(await toggle.getAttribute("aria-checked"), "false");
  await toggle.click();
  const real = page.getByRole("switch", { name: "Give them the real .env" });
  await real.check();
  await host.seen("grants", ({ grants }) => grants.length === 1);
  const before = host.events.length;
  await real.uncheck();
  await host.seen("grants", (event) => host.events.indexOf(event) >= before && event.grants.length === 0);
  await prompt(page, "Start it.");
  await page.waitForSelector(".sandbox-report >> text=It read .env with placeholders for TOKEN.");
  await page.waitForSelector("[aria-label='Ran in the sandbox']");
  assert.equal(await toggle.getAttribute("aria-checked"), "true");

  // The report comes before the turn's end, and a prompt sent until then would join that turn.
  await page.waitForSelector(".reply >> text=It cannot start.");
  await page.getByRole("button", { name: "Run it again with the real .env, once" }).click();
  await page.waitForSelector(`[data-kind=network] >> text=port ${database.port}`);
  assert.match(await page.innerText("[data-kind=network]"), /node migrate\.cjs/);
  await page.click("[data-action=allow]");
  await page.waitForSelector(".reply >> text=It runs.");
  assert.deepEqual(model.results().slice(1).map(({ text }) => text), ["started", "greeting"]);

  await page.getByRole("button", { name: "Undo the new settings" }).click();
  await page.waitForSelector(".sandbox-report >> text=Undone");
  assert.ok(!scratch.exists(".envrc"));
  await toggle.click();
  await page.waitForSelector(".sandbox-switch[aria-checked=false]");
});
