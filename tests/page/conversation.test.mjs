import assert from "node:assert/strict";
import { test } from "node:test";

import { card, decision, finishedCall, PROJECT, result, state, text, toolCall, user } from "./events.mjs";
import { isInView, stage } from "./stage.mjs";

const frames = (page) =>
  page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));

test("while a reply streams, only its unfinished block is drawn again", async (t) => {
  const { page, emit } = await stage(t);
  const step = (html, tail, fields) => emit(text(html, { id: "r", tail, done: false, ...fields }));
  await step("", "<p>On</p>");
  await step("<p>One</p>", "<p>T</p>");
  const first = await page.locator(".reply p").first().elementHandle();
  await step("", "<p>Two</p>");
  assert.deepEqual(await page.locator(".reply p").allTextContents(), ["One", "Two"]);
  assert.ok(await first.evaluate((paragraph) => paragraph.isConnected));
  await step("<p>Whole</p>", "", { replace: true, done: true });
  assert.deepEqual(await page.locator(".reply p").allTextContents(), ["Whole"]);
});

test("thinking is folded, and shows its latest sentence", async (t) => {
  const { page, emit } = await stage(t);
  await emit(text("", { thinking: true, tail: "<p>First this. Then that</p>", done: false }));
  assert.match(await page.innerText(".thinking"), /^Thinking\sThen that$/);
  await page.click(".thinking summary");
  assert.ok(await page.isVisible("text=First this."));
});

test("code is highlighted, and copied exactly", async (t) => {
  const { page, emit } = await stage(t);
  await emit(text('<pre><code class="language-rust">let s = "&lt;a&gt;\u200b";\nrun();\n</code></pre>'));
  assert.equal(await page.textContent(".reply .syntax-keyword"), "let");
  assert.equal(await page.textContent(".reply .invisible"), "U+200B");
  await page.getByLabel("Copy code").click();
  await page.press("[data-composer]", "Control+v");
  assert.equal(await page.inputValue("[data-composer]"), 'let s = "<a>\u200b";\nrun();');
});

test("a link goes to the core by click or Enter, shows its host, and says why it was refused", async (t) => {
  const { page, emit, next } = await stage(t);
  await emit(
    text(
      '<p><a data-link="src/a.rs:10-20"><code>a</code></a> <a data-link="https://b.example/" data-host="b.example">docs</a></p>',
    ),
  );
  await page.click(".reply code");
  await page.getByRole("link", { name: "docs (b.example)" }).press("Enter");
  assert.deepEqual(
    [await next("open_link"), await next("open_link")],
    [{ target: "src/a.rs:10-20" }, { target: "https://b.example/" }],
  );
  await emit({ type: "link_refused", reason: "src/a.rs does not exist" });
  assert.equal(await page.getByRole("alert").innerText(), "src/a.rs does not exist.");
});

test("each call has one row, which says who decided only if that is news", async (t) => {
  const { page, emit } = await stage(t);
  await emit(
    finishedCall("a", "Read", `${PROJECT}/a.rs`, "guard", "\x1b[32mgreen\x1b[0m <b>"),
    decision({ call: "b", by: "grant", summary: "make" }),
    toolCall("b", "Bash", "make"),
    decision({
      tool: "Read",
      outcome: "deny",
      by: "rule",
      summary: "@secret",
      reason: "Your rule Read(secret) denies it.",
    }),
  );
  assert.deepEqual(await page.locator("[data-decision]").allTextContents(), ["", "", "Refused by your rule"]);
  assert.equal(await page.getByRole("img", { name: "Allowed by a saved approval" }).count(), 1);
  assert.deepEqual(await page.locator(".call .what").allTextContents(), ["a.rs", "make", "@secret"]);
  assert.ok(await page.isVisible("text=Your rule Read(secret) denies it."));
  await page.click(".call summary");
  assert.equal(await page.textContent(".output"), "green <b>");
});

test("a subagent's work is nested in its call, and folds away when it ends", async (t) => {
  const { page, emit } = await stage(t);
  await emit(
    toolCall("outer", "Agent", "Explore"),
    toolCall("inner", "Agent", "Deeper", { parent: "outer" }),
    text("<p>Found it.</p>", { parent: "inner" }),
  );
  assert.ok(await page.isVisible(".nested .nested >> text=Found it."));
  await emit(result("outer", "Done."));
  assert.ok(await page.isHidden("text=Found it."));
});

test("of a subagent's long run, only the latest calls are drawn", async (t) => {
  const { page, emit } = await stage(t);
  const calls = Array.from({ length: 100 }, (_, index) => toolCall(`c${index}`, "Read", "/a", { parent: "agent" }));
  await emit(toolCall("agent", "Agent", "Explore"), calls);
  assert.equal(await page.locator(".nested .call").count(), 60);
  await page.click(".nested >> text=Show earlier messages");
  assert.equal(await page.locator(".nested .call").count(), 100);
});

test("a refusal that can be relaxed has a button, which asks first", async (t) => {
  const { page, emit, sent } = await stage(t);
  await emit(decision({ outcome: "deny", relaxable: ["foreign"] }));
  await page.dblclick("text=Ask me instead");
  assert.deepEqual(await sent("relax"), []);
  await page.click("text=Change the policy");
  assert.deepEqual(
    (await sent("relax")).map(({ category }) => category),
    ["foreign"],
  );
});

test("a missing, outdated or signed-out claude says what to do", async (t) => {
  const { page, emit, next } = await stage(t);
  const advice = { claude_missing: "npm install", claude_too_old: "claude update", signed_out: "claude auth login" };
  for (const [code, command] of Object.entries(advice)) {
    await emit({ type: "error", code, message: `Cause of ${code}.` });
    assert.match(await page.innerText(`[data-error=${code}]`), new RegExp(`Cause of ${code}.*${command}`, "s"));
    await page.click(`[data-error=${code}] >> text=Try again`);
    assert.deepEqual(await next("resume"), {});
    assert.ok(await page.isHidden(`[data-error=${code}]`));
  }

  const signedOut = { type: "error", code: "signed_out", message: "Not logged in.", withheld: ["ANTHROPIC_API_KEY"] };
  const shown = page.locator("[data-error=signed_out]:visible");
  await emit(signedOut);
  await shown.getByRole("button", { name: "Keep ANTHROPIC_API_KEY" }).click();
  assert.deepEqual([await next("keep_env"), await shown.count()], [{ name: "ANTHROPIC_API_KEY" }, 0]);
  await emit(signedOut);
  assert.equal(await shown.count(), 1);
  await emit({ type: "tool_call", id: "a", tool: "Read", input: {}, summary: "a.txt" });
  assert.equal(await shown.count(), 0);
});

test("after a crash one click resumes, and a withheld variable can be kept", async (t) => {
  const { page, emit, next } = await stage(t);
  await emit(
    { type: "notice", code: "mcp_failed", message: "Server gh did not start.", withheld: ["GH_TOKEN"] },
    { type: "error", code: "child_exited", message: "It ended with signal 9." },
    state({ status: "stopped" }),
  );
  await page.getByRole("button", { name: "Resume" }).click();
  await page.click("text=Keep GH_TOKEN");
  assert.deepEqual([await next("resume"), await next("keep_env")], [{}, { name: "GH_TOKEN" }]);
});

test("a repetition notice offers Stop while Claude works", async (t) => {
  const { page, emit, next } = await stage(t);
  await emit(state({ status: "working" }), { type: "notice", code: "repetition", message: "It repeats itself." });
  await page.click("[data-notice=repetition] button");
  await next("interrupt");
  await emit(state());
  assert.ok(await page.isHidden("[data-notice=repetition] button"));
});

test("the demo label, usage and checkpoint progress are shown", async (t) => {
  const { page, emit } = await stage(t);
  assert.ok(await page.isHidden("text=Demo"));
  const usage = { input_tokens: 12_340, output_tokens: 56, cost_usd: 0.421 };
  await emit(state({ demo: true, usage }), { type: "progress", done: 5, total: 20, finished: false });
  assert.ok(await page.isVisible("text=Demo"));
  assert.equal(await page.textContent(".usage"), "12.3K in · 56 out · $0.42");
  assert.equal(await page.getByRole("progressbar").evaluate((bar) => bar.position), 0.25);
  await emit({ type: "progress", done: 20, total: 20, finished: true });
  assert.equal(await page.getByRole("progressbar").count(), 0);
});

test("the host's theme replaces the system's, in the diff too", async (t) => {
  const { page, emit } = await stage(t, { colorScheme: "light" });
  const colors = { background: "#102030", foreground: "url(x)" };
  await emit({
    type: "theme",
    dark: true,
    colors,
    font: 'My "Sans"',
    font_size: 15,
    editor_font: "Fira Code",
    editor_font_size: 17,
  });
  await emit(card({ kind: "edit", path: "/a", before: "a", after: "b" }));
  const style = (selector, ...names) => {
    return page
      .locator(selector)
      .first()
      .evaluate((element, wanted) => wanted.map((name) => getComputedStyle(element)[name]), names);
  };
  assert.deepEqual(await style("body", "backgroundColor", "color", "fontSize"), [
    "rgb(16, 32, 48)",
    "rgb(223, 225, 229)",
    "15px",
  ]);
  assert.match((await style(".cm-content", "fontSize", "fontFamily")).join(), /^17px,"Fira Code"/);
});

test("a message that is malformed, unknown or of another version costs none of the others", async (t) => {
  const { page } = await stage(t);
  const lines = [
    "{",
    '{"v":2,"type":"user"}',
    '{"v":1,"type":"newer"}',
    '{"v":1,"type":"user"}',
    JSON.stringify({ v: 1, ...user("Still here") }),
  ];
  await page.evaluate((batch) => window.countersign.receive(batch), lines);
  const codes = await page
    .locator("[data-error]")
    .evaluateAll((entries) => entries.map(({ dataset }) => dataset.error));
  assert.deepEqual(codes, ["internal", "unsupported_protocol", "internal"]);
  assert.ok(await page.isVisible("text=Still here"));
});

test("the transcript follows its end, but not while the user reads further up", async (t) => {
  const { page, emit } = await stage(t);
  await emit(Array.from({ length: 50 }, (_, index) => text(`<p>Line ${index}.</p>`)));
  await frames(page);
  assert.ok(await isInView(page.getByText("Line 49.")));
  await page.getByText("Line 0.").scrollIntoViewIfNeeded();
  await frames(page);
  await emit(text("<p>Newest.</p>"));
  await frames(page);
  assert.ok(await isInView(page.getByText("Line 0.")));
  await page.getByLabel("Go to the latest message").click();
  assert.ok(await isInView(page.getByText("Newest.")));
});

test("a row that shrinks for a moment does not stop the following, and the least turn of the wheel does", async (t) => {
  const { page, emit } = await stage(t);
  const isFollowed = async (words) => {
    await frames(page);
    await emit(text(`${"<p>A line.</p>".repeat(60)}<p>${words}</p>`));
    await frames(page);
    return isInView(page.getByText(words));
  };
  assert.ok(await isFollowed("First."));
  await page.locator(".reply").evaluate((reply) => {
    for (const margin of ["4px", ""]) {
      reply.style.marginBottom = margin;
      reply.closest(".scroller").getBoundingClientRect();
    }
  });
  assert.ok(await isFollowed("Second."));
  await page.getByText("Second.").hover();
  await page.mouse.wheel(0, -4);
  await page.getByLabel("Go to the latest message").waitFor();
  assert.ok(!(await isFollowed("Third.")));
});

test("after 5,000 messages and a 5 MB result, the document stays small, and typing and Stop respond", async (t) => {
  const { page, emit, next } = await stage(t);
  const reply = (index) => text(`<p>Reply ${index}.</p><pre><code class="language-js">let a = ${index};</code></pre>`);
  const messages = Array.from({ length: 5000 }, (_, index) => (index % 2 ? reply(index) : user(`Prompt ${index}.`)));
  await emit(
    state({ status: "working" }),
    messages,
    finishedCall("big", "Bash", "cat log", "mode", "a line\n".repeat(750_000)),
  );
  await page.click(".call summary");
  await page.waitForSelector(".output");
  const size = await page.evaluate(() => [
    document.querySelectorAll("*").length,
    document.querySelector("main").textContent.length,
  ]);
  assert.ok(size[0] < 3000 && size[1] < 50_000, `${size[0]} elements, ${size[1]} characters`);

  await page.click("[data-composer]");
  await page.keyboard.type("still typing");
  await next("draft", (draft) => draft.text === "still typing");
  await page.getByRole("button", { name: "Stop" }).click();
  await next("interrupt");

  await page.click(".output >> text=Show more");
  assert.ok((await page.textContent(".output")).length > 200_000);
  await page.click("text=Show earlier messages");
  assert.ok(await page.isVisible("text=Reply 4901."));
});

test("the greeting stays beside the sandbox's introduction, until the first prompt", async (t) => {
  const { page, emit } = await stage(t, { viewport: { width: 450, height: 550 } });
  await emit({ type: "sandbox_introduction", choices: [] });
  await page.waitForSelector(".sandbox-introduction");
  assert.ok(await page.isVisible(".welcome"));
  await emit({ type: "user", id: "1", text: "Go.", images: 0, turn: 1, steer: false });
  await page.waitForSelector(".welcome", { state: "hidden" });
});
