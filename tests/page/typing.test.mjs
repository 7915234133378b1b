// Typing never answers a card, and nothing that was typed is lost.

import assert from "node:assert/strict";
import { test } from "node:test";

import { card, changedFile, closed, editCard, state } from "./events.mjs";
import { armed, stage } from "./stage.mjs";

const EDITABLE = ".cm-content[contenteditable=true]";
const QUESTIONS = [{ question: "Which?", options: [{ label: "A" }, { label: "B" }] }];
const FORM = { properties: { title: { type: "string" }, urgent: { type: "boolean" }, body: { type: "string" } } };

const question = (fields) => card({ kind: "question", input: { questions: QUESTIONS }, ...fields });

/** The page takes the time of a key from the test, so that a loaded machine does not read as a typist's pause. */
async function typingStage(t, options) {
  const prepare = (page) =>
    page.addInitScript(() => {
      window.keyTime = 0;
      Object.defineProperty(Event.prototype, "timeStamp", { get: () => window.keyTime });
    });
  const staged = await stage(t, { prepare, ...options });
  return { ...staged, pause: () => staged.page.evaluate(() => (window.keyTime += 2000)) };
}

const KINDS = [
  (id) => editCard(...changedFile(12, 2), { id }),
  (id) => editCard("func a() {\n\treturn\n}\n", "func b() {\n\treturn\n}\n", { id, path: "/p/a.go" }),
  (id) => card({ id, command_editable: true, offer: { rules: ["Bash(make *)"], widest: "project" } }),
  (id) => question({ id }),
  (id) => card({ id, kind: "plan", html: "<p>First.</p>" }),
  (id) => card({ id, kind: "elicitation", input: { message: "Where?", requested_schema: FORM } }),
];
const KEYS = ["Tab", "Tab", "Tab", "Space", "Space", "Enter", "Enter", "{", "}", "(", ";", ":", "y", "1"];

/** All the text that the user can still get at: in fields, in editors, in prompts, and from cards that have gone. */
async function keptText({ page, sent }) {
  const onPage = await page.evaluate(() => {
    const texts = [...document.querySelectorAll("input, textarea")].map(({ value }) => value);
    addEventListener("copy", (event) => texts.push(event.clipboardData.getData("text/plain")));
    for (const copy of document.querySelectorAll(".kept button")) copy.click();
    return texts;
  });
  const drafts = new Map((await sent("card_draft")).map((draft) => [draft.card, draft]));
  const waiting = await page.locator("[data-card]").evaluateAll((all) => all.map(({ dataset }) => dataset.card));
  return JSON.stringify([onPage, waiting.map((id) => drafts.get(id)), await sent("prompt")]);
}

for (const width of [320, 450, 1100]) {
  test(`random typing at ${width} px, while cards come and go, answers no card and loses no text`, async (t) => {
    let seed = Number(process.env.SEED ?? 12) + width;
    const random = (below) => (seed = (seed * 48_271) % 2_147_483_647) % below;
    const staged = await typingStage(t, { viewport: { width, height: 900 } });
    const { page, emit, sent, pause } = staged;
    const waiting = [];
    const words = [];
    let cards = random(KINDS.length);
    const comeOrGo = async () => {
      if (waiting.length > 1 + random(3)) await emit(closed(waiting.splice(random(waiting.length), 1)[0], "expired"));
      else await emit(KINDS[cards % KINDS.length](waiting[waiting.push(`c${cards++}`) - 1]));
      await armed(page);
    };

    await emit(state({ status: "working" }));
    for (let burst = 0; burst < 10; burst++) {
      await comeOrGo();
      await pause();
      const openers = page.locator("[aria-label='Edit the command'], [aria-label^='Comment on this line']");
      if (random(2) && (await openers.count())) await openers.nth(random(await openers.count())).click();
      const editors = page.locator(`${EDITABLE} .cm-line:last-child`);
      const fields = random(2) && (await editors.count()) ? editors : page.locator("input[type=text], textarea");
      await fields.nth(random(await fields.count())).click();
      await page.keyboard.press("Control+End");
      for (let step = 0; step < 5; step++) {
        for (let keys = random(4); keys > 0; keys--) await page.keyboard.press(KEYS[random(KEYS.length)]);
        words.push(`w${words.length}x`);
        await page.keyboard.type(words.at(-1));
        if (random(12) === 0) await comeOrGo();
      }
    }

    assert.deepEqual([...(await sent("answer")), ...(await sent("interrupt")), ...(await sent("set_mode"))], []);
    await page.evaluate(() => dispatchEvent(new Event("pagehide")));
    const kept = await keptText(staged);
    assert.deepEqual(
      words.filter((word) => !kept.includes(word)),
      [],
    );
  });
}

test("after a Tab out of a field, letters go back to it and no key presses a button, until the typist pauses or presses Esc", async (t) => {
  const { page, emit, sent, next, pause } = await typingStage(t);
  const form = (id) => card({ id, kind: "elicitation", input: { requested_schema: { properties: { a: {} } } } });
  await emit(form("c1"));
  await armed(page);
  await page.click("[data-card] input");
  await page.keyboard.type("if");
  for (const key of ["Tab", "Space", "x", "Tab", "Enter"]) await page.keyboard.press(key);
  assert.deepEqual(await sent("answer"), []);
  assert.ok(await page.isVisible("[role=alert] >> text=You were typing"));
  await pause();
  await page.keyboard.press("Space");
  assert.deepEqual((await next("answer")).content, { a: "if x" });

  await emit(closed("c1", "allowed"), form("c2"));
  await armed(page);
  await page.click("[data-card] input");
  for (const key of ["y", "Escape", "Tab", "Enter"]) await page.keyboard.press(key);
  assert.deepEqual((await next("answer")).content, { a: "y" });
});

test("a Tab in a note does not carry the rest of it into the composer, to be sent", async (t) => {
  const { page, emit, sent } = await typingStage(t);
  await emit(card());
  await page.getByLabel("Note for Claude").click();
  for (const key of ["a", "Tab", "b", "Tab", "Enter", "c"]) await page.keyboard.press(key);
  assert.equal(await page.getByLabel("Note for Claude").inputValue(), "abc");
  assert.deepEqual(await sent("prompt"), []);
});

test("whoever has sent a prompt can tab to a card and answer it at once", async (t) => {
  const { page, emit, next } = await typingStage(t);
  await page.keyboard.type("Go.\n");
  await emit(card());
  await armed(page);
  while (!(await page.locator("[data-action=allow]:focus").count())) await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  assert.equal((await next("answer")).decision, "allow");
});

test("code that is typed as its card expires is not sent as a prompt", async (t) => {
  const { page, emit, sent } = await typingStage(t);
  await emit(editCard("a", "b"));
  await page.click(EDITABLE);
  await page.keyboard.type("if x {");
  await emit(closed("c1", "expired"));
  await page.keyboard.type("\nreturn\n");
  assert.equal(await page.inputValue("[data-composer]"), "\nreturn\n");
  assert.deepEqual(await sent("prompt"), []);
});

test("a note goes with an approval, and Enter in its field answers nothing", async (t) => {
  const { page, emit, sent, next } = await stage(t);
  await emit(question());
  await armed(page);
  await page.getByLabel("B", { exact: true }).check();
  await page.getByLabel("Note for Claude").fill("Keep it small");
  await page.keyboard.press("Enter");
  assert.deepEqual(await sent("answer"), []);
  await page.click("[data-action=allow]");
  const answers = { "Which?": "B" };
  assert.deepEqual(await next("answer"), { card: "c1", decision: "allow", message: "Keep it small", answers });
});

test("of one's own words and a choice, the later one is the answer, and the words are not lost", async (t) => {
  const { page, emit, next } = await stage(t);
  await emit(question(), question({ id: "c2" }));
  for (const id of ["c1", "c2"]) {
    await page.locator(`[data-card=${id}]`).getByLabel("Your own answer").fill("Neither");
    await page.locator(`[data-card=${id}]`).getByLabel("A", { exact: true }).check();
  }
  await page.click("[data-card=c1] [data-action=allow]");
  await page.locator("[data-card=c2]").getByRole("radio", { name: "Something else" }).check();
  await page.click("[data-card=c2] [data-action=allow]");
  assert.deepEqual([(await next("answer")).answers, (await next("answer")).answers], [{ "Which?": "A" }, { "Which?": "Neither" }]);
});

/** Types half a prompt while a card waits, and goes back from there to Allow. */
async function reachAllow(t, ...keys) {
  const staged = await typingStage(t);
  const { page, emit } = staged;
  await emit(state({ status: "working" }), card());
  await armed(page);
  await page.keyboard.type("half a");
  for (const key of [...keys, "Shift+Tab", "Shift+Tab", "Shift+Tab"]) await page.keyboard.press(key);
  assert.equal(await page.locator("[data-action=allow]:focus").count(), 1);
  return staged;
}

for (const key of ["Enter", "Space"]) {
  test(`${key} on Allow, straight after typing, keeps its place and never sends the half-written prompt`, async (t) => {
    const { page, emit, sent, next, pause } = await reachAllow(t);
    for (const each of [key, "Enter"]) await page.keyboard.press(each);
    assert.deepEqual(await sent("answer"), []);
    await pause();
    await page.keyboard.press(key);
    assert.equal((await next("answer")).decision, "allow");
    await emit(closed("c1", "allowed"));
    await page.keyboard.press("Enter");
    assert.deepEqual(await sent("prompt"), []);
    await page.keyboard.type(" prompt\n");
    assert.equal((await next("prompt")).text, "half a prompt");
  });
}

test("Esc ends the typing in the composer as in a card, and stops nothing", async (t) => {
  const { page, sent, next } = await reachAllow(t, "Escape");
  await page.keyboard.press("Enter");
  assert.equal((await next("answer")).decision, "allow");
  assert.deepEqual(await sent("interrupt"), []);
});

test("with no card waiting, Esc stops Claude at once, whatever is being typed", async (t) => {
  const { page, emit, next } = await typingStage(t);
  await emit(state({ status: "working" }));
  await page.keyboard.type("no, wait");
  await page.keyboard.press("Escape");
  await next("interrupt");
});

test("a card that ends without its answer keeps the note, and says the core's reason", async (t) => {
  const { page, emit } = await stage(t);
  await emit(editCard("a", "b"));
  await page.getByLabel("Note for Claude").fill("Mind the tests");
  await emit({ ...closed("c1", "stale"), reason: "Plan mode refuses edits." });
  const lapsed = await page.innerText("[data-lapsed=stale]");
  assert.match(lapsed, /Plan mode refuses edits.*Mind the tests/s);
  assert.doesNotMatch(lapsed, /file changed/);
});

test("a card that asks again takes the place and the note of the one before", async (t) => {
  const { page, emit, next } = await stage(t);
  await emit(card({ call: "t1" }), card({ id: "c2", call: "t2" }));
  await page.fill("[data-card=c1] input", "Then test");
  await page.click("[data-card=c1] [data-action=allow]");
  await next("answer");
  await emit({ ...closed("c1", "expired"), replaced: true }, card({ id: "c3", call: "t1", again: "More is at stake." }));
  assert.match(await page.innerText("[data-card]:first-child[data-card=c3][data-target]"), /More is at stake/);
  assert.equal(await page.inputValue("[data-card=c3] input"), "Then test");
  assert.equal(await page.locator("[data-lapsed]").count(), 0);
  await page.fill("[data-card=c3] input", "");
  await page.click("[data-card=c3] [data-action=allow]");
  assert.equal((await next("answer")).message, "");
});

test("an edited diff that is refused can still be copied", async (t) => {
  const { page, emit } = await stage(t);
  await emit(editCard("a", "b"), { type: "diff_text", card: "c1", text: "mine" });
  await page.click("[data-action=deny]");
  await emit(closed("c1", "refused"));
  await page.getByLabel("Copy your version").click();
  await page.press("[data-composer]", "Control+v");
  assert.equal(await page.inputValue("[data-composer]"), "mine");
});

test("code that starts with a Tab in a new comment, or goes on after a pause, presses no button", async (t) => {
  const { page, emit, sent, pause } = await typingStage(t);
  await emit(editCard("a\n", "b\n"));
  await armed(page);
  await page.getByLabel("Comment on this line").click();
  for (const key of ["Tab", "Space", "x", "Tab"]) await page.keyboard.press(key);
  await pause();
  for (const key of ["Shift+I", "f", "Space", "y"]) await page.keyboard.press(key);
  assert.deepEqual(await sent("answer"), []);
  assert.equal(await page.inputValue(".comments textarea"), " xIf y");
});

test("words that are typed on a button do not press it with their space", async (t) => {
  const { page, emit, sent, next, pause } = await typingStage(t);
  await emit(editCard("a\n", "b\n"));
  await armed(page);
  for (const control of [page.getByLabel("Revert this change"), page.locator("[data-action=allow]")]) {
    await control.focus();
    await page.keyboard.type("if x\n");
  }
  assert.deepEqual(await sent("answer"), []);
  await pause();
  await page.keyboard.press("Space");
  assert.deepEqual(await next("answer"), { card: "c1", decision: "allow" });
});

test("an editor's keys neither change the mode nor stop the turn when its card has just gone", async (t) => {
  const { page, emit, sent } = await typingStage(t);
  await emit(state({ status: "working" }));
  for (const key of ["Shift+Tab", "Escape"]) {
    await emit(editCard("a", "b"));
    await page.click(EDITABLE);
    await page.keyboard.type("x");
    await emit(closed("c1", "expired"));
    await page.keyboard.press(key);
  }
  assert.deepEqual([...(await sent("set_mode")), ...(await sent("interrupt"))], []);
});

test("a card that asks again keeps how long Always was to last", async (t) => {
  const { page, emit } = await stage(t);
  const offered = { call: "t1", offer: { rules: ["Bash(git commit *)"], widest: "project" } };
  await emit(card(offered));
  await page.getByLabel("How long to allow it").selectOption("conversation");
  await emit({ ...closed("c1", "expired"), replaced: true }, card({ ...offered, id: "c2", again: "More is at stake." }));
  assert.equal(await page.getByLabel("How long to allow it").inputValue(), "conversation");
});
