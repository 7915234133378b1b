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
  await file.getByRole("button", { name: "Undo this part" }).last().click();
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
  assert.equal(await page.getByText("Nothing was undone").count(), 0);
});

const turns = async (page, host, ...texts) => {
  for (const text of texts) {
    await prompt(page, text);
    await host.next("turn_end");
  }
};

test("Redo brings back just the file, the call or the hunk that it stands beside", async (t) => {
  const script = [edit("a.txt", "one", "ONE"), bash("touch made"), "Done.", edit("a.txt", "two", "TWO"), "Done."];
  const { page, host, scratch } = await live(t, await sharedBrowser(), { script, files: { "a.txt": TEXT }, mode: "acceptEdits" });
  const holds = async (words, made) => {
    await host.next("redone");
    assert.deepEqual([scratch.read("a.txt").match(/ONE|TWO/g) ?? [], scratch.exists("made")], [words, made]);
  };
  await turns(page, host, "First.", "Second.");
  const [first, second] = [0, 1].map((index) => page.locator("[data-turn]").nth(index));
  for (const turn of [first, second]) {
    await confirm(turn, "Undo turn");
    await turn.getByText("Undone").waitFor();
  }
  await page.locator("[data-change]:has-text('made')").getByRole("button", { name: "Redo" }).click();
  await holds([], true);

  await first.getByRole("button", { name: "Review" }).click();
  const file = page.locator("[data-file='a.txt']");
  await file.locator(".review-head").getByRole("button", { name: "Redo" }).click();
  await holds(["ONE"], true);

  await page.getByLabel("Changes of", { exact: true }).selectOption("conversation");
  await file.getByRole("button", { name: "Redo this part" }).click();
  await holds(["ONE", "TWO"], true);
});

test("a turn's row, its review, the commit card and Rewind count alike, and the user's code comes first", async (t) => {
  const work = [edit("old.txt", "one", "ONE"), bash("git mv old.txt new.txt"), bash("echo 1 > Cargo.lock; touch brief"), bash("rm brief")];
  const script = [...work, "Done.", bash("git add -A && git commit -m Change")];
  const cards = ({ input }) => (/commit/.test(input.command) ? undefined : "allow");
  const { page, host } = await live(t, await sharedBrowser(), { script, files: { "old.txt": TEXT }, mode: "acceptEdits", cards, git: true });
  await turns(page, host, "Work.");
  await page.locator("[data-turn]").getByText(/2 files changed\s*\+2\s*−1/).waitFor();
  await page.click("[data-turn] >> text=Review");
  await page.getByText("0 of 2 files reviewed").waitFor();
  assert.deepEqual(await page.locator(".review-name").allInnerTexts().then((all) => all.map((text) => text.replace(/\s|[+−]\d/g, ""))), [
    "old.txt→new.txtMoved",
    "Cargo.lockNewGenerated",
  ]);
  assert.deepEqual(await page.locator(".review-head [aria-expanded]").evaluateAll((all) => all.map((it) => it.ariaExpanded)), ["true", "false"]);
  await prompt(page, "/rewind");
  await page.getByRole("button", { name: "Rewind with 2 files" }).waitFor();

  await prompt(page, "Commit.");
  await page.locator("[data-stakes=unreviewed]").getByText("in 2 files").waitFor();
});

test("a row says what its undo will do in git, and the commit card what git still holds of an undone file", async (t) => {
  const script = [bash("echo new > a; git add a"), "Done.", bash("git commit -qm Change"), "Done."];
  const cards = ({ input }) => (/commit/.test(input.command) ? undefined : "allow");
  const { page, host, scratch } = await live(t, await sharedBrowser(), { script, files: { a: "a\n" }, cards, git: true });
  await turns(page, host, "Stage.");
  await page.click("[data-turn] >> text=Review");
  await page.locator("[data-file=a]").getByLabel("Reviewed").check();
  await confirm(page.locator("[data-file=a]"), "Undo file");
  await host.next("undone");
  await prompt(page, "Commit.");
  await page.getByText("Git still holds what you undid in a").waitFor();
  host.answer(host.all("card").at(-1), "allow");
  await host.next("turn_end");

  const row = page.locator("[data-change]").last();
  await row.getByText(/^Undo will take back the commit \w{7}\.$/).waitFor();
  scratch.git("update-ref", "refs/remotes/origin/main", "HEAD");
  await page.evaluate(() => window.dispatchEvent(new Event("focus")));
  await row.getByText(/which a remote already has/).waitFor();

  // The commit's turn has no file to show.
  await page.waitForSelector("[data-turn] >> text=Git changed");
  assert.equal(await page.locator("[data-turn]").last().getByRole("button", { name: "Review" }).count(), 0);
  await page.getByRole("button", { name: "Review changes" }).click();
  assert.equal(await page.innerText(".review-picker option:checked"), "Stage.");
});

test("a rewind counts ignored files, shows its conflict, leaves the review, and what a redo brings back has a row", async (t) => {
  const script = ["Ready.", bash("echo new > db.sqlite3"), bash("echo theirs > a"), "Done."];
  const files = { a: "a\n", ".gitignore": "*.sqlite3\n", "db.sqlite3": "rows\n" };
  const { page, host, scratch } = await live(t, await sharedBrowser(), { script, files, cards: "allow", git: true });
  const rewind = async (label) => {
    await prompt(page, "/rewind");
    await page.getByRole("button", { name: label }).click();
  };
  await turns(page, host, "Get ready.", "Change.");
  scratch.write({ a: "mine\n" });
  await rewind("Rewind with 2 files");
  await page.locator(".entries [data-clash=a] .cm-content >> text=mine").waitFor();
  await page.getByRole("button", { name: "Rewind the rest (1 file)" }).click();
  await host.next("returned");
  assert.deepEqual([scratch.read("a"), scratch.read("db.sqlite3")], ["mine\n", "rows\n"]);
  host.send("review");
  const { files: reviewable, ignored = [] } = await host.next("review");
  assert.deepEqual([reviewable.map(({ path }) => path), ignored], [[scratch.path("a")], []], "only what the rewind had to leave");

  execFileSync(COUNTERSIGN, ["redo"], { cwd: scratch.project, env: scratch.environment() });
  await page.locator("[data-change]").getByText("1 ignored file").waitFor();
  scratch.write({ a: "theirs\n" });
  await rewind("Rewind with 2 files");
  await host.next("returned");
  assert.deepEqual([scratch.read("a"), scratch.read("db.sqlite3")], ["a\n", "rows\n"]);

  await page.reload();
  await page.getByRole("button", { name: "Bring the files back" }).click();
  await page.getByRole("button", { name: "Bring the files back" }).waitFor({ state: "detached" });
  assert.deepEqual([scratch.read("a"), scratch.read("db.sqlite3")], ["theirs\n", "new\n"]);
  assert.deepEqual(await page.locator("[data-change]").evaluateAll((rows) => rows.map((row) => row.dataset.change)), ["1", "2"]);
});

test("a comment in the review moves with its line as Claude adds lines above it, also while the review is closed", async (t) => {
  const more = [hold("commented"), edit("a.txt", "one", "zero\nhalf\none"), edit("a.txt", "TWO", "almost\nTWO")];
  const unseen = [hold("closed"), edit("a.txt", "zero", "minus\nzero")];
  const fixture = { script: [edit("a.txt", "two", "TWO"), more, unseen, "Done."], files: { "a.txt": TEXT }, mode: "acceptEdits" };
  const { page, host, model } = await live(t, await sharedBrowser(), fixture);
  await prompt(page, "Shout.");
  await page.waitForSelector("[data-change]");
  await page.getByRole("button", { name: "Review changes" }).click();
  await page.click("[data-file='a.txt'] .comment-on-hunk");
  await page.keyboard.type("Too loud.");
  model.release("commented");
  await page.getByLabel("Comment on a.txt:25", { exact: true }).waitFor();
  await page.getByRole("button", { name: "Close" }).click();
  model.release("closed");
  await host.next("turn_end");
  await page.click("[data-turn] >> text=Review");
  await page.getByLabel("Comment on a.txt:26", { exact: true }).waitFor();
  assert.match(await page.locator("[data-hunk] .hunk-head").last().innerText(), /^Line 25\b/);
  await page.getByRole("button", { name: "Send 1 comment" }).click();
  await host.seen("user", ({ text }) => text.endsWith("On a.txt:26:\n> TWO\nToo loud."));
});
