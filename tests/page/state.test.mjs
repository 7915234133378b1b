// What the page says of the model, the account and the mode, and its commands, on the real core and the real `claude`.

import assert from "node:assert/strict";
import { test } from "node:test";

import { fail, hold, say } from "../model/script.mjs";
import { eventually } from "../support/journal.mjs";
import { claudeOf } from "../support/processes.mjs";
import { card } from "./events.mjs";
import { live, prompt } from "./live.mjs";
import { sharedBrowser, stage } from "./stage.mjs";

const picker = (page, name) => page.getByRole("combobox", { name, exact: true });
const shows = (page, name, words) => picker(page, name).filter({ hasText: words }).waitFor();
const lastBody = (model) => model.requests.findLast(({ lane }) => lane === "main").body;

async function turn(page, host, text) {
  await prompt(page, text);
  await host.next("turn_end");
}

async function pick(page, name, option) {
  await picker(page, name).click();
  await page.getByRole("option", { name: option }).first().click();
}

async function crash(page, host) {
  process.kill(claudeOf(host).id, "SIGKILL");
  await page.waitForSelector("body[data-status=stopped]");
}

test("the pickers name the model and effort in use, however they were set, and a restart keeps them", async (t) => {
  // Setting the effort must not lift the flag that overrides this variable, which would drop our hooks.
  const files = { "~/.claude/settings.json": { model: "haiku", env: { CLAUDE_CODE_SIMPLE: "1" } } };
  const { page, host, model } = await live(t, await sharedBrowser(), { files });
  await shows(page, "Model", "Haiku");
  await turn(page, host, "/model sonnet");
  await turn(page, host, "/effort low");
  await shows(page, "Model", "Sonnet");
  await shows(page, "Effort", "Low");
  await crash(page, host);
  await turn(page, host, "Go on.");
  assert.match(lastBody(model).model, /sonnet/);
  assert.equal(lastBody(model).output_config.effort, "low");

  await pick(page, "Model", "Default");
  await shows(page, "Model", "Opus");
  await pick(page, "Effort", "High");
  await shows(page, "Effort", "High");
  await crash(page, host);
  await turn(page, host, "Go on.");
  assert.match(lastBody(model).model, /opus/);
  assert.equal(lastBody(model).output_config.effort, "high");
  assert.deepEqual(host.all("error").map(({ code }) => code), ["child_exited", "child_exited"]);
});

test("the header has the title and the branch, and commands open our views or keep their lines", async (t) => {
  const { page, host, model, scratch } = await live(t, await sharedBrowser(), { git: true });
  await page.waitForSelector(".branch >> text=main");
  scratch.git("switch", "--quiet", "--create", "fix/retry");
  await page.waitForSelector(".branch >> text=fix/retry");

  const views = { help: "Keys and commands", permissions: "Saved approvals", resume: "Earlier conversations", login: "Sign in to Claude" };
  for (const [command, title] of Object.entries(views)) {
    await prompt(page, `/${command}`);
    await page.getByRole("region", { name: title }).waitFor();
    await page.keyboard.press("Escape");
  }
  assert.deepEqual(host.all("user"), []);

  await turn(page, host, "/plan Tidy the retries");
  await shows(page, "Mode", "Plan");
  assert.match(model.told(), /plan mode/i);
  await page.waitForSelector("h1 >> text=Tidy the retries");
  assert.match(await page.getByRole("meter").getAttribute("aria-valuetext"), /^[\d.]+K of 400K tokens$/);
  await turn(page, host, "/rename Backoff");
  await page.waitForSelector("h1 >> text=Backoff");

  await page.fill("[data-composer]", "/cos");
  assert.match(await page.getByRole("option").innerText(), /^\/cost \(\/usage\)/);
  await turn(page, host, "/cost");
  assert.match(await page.locator(".reply pre").innerText(), /\nTotal duration \(API\): {2}/);
  assert.deepEqual(host.state.commands.filter(({ value }) => /^__|heapdump|^agents$/.test(value)), []);
  assert.equal(model.requests.filter(({ lane }) => lane === "main").length, 1);
  await turn(page, host, "/compact");
  assert.equal(host.html().match(/Total duration \(API\)/g).length, 1);
});

test("/clear does not come back into the composer", async (t) => {
  const { page, host, posted } = await live(t, await sharedBrowser(), {});
  await turn(page, host, "Hello.");
  await page.fill("[data-composer]", "/clear");
  await eventually(() => posted.some(({ type, text }) => type === "draft" && text === "/clear"));
  await page.keyboard.press("Enter");
  await page.waitForSelector(".welcome");
  assert.equal(await page.inputValue("[data-composer]"), "");
  assert.deepEqual(host.all("reset").filter(({ draft }) => draft !== ""), []);
});

test("a subscriber sees limits, the start of paid usage and a fallback model, and no dollars", async (t) => {
  const reset = Math.floor(Date.now() / 1000) + 3600;
  const limits = (fields) => {
    const all = Object.entries({ reset, "5h-reset": reset, "representative-claim": "five_hour", ...fields });
    return { type: "headers", headers: Object.fromEntries(all.map(([name, value]) => [`anthropic-ratelimit-unified-${name}`, String(value)])) };
  };
  const refusal = [say("No."), { type: "refusal" }];
  const script = [
    [limits({ status: "allowed_warning", "5h-utilization": 0.93, "5h-surpassed-threshold": 0.9 }), "One."],
    [limits({ status: "rejected", "5h-utilization": 1, "overage-status": "allowed" }), "Two."],
    refusal,
    refusal,
    "Three.",
  ];
  const claudeAiOauth = { accessToken: "dummy", expiresAt: Date.now() + 86_400_000, scopes: ["user:inference"], subscriptionType: "max" };
  const fixture = { script, env: { ANTHROPIC_API_KEY: undefined }, files: { "~/.claude/.credentials.json": { claudeAiOauth } } };
  const { page, host, model } = await live(t, await sharedBrowser(), fixture);
  await turn(page, host, "First.");
  await page.waitForSelector(".limit >> text=You have used 93% of your 5-hour limit. It resets");
  await turn(page, host, "Second.");
  await page.waitForSelector(".limit >> text=now pay for extra usage");
  await page.waitForSelector("[data-notice] >> text=Extra usage, which is paid for, starts here.");
  assert.ok(host.state.usage.cost_usd > 0);
  assert.doesNotMatch(await page.innerText(".footer"), /\$/);

  const first = host.state.model_in_use;
  await turn(page, host, "Third.");
  const fallback = lastBody(model).model;
  assert.notEqual(fallback, first);
  await page.waitForSelector(`[data-notice] >> text=${fallback} answers in place of ${first}`);
  await host.seen("state", { model_in_use: fallback });
});

test("retries are one line with the wait, and an error's Retry sends the prompt again", async (t) => {
  const script = [fail(500, { times: 2, headers: { "retry-after": "3" } }), [hold("back"), "Answered."], fail(400)];
  const { page, host, model } = await live(t, await sharedBrowser(), { script, env: { CLAUDE_CODE_MAX_RETRIES: "5" } });
  await prompt(page, "Go.");
  await page.locator(".doing", { hasText: /answered 500\. Trying again in \d s \(2 of 5\)/ }).waitFor();
  await page.waitForSelector(".doing >> text=Working…");
  model.release("back");
  await host.next("turn_end");
  assert.equal(await page.locator("[data-notice]").count(), 0);

  await turn(page, host, "Once more.");
  model.play("Answered again.");
  await page.getByRole("button", { name: "Retry" }).click();
  await page.waitForSelector(".reply >> text=Answered again.");
  assert.equal(await page.getByRole("button", { name: "Retry" }).count(), 0);
  assert.deepEqual(await page.locator(".prompt p").allInnerTexts(), ["Go.", "Once more."]);
});

test("Shift+Tab cycles the modes without trapping the keyboard, and Esc closes before it stops", async (t) => {
  const { page, emit, sent } = await stage(t);
  const isInComposer = () => page.evaluate(() => document.activeElement.matches("[data-composer]"));
  for (let presses = 0; presses < 3; presses++) await page.keyboard.press("Shift+Tab");
  assert.deepEqual((await sent("set_mode")).map(({ mode }) => mode), ["acceptEdits", "plan", "default"]);
  for (const keys of [["Escape", "Shift+Tab"], ["Tab", "Shift+Tab", "Shift+Tab"]]) {
    await page.click("[data-composer]");
    for (const key of keys) await page.keyboard.press(key);
    assert.ok(!(await isInComposer()), keys.join());
  }

  await emit(card());
  await page.click("[data-composer]");
  await page.keyboard.type("/");
  await page.keyboard.press("Escape");
  assert.deepEqual(await sent("interrupt"), []);
  await page.keyboard.press("Escape");
  assert.equal((await sent("interrupt")).length, 1);
});
