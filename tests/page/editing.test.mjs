// The diff and the command edit as an editor does.

import assert from "node:assert/strict";
import { test } from "node:test";

import { card, changedFile, closed, editCard, PROJECT } from "./events.mjs";
import { play, SCENES } from "./scenes.mjs";
import { armed, stage } from "./stage.mjs";

const EDITABLE = ".cm-content[contenteditable=true]";
const WIDTHS = { unified: 450, "side-by-side": 1100 };

const sized = (width) => ({ viewport: { width, height: 800 } });
const shows = (page, words) => page.locator(`[data-hunks]:text-is("${words}")`).waitFor();
const inView = (page, selector) =>
  page.waitForFunction((wanted) => {
    const box = document.querySelector("[data-diff]");
    const [part, frame] = [box.shadowRoot.querySelector(wanted), box].map((each) => each?.getBoundingClientRect());
    return part && part.top >= frame.top && part.bottom <= frame.bottom;
  }, selector);

/** The editor measures its lines again some frames after it has drawn them. */
const settled = (page) =>
  page.evaluate(async () => {
    for (let frame = 0; frame < 30; frame++) await new Promise(requestAnimationFrame);
  });

async function accepted({ page, next }) {
  await page.click("[data-action=allow]");
  return (await next("answer")).text;
}

/** As a keyboard would: Playwright's `type` inserts a tab as text. */
async function typeKeys(page, text) {
  for (const part of text.split(/(\t)/)) await (part === "\t" ? page.keyboard.press("Tab") : page.keyboard.type(part));
}

test("Enter and Tab indent as .editorconfig says, else as the file does", async (t) => {
  const staged = await stage(t);
  const { page, emit } = staged;
  const cases = [
    ["a.go", "func a() {\n\tb()", "\nif c {\nd()\n}\n\te", "\n\tif c {\n\t\td()\n\t}\n\t\te"],
    ["A.java", "class A {\n    void a() {\n        b();", "\nc();\n\td", "\n        c();\n            d"],
    ["a.py", "def a():\n  b()", "\nif c:\nd() # so:\n", "\n  if c:\n    d() # so:\n      "],
    ["b.py", "def a():\n  # Note:", "\nb", "\n  b"],
    ["A.java", "/**\n * A.\n * B.\n */\nclass A {\n   int a;\n   int b;\n}", "\n\tc", "\n   c"],
    ["mixed.c", "\t  a;", "\nb", "\n\t  b"],
    ["a.txt", "a", "\n\tb", "\n    b"],
    ["a.js", "a {\n  b\n}", "\n\tc", "\n\tc", { tabs: true }],
    ["a.js", "a {\n\tb\n}", "\n\tc", "\n   c", { tabs: false, size: 3 }],
  ];
  for (const [name, text, keys, added, indent] of cases) {
    await emit(closed("c1", "allowed"), editCard(`${text}!`, text, { path: `${PROJECT}/${name}`, indent }));
    await page.locator(EDITABLE).press("Control+End");
    await typeKeys(page, keys);
    assert.equal(await accepted(staged), text + added, name);
  }
});

for (const [layout, width] of Object.entries(WIDTHS)) {
  test(`${layout}: Tab stays in the diff, and after Esc a keyboard alone leaves it and accepts`, async (t) => {
    const { page, emit, sent, next } = await stage(t, sized(width));
    await emit(editCard("a\n\tb", "a\n\tc"));
    await armed(page);
    await page.locator(EDITABLE).press("Control+End");
    await typeKeys(page, "\t \t\t d");
    await page.keyboard.press("Control+a");
    await page.keyboard.press("Tab");
    await page.keyboard.press("Shift+Tab");
    assert.ok(await page.isVisible("text=Esc, then Tab, leaves"));
    assert.deepEqual(await sent("answer"), []);

    await page.keyboard.press("Escape");
    for (let presses = 0; presses < 5 && !(await page.locator("[data-action=allow]:focus").count()); presses++)
      await page.keyboard.press("Tab");
    await page.keyboard.press("Space");
    assert.equal((await next("answer")).text, "a\n\tc\t \t\t d");
    assert.deepEqual(await sent("interrupt"), []);
  });

  test(`${layout}: a double click on a hunk's arrow reverts one hunk`, async (t) => {
    const staged = await stage(t, sized(width));
    const { page, emit } = staged;
    // Each added line has a kept line after it, so the next arrow moves to within a line of the first.
    await emit(editCard("a\nkept\nkept too\n", "a\nnew\nkept\nkept too\nnewer\n"));
    await page.getByLabel("Revert this change").first().click();
    await shows(page, "1 change");
    const { x, y } = await page.getByLabel("Revert this change").first().boundingBox();
    await page.mouse.move(x + 10, y + 10);
    await page.mouse.down({ clickCount: 2 });
    await page.mouse.up({ clickCount: 2 });
    assert.equal(await accepted(staged), "a\nkept\nkept too\nnewer\n");
  });

  test(`${layout}: the first “Next change” goes to a change on line 1`, async (t) => {
    const { page, emit } = await stage(t, sized(width));
    const same = "same\n".repeat(20);
    await emit(editCard(`a\n${same}b\n`, `x\n${same}y\n`));
    for (const position of ["1 of 2", "2 of 2", "1 of 2"]) {
      await page.getByLabel("Next change").click();
      await shows(page, position);
    }
  });

  test(`${layout}: “Show the whole file” keeps the place, and so does folding it again`, async (t) => {
    const { page, emit } = await stage(t, sized(width));
    await emit(editCard(...changedFile(3000, 1)));
    await armed(page);
    for (const isWhole of ["true", "false"]) {
      await page.getByLabel("Show the whole file").click();
      assert.equal(await page.getByLabel("Show the whole file").getAttribute("aria-pressed"), isWhole);
      await settled(page);
      await inView(page, `${EDITABLE} .cm-changedText`);
    }
  });

  test(`${layout}: a user who scrolls away is not taken back`, async (t) => {
    const { page, emit } = await stage(t, sized(width));
    await emit(editCard(...changedFile(3000, 1)));
    await armed(page);
    await page.getByLabel("Show the whole file").click();
    await settled(page);
    const box = page.locator("[data-diff]");
    await box.evaluate((element) => (element.scrollTop = 0));
    await page.setViewportSize(sized(width - 50).viewport);
    await settled(page);
    assert.equal(await box.evaluate(({ scrollTop }) => scrollTop), 0);
  });

  test(`${layout}: a change late in a long line opens in view`, async (t) => {
    const { page, emit } = await stage(t, sized(width));
    for (const length of [400, 3000]) {
      const line = "word ".repeat(length);
      await emit(closed("c1", "allowed"), editCard(`${line}old end\n`, `${line}NEW end\n`));
      await armed(page);
      await inView(page, `${EDITABLE} .cm-changedText`);
    }
  });
}

test("an edited command is sent as the user's, without the grant that was offered for Claude's", async (t) => {
  const { page, emit, next, sent } = await stage(t);
  await emit(card({ command_editable: true, offer: { rules: ["Bash(make *)"], widest: "project" } }));
  await page.getByLabel("Edit the command").click();
  await page.keyboard.type(" all");
  await page.click("text=Discard my edits");
  assert.ok(await page.isVisible("[data-action=grant]"));

  await page.getByLabel("Edit the command").click();
  await page.keyboard.press("Control+a");
  await page.keyboard.press("Backspace");
  await page.click("[data-action=allow]");
  assert.deepEqual(await sent("answer"), []);
  await page.keyboard.type("make -n\nls");
  assert.ok(await page.isHidden("[data-action=grant]"));
  await page.getByRole("button", { name: "Run my version" }).click();
  assert.deepEqual(await next("answer"), { card: "c1", decision: "allow", command: "make -n\nls" });
});

test("a command that is being edited still says that it runs outside the sandbox", async (t) => {
  const { page, emit } = await stage(t);
  await emit(card({ command_editable: true, input: { command: "make", timeout: 1000 }, notes: ["It runs outside."] }));
  await page.getByLabel("Edit the command").click();
  await page.keyboard.type(" all");
  assert.equal(await page.innerText(".remarks"), "It runs outside.");
});

test("comments on lines of a diff go to Claude as one reply", async (t) => {
  const { page, emit, next } = await stage(t, sized(1100));
  await emit(editCard("one\ntwo\nthree\n", "one\n2\n3\n"));
  await page.click(".cm-merge-a .cm-gutterElement:text-is('2')");
  await page.keyboard.type("Why drop this?");
  await page.locator(EDITABLE).press("Control+Home");
  for (const key of ["ArrowDown", "Shift+ArrowDown", "Shift+End"]) await page.keyboard.press(key);
  await page.getByLabel("Comment on this line").press("Enter");
  await page.keyboard.type("Spell them out.\nBoth.");
  await page.click(".cm-merge-b .cm-gutterElement:text-is('1')");
  await page.getByLabel("Note for Claude").fill("Nearly.");
  await page.getByRole("button", { name: "Request changes" }).click();
  const message = [
    "Nearly.",
    "On src/retry.rs:2 (before the change):\n> two\nWhy drop this?",
    "On src/retry.rs:2-3:\n> 2\n> 3\nSpell them out.\nBoth.",
  ].join("\n\n");
  assert.deepEqual(await next("answer"), { card: "c1", decision: "deny", message });
});

/** Writes a comment where the cursor is, and gives what Claude is told. */
async function commented({ page, next }) {
  await page.keyboard.type("Why?");
  await page.getByRole("button", { name: "Request changes" }).click();
  return (await next("answer")).message;
}

for (const [layout, width] of Object.entries(WIDTHS)) {
  test(`${layout}: a comment on deleted lines is on those lines, however it is begun`, async (t) => {
    const staged = await stage(t, sized(width));
    const { page, emit } = staged;
    const deleted = (words) => page.locator(".cm-deletedLine, .cm-merge-a .cm-line").filter({ hasText: words }).last();
    const button = () => page.getByLabel("Comment on this line").click();
    const besideIt = async () => {
      const [line, gutter] = [await deleted("three").boundingBox(), await page.locator(".cm-lineNumbers").first().boundingBox()];
      await page.mouse.click(gutter.x + gutter.width / 2, line.y + line.height / 2);
    };
    const ways = [
      [button, "2-3 (before the change):\n> two\n> three"],
      [() => deleted("three").click().then(button), "3 (before the change):\n> three"],
      [besideIt, "3 (before the change):\n> three"],
      [() => page.locator(`${EDITABLE} .cm-line`, { hasText: "four" }).click().then(button), "2:\n> four"],
    ];
    for (const [begin, place] of ways) {
      await emit(closed("c1", "refused"), editCard("one\ntwo\nthree\nfour\n", "one\nfour\n"));
      await armed(page);
      await begin();
      assert.equal(await commented(staged), `On src/retry.rs:${place}\nWhy?`);
    }
  });
}

test("a comment moves with its line as lines are added above it, and stays there after a reload", async (t) => {
  const staged = await stage(t, sized(450));
  const { page, emit, next } = staged;
  const edit = editCard("one\ntwo\n", "one\n2\n");
  await emit(edit);
  await page.click(".cm-gutterElement:text-is('2')");
  await page.keyboard.type("This. ");
  await page.locator(EDITABLE).press("Control+Home");
  await page.keyboard.type("a\nb\n");
  const draft = await next("card_draft", ({ text }) => text === "a\nb\none\n2\n");
  await emit(closed("c1", "expired"), edit);
  await armed(page);
  await emit({ type: "card_draft", ...draft });
  await page.getByLabel("Comment on src/retry.rs:4", { exact: true }).press("End");
  assert.equal(await commented(staged), "On src/retry.rs:4:\n> 2\nThis. Why?");
});

test("a step of a plan is commented on by mouse or keyboard, and the comments also go with an approval", async (t) => {
  const { page, emit, next } = await stage(t);
  await emit(card({ kind: "plan", html: "<ol><li>Wait longer<ul><li>Double it</li></ul></li><li>Test</li></ol>" }));
  await page.getByLabel("Comment on “Wait longer”").click();
  await page.keyboard.type("Cap it");
  await page.getByLabel("Comment on “Wait longer”").focus();
  for (const key of ["ArrowDown", "ArrowDown", "Enter"]) await page.keyboard.press(key);
  await page.keyboard.type("With a fake clock");
  await page.click("[data-action=allow]");
  const message = "On the plan:\n> Wait longer\nCap it\n\nOn the plan:\n> Test\nWith a fake clock";
  assert.equal((await next("answer")).message, message);
});

test("comments on lines of the review go to Claude as one prompt", async (t) => {
  const { page, emit, next } = await stage(t, sized(450));
  await play(SCENES.review, { page, emit });
  await page.click("[data-file='src/retry.rs'] .cm-gutterElement:text-is('15')");
  await page.keyboard.type("Cap it.");
  await page.locator("[data-file='retry.toml']").getByRole("button", { name: "Comment" }).press("Enter");
  await page.keyboard.type("Not needed.");
  await page.getByRole("button", { name: "Send 2 comments" }).click();
  const { text } = await next("prompt");
  assert.match(text, /On src\/retry\.rs:15:\n> +thread::sleep.*\nCap it\.\n\nOn retry\.toml:1:\n> \[retry\]\nNot needed\.$/);
  assert.ok(await page.isHidden(".panel"));
});
