import assert from "node:assert/strict";
import { test } from "node:test";

import { finishedCall, PROJECT } from "./events.mjs";
import { stage } from "./stage.mjs";

const path = `${PROJECT}/src/50%#a.rs`;
const hunk = (id, fields) => ({
  id,
  before_line: 10 * id + 5,
  after_line: 10 * id + 5,
  before: "a\n",
  after: "b\n",
  undone: false,
  ...fields,
});
const review = (fields, turn = 3) => {
  const file = {
    path,
    kind: "modified",
    reviewed: false,
    undone: false,
    extent: "nothing",
    changes: [7],
    hunks: [hunk(0), hunk(1)],
    ...fields,
  };
  return { type: "review", turn, files: [file] };
};
const TURN = [
  ...finishedCall("sed", "Bash", "sed -i s/a/b/ src/*", "user", ""),
  { type: "change", id: 7, turn: 3, call: "sed", paths: [path] },
  { type: "turn_end", turn: 3 },
];

async function confirm(scope, label) {
  const button = await scope.getByRole("button", { name: label, exact: true }).elementHandle();
  await button.click();
  await button.click();
}

test("a call and a turn are undone from the transcript", async (t) => {
  const { page, emit, next } = await stage(t);
  await emit(TURN);
  await page.click(".call [data-change] a");
  assert.deepEqual(await next("open_link"), { target: `${PROJECT}/src/50%25%23a.rs` });
  await confirm(page, "Undo");
  await confirm(page, "Undo turn");
  assert.deepEqual([await next("undo"), await next("undo")], [{ change: 7 }, { turn: 3 }]);
  await emit({ type: "undone", change: 7, paths: [path], extent: "all", undo: 1 });
  assert.equal(await page.locator(".tag:text-is('Undone')").count(), 2);
});

test("the review shows hunks at their lines, undoes by hunk and file, and marks a file", async (t) => {
  const { page, emit, next } = await stage(t);
  await emit(TURN);
  await page.click("[data-turn] >> text=Review");
  assert.deepEqual(await next("review"), { turn: 3 });
  await emit(review());
  await page.waitForSelector("[data-hunk='1'] .cm-gutterElement:text-is('15')");

  await page.click("text=Undo file");
  await page.keyboard.press("Escape");
  assert.equal(await page.locator(".asking").count(), 0, "Esc withdraws the question, and leaves the review open");
  await page.click("[data-hunk='1'] >> text=Undo this part");
  assert.deepEqual(await next("undo"), { changes: [7], path, hunk: 1 });
  await emit({ type: "undone", change: 7, paths: [path], extent: "part", undo: 1 });
  await next("review");
  await emit(review({ hunks: [hunk(0), hunk(1, { undone: true })] }));
  assert.equal(await page.locator(".tag:text-is('Undone')").count(), 1, "the call is not undone as a whole");

  await confirm(page, "Undo file");
  assert.deepEqual(await next("undo"), { changes: [7], path });
  await emit({ type: "error", code: "conflict", message: "a.rs was changed again." });
  assert.equal(await page.getByRole("alert").innerText(), "a.rs was changed again.");

  await page.getByLabel("Reviewed").check();
  assert.deepEqual(await next("mark_reviewed"), { turn: 3, path, reviewed: true, shown: [7] });
  await emit(review({ reviewed: true }));
  assert.ok(await page.isVisible("text=1 of 1 file reviewed"));
});

test("a change that comes after its turn ended is still summed up, and earlier turns can be reviewed", async (t) => {
  const { page, emit, next } = await stage(t);
  await emit(TURN, { type: "turn_end", turn: 4 }, { type: "change", id: 8, turn: 4, paths: [path, `${PROJECT}/b`] });
  assert.deepEqual((await next("tally")).turns, [3, 4]);
  await emit({ type: "tally", turn: 4, tally: { files: 2, ignored: 0, extent: "nothing", standing: 2, names: [] } });
  assert.match(await page.innerText("[data-turn='4']"), /2 files changed/);
  await page.getByRole("button", { name: "Review changes" }).click();
  await page.getByRole("combobox", { name: "Changes of" }).selectOption("turn 3");
  assert.deepEqual([await next("review"), await next("review")], [{ turn: 4 }, { turn: 3 }]);
  await emit(review({ summary: "Late." }, 4), review({ hunks: [], summary: "Its mode changed." }));
  assert.deepEqual(await page.locator(".review-file .hunk-head").allTextContents(), ["Its mode changed."]);
});

test("grants are listed and revoked, and Escape returns to the opener", async (t) => {
  const { page, emit, next } = await stage(t);
  const grant = { rule: "Bash(make *)", scope: "project" };
  await page.getByRole("button", { name: "Saved approvals" }).click();
  await next("list_grants");
  await emit({ type: "grants", grants: [grant] });
  await page.getByLabel("Revoke Bash(make *)").click();
  assert.deepEqual(await next("revoke"), grant);
  await emit({ type: "grants", grants: [] });
  await page.keyboard.press("Escape");
  assert.equal(await page.getAttribute(":focus", "aria-label"), "Saved approvals");
  assert.ok(await page.isHidden(".panel"));
});

test("an earlier conversation is found and resumed, and a new one is asked of the host", async (t) => {
  const { page, emit, next } = await stage(t);
  await page.getByRole("button", { name: "Earlier conversations" }).click();
  await next("list_conversations");
  const conversations = ["Uploads", "Parser"].map((title) => ({ session: `s-${title}`, title, modified: 0 }));
  await emit({ type: "conversations", conversations });
  await page.keyboard.type("pars");
  assert.deepEqual(await next("list_conversations"), { query: "p" });
  await emit({ type: "conversations", conversations, query: "p" });
  assert.deepEqual(await next("list_conversations"), { query: "pars" });
  await emit({ type: "conversations", conversations: conversations.slice(1), query: "pars" });
  await page.click(".conversation");
  assert.deepEqual(await next("resume"), { session: "s-Parser" });
  await page.getByLabel("New conversation").click();
  await next("new_conversation");
});
