// The review, undo and redo in the page, on the real core and the real `claude`.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";

import { bash, edit, hold } from "../model/script.mjs";
import { COUNTERSIGN } from "../support/scratch.mjs";
import { live, prompt } from "./live.mjs";
import { sharedBrowser } from "./stage.mjs";

const TEXT = `one\n${"same\n".repeat(20)}two\n`;

async function confirm(scope, label) {
  const button = await scope.getByRole("button", { name: label, exact: true }).elementHandle();
  await button.click();
  await button.click();
}

test("the review follows the turn, the rows say what is undone, and a resumed conversation looks as it did", async (t) => {
  const script = [edit("a.txt", "one", "ONE"), [hold("seen"), edit("a.txt", "two", "TWO")], bash("mv old.txt new.txt"), "Done."];
  const fixture = { script, files: { "a.txt": TEXT, "old.txt": "moved\n" }, mode: "acceptEdits", cards: "allow" };
  const { page, host, model, scratch } = await live(t, await sharedBrowser(), fixture);
  const file = page.locator("[data-file='a.txt']");
  await prompt(page, "Shout both lines.");
  await page.waitForSelector("[data-change]");
  await page.getByRole("button", { name: "Review changes" }).click();
  await file.getByLabel("Reviewed").check();
  await page.waitForSelector("text=1 of 1 file reviewed");
  model.release("seen");
  await page.waitForSelector("text=0 of 2 files reviewed");
  assert.match(await file.locator(".review-name").innerText(), /Changed again\s*\+2\s*−2/);
  assert.match(await page.innerText("[data-file='new.txt'] .review-name"), /old\.txt → new\.txt\s*Moved/);
  assert.deepEqual(await page.locator(".review-picker option").allTextContents(), ["The whole conversation", "Shout both lines."]);

  await page.getByLabel("Changes of", { exact: true }).selectOption("conversation");
  await file.getByRole("button", { name: "Undo hunk" }).last().click();
  await file.getByText("Partly undone").waitFor();
  await page.getByRole("button", { name: "Close" }).click();
  const standings = (page) => page.locator(".entries [data-change] .change-action").allTextContents();
  assert.deepEqual(await standings(page), ["Undo", "UndoneRedo", "Undo"]);
  assert.equal(await page.locator(".entries .change-files").last().textContent(), "old.txt → new.txt");
  await page.waitForSelector("[data-turn] >> text=2 files changed");
  await page.waitForSelector("[data-turn] >> text=Partly undone");
  await page.locator("[data-turn]").getByRole("button", { name: "Redo" }).click();
  await host.next("redone");
  assert.match(scratch.read("a.txt"), /TWO/);

  execFileSync(COUNTERSIGN, ["undo"], { cwd: scratch.project, env: scratch.environment() });
  await page.waitForSelector("[data-change]:has-text('new.txt') >> text=Undone");
  const looks = async (page) => [await page.locator(".entries :is(.prompt, .reply, .call .name, .turn)").allTextContents(), await standings(page)];
  const before = await looks(page);
  await host.close();

  const later = await live(t, await sharedBrowser(), { scratch });
  await prompt(later.page, "/resume ");
  await later.page.click(".conversation >> text=Shout both lines.");
  await later.page.waitForSelector("[data-turn]");
  assert.deepEqual(await looks(later.page), before);
});

test("the commit card opens the review and follows it, and a conflict shows its clash and undoes the rest", async (t) => {
  const commit = "echo late > c && git commit -am Change";
  const script = [bash("echo theirs > a; echo theirs > b; touch untracked; echo new > db.sqlite3"), bash(commit), "Done."];
  const files = { a: "a\n", b: "b\n", c: "c\n", ".gitignore": "*.sqlite3\n", "db.sqlite3": "rows\n" };
  const cards = ({ input }) => (input.command === commit ? undefined : "allow");
  const { page, host, scratch } = await live(t, await sharedBrowser(), { script, files, cards, git: true });
  const stakes = page.locator("[data-stakes=unreviewed]");
  await prompt(page, "Change and commit.");
  await stakes.getByRole("button", { name: "Review" }).click();
  assert.deepEqual(await stakes.locator("li").allTextContents(), ["a", "b", "c"]);
  await page.locator("[data-file=a]").getByLabel("Reviewed").check();
  await stakes.getByText("in 2 files").waitFor();
  assert.equal(await page.locator("[data-file='db.sqlite3']").getByLabel("Reviewed").count(), 0);
  host.answer(host.all("card").at(-1), "deny");
  await host.seen("turn_end");

  scratch.write({ a: "mine\n" });
  await page.getByLabel("Changes of", { exact: true }).selectOption({ label: "Change and commit." });
  const panel = page.locator(".panel");
  await confirm(panel, "Undo turn");
  await page.waitForSelector("[data-file=a] >> text=Conflict");
  await panel.locator("[data-clash=a] .cm-content >> text=mine").waitFor();
  await panel.getByRole("button", { name: "Undo the rest (3 files)" }).click();
  await page.waitForSelector("[data-file=b] .review-head >> text=Undone");
  assert.deepEqual(["a", "b", "db.sqlite3"].map((name) => scratch.read(name)), ["mine\n", "b\n", "rows\n"]);
  assert.match(await page.locator(".entries [data-notice]").last().textContent(), /a is left as it is, since the same lines/);
});
