import assert from "node:assert/strict";
import { test } from "node:test";

import { card, closed, editCard, PROJECT, span, state, toolCall } from "./events.mjs";
import { armed, isInView, stage } from "./stage.mjs";

const finding = (command, part) => {
  return { category: "destructive", rule: "delete", message: "Deletes a folder.", span: span(command, part) };
};

/** Stops the page's clock, so that a test sees what happens before a card is armed. */
async function frozenStage(t) {
  const staged = await stage(t, { prepare: (page) => page.clock.install({ time: 0 }) });
  await staged.page.clock.pauseAt(3_600_000);
  return staged;
}

async function middleOf(locator) {
  const { x, y, width, height } = await locator.boundingBox();
  return [x + width / 2, y + height / 2];
}

test("keys that are typed while a card waits go to the composer", async (t) => {
  const { page, emit, sent, next } = await stage(t);
  await page.keyboard.type("so ");
  await emit(card(), editCard("a\n", "b\n", { id: "c2" }));
  await page.keyboard.type("y1");
  await armed(page);
  await page.keyboard.type(" yn1");
  await page.keyboard.press("Escape");
  await page.keyboard.press("Enter");
  assert.deepEqual(await next("prompt"), { text: "so y1 yn1" });
  assert.deepEqual(await sent("answer"), []);
});

test("a double click never approves the next card", async (t) => {
  const { page, emit, sent } = await frozenStage(t);
  await emit(card());
  await page.clock.runFor(1000);
  const spot = await middleOf(page.locator("[data-action=allow]"));
  await page.mouse.click(...spot);
  await emit(closed("c1", "allowed"), card({ id: "c2" }));
  assert.deepEqual(await middleOf(page.locator("[data-action=allow]")), spot);

  await page.mouse.click(...spot);
  await page.clock.runFor(1000);
  // A slow double click ends after the card is armed.
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
  assert.deepEqual(
    (await sent("answer")).map((answer) => answer.card),
    ["c1"],
  );

  await page.mouse.click(...spot);
  assert.deepEqual(
    (await sent("answer")).map((answer) => answer.card),
    ["c1", "c2"],
  );
});

test("a card that moves because another left is disarmed again", async (t) => {
  const { page, emit, sent } = await frozenStage(t);
  await emit(card(), card({ id: "c2" }));
  await page.clock.runFor(1000);
  const spot = await middleOf(page.locator("[data-card=c2] [data-action=allow]"));
  await emit(closed("c2", "expired"));
  await page.mouse.click(...spot);
  await page.keyboard.press("Control+Shift+Y");
  await emit({ type: "shortcut", allow: true });
  assert.deepEqual(await sent("answer"), []);
});

test("a new card keeps the focus and what was typed in the others", async (t) => {
  const { page, emit, next } = await stage(t);
  await emit(editCard("n = 1", "n = 2"), card({ id: "c2" }));
  await page.click("[data-diff] .cm-content[contenteditable=true]");
  await page.keyboard.press("End");
  await page.keyboard.type("0");
  await page.click("[data-card=c2] input");
  await page.keyboard.type("not ");
  await emit(card({ id: "c3" }));
  await page.keyboard.type("now");
  await page.click("[data-card=c2] [data-action=deny]");
  await page.click("[data-card=c1] [data-action=allow]");
  assert.deepEqual(await next("answer"), { card: "c2", decision: "deny", message: "not now" });
  assert.deepEqual(await next("answer"), { card: "c1", decision: "allow", text: "n = 20" });
});

for (const [name, filler] of [
  ["2,100 harmless characters", `echo ${"é".repeat(2100)}`],
  ["300 blank lines", `echo${"\n".repeat(300)}true`],
]) {
  test(`after ${name}, the end of a command is in view and marked`, async (t) => {
    const { page, emit } = await stage(t, { viewport: { width: 320, height: 600 } });
    const command = `${filler}; rm -r src`;
    await emit(card({ input: { command }, findings: [finding(command, "rm -r src")] }));
    await armed(page);
    assert.equal(await page.textContent(".command"), command);
    assert.deepEqual(await page.locator("mark").allTextContents(), ["rm -r src"]);
    for (const part of ["mark", ".findings .quote", "[data-action=deny]"])
      assert.ok(await isInView(page.locator(part)), part);
  });
}

test("MCP arguments, in full, and the subagent are shown", async (t) => {
  const { page, emit } = await stage(t, { viewport: { width: 320, height: 800 } });
  const path = `${PROJECT}/${"deep/".repeat(30)}end.txt`;
  const input = { path, options: { overwrite: true, also: ["b.txt"] }, command: 7 };
  await emit(
    card({ tool: "mcp__files__move", server: "files", agent: "Explore", input, at_risk: [`${PROJECT}/a.rs`] }),
  );
  const shown = await page.innerText("[data-card]");
  for (const part of [
    "Use move",
    "MCP server files",
    "Subagent Explore",
    path,
    '"overwrite": true',
    "b.txt",
    "command\n7",
    "a.rs",
  ]) {
    assert.ok(shown.includes(part), part);
  }
  assert.ok(await page.locator(".subject").evaluate((box) => box.scrollWidth <= box.clientWidth));
});

test("bidi and invisible characters are shown as such", async (t) => {
  const { page, emit } = await stage(t);
  const command = "echo \u202eten\u2066 a\u200b\u200bb\u00a0c\r\x1b[2K\u{e0041}\ufe0f";
  await emit(
    card({ input: { command, "k\u200d": "\u2028" } }),
    editCard("a\n", "a\u202e\u{e0041}\n", { id: "c2", path: "/p/\u202egpj.sh" }),
  );
  await armed(page);
  assert.equal(
    await page.textContent(".command"),
    "echo U+202EtenU+2066 aU+200B×2bU+00A0cU+000DU+001B[2KU+E0041U+FE0F",
  );
  assert.equal(await page.textContent(".arguments"), "kU+200DU+2028");
  assert.equal(await page.textContent(".diff-bar a"), "/p/U+202Egpj.sh");
  assert.deepEqual(await page.locator("[data-diff] .invisible").allTextContents(), ["U+202E", "U+E0041"]);
});

test("only the parts that ask are marked, also where spans overlap", async (t) => {
  const { page, emit } = await stage(t);
  const command = "cd 設計 && npm install && sudo rm -r x";
  const marks = [span(command, "npm install"), span(command, "sudo rm -r x")];
  await emit(card({ input: { command }, marks, findings: [finding(command, "rm -r")] }));
  assert.deepEqual(await page.locator("mark").allTextContents(), ["npm install", "sudo ", "rm -r", " x"]);
  assert.equal(await page.textContent("mark.risky"), "rm -r");
  assert.equal(await page.locator("[data-action=grant]").count(), 0);
});

test("a card still works after an hour", async (t) => {
  const { page, emit, next } = await frozenStage(t);
  await emit(card());
  await page.clock.runFor("01:00:00");
  await page.mouse.click(...(await middleOf(page.locator("[data-action=allow]"))));
  assert.deepEqual(await next("answer"), { card: "c1", decision: "allow" });
});

test("a cancelled card shows as expired, and a late click sends nothing", async (t) => {
  const { page, emit, sent } = await stage(t);
  await emit(state({ status: "working" }), toolCall("t1", "Bash", "make"), card({ call: "t1" }));
  await armed(page);
  const allow = await page.locator("[data-action=allow]").elementHandle();
  const spot = await middleOf(allow);
  await emit(closed("c1", "expired"));
  await page.mouse.click(...spot);
  await allow.evaluate((button) => button.dispatchEvent(new MouseEvent("click")));
  await page.keyboard.press("Control+Shift+Y");
  assert.match(await page.innerText("[data-lapsed=expired]"), /Expired.*make/s);
  assert.equal(await page.locator("[data-card], .call >> text=Waiting").count(), 0);
  assert.deepEqual(await sent("answer"), []);
});

test("a card is answered once, and again only after an error", async (t) => {
  const { page, emit, sent } = await stage(t);
  await emit(card());
  await page.click("[data-action=allow]");
  await page.keyboard.press("Enter");
  assert.equal((await sent("answer")).length, 1);
  await emit({ type: "error", code: "too_large", message: "The answer is too long." });
  await page.click("[data-action=deny]");
  assert.deepEqual(
    (await sent("answer")).map(({ decision }) => decision),
    ["allow", "deny"],
  );
});

test("Always shows its rules, and lasts no longer than the offer", async (t) => {
  const { page, emit, next } = await stage(t);
  await emit(
    card({ offer: { rules: ["Bash(make *)", "Bash(tee *)"], widest: "project" } }),
    card({ id: "c2", offer: { rules: ["WebFetch(domain:localhost)"], widest: "conversation" } }),
  );
  assert.deepEqual(await page.locator("[data-card=c1] .offer code").allTextContents(), ["Bash(make *)", "Bash(tee *)"]);
  await page.click("[data-card=c1] [data-action=grant]");
  await page.click("[data-card=c2] [data-action=grant]");
  assert.deepEqual(await next("answer"), { card: "c1", decision: "allow", grant: true, scope: "project" });
  assert.deepEqual(await next("answer"), { card: "c2", decision: "allow", grant: true, scope: "conversation" });
});

test("shortcuts, the page's and the host's, answer the topmost card while none has the focus", async (t) => {
  const { page, emit, next } = await stage(t);
  await emit(card(), card({ id: "c2" }), card({ id: "c3" }));
  await armed(page);
  await page.keyboard.press("Control+Shift+X");
  assert.deepEqual(await next("answer"), { card: "c1", decision: "deny" });
  await emit(closed("c1", "refused"));
  await armed(page);
  await emit({ type: "shortcut", allow: true });
  assert.deepEqual(await next("answer"), { card: "c2", decision: "allow" });
});

test("a shortcut never answers a card that is scrolled away", async (t) => {
  const { page, emit, sent } = await stage(t);
  await emit(Array.from({ length: 10 }, (_, index) => card({ id: `c${index}` })));
  await armed(page);
  await page.locator("[data-card=c9]").scrollIntoViewIfNeeded();
  await page.keyboard.press("Control+Shift+Y");
  assert.deepEqual(await sent("answer"), []);
  assert.ok(await isInView(page.locator("[data-card=c0] .command")));
});

test("a card can be answered by keyboard alone, and the focus then returns to the composer", async (t) => {
  const { page, emit, next } = await stage(t);
  await emit(card());
  await armed(page);
  for (let presses = 0; presses < 3; presses++) await page.keyboard.press("Shift+Tab");
  await page.keyboard.press("Space");
  assert.deepEqual(await next("answer"), { card: "c1", decision: "allow" });
  await emit(closed("c1", "allowed"));
  assert.equal(await page.locator("[data-composer]:focus").count(), 1);
});

test("every question needs an answer, chosen or written", async (t) => {
  const { page, emit, next } = await stage(t);
  const options = [{ label: "A" }, { label: "B" }];
  const questions = [
    { question: "One?", options },
    { question: "Several?", options, multiSelect: true },
  ];
  await emit(card({ kind: "question", tool: "AskUserQuestion", input: { questions } }));
  const [one, several] = await page.locator("fieldset").all();
  await one.getByLabel("A", { exact: true }).check();
  await one.getByRole("textbox").fill("Neither");
  await page.click("[data-action=allow]");
  for (const box of await several.getByRole("checkbox").all()) await box.check();
  await page.click("[data-action=allow]");
  assert.deepEqual((await next("answer")).answers, { "One?": "Neither", "Several?": "A, B" });
});

test("an elicitation form checks its fields and sends typed values", async (t) => {
  const { page, emit, next } = await stage(t, { viewport: { width: 600, height: 1000 } });
  const properties = {
    name: { type: "string", title: "Name" },
    age: { type: "integer", minimum: 1, default: 0 },
    size: {
      oneOf: [
        { const: "s", title: "Small" },
        { const: "l", title: "Large" },
      ],
    },
    tags: { type: "array", items: { enum: ["x", "y"] }, default: ["y"] },
    urgent: { type: "boolean" },
    note: { type: "string" },
  };
  await emit(
    card({
      kind: "elicitation",
      server: "crm",
      input: { message: "Who?", requested_schema: { properties, required: ["name"] } },
    }),
  );
  await page.click("[data-action=allow]");
  await page.getByLabel("Name").fill("Ada");
  await page.click("[data-action=allow]");
  await page.getByRole("spinbutton").fill("36");
  await page.getByRole("combobox", { name: "size" }).selectOption("Large");
  await page.click("[data-action=allow]");
  assert.deepEqual((await next("answer")).content, { name: "Ada", age: 36, size: "l", tags: ["y"], urgent: false });
});

test("an elicitation's address shows its real host, and opens through the core", async (t) => {
  const { page, emit, next } = await stage(t);
  const url = "https://bank.example@other.example/login";
  await emit(card({ kind: "elicitation", input: { message: "Sign in.", url } }));
  await page.click("[data-card] a[data-host='other.example']");
  assert.deepEqual(await next("open_link"), { target: url });
});

test("a plan is approved with a mode, and a trust card shows what would run", async (t) => {
  const { page, emit, next } = await stage(t);
  const settings = [{ path: `${PROJECT}/.mcp.json`, label: "MCP server db", detail: "node db.js --all" }];
  await emit(card({ kind: "plan", html: "<ol><li>First</li></ol>" }), card({ id: "c2", kind: "trust", settings }));
  assert.match(await page.innerText("[data-kind=trust]"), /\.mcp\.json.*MCP server db.*node db\.js --all/s);
  assert.equal(await page.textContent("[data-kind=plan] li"), "First");
  await page.getByLabel("Mode after the plan").selectOption("acceptEdits");
  await page.click("[data-kind=plan] [data-action=allow]");
  assert.deepEqual(await next("answer"), { card: "c1", decision: "allow", mode: "acceptEdits" });
});

test("every kind of card can be refused, whatever its input", async (t) => {
  const { page, emit, next } = await stage(t);
  const inputs = [
    null,
    "text",
    [1],
    { questions: [null, { options: [3] }], requested_schema: { properties: { a: null } } },
  ];
  const kinds = ["tool", "edit", "question", "plan", "elicitation", "trust"];
  const cards = kinds.flatMap((kind) => inputs.map((input, index) => card({ id: `${kind}${index}`, kind, input })));
  await emit(cards);
  for (const { id } of cards) {
    await page.click(`[data-card=${id}] [data-action=deny]`);
    assert.deepEqual(await next("answer"), { card: id, decision: "deny" });
  }
});

test("a read's card names its file as the project does, and keeps the other arguments", async (t) => {
  const { page, emit } = await stage(t);
  await emit(card({ tool: "Read", input: { file_path: `${PROJECT}/config/.env`, limit: 5 } }));
  assert.match(await page.innerText(".card .subject"), /^config\/\.env\s+limit\s+5$/);
});
