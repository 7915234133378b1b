import assert from "node:assert/strict";
import { test } from "node:test";

import { bash } from "../model/script.mjs";
import { skip } from "../support/sandbox.mjs";
import { live, prompt } from "./live.mjs";
import { sharedBrowser } from "./stage.mjs";

test("a command waits at its card for source and for git's configuration, and its row runs it again outside", { skip }, async (t) => {
  const files = { "a.js": "old\n", "~/notes.txt": "", "setup.sh": "#!/bin/sh\necho new > a.js\ngit config alias.t '!npm test'\ntest -e ~/notes.txt && echo outside\ntrue\n" };
  const script = [bash("./setup.sh"), "It is set up.", bash("./setup.sh"), "It ran again."];
  const { page, scratch, model } = await live(t, await sharedBrowser(), { files, script, git: true, flags: ["--sandbox"] });
  await prompt(page, "Set it up.");
  await page.waitForSelector("[data-kind=write] >> text=a.js");
  assert.match(await page.innerText("[data-kind=write]"), /change files.*setup\.sh.*If you refuse, it is ended/s);
  assert.equal(scratch.read("a.js"), "old\n");
  await page.click("[data-action=allow]");

  await page.waitForSelector("[data-kind=write] >> text=alias.t = !npm test");
  assert.match(await page.innerText("[data-kind=write]"), /change settings.*\.git\/config/s);
  await page.click("[data-action=deny]");
  await page.waitForSelector(".reply >> text=It is set up.");
  assert.deepEqual([scratch.read("a.js"), scratch.read(".git/config").includes("alias")], ["new\n", false]);

  await page.click(".call[data-tool=Bash] summary");
  await page.getByRole("button", { name: "Run again outside the sandbox" }).click();
  await page.getByRole("button", { name: "Run it once with all of your rights?" }).click();
  await page.waitForSelector(".reply >> text=It ran again.");
  assert.equal(model.results().at(-1).text, "outside");
});
