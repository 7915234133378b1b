import assert from "node:assert/strict";
import { test } from "node:test";

import { changedFile, closed, editCard, state } from "./events.mjs";
import { armed, isInView, stage } from "./stage.mjs";

const EDITABLE = "[data-diff] .cm-content[contenteditable=true]";
const WIDTHS = { unified: 420, "side-by-side": 1100 };

const sized = (layout) => ({ width: WIDTHS[layout], height: 900 });
const shows = (page, words) => page.locator(`[data-hunks]:text-is("${words}")`).waitFor();

async function accepted({ page, next }) {
  await page.click("[data-action=allow]");
  return (await next("answer")).text;
}

for (const layout of Object.keys(WIDTHS)) {
  test(`${layout}: syntax and changed words are marked, and context is folded`, async (t) => {
    const staged = await stage(t, { viewport: sized(layout) });
    const { page, emit } = staged;
    await emit(editCard(...changedFile(40, 1)));
    await page.waitForSelector(`[data-diff][data-layout=${layout}] .syntax-keyword`);
    assert.deepEqual(await page.locator(`${EDITABLE} .cm-changedText`).allTextContents(), ["derive"]);
    assert.deepEqual(await page.locator(`${EDITABLE} .cm-collapsedLines`).allTextContents(), [
      "17 unchanged lines",
      "17 unchanged lines",
    ]);
    await page.getByLabel("Show the whole file").press("Enter");
    assert.ok(await page.isVisible(`${EDITABLE} >> text=value_0`));
    assert.equal(await accepted(staged), undefined);
  });

  test(`${layout}: 50 changes in 10,000 lines are 50 hunks, and each can be reached`, async (t) => {
    const { page, emit } = await stage(t, { viewport: sized(layout) });
    await emit(editCard(...changedFile(10_000, 50)));
    await shows(page, "50 changes");
    await page.getByLabel("Previous change").click();
    await shows(page, "50 of 50");
    const last = page.locator(`${EDITABLE} .cm-changedLine:has-text("value_9900") .cm-changedText`);
    await last.waitFor();
    assert.ok(await isInView(last));
    await page.keyboard.press("F7");
    await shows(page, "1 of 50");
  });

  test(`${layout}: a hunk is reverted by mouse or keyboard`, async (t) => {
    const staged = await stage(t, { viewport: sized(layout) });
    const { page, emit } = staged;
    const [before, after] = changedFile(30, 3);
    await emit(editCard(before, after));
    await page.getByLabel("Revert this change").first().click();
    await shows(page, "2 changes");
    await page.waitForFunction(
      () => document.querySelector("[data-diff]").shadowRoot.querySelectorAll(".revert").length === 2,
    );
    await page.getByLabel("Revert this change").first().press("Enter");
    await shows(page, "1 change");
    assert.equal(await accepted(staged), before.replace("compute(25", "derive(25"));
  });
}

test("edits and their undo history outlast a change of layout", async (t) => {
  const staged = await stage(t, { viewport: sized("side-by-side") });
  const { page, emit } = staged;
  await emit(editCard("n = 1", "n = 2"));
  await page.click(EDITABLE);
  await page.keyboard.press("End");
  await page.keyboard.type("0");
  await page.keyboard.press("Home");
  await page.keyboard.type("x");
  await page.setViewportSize(sized("unified"));
  await page.waitForSelector("[data-layout=unified]");
  await page.keyboard.press("Control+z");
  assert.equal(await accepted(staged), "n = 20");
});

test("a lone CR, a NUL and a missing final newline come back as they were; pasted CRLF becomes LF", async (t) => {
  const staged = await stage(t);
  const { page, emit } = staged;
  await emit(editCard("a\rb\0\n", "a\rb\0\n😀"));
  await page.click(EDITABLE);
  await page.keyboard.press("Control+End");
  await page.locator(EDITABLE).evaluate((content) => {
    const clipboardData = new DataTransfer();
    clipboardData.setData("text/plain", "1\r\n2");
    content.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
  });
  assert.equal(await accepted(staged), "a\rb\0\n😀1\n2");
});

test("a new file can be edited, and a binary one gets its summary", async (t) => {
  const staged = await stage(t);
  const { page, emit } = staged;
  await emit(editCard(undefined, undefined, { id: "c0", notes: ["A binary file of 3 MiB."] }));
  assert.match(await page.innerText("[data-card]"), /\/src\/retry\.rs.*A binary file of 3 MiB/s);
  await emit(closed("c0", "refused"), editCard("", "new", { creates: true }));
  await page.click(EDITABLE);
  await page.keyboard.press("End");
  await page.keyboard.type("er");
  assert.equal(await accepted(staged), "newer");
});

test("earlier edits are offered, never applied unasked, and can be discarded", async (t) => {
  const staged = await stage(t);
  const { page, emit } = staged;
  await emit(editCard("a\n", "b\n", { merged: "b\nmine\n" }));
  assert.equal(await page.textContent(EDITABLE), "b");
  await page.click("text=Apply my edits");
  await page.click("text=Discard my edits");
  assert.equal(await page.textContent(EDITABLE), "b");
  await page.click("text=Apply my edits");
  assert.equal(await accepted(staged), "b\nmine\n");
});

test("the IDE's diff viewer gets the user's text, and its text is what the card sends", async (t) => {
  const staged = await stage(t);
  const { page, emit, next } = staged;
  await emit(editCard("a\n", "b\n"));
  const open = page.getByLabel("Open in the IDE's diff viewer");
  assert.ok(await open.isHidden());
  await emit({ type: "host", diff_viewer: true }, { type: "diff_text", card: "c1", text: "c\n" });
  await open.click();
  assert.deepEqual(await next("show_diff"), { card: "c1", text: "c\n" });
  await emit({ type: "diff_text", card: "c1", text: "a\n" });
  assert.ok(await page.isVisible("text=Accept would change nothing"));
  await emit({ type: "diff_text", card: "c1", text: "d\n" });
  assert.equal(await accepted(staged), "d\n");
});

test("the comparison turns any text into any other, exactly", async (t) => {
  const { page, emit, next } = await stage(t);
  let seed = 7;
  const random = (below) => (seed = (seed * 48_271) % 2_147_483_647) % below;
  const pieces = ["a\n", "b\n", "\n", "a", "😀", "😁\n", "\r", "  let x = 1;\n"];
  const texts = Array.from({ length: 40 }, () =>
    Array.from({ length: random(30) }, () => pieces[random(pieces.length)]).join(""),
  );
  // So many lines that two of them share a symbol, and are then swapped.
  const many = Array.from({ length: 56_000 }, (_, index) => `${index}\n`);
  texts.push(many.join(""), many.with(0, many[55_294]).with(55_294, many[0]).join(""));

  await emit({ type: "host", diff_viewer: true }, editCard("a\n", "b\n"));
  await armed(page);
  for (const text of texts) {
    await emit({ type: "diff_text", card: "c1", text });
    await page.getByLabel("Open in the IDE's diff viewer").dispatchEvent("click");
    assert.equal((await next("show_diff")).text, text);
  }
});

test("the user's edits outlast a catch-up, and can be copied from a card that went stale", async (t) => {
  const { page, emit } = await stage(t);
  await emit(editCard("a", "b"), { type: "diff_text", card: "c1", text: "mine" });
  await emit({ type: "reset", draft: "" }, state(), editCard("a", "b"));
  assert.equal(await page.textContent(EDITABLE), "mine");
  await emit(closed("c1", "stale"));
  await page.getByLabel("Copy your version").click();
  await page.press("[data-composer]", "Control+v");
  assert.equal(await page.inputValue("[data-composer]"), "mine");
});
