// The MCP servers and the sign-in, on the real core and the real `claude`.

import assert from "node:assert/strict";
import { test } from "node:test";

import { startOAuthServer } from "../support/oauth-server.mjs";
import { mcpServer } from "../support/settings.mjs";
import { claudeWithout } from "../support/undocumented.mjs";
import { live, prompt } from "./live.mjs";
import { sharedBrowser, stage } from "./stage.mjs";

test("each MCP server shows its state and cause, and is reconnected, signed in to and turned off", async (t) => {
  const url = await startOAuthServer(t);
  const [program] = mcpServer("notes").mcpServers.notes.args;
  const files = (scratch) => ({
    "~/.claude.json": { mcpServers: { notes: { command: scratch.path("~/late") }, tracker: { type: "http", url } } },
  });
  const { page, host, model, scratch } = await live(t, await sharedBrowser(), { files });
  const server = (name, status) => page.locator(`[data-server=${name}][data-status=${status}]`);
  await prompt(page, "/mcp");
  assert.match(await server("notes", "failed").innerText(), /ENOENT|not found/);

  scratch.write({ "~/late": `#!/bin/sh\nexec node ${program}\n` });
  await page.getByLabel("Reconnect: notes").click();
  assert.match(await server("notes", "connected").innerText(), /4 tools/);
  await page.getByLabel("Turn off: notes").click();
  await server("notes", "disabled").waitFor();

  await page.getByLabel("Sign in: tracker").click();
  const link = page.getByRole("link", { name: `Sign in at ${new URL(url).host}` });
  await link.waitFor();
  assert.deepEqual(host.all("open_url"), []);
  await link.click();
  // The browser's part: the redirect goes to claude's own listener.
  await fetch((await host.next("open_url")).url);
  assert.match(await server("tracker", "connected").innerText(), /1 tool/);
  assert.equal(model.requests.length, 0);
});

test("claude's own sign-in starts from the error that asks for it", async (t) => {
  const { page, host } = await live(t, await sharedBrowser(), { env: { ANTHROPIC_API_KEY: undefined } });
  await page.locator("[data-error=signed_out]").getByRole("button", { name: "Sign in" }).click();
  await page.getByRole("button", { name: "Claude subscription" }).click();
  // The address is only read. Finishing would need the real service.
  const address = new URL((await host.next("open_url")).url);
  assert.equal(address.protocol, "https:");
  assert.match(address.searchParams.get("redirect_uri"), /^http:\/\/localhost:\d+\//);

  await page.getByLabel("Code", { exact: true }).fill("half");
  await page.keyboard.press("Enter");
  assert.match((await host.next("error", { code: "invalid_request" })).message, /part of the code/);
});

test("a sign-in that claude does not know is no longer offered", async (t) => {
  const files = { "~/.claude.json": { mcpServers: { tracker: { type: "http", url: await startOAuthServer(t) } } } };
  const claude = claudeWithout("claude_authenticate", "mcp_authenticate");
  const { page } = await live(t, await sharedBrowser(), { files, claude, env: { ANTHROPIC_API_KEY: undefined } });
  await prompt(page, "/mcp");
  await page.getByLabel("Sign in: tracker").click();
  await page.getByText("Sign in with /mcp").waitFor();
  assert.equal(await page.getByLabel("Sign in: tracker").count(), 0);

  await prompt(page, "/login");
  await page.getByRole("button", { name: "Claude subscription" }).click();
  await page.getByText("cannot sign in from here").waitFor();
  await page.keyboard.press("Escape");
  assert.ok(await page.isHidden("[data-error=signed_out] [data-command=login]"));
});

test("a sign-in that fails says why, and one that ends returns to the conversation", async (t) => {
  const { page, emit } = await stage(t);
  await prompt(page, "/login");
  await emit({ type: "sign_in", progress: { step: "failed", cause: "The code has expired." } });
  assert.match(await page.innerText(".sign-in"), /The code has expired/);
  await emit({ type: "sign_in", progress: { step: "done" } });
  assert.ok(await page.isHidden(".panel"));
});
