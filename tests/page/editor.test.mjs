// What the page does for an IDE: the chip, symbol links, tooltips and the answer to a ping.

import assert from "node:assert/strict";
import { test } from "node:test";

import { state } from "./events.mjs";
import { stage } from "./stage.mjs";

const reply = (id, html) => ({ type: "text", id, thinking: false, html, tail: "", done: true });

test("the chip shows what goes with the prompt as text, and its button takes it off", async (t) => {
  const { page, emit, next } = await stage(t);
  await emit(state({ editor_context: { path: "/p/src/<b>a.rs", line: 3, end_line: 9 } }));
  assert.equal(await page.textContent(".editor-context"), "<b>a.rslines 3–9");
  await page.getByRole("button", { name: "Leave <b>a.rs out of the prompt" }).click();
  assert.deepEqual(await next("editor_context"), {});
  await emit(state());
  await page.locator(".editor-context .chip").waitFor({ state: "detached" });
});

test("with an editor, inline code is asked about once, and becomes a link where the core says so", async (t) => {
  const { page, emit, next, sent } = await stage(t);
  await emit(reply("t1", '<p><code>run()</code> <code><a data-link="a.rs">a.rs</a></code></p><pre><code>block</code></pre>'));
  assert.deepEqual(await sent("link_symbols"), []);
  await emit({ type: "host", diff_viewer: true });
  assert.deepEqual(await next("link_symbols"), { texts: ["run()"] });
  await emit(reply("t2", "<p><code>other</code></p>"));
  assert.deepEqual(await next("link_symbols"), { texts: ["other"] });

  await emit({ type: "symbol_links", links: [{ text: "run()", target: "symbol:run()", path: "/p/a.rs" }] });
  assert.deepEqual(await page.locator("code a").allTextContents(), ["run()", "a.rs"]);
  await page.getByRole("link", { name: "run()" }).click();
  assert.deepEqual(await next("open_link"), { target: "symbol:run()" });
});

test("off screen, the page draws tooltips inside its edges, and answers a ping", async (t) => {
  const { page, emit, next } = await stage(t);
  await emit({ type: "host", diff_viewer: true, off_screen: true }, { type: "ping" });
  await next("pong");
  const send = page.getByRole("button", { name: "Send" });
  await send.hover();
  const tip = page.locator(".tooltip");
  assert.equal(await tip.textContent(), await send.getAttribute("title"));
  const [{ x, y, width, height }, size] = [await tip.boundingBox(), page.viewportSize()];
  assert.ok(x >= 0 && y >= 0 && x + width <= size.width && y + height <= size.height);
  await page.keyboard.press("Shift");
  await tip.waitFor({ state: "detached" });
});
