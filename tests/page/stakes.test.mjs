// A card says what is at stake, and a shortcut or a click hits only what the user means.

import assert from "node:assert/strict";
import { test } from "node:test";

import { card, closed, editCard, PROJECT, span, state } from "./events.mjs";
import { armed, isInView, stage } from "./stage.mjs";

const NARROW = { viewport: { width: 450, height: 700 } };
const CHECKOUT = "git checkout .";
const discards = { category: "destructive", rule: "git.checkout", message: "Discards changes." };

const risky = (fields) => card({ input: { command: CHECKOUT }, findings: [discards], ...fields });
const files = (length, name) => Array.from({ length }, (_, index) => `${PROJECT}/src/${name}${index}.rs`);
const target = (page) => page.getAttribute("[data-target]", "data-card");

test("a shortcut answers the card that has the focus, which is marked", async (t) => {
  const { page, emit, next, sent } = await stage(t, NARROW);
  await emit(risky(), editCard("a", "b", { id: "c2" }), editCard("a", "b", { id: "c3" }));
  await armed(page);
  assert.equal(await target(page), "c1");
  await page.click("[data-card=c2] .cm-content[contenteditable=true] .cm-line");
  assert.equal(await target(page), "c2");
  assert.notEqual(await page.locator("[data-target]").evaluate((each) => getComputedStyle(each).boxShadow), "none");
  await page.keyboard.press("Control+Shift+Y");
  await page.keyboard.press("Control+Shift+Y");
  assert.deepEqual(await next("answer"), { card: "c2", decision: "allow" });
  assert.equal((await sent("answer")).length, 1);

  await emit(closed("c2", "allowed"));
  await armed(page);
  await page.getByLabel("Revert this change").click();
  await emit({ type: "shortcut", allow: false });
  assert.deepEqual(await next("answer"), { card: "c3", decision: "deny" });
});

test("a card with a finding is allowed by a shortcut only while it and its warning are in view", async (t) => {
  const { page, emit, next, sent } = await stage(t, NARROW);
  const notes = Array.from({ length: 30 }, (_, index) => `Remark ${index}.`);
  await emit(risky({ notes }), card({ id: "c2" }), card({ id: "c3" }), card({ id: "c4" }));
  for (const scrolled of [".deck-list", "[data-card=c1] .remarks"]) {
    await armed(page);
    await page.locator(scrolled).evaluate((box) => box.scrollTo(0, 70));
    await page.keyboard.press("Control+Shift+Y");
    assert.deepEqual(await sent("answer"), []);
    for (const part of [".command", ".findings li"]) assert.ok(await isInView(page.locator(`[data-card=c1] ${part}`)));
  }
  await armed(page);
  await page.keyboard.press("Control+Shift+Y");
  assert.equal((await next("answer")).card, "c1");
});

test("what cannot be brought back comes first and in view, and a list that is cut says so", async (t) => {
  const { page, emit } = await stage(t, { viewport: { width: 320, height: 600 } });
  const unlisted = { at_risk: 31, unrecoverable: 0, unreviewed: 0 };
  await emit(risky({ at_risk: files(200, "a"), unrecoverable: [`${PROJECT}/.env`, "/srv/data"], unlisted }));
  await armed(page);
  const first = page.locator(".remarks > :first-child");
  assert.deepEqual(await first.locator("a").allTextContents(), [".env", "/srv/data"]);
  for (const part of [first.locator("a").last(), page.locator(".command"), page.locator("[data-action=deny]")])
    assert.ok(await isInView(part));
  assert.deepEqual(await page.locator(".card .primary").allTextContents(), ["Refuse"]);

  assert.match(await page.innerText("[data-stakes=at_risk]"), /231 files.*src\/a0\.rs.*and 227 more/s);
  await page.click("text=and 227 more");
  assert.match(await page.innerText("[data-stakes=at_risk]"), /src\/a199\.rs\s+and 31 more, not listed/);
  assert.ok(!(await page.innerText("[data-card]")).includes(PROJECT));
});

test("a double click on Revoke revokes one grant", async (t) => {
  const { page, emit, sent } = await stage(t);
  const grants = ["Bash(make *)", "Bash(npm test *)"].map((rule) => ({ rule, scope: "project" }));
  await page.fill("[data-composer]", "/permissions ");
  await page.keyboard.press("Enter");
  await emit({ type: "grants", grants });
  await page.getByLabel("Revoke Bash(make *)").click();
  await emit({ type: "grants", grants: grants.slice(1) });
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
  assert.equal((await sent("revoke")).length, 1);
  await page.mouse.down();
  await page.mouse.up();
  assert.equal((await sent("revoke")).length, 2);
});

test("a double click acts once on any button, but steps twice through a diff", async (t) => {
  const { page, emit, sent } = await stage(t);
  const queue = ["First", "Second"].map((text, id) => ({ id, text }));
  await emit(state({ status: "working", queue }));
  await page.getByLabel("Remove from the queue").last().click();
  await emit(state({ status: "working", queue: queue.slice(0, 1) }));
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
  assert.equal((await sent("unqueue")).length, 1);
  await page.getByLabel("New conversation").dblclick();
  assert.equal((await sent("new_conversation")).length, 1);

  await emit(editCard("a\nsame\nsame\nb\n", "x\nsame\nsame\ny\n"));
  await armed(page);
  await page.getByLabel("Next change").dblclick();
  assert.equal(await page.innerText("[data-hunks]"), "2 of 2");
});

test("a card leads with what the call is for, who asks and why, and has no raw arguments of a shell", async (t) => {
  const { page, emit } = await stage(t, NARROW);
  const input = { command: "make", description: "Build it", timeout: 300_000, run_in_background: true, other: 1 };
  const reason = `make reads ${PROJECT}/Makefile, which the guard cannot judge.`;
  await emit(card({ input, reason, agent: "general-purpose", task: "Fix the build", no_offer: "It is unique." }));
  assert.match(await page.innerText(".card-head"), /Subagent: Fix the build.*Build it.*make reads Makefile, which/s);
  assert.match(await page.innerText(".remarks"), /in the background\. May take up to 5 minutes/);
  assert.equal(await page.innerText(".arguments"), "other\n1");
  assert.equal(await page.innerText(".offer"), "No “Always”. It is unique.");
});

test("a grant is said in words, with its rule on demand", async (t) => {
  const { page, emit } = await stage(t);
  const rules = [`Edit(/${PROJECT}/src/**)`, `Read(/${PROJECT}/**)`, "Read(//opt/sdk/**)", "Bash(make <b>)"];
  const words = [
    ["text", "edits in "],
    ["path", `${PROJECT}/src/`],
    ["text", "; reading in "],
    ["path", `${PROJECT}/`],
    ["text", "; reading in "],
    ["path", "/opt/sdk/"],
    ["text", "; exactly "],
    ["name", "make <b>"],
  ].map(([kind, text]) => ({ kind, text }));
  await emit(card({ offer: { rules, words, widest: "project" } }));
  assert.equal(await page.innerText(".rule-words"), "edits in src/; reading in the project; reading in /opt/sdk/; exactly make <b>");
  assert.doesNotMatch(await page.innerText(".offer"), /Edit\(/);
  await page.getByRole("button", { name: "Rules" }).click();
  assert.deepEqual(await page.locator(".offer code:visible").allTextContents(), rules);
});

test("a command is coloured, and a here-document in its own language", async (t) => {
  const { page, emit } = await stage(t);
  const command = `cat > é.py <<-'E' && echo "<<X"\n\tdef f(): return 7 # it's\n\tE\nrm -r "é"\nX`;
  await emit(card({ input: { command }, marks: [span(command, 'rm -r "é"')] }));
  assert.equal(await page.textContent(".command"), command);
  assert.deepEqual(await page.locator(".command .syntax-keyword").allTextContents(), ["def", "return"]);
  assert.deepEqual(await page.locator(".command .syntax-string").allTextContents(), ['"<<X"', '"é"']);
  assert.deepEqual(await page.locator("mark").allTextContents(), ['rm -r "é"']);
});

test("a plan card without a plan says what is asked", async (t) => {
  const { page, emit } = await stage(t);
  await emit(card({ kind: "plan", tool: "ExitPlanMode", input: {}, html: "" }));
  assert.match(await page.innerText("[data-card]"), /Leave plan mode\?.*has written no plan/s);
});
