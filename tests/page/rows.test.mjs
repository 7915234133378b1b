// The transcript's rows, on the real core and the real `claude`.

import assert from "node:assert/strict";
import { test } from "node:test";

import { agent, bash, call, edit, read, think, write } from "../model/script.mjs";
import { claudeOf } from "../support/processes.mjs";
import { finishedCall, result, text, toolCall } from "./events.mjs";
import { live, prompt } from "./live.mjs";
import { sharedBrowser, stage } from "./stage.mjs";

const NARROW = { viewport: { width: 450, height: 800 } };

const row = (page, words) => page.locator(".call", { has: page.locator("> details > summary", { hasText: words }) });
const flat = async (locator) => (await locator.innerText()).replace(/\s+/g, " ").trim();

test("rows say what came of each call, and say it again when the conversation is resumed", async (t) => {
  const options = ["Red", "Blue"].map((label) => ({ label, description: label }));
  const script = [
    [read("a.txt"), bash("ls")],
    [think("One more."), read("b.txt")],
    bash("sh fail.sh"),
    edit("a.txt", "two", "TWO"),
    edit("b.txt", "absent", "x"),
    call("NoSuchTool"),
    call("AskUserQuestion", { questions: [{ question: "Colour?", header: "Look", options, multiSelect: false }] }),
    ["One", "Two"].map((subject) => call("TaskCreate", { subject, description: subject })),
    call("TaskUpdate", { taskId: "1", status: "completed" }),
    agent("Write the note", [write("note.txt", "a\nb\n"), "It is written."]),
    bash("touch refused"),
    "Finished.",
  ];
  const cards = ({ kind, tool, input }) => {
    if (kind === "question") return { decision: "allow", answers: { "Colour?": "Ochre" } };
    if (tool === "Edit") return { decision: "allow", text: "one\nmine\nalso mine\nthree\n" };
    return input.command === "touch refused" ? "deny" : "allow";
  };
  const files = { "a.txt": "one\ntwo\nthree\n", "b.txt": "b\n", "fail.sh": "echo 1 test failed; exit 3" };
  const fixture = { script, cards, files, env: { CLAUDE_CODE_ENABLE_TODO_TOOLS: "1" } };
  const { page, host } = await live(t, await sharedBrowser(), fixture, NARROW);
  await prompt(page, `Go.${"\nAnd more.".repeat(30)}`);

  const check = async () => {
    await page.waitForSelector(".reply >> text=Finished.");
    assert.match(await flat(row(page, "sh fail.sh")), /Failed, exit 3 1 test failed$/);
    assert.match(await flat(row(page, /Edit.*a\.txt/)), /\+2 −1 .*- two 2 \+ mine 3 \+ also mine/);
    assert.match(await flat(row(page, /Edit.*b\.txt/)), /Rejected by Claude Code String to replace not found/);
    assert.match(await flat(row(page, "NoSuchTool")), /Rejected by Claude Code No such tool/);
    assert.equal(await flat(row(page, "Question")), "Question Colour? Ochre");
    assert.equal(await flat(row(page, "To do")).then((text) => text.replace("Two One", "One Two")), "To do 1 of 2 One Two");
    assert.doesNotMatch(await page.innerText(".entries"), /Allowed by|by Countersign|tool_use_error/);
  };
  await check();
  assert.equal(await flat(page.locator(".reads")), "Read 2 files, 1 lookup a.txt, b.txt");
  assert.match(await flat(row(page, "touch refused")), /Refused by you$/);

  await row(page, "Write the note").locator("summary").first().click();
  assert.match(await flat(row(page, "note.txt")), /new \+2/);
  assert.equal(await row(page, "Write the note").locator(".output").innerText(), "It is written.");

  const height = async () => (await page.locator(".prompt").boundingBox()).height;
  const folded = await height();
  await page.click(".prompt >> text=Show all");
  assert.ok((await height()) > 3 * folded);

  await host.seen("turn_end");
  host.send("list_conversations");
  const { conversations } = await host.next("conversations");
  const before = await page.locator(".prompt").elementHandle();
  host.send("resume", { session: conversations[0].session });
  await page.waitForFunction((prompt) => !prompt.isConnected, before);
  await check();
});

test("a running command shows its output and time, and Stop and a crash are named as such", async (t) => {
  const script = [bash("echo compiling; sleep 600"), bash("touch waits"), bash("sleep 601")];
  const cards = ({ input }) => (input.command === "touch waits" ? undefined : "allow");
  const { page, host } = await live(t, await sharedBrowser(), { script, cards }, NARROW);
  const stop = async () => {
    await page.press("[data-composer]", "Escape");
    await host.next("turn_end");
    await page.waitForSelector("body[data-status=idle]");
  };
  await prompt(page, "Build.");
  await row(page, "sleep 600").locator(".glimpse", { hasText: "compiling" }).waitFor();
  await row(page, "sleep 600").locator(".outcome", { hasText: /\d s/ }).waitFor();
  await stop();
  assert.match(await flat(row(page, "sleep 600")), /Stopped compiling$/);

  await prompt(page, "Touch.");
  await page.waitForSelector("[data-card]");
  await stop();
  assert.match(await flat(row(page, "touch waits")), /Stopped$/);

  await prompt(page, "Sleep.");
  await host.seen("decision", { summary: "sleep 601" });
  process.kill(claudeOf(host).id, "SIGKILL");
  await row(page, "sleep 601").getByText("Claude Code crashed").waitFor();
  assert.doesNotMatch(await page.innerText(".entries"), /Refused by|Request interrupted/);
});

test("reads fold into one row in whatever order they end, and a failed one stays apart", async (t) => {
  const { page, emit } = await stage(t);
  await emit([..."abcde"].map((name) => toolCall(name, "Read", name)));
  await emit([..."cdab"].map((name) => result(name, "")), result("e", "No such file.", { failed: true }));
  assert.deepEqual(await page.locator(".reads > summary").allTextContents(), ["Read 4 filesa, b, c, d"]);
  assert.ok(await page.isVisible("text=No such file."));
});

test("a subagent that has ended no longer goes on in the background", async (t) => {
  const script = [agent("Look around", ["Seen it."], { run_in_background: true }), "Started.", "Noted."];
  const { page } = await live(t, await sharedBrowser(), { script }, NARROW);
  await prompt(page, "Go.");
  await page.waitForSelector(".task-end");
  await row(page, "Look around").locator("summary").first().click();
  assert.match(await flat(row(page, "Look around")), /Seen it\./);
  assert.doesNotMatch(await flat(row(page, "Look around")), /goes on|Background/);
});

test("a background row lasts until its task ends", async (t) => {
  const { page, emit } = await stage(t);
  await emit(toolCall("dev", "Bash", "npm start"), result("dev", "", { end: "background" }), { type: "turn_end", turn: 1 });
  await emit({ type: "output", call: "dev", text: "port in use\n" });
  assert.equal(await flat(row(page, "npm start")), "Bash npm start Background port in use");
  await emit({ type: "task_ended", end: "failed", task: { id: "1", call: "dev", kind: "command", description: "Serve", since: 0 } });
  assert.equal(await flat(row(page, "npm start")), "Bash npm start Failed port in use");
});

test("in a code block an emoji has no badge, and a stray selector has", async (t) => {
  const { page, emit } = await stage(t);
  await emit(text("<pre><code>⚠️ 👩‍💻 1️⃣ a\ufe0f</code></pre>"));
  assert.deepEqual(await page.locator(".invisible").allTextContents(), ["U+FE0F"]);
});

test("a failure is named even when a pipe hides its exit code, and a count of zero is none", async (t) => {
  const { page, emit } = await stage(t, NARROW);
  const cases = [
    ["npx vitest run | tail", " Tests  1 failed | 3 passed (4)\n Start at 10:00\n Duration 1.2s", /Reports a failure Tests 1 failed/],
    ["cargo test 2>&1 | tail -3", "test result: FAILED. 3 passed; 1 failed", /Reports a failure/],
    ["npx tsc; echo done", "a.ts(1,1): error TS2304: Cannot find name\ndone", /Reports a failure a.ts/],
    ["go test ./... || true", "--- FAIL: TestA\n1\n2\n3\n4\n5\n6", /Reports a failure --- FAIL: TestA … 4 5 6$/],
    ["cargo test | tail", "test result: ok. 4 passed; 0 failed", /tail test result: ok/],
    ["mvn test | tail", "Tests run: 4, Failures: 0, Errors: 0", /tail Tests run/],
    ["node expected.mjs", "error: as expected", /mjs error: as expected$/],
  ];
  for (const [command, output, shown] of cases) {
    await emit(finishedCall(command, "Bash", command, "user", output));
    assert.match(await flat(page.locator(".call").last()), shown);
  }
});

test("of an output that claude has cut short, the end that was seen while it ran is kept", async (t) => {
  const { page, emit } = await stage(t, NARROW);
  await emit(toolCall("t", "Bash", "make"), { type: "output", call: "t", text: "ne 8\nline 9\nFAILED upload\n" });
  await emit(result("t", `Exit code 1\n${"an early line\n".repeat(700)}an ea`, { failed: true, exit_code: 1 }));
  assert.match(await flat(row(page, "make")), /line 9 FAILED upload$/);
  await page.click(".call summary");
  assert.match(await page.textContent(".output"), /^Exit code 1\n[^]*FAILED upload\n$/);
});
