import assert from "node:assert/strict";
import { test } from "node:test";

import { bash, call, hold, read, say, write } from "../model/script.mjs";
import { eventually } from "../support/journal.mjs";
import { live, prompt } from "./live.mjs";
import { sharedBrowser } from "./stage.mjs";

test("a reload brings back the transcript, the draft and the waiting card", async (t) => {
  const script = [[say("I will **look** first."), read("a.txt")], bash("touch made"), "It is made."];
  const { page, posted, scratch } = await live(t, await sharedBrowser(), { script, files: { "a.txt": "one\n" } });
  await prompt(page, "Make it.");
  await page.waitForSelector("[data-card]");
  const before = await page.innerText(".entries");
  await page.keyboard.type("half a thought");
  await eventually(() => posted.some(({ type, text }) => type === "draft" && text === "half a thought"));

  await page.reload();
  await page.waitForSelector("[data-card] >> text=touch made");
  assert.equal(await page.innerText(".entries"), before);
  assert.equal(await page.inputValue("[data-composer]"), "half a thought");
  await page.click("[data-action=allow]");
  await page.waitForSelector(".reply >> text=It is made.");
  assert.ok(scratch.exists("made"));
});

test("a reload in mid-reply loses and repeats no text, and Stop ends the turn", async (t) => {
  const script = [[say("First.\n\nSecond."), hold("never")]];
  const { page, host } = await live(t, await sharedBrowser(), { script });
  await prompt(page, "Talk.");
  await page.waitForSelector(".reply >> text=Second.");
  await page.reload();
  await page.waitForSelector(".reply >> text=Second.");
  await page.getByRole("button", { name: "Stop" }).click();
  await host.seen("turn_end");
  await page.waitForSelector("body[data-status=idle]");
  assert.deepEqual(await page.locator(".reply p").allTextContents(), ["First.", "Second."]);
});

test("what was typed into a diff lands on disk, and one hunk of it is undone from the review", async (t) => {
  const middle = "same\n".repeat(20);
  const script = [read("a.txt"), write("a.txt", `ONE\n${middle}TWO\n`), "Written."];
  const { page, posted, scratch } = await live(t, await sharedBrowser(), { script, files: { "a.txt": `one\n${middle}two\n` } });
  await prompt(page, "Shout.");
  await page.click("[data-diff] .cm-content[contenteditable=true] >> text=ONE");
  await page.keyboard.press("End");
  await page.keyboard.type("!");
  await page.click("[data-action=allow]");
  await page.click("[data-turn] >> text=Review");
  assert.equal(scratch.read("a.txt"), `ONE!\n${middle}TWO\n`);

  await page.getByRole("button", { name: "Undo this part" }).last().click();
  await page.waitForSelector("[data-hunk] >> text=Undone");
  assert.equal(scratch.read("a.txt"), `ONE!\n${middle}two\n`);
  await page.getByLabel("Reviewed").uncheck();
  await page.waitForSelector("text=0 of 1 file reviewed");
  await page.locator("[data-file='a.txt']").getByRole("button", { name: "Comment" }).first().press("Enter");
  await page.keyboard.type("Too loud.");
  await eventually(() => posted.some(({ comments }) => comments?.[0]?.text === "Too loud."));
  await page.reload();
  await page.click("[data-turn] >> text=Review");
  assert.equal(await page.inputValue(".review-comments textarea"), "Too loud.");
  assert.equal(await page.evaluate(() => document.documentElement.dataset.cspViolations), "0");
});

test("the answer to a question reaches the model, and its row shows both", async (t) => {
  const options = ["Red", "Blue"].map((label) => ({ label, description: `All in ${label}` }));
  const script = [
    call("AskUserQuestion", { questions: [{ question: "Colour?", header: "Look", options, multiSelect: false }] }),
  ];
  const { page, host, model } = await live(t, await sharedBrowser(), { script });
  await prompt(page, "Ask me.");
  await page.getByLabel("Your own answer").fill("Ochre");
  await page.click("[data-action=allow]");
  await host.seen("turn_end");
  assert.match(model.results()[0].text, /Ochre/);
  await page.locator(".call", { hasText: /Colour\?.*Ochre/s }).waitFor();
});

test("what was typed into cards outlasts a reload, and goes with their answers", async (t) => {
  const options = ["Red", "Blue"].map((label) => ({ label, description: label }));
  const questions = [{ question: "Colour?", header: "Look", options, multiSelect: true }];
  const script = [write("a.txt", "one\n"), bash("touch theirs"), call("AskUserQuestion", { questions })];
  const { page, host, model, posted, scratch } = await live(t, await sharedBrowser(), { script });
  const reloadAndAllow = async (typed) => {
    await page.getByLabel("Note for Claude").fill(typed);
    await eventually(() => posted.some(({ fields }) => fields?.note === typed));
    await page.reload();
    await page.click("[data-action=allow]");
  };
  await prompt(page, "Go.");

  await page.locator("[data-diff] .cm-content[contenteditable=true]").press("Control+End");
  await page.keyboard.type("two");
  await page.click("[data-diff] .cm-gutterElement:text-is('1')");
  await page.keyboard.type("first comment");
  await reloadAndAllow("first note");

  await page.getByLabel("Edit the command").click();
  await page.keyboard.type("-not");
  await reloadAndAllow("second note");

  await page.getByLabel("Blue").check();
  await page.getByLabel("Your own answer").fill("Ochre");
  await reloadAndAllow("third note");

  await host.seen("turn_end");
  assert.equal(scratch.read("a.txt"), "one\ntwo");
  assert.deepEqual([scratch.exists("theirs"), scratch.exists("theirs-not")], [false, true]);
  await page.locator(".call", { hasText: "touch theirs-not" }).waitFor();
  for (const words of ["first note\n\nOn a.txt:1:\n> one\nfirst comment", "second note", "third note", "Blue, Ochre"])
    assert.ok(model.told().includes(words), words);
});
