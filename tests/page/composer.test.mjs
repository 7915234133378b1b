import assert from "node:assert/strict";
import { test } from "node:test";

import { state, user } from "./events.mjs";
import { stage } from "./stage.mjs";

const FIELD = "[data-composer]";

/** Pastes a picture of `size` by `size` random dots, or a file that only claims to be of `type`, and `sends` at once. */
function paste(page, { size, type = "image/png", sends = false }) {
  return page.locator(FIELD).evaluate(
    async (field, [edge, claimed, enter]) => {
      let blob = new Blob(["not a picture"]);
      if (edge) {
        const canvas = new OffscreenCanvas(edge, edge);
        const dots = new ImageData(edge, edge);
        let seed = 1;
        dots.data.set(dots.data.map((_, at) => (at % 4 === 3 ? 255 : (seed = (seed * 48_271) % 2_147_483_647) % 256)));
        canvas.getContext("2d").putImageData(dots, 0, 0);
        blob = await canvas.convertToBlob();
      }
      const clipboardData = new DataTransfer();
      clipboardData.items.add(new File([blob], "pasted", { type: claimed }));
      field.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
      if (enter) field.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter", bubbles: true }));
    },
    [size, type, sends],
  );
}

test("Enter sends; Shift+Enter, an empty field and an input method's Enter do not", async (t) => {
  const { page, sent } = await stage(t);
  await page.keyboard.press("Enter");
  await page.keyboard.type("one");
  await page.keyboard.press("Shift+Enter");
  await page.keyboard.type("two");
  await page.dispatchEvent(FIELD, "keydown", { key: "Enter", isComposing: true });
  assert.deepEqual(await sent("prompt"), []);
  await page.keyboard.press("Enter");
  assert.deepEqual(
    (await sent("prompt")).map(({ text }) => text),
    ["one\ntwo"],
  );
  assert.equal((await sent("draft")).at(-1).text, "");
});

test("a reset restores the draft, but never over newer text", async (t) => {
  const { page, emit } = await stage(t);
  await emit({ type: "reset", draft: "kept" });
  await page.keyboard.type(" and more");
  await emit({ type: "reset", draft: "kept" });
  assert.equal(await page.inputValue(FIELD), "kept and more");
});

test("the arrow keys recall prompts, but never over the user's text", async (t) => {
  const { page, emit } = await stage(t);
  await emit(user("first"), user("second"));
  for (const [key, expected] of [
    ["ArrowUp", "second"],
    ["ArrowUp", "first"],
    ["ArrowDown", "second"],
    ["!", "second!"],
    ["ArrowUp", "second!"],
  ]) {
    await page.keyboard.press(key);
    assert.equal(await page.inputValue(FIELD), expected);
  }
});

test("slash commands complete from the binary's list", async (t) => {
  const { page, next } = await stage(t);
  await page.keyboard.type("/co");
  assert.deepEqual(await page.locator("[role=option] > span").allTextContents(), ["/compact", "/context"]);
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("Enter");
  await page.keyboard.type("a /co");
  await page.keyboard.press("Enter");
  assert.deepEqual(await next("prompt"), { text: "/context a /co" });
});

test("a mention completes from the core's latest answer, quoted where it has a space", async (t) => {
  const { page, emit, next } = await stage(t);
  await page.keyboard.type("see @pl");
  await next("complete", ({ query }) => query === "pl");
  await emit(
    { type: "completions", query: "pl", paths: ["docs/My Plan.md"] },
    { type: "completions", query: "p", paths: ["package.json"] },
  );
  await page.keyboard.press("Tab");
  assert.equal(await page.inputValue(FIELD), 'see @"docs/My Plan.md" ');
});

test("the host adds to the prompt", async (t) => {
  const { page, emit } = await stage(t);
  await page.keyboard.type("explain");
  await emit({ type: "insert", text: "@src/a.rs#L3-L9" });
  assert.equal(await page.inputValue(FIELD), "explain @src/a.rs#L3-L9");
});

test("pasted images go with the prompt, a large one made smaller; other files say why not", async (t) => {
  const { page, next } = await stage(t);
  await paste(page, { type: "application/pdf" });
  await page.getByRole("alert").getByText("only PNG, JPEG, GIF and WebP").waitFor();
  for (const [index, size] of [4, 8, 1300].entries()) {
    await paste(page, { size });
    await page.locator(".attachment").nth(index).waitFor();
  }
  await page.getByLabel("Remove the image").first().click();
  await page.getByRole("button", { name: "Send" }).click();
  const { images } = await next("prompt");
  assert.deepEqual(
    images.map((image) => image.media_type),
    ["image/png", "image/jpeg"],
  );
  assert.equal(Buffer.from(images[0].data, "base64").readUInt32BE(16), 8);
  assert.ok(images[1].data.length <= 5 * 2 ** 20);
  assert.equal(await page.locator(".attachment").count(), 0);
});

test("a prompt that is sent before its image is read waits for it, and comes back if it cannot be read", async (t) => {
  const { page, next, sent } = await stage(t);
  await page.fill(FIELD, "Like this");
  await paste(page, { size: 1300, sends: true });
  await page.keyboard.type("And then\n");
  const [first, second] = [await next("prompt"), await next("prompt")];
  assert.deepEqual([first.text, first.images.length, second], ["Like this", 1, { text: "And then" }]);

  await page.fill(FIELD, "Like that");
  await paste(page, { sends: true });
  await page.getByRole("alert").getByText("not a valid image").waitFor();
  assert.deepEqual([await page.inputValue(FIELD), (await sent("prompt")).length], ["Like that", 2]);
});

test("the pickers ask the core, and show only what it reports", async (t) => {
  const { page, emit, next } = await stage(t);
  const mode = page.getByRole("combobox", { name: "Mode", exact: true });
  for (const key of ["ArrowDown", "ArrowDown", "Enter"]) await mode.press(key);
  assert.deepEqual(await next("set_mode"), { mode: "acceptEdits" });
  assert.equal(await mode.innerText(), "Ask first");
  await emit(state({ mode: "acceptEdits" }));
  assert.equal(await mode.innerText(), "Accept edits");

  await page.getByRole("combobox", { name: "Model" }).click();
  await page.getByRole("option", { name: "Haiku" }).click();
  assert.deepEqual(await next("set_model"), { model: "haiku" });
});

test("a queued prompt can be removed, or taken back to edit", async (t) => {
  const { page, emit, next } = await stage(t);
  await emit(
    state({
      status: "working",
      queue: [
        { id: "q1", text: "one" },
        { id: "q2", text: "two" },
      ],
    }),
  );
  await page.getByLabel("Remove from the queue").first().click();
  await page.getByLabel("Edit this prompt").last().click();
  assert.deepEqual([await next("unqueue"), await next("unqueue")], [{ id: "q1" }, { id: "q2", edit: true }]);
  await emit({ type: "returned", id: "q2", text: "two", images: [] });
  assert.equal(await page.inputValue(FIELD), "two");
  await page.keyboard.press("Control+Shift+S");
  await next("interrupt");
});
