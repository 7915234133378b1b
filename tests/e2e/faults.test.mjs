// What goes wrong gives a clear error, and never an allow.

import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { bash, fail, hold, think, write } from "../model/script.mjs";
import { RESULT, fakeClaude, hook, received, request } from "../support/fake-claude.mjs";
import { converse } from "../support/host.mjs";
import { eventually } from "../support/journal.mjs";
import { claudeOf } from "../support/processes.mjs";
import { CLAUDE } from "../support/scratch.mjs";

const prompted = [hook("UserPromptSubmit"), { wait: "UserPromptSubmit" }];
const touch = hook("PreToolUse", { tool_name: "Bash", tool_input: { command: "touch a" }, tool_use_id: "c1" });
const responses = (scratch) => received(scratch).flatMap(({ response }) => response ?? []);

describe("faults", { concurrency: 3 }, () => {
  test("a claude that never answers is stopped by the watchdog", async (t) => {
    const { host } = await converse(t, fakeClaude({ ignores: ["initialize"] }));
    assert.match((await host.next("error", { code: "timeout" })).message, /initialize/);
    await host.seen("state", { status: "stopped" });
  });

  test("a missing claude is named, and found once it is there", async (t) => {
    const { host, scratch } = await converse(t, { claude: (s) => s.path("~/claude") });
    assert.match((await host.next("error", { code: "claude_missing" })).message, /home\/claude/);
    await host.turn();
    scratch.write({ "~/claude": `#!/bin/sh\nexec '${CLAUDE}' "$@"\n` });
    await host.turn();
    assert.match(host.html(), /Done/);
  });

  test("a claude that is too old is refused, with how to update", async (t) => {
    const { host, scratch } = await converse(t, fakeClaude({ version: "2.0.14" }));
    await host.turn();
    assert.match((await host.next("error", { code: "claude_too_old" })).message, /2\.0\.14.*claude update/);
    assert.deepEqual(received(scratch), []);
  });

  test("a refused key is a sign-in error, also while claude would retry", async (t) => {
    for (const retries of ["0", undefined]) {
      const { host } = await converse(t, { script: [fail(401)], env: { CLAUDE_CODE_MAX_RETRIES: retries } });
      await host.turn();
      assert.deepEqual(host.all("error").map(({ code }) => code), ["signed_out"]);
    }
  });

  test("an error of the model's service is shown once", async (t) => {
    const { host } = await converse(t, { script: [fail(400, { message: "Too many quinces." })] });
    await host.turn();
    assert.deepEqual(host.all("error").map(({ code, message }) => [code, /quinces/.test(message)]), [["model_failed", true]]);
  });

  test("when claude dies the card expires, and one request resumes the conversation", async (t) => {
    const { host, model, scratch } = await converse(t, { script: ["Noted.", write("made", "x")] });
    await host.turn("Remember quince");
    await eventually(async () => {
      host.send("list_conversations");
      return (await host.next("conversations")).conversations.length;
    });
    host.prompt();
    const card = await host.next("card");
    process.kill(claudeOf(host).id, "SIGKILL");
    await host.next("error", { code: "child_exited" });
    await host.seen("card_closed", { id: card.id, end: "expired" });
    await host.seen("state", { status: "stopped" });
    host.answer(card, "allow");
    await host.next("error", { code: "invalid_request" });

    host.send("resume");
    await eventually(() => host.state.status === "idle");
    await host.turn();
    assert.match(JSON.stringify(model.requests.findLast(({ lane }) => lane === "main").body), /quince/);
    assert.ok(!scratch.exists("made"));
  });

  test("a claude that exits is quoted, and each of its calls is refused", async (t) => {
    const calls = { type: "assistant", message: { content: ["c1", "c2"].map((id) => ({ type: "tool_use", id, name: "Bash" })) } };
    const { host } = await converse(t, fakeClaude({ steps: [...prompted, calls, touch, { exit: 3 }] }));
    await host.turn();
    assert.match(host.all("error", { code: "child_exited" })[0].message, /exit code 3\. It said: .*out of cheese/);
    assert.deepEqual(host.all("decision").map(({ call, outcome }) => `${call} ${outcome}`), ["c1 deny", "c2 deny"]);
  });

  test("a claude without our hooks is stopped as the model begins", async (t) => {
    const files = { "~/bare": `#!/bin/sh\nexec '${CLAUDE}' --bare "$@"\n` };
    const { host } = await converse(t, { files, claude: (s) => s.path("~/bare"), script: [[hold("never"), bash("ls")]] });
    await host.turn();
    assert.deepEqual(host.all("error").map(({ code }) => code), ["hooks_bypassed"]);
    await eventually(() => !claudeOf(host));
  });

  test("unknown frames pass, and an unknown or malformed request gets an error", async (t) => {
    const odd = [request("new", { subtype: "teleport" }), hook("PreToolUse", { tool_name: 7 }, "bad")];
    const steps = [...prompted, { type: "hologram" }, "not json", ...odd, { wait: "new" }, { wait: "bad" }, RESULT];
    const { host, scratch } = await converse(t, fakeClaude({ steps }));
    await host.turn();
    assert.deepEqual(responses(scratch).map(({ subtype }) => subtype), ["success", "error", "error"]);
    assert.deepEqual(host.all("error").map(({ message }) => /cannot be read/.test(message)), [true]);
  });

  test("a call that claude withdraws expires, and gets no answer", async (t) => {
    const cancel = { type: "control_cancel_request", request_id: "PreToolUse" };
    const form = request("form", { subtype: "elicitation", mcp_server_name: "notes", message: "Go on?" });
    const { host, scratch } = await converse(t, fakeClaude({ steps: [...prompted, touch, form, { wait: "form" }, cancel, RESULT] }));
    host.prompt();
    const card = await host.next("card", { kind: "tool" });
    host.answer(await host.next("card", { kind: "elicitation" }), "deny");
    await host.seen("card_closed", { id: card.id, end: "expired" });
    host.answer(card, "allow");
    await host.next("error", { code: "invalid_request" });
    assert.deepEqual(responses(scratch).map(({ request_id: id }) => id), ["UserPromptSubmit", "form"]);
  });

  test("a frame past the limit ends the child", async (t) => {
    const { host } = await converse(t, fakeClaude({ steps: [...prompted, { flood: (128 << 20) + 1 }] }));
    await host.turn();
    assert.deepEqual(host.all("error").map(({ code }) => code), ["too_large"]);
  });

  test("a bad host message gets its code, and the card still waits", async (t) => {
    const { host, scratch } = await converse(t, { script: [bash("touch made")] });
    host.prompt();
    const card = await host.next("card");
    const allow = { type: "answer", card: card.id, decision: "allow" };
    for (const [line, code] of [
      ["{", "invalid_request"],
      [JSON.stringify({ v: 2, ...allow }), "unsupported_protocol"],
      [JSON.stringify({ v: 1, ...allow, decision: "yes" }), "invalid_request"],
      [JSON.stringify({ v: 1, ...allow, text: "no diff here" }), "invalid_request"],
      [JSON.stringify({ v: 1, ...allow, message: "x".repeat(32 << 20) }), "too_large"],
    ]) {
      host.sendLine(line);
      assert.equal((await host.next("error")).code, code);
    }
    assert.deepEqual([host.all("decision"), scratch.exists("made")], [[], false]);
    host.answer(card, "allow");
    await host.next("turn_end");
    assert.ok(scratch.exists("made"));
  });

  test("a viewer that stalls does not hold the child up, and catches up", async (t) => {
    const note = { type: "system", subtype: "informational", content: "x".repeat(10_000) };
    const steps = [...prompted, ...Array(4000).fill(note), hook("ConfigChange", { source: "skills" }), touch];
    const { host, scratch } = await converse(t, fakeClaude({ steps }));
    host.process.stdout.pause();
    host.prompt();
    await eventually(() => responses(scratch).length === 2);
    host.process.stdout.resume();
    await host.seen("reset");
    await host.seen("card");
    assert.ok(host.all("notice").length < 4000);
  });

  test("with a damaged store every write asks, and the store is left as it is", async (t) => {
    const store = "~/.local/share/countersign/store.sqlite";
    const files = { [store]: "not a database ".repeat(500) };
    const { host, scratch } = await converse(t, { files, mode: "bypassPermissions", cards: "allow", script: [bash("ls"), write("a", "x")] });
    await host.turn();
    assert.match(host.all("error", { code: "store" })[0].message, /store\.sqlite/);
    assert.deepEqual(host.all("card").map(({ reason }) => /could not be undone/.test(reason)), [true]);
    assert.deepEqual([scratch.read("a"), scratch.read(store)], ["x", files[store]]);

    const committing = await converse(t, { scratch, cards: "deny", script: [bash("git commit -am x")] });
    await committing.host.turn();
    assert.match(committing.host.all("card")[0].notes.join(), /not known whether .* reviewed.*store\.sqlite/);
  });
});

describe("runaways", { concurrency: 2 }, () => {
  test("the third identical call asks, and can be granted for the conversation", async (t) => {
    const cards = () => ({ decision: "allow", grant: true });
    const { host } = await converse(t, { mode: "bypassPermissions", cards, script: Array(5).fill(bash("echo same")) });
    await host.turn();
    assert.deepEqual(host.all("card").map(({ findings, offer }) => [findings[0].category, offer.widest]), [["loop", "conversation"]]);
    assert.deepEqual(host.all("decision").map(({ by }) => by === "user"), [false, false, true, false, false]);
  });

  test("failed calls warn at every third, and stop the turn at the tenth", async (t) => {
    const script = [...Array.from({ length: 10 }, (_, index) => bash(`ls missing-${index}`)), [hold("never"), bash("touch made")]];
    const { host } = await converse(t, { mode: "bypassPermissions", script });
    await host.turn();
    assert.deepEqual(host.all("notice", { code: "failures" }).map(({ message }) => parseInt(message)), [3, 6, 9, 10]);
  });

  test("thinking that repeats itself is pointed out", async (t) => {
    const { host } = await converse(t, { script: [[think("I should look at the configuration file once more. ".repeat(4)), "Ok."]] });
    await host.turn();
    assert.equal(host.all("notice", { code: "repetition" }).length, 1);
  });
});
