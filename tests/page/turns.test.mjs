// Steering, the queue, background work and rewinding, through the page on the real `claude`.

import assert from "node:assert/strict";
import { test } from "node:test";

import { agent, bash, fail, hold, write } from "../model/script.mjs";
import { PIXEL } from "../support/images.mjs";
import { eventually } from "../support/journal.mjs";
import { live, prompt } from "./live.mjs";
import { armed, sharedBrowser } from "./stage.mjs";

const FIELD = "[data-composer]";
const NARROW = { viewport: { width: 450, height: 800 } };
const open = async (t, fixture) => live(t, await sharedBrowser(), fixture, NARROW);
const queued = (page) => page.locator(".queue li").allInnerTexts();
const prompts = (page) => page.locator(".prompt p").allInnerTexts();
const shows = (read, wanted) => eventually(async () => assert.deepEqual(await read(), wanted) ?? true);

async function queue(page, text) {
  await page.fill(FIELD, text);
  await page.keyboard.press("Control+Enter");
}

async function allow(page) {
  await armed(page);
  await page.click("[data-action=allow]");
}

test("Enter steers and Ctrl+Enter queues; editing or Stop brings a prompt back, with its images", async (t) => {
  const { page, host, model } = await open(t, { script: [bash("touch one"), [hold("never")]] });
  await prompt(page, "Fix it.");
  await page.waitForSelector("[data-card]");
  await queue(page, "Then the changelog.");
  await prompt(page, "Do not commit yet.");
  await shows(() => queued(page), ["Next\nDo not commit yet.", "Queued\nThen the changelog."]);
  await allow(page);
  await model.heard(({ text, results }) => results.length === 1 && text.includes("Do not commit yet."));
  await shows(() => prompts(page), ["Fix it.", "Do not commit yet."]);

  host.prompt("Like this picture.", { images: [PIXEL] });
  await page.locator(".queue li", { hasText: "1 image" }).getByLabel("Edit this prompt").click();
  await page.waitForSelector(".attachment");
  assert.equal(await page.inputValue(FIELD), "Like this picture.");
  await page.keyboard.press("Enter");
  await shows(() => queued(page), ["Next\nLike this picture.\n1 image", "Queued\nThen the changelog."]);

  await page.getByRole("button", { name: "Stop" }).click();
  await shows(() => page.inputValue(FIELD), "Like this picture.\n\nThen the changelog.");
  await page.waitForSelector(".attachment");
  await host.seen("turn_end");
  assert.doesNotMatch(model.told(), /picture\.|the changelog/);
});

test("a queue that an error has held says so, and can be sent by hand", async (t) => {
  const { page, model } = await open(t, { script: [bash("touch one"), fail(500, { times: 1 })] });
  await prompt(page, "Step 1.");
  await page.waitForSelector("[data-card]");
  await queue(page, "Step 2: commit.");
  await allow(page);
  await page.waitForSelector("body[data-status=idle]");
  assert.deepEqual(await queued(page), ["Held\nStep 2: commit."]);
  assert.doesNotMatch(model.told(), /Step 2: commit/);
  await page.getByRole("button", { name: "Send now" }).click();
  await model.heard(({ text }) => text.includes("Step 2: commit."));
});

test("background work shows while the conversation is idle, also after a reload, with its output and Stop", async (t) => {
  const script = [
    bash("printf '\\033[32mready\\033[0m on 3000\\n'; sleep 293", { run_in_background: true, description: "Dev server" }),
    agent("Write the notes", [write("notes.md", "x"), [hold("go")]], { run_in_background: true }),
    "Both run.",
  ];
  const { page, model } = await open(t, { script, cards: "allow" });
  await prompt(page, "Start them.");
  await page.waitForSelector(".reply >> text=Both run.");
  await page.waitForSelector("body[data-status=idle]");
  await page.reload();
  const strip = page.getByRole("list", { name: "Background work" });
  await strip.getByText("notes.md").waitFor();

  await prompt(page, "/tasks");
  await shows(() => page.locator(".task-output").first().innerText(), "ready on 3000");
  await page.locator(".tasks").getByLabel("Stop Dev server").click();
  await page.locator(".tasks li", { hasText: /Dev server\s*Stopped\s*ready on 3000/ }).waitFor();
  await page.keyboard.press("Escape");
  model.release("go");
  await page.waitForSelector(".task-end >> text=Finished in the background: Write the notes");
  await shows(() => strip.locator("li").count(), 0);
});

test("a prompt is rewound to with its files, edited and sent again, and then forked from", async (t) => {
  const script = [write("a.txt", "one\n"), "Made.", bash("echo two > a.txt; echo new > b.txt"), "Changed."];
  const { page, host, model, scratch } = await open(t, { script, cards: "allow" });
  for (const text of ["Make it.", "Change it."]) {
    await prompt(page, text);
    await host.next("turn_end");
  }
  await page.locator(".prompt", { hasText: "Change it." }).getByLabel("Rewind or fork from here").click();
  await page.getByText("Changed since: a.txt, b.txt").waitFor();
  await page.getByRole("button", { name: "Rewind with 2 files" }).click();
  await shows(() => page.inputValue(FIELD), "Change it.");
  assert.deepEqual([await prompts(page), scratch.read("a.txt"), scratch.exists("b.txt")], [["Make it."], "one\n", false]);

  await page.keyboard.type(" Gently.");
  await page.keyboard.press("Enter");
  const { body } = await model.heard(({ text }) => text.includes("Change it. Gently."));
  assert.doesNotMatch(JSON.stringify(body.messages), /echo two/);
  await page.waitForSelector(".reply >> text=Done.");
  await page.waitForSelector("body[data-status=idle]");

  await prompt(page, "/rewind");
  await page.getByRole("button", { name: "Fork", exact: true }).click();
  await page.getByText("This is a fork.").first().waitFor();
  assert.deepEqual([await prompts(page), await page.inputValue(FIELD)], [["Make it."], "Change it. Gently."]);
});
