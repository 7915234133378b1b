import assert from "node:assert/strict";
import { test } from "node:test";

import { read } from "../model/script.mjs";
import { live, prompt } from "./live.mjs";
import { sharedBrowser } from "./stage.mjs";

const VALUE = "dummy-secret-7f3a";

test("a credential card leads with hiding, and the row names the key and can send it", async (t) => {
  const script = ({ project }) => [read(`${project}/.env`), "It has a password."];
  const { page, host, model } = await live(t, await sharedBrowser(), { files: { ".env": `DB_PASSWORD=${VALUE}\n` }, script });
  await prompt(page, "What is in the settings?");
  await page.waitForSelector("[data-action=hide]:enabled");
  assert.deepEqual(await page.locator(".card-foot [data-action]").allInnerTexts(), ["Allow, values hidden", "Refuse", "Allow, values shown"]);
  await page.keyboard.press("Control+Shift+Y");
  await page.waitForSelector(".reply >> text=It has a password.");
  await page.waitForSelector("body[data-status=idle]");
  assert.match(await page.innerText(".hidden-secrets"), /Hidden from Claude\s+DB_PASSWORD/);
  assert.match(host.all("decision")[0].reason, /with its secrets hidden/);
  assert.equal(await page.locator(".mark-warning").count(), 0);
  assert.ok(!(await page.content()).includes(VALUE) && !model.told().includes(VALUE));

  await page.getByRole("button", { name: "Send its value to Claude: DB_PASSWORD" }).click();
  await prompt(page, "Now you have it.");
  await model.heard(({ text }) => text.includes(VALUE));
});
