// What the page says of long, stopped and failed work, and of mentions, on the real core and the real `claude`.

import assert from "node:assert/strict";
import { test } from "node:test";

import { bash, call, fail, hold, read, say } from "../model/script.mjs";
import { claudeOf } from "../support/processes.mjs";
import { live, prompt } from "./live.mjs";
import { sharedBrowser } from "./stage.mjs";

const open = async (t, fixture) => live(t, await sharedBrowser(), fixture, { viewport: { width: 450, height: 800 } });
const flat = async (locator) => (await locator.innerText()).replace(/\s+/g, " ").trim();

async function turn({ page, host }, text) {
  await prompt(page, text);
  await host.next("turn_end");
}

/** Resumes the conversation that is open, and waits until it is drawn anew. */
async function resume({ page, host }) {
  const before = await page.locator(".prompt").first().elementHandle();
  host.send("list_conversations");
  host.send("resume", { session: (await host.next("conversations")).conversations[0].session });
  await page.waitForFunction((entry) => !entry.isConnected, before);
}

test("long output keeps its end, a cell its diff, an edited command its mark and a stopped reply its note, also when resumed", async (t) => {
  const cell = { id: "a", cell_type: "code", source: ["x = 1\n", "y = 2"], metadata: {}, outputs: [], execution_count: null };
  const files = {
    "long.sh": "seq -f 'line %g of the output of the tests' 1200; echo $1; exit $2",
    "n.ipynb": JSON.stringify({ cells: [cell], metadata: {}, nbformat: 4, nbformat_minor: 5 }),
  };
  const script = (scratch) => [
    bash("sh long.sh FAILED 1"),
    bash("sh long.sh passed 0"),
    read("n.ipynb"),
    call("NotebookEdit", { notebook_path: scratch.path("n.ipynb"), cell_id: "a", new_source: "x = 1\ny = 3" }),
    bash("touch one\ntouch two"),
    [say("The first thing to know is"), hold("never")],
  ];
  const cards = ({ input }) => (input.command?.startsWith("touch") ? { decision: "allow", command: "touch one\ntouch mine" } : "allow");
  const opened = await open(t, { files, script, cards });
  const { page, host, model } = opened;
  const row = (words) => page.locator(".call", { has: page.locator("summary", { hasText: words }) });
  await prompt(page, "Go.");
  await page.waitForSelector("text=The first thing");
  await page.keyboard.press("Escape");
  await host.seen("turn_end", { stopped: true });
  assert.match(model.results()[0].text, /FAILED\s*$/);

  const check = async () => {
    await page.waitForSelector(".reply + * >> text=Stopped before the end");
    assert.match(await flat(row("FAILED 1")), /Failed, exit 1 .*line 1200 of the output of the tests FAILED$/);
    assert.match(await flat(row("passed 0")), / passed$/);
    assert.match(await flat(row(/Edit.*n\.ipynb/)), /\+1 −1 .*- y = 2 2 \+ y = 3/);
    assert.equal(await row("touch one").getByRole("img", { name: "You changed this command" }).count(), 1);
  };
  await check();
  await row("touch one").locator("summary").click();
  assert.match(await flat(row("touch one")), /You changed it to touch one touch mine/);
  await resume(opened);
  await check();
});

test("a mention may have a line, a mistyped one says so, and earlier conversations are found by their text", async (t) => {
  const files = { "src/retry.ts": "one\ntwo\nthe third line\nfour\n" };
  const opened = await open(t, { files, script: ["It is a race between two Quinces.", "Second."] });
  const { page, model } = opened;
  await turn(opened, "Explain @src/retry.ts:3, @src/retry.js and @Override");
  assert.match(model.told(), /lines="3-3">\nthe third line\n</);
  await page.waitForSelector("[data-notice]");
  assert.match(await flat(page.locator("[data-notice]")), /^There is no file src\/retry\.js, so it was not attached\./);

  await prompt(page, "/clear");
  await page.waitForSelector(".welcome");
  await prompt(page, "Something else.");
  await page.waitForSelector(".reply >> text=Second.");
  await prompt(page, "/resume");
  await page.locator(".conversation").nth(1).waitFor();
  await page.keyboard.type("quince race");
  await page.waitForSelector(".conversation mark:text-is('race')");
  assert.match(await flat(page.locator(".conversation")), /^Explain .* It is a race between two Quinces\.$/);
  await page.keyboard.type(" third");
  await page.waitForSelector("text=No conversation has all of these words.");
});

test("an error is a plain sentence with one thing to do", async (t) => {
  const tooLong = fail(400, { message: "prompt is too long: 500000 tokens > 400000 maximum", times: 1 });
  const opened = await open(t, { script: [tooLong] });
  const { page, host, model } = opened;
  const actions = () => page.locator("[data-error] button:visible:enabled, .status-line button").allInnerTexts();
  await turn(opened, "Go.");
  await page.waitForSelector("[data-error=context_full]");
  assert.deepEqual(await actions(), ["Compact it"]);
  await page.getByRole("button", { name: "Compact it" }).click();
  await host.seen("user", { text: "/compact" });
  await host.next("turn_end");

  model.play([say("Well"), hold("never")]);
  await prompt(page, "Go on.");
  await page.waitForSelector(".reply >> text=Well");
  process.kill(claudeOf(host).id, "SIGKILL");
  await page.waitForSelector("body[data-status=stopped]");
  assert.match(await flat(page.locator("[data-error=child_exited]")), /^Claude Code has quit It was killed, .* memory\. Retry$/);
  assert.deepEqual(await actions(), ["Retry"]);

  await page.evaluate((reason) => {
    window.countersign.receive([JSON.stringify({ v: 1, type: "link_refused", reason })]);
  }, `cannot open ${opened.scratch.path("src/a.rs")}: it is gone`);
  assert.equal(await page.getByRole("alert").innerText(), "Cannot open src/a.rs: it is gone.");
});
