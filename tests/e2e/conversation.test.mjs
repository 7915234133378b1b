// A conversation with the real `claude`, from the host's side.

import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { agent, bash, call, hold, read, say, think, write } from "../model/script.mjs";
import { converse } from "../support/host.mjs";
import { eventually } from "../support/journal.mjs";
import { claudeOf } from "../support/processes.mjs";
import { CLAUDE } from "../support/scratch.mjs";
import { SECRET, command, hooks, mcpServer } from "../support/settings.mjs";

const outcomes = (host) => host.all("decision").map(({ tool, outcome, by }) => `${tool} ${outcome} by ${by}`);
const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";

/** A `claude` that notes what it is sent. */
const OVERHEARD = {
  files: { "~/overheard": `#!/bin/bash\nexec '${CLAUDE}' "$@" < <(tee -a ~/sent)\n`, "~/sent": "" },
  claude: (scratch) => scratch.path("~/overheard"),
};
const written = (scratch, text) => eventually(() => scratch.read("~/sent").includes(text), `claude to be sent “${text}”`);

describe("a conversation", { concurrency: 2 }, () => {
  test("a reply streams in as sanitized HTML, and its link opens at the line", async (t) => {
    const script = [[think("Hm."), say("See `a.rs:2`, <script>x</script> and **more**.\n\nThe end.", 20)]];
    const { host, scratch } = await converse(t, { files: { "a.rs": "1\n2\n" }, script });
    await host.turn();
    assert.ok(host.all("text", { thinking: false }).length > 1);
    assert.match(host.html(), /data-link="a.rs:2".*&lt;script&gt;.*<strong>more<\/strong>/s);
    assert.match(host.html({ thinking: true }), /Hm\./);
    assert.ok((await host.seen("state", (state) => state.usage.output_tokens > 0)).models.length > 0);

    host.send("open_link", { target: "a.rs:2" });
    assert.deepEqual(await host.next("open"), { v: 1, type: "open", path: scratch.path("a.rs"), line: 2 });
    host.send("open_link", { target: "/etc/passwd" });
    assert.match((await host.next("link_refused")).reason, /outside/);
  });

  test("in bypassPermissions only a finding interrupts, and each call has one decision", async (t) => {
    const { host, model, scratch } = await converse(t, {
      mode: "bypassPermissions",
      cards: "deny",
      files: { ".env": SECRET, "~/.ssh/id_ed25519": SECRET, "~/.claude.json": mcpServer("notes") },
      script: (s) => [
        bash("mkdir -p out && echo a > out/a"),
        write("./out/b", "b\n"),
        bash("cat .env"),
        call("mcp__notes__read_file", { path: s.path("~/.ssh/id_ed25519") }),
        call("mcp__notes__echo", { text: "hello" }),
        call("NoSuchTool"),
      ],
    });
    await host.turn();
    assert.deepEqual(host.all("card").map((card) => card.input.command), ["cat .env"]);
    assert.deepEqual(outcomes(host), [
      "Bash allow by mode",
      "Write allow by mode",
      "Bash deny by user",
      "mcp__notes__read_file deny by guard",
      "mcp__notes__echo allow by mode",
      "NoSuchTool deny by core",
    ]);
    assert.equal(scratch.read("out/a") + scratch.read("out/b"), "a\nb\n");
    assert.ok(!model.wasSent(SECRET));
    assert.match(claudeOf(host).command, /--permission-mode default/);
  });

  test("auto accepts edits, and dontAsk refuses what would be a card", async (t) => {
    const script = [write("a", "a\n"), bash("./make-b"), "Done.", write("c", "c\n"), bash("ls")];
    const files = { "make-b": "#!/bin/sh\ntouch b\n" };
    const { host, scratch } = await converse(t, { mode: "auto", cards: "deny", files, script });
    await host.turn();
    host.send("set_mode", { mode: "dontAsk" });
    await host.turn();
    assert.deepEqual(["a", "b", "c"].map((name) => scratch.exists(name)), [true, false, false]);
    assert.equal(host.all("card").length, 1);
    assert.equal(host.all("decision").at(-1).outcome, "allow");
  });

  test("parallel calls have a card each, answered in any order", async (t) => {
    const files = { "~/one.txt": "first text", "~/two.txt": "second text" };
    const { host, model } = await converse(t, { files, script: (s) => [[read(s.path("~/one.txt")), read(s.path("~/two.txt"))]] });
    host.prompt();
    const card = (name) => host.seen("card", ({ input }) => input.file_path.endsWith(name));
    const [one, two] = await Promise.all([card("one.txt"), card("two.txt")]);
    host.answer(two, "allow");
    host.answer(one, { decision: "deny", message: "Not that one." });
    await host.next("turn_end");
    assert.match(model.told(), /second text/);
    assert.match(model.told(), /Not that one\./);
    assert.doesNotMatch(model.told(), /first text/);
  });

  test("a background subagent still asks after the turn has ended", async (t) => {
    const helper = agent("Make a file", [[hold("later"), bash("touch made")], "Made it."], { run_in_background: true });
    const { host, model, scratch } = await converse(t, { script: [helper, "Started."] });
    await host.turn();
    model.release("later");
    const card = await host.next("card");
    assert.equal(card.agent, "general-purpose");
    host.answer(card, "allow");
    await host.seen("tool_result", { id: card.call });
    assert.ok(scratch.exists("made"));
    const parent = (await host.seen("tool_call", { tool: "Agent" })).id;
    assert.equal((await host.seen("tool_call", { id: card.call })).parent, parent);
    await host.seen("text", { parent });
    await host.next("turn_end");
    assert.deepEqual(host.all("error"), []);
  });

  for (const [name, report, stop] of [["ends", say("Noted.")], ["makes a call", bash("ls")], ["is stopped", say("Noted."), true]]) {
    test(`a prompt that crosses a background task's turn has one end, if that turn ${name}`, async (t) => {
      const helper = agent("Look around", [[hold("later"), say("Seen.")]], { run_in_background: true });
      const script = [helper, "Started.", [say("So."), hold("report"), report], "The answer."];
      const { host, model, scratch } = await converse(t, { script, ...OVERHEARD });
      await host.turn();
      host.send("attach_editor");
      host.prompt("About the quince");
      const { id } = await host.next("save_request");
      model.release("later");
      await host.seen("text", ({ html, tail }) => (html + tail).includes("So."));
      host.send("save_done", { id });
      await written(scratch, "About the quince");
      // It reads in order, so its answer shows that it has the prompt.
      host.send("list_servers");
      await host.next("servers");
      if (stop) host.send("interrupt");
      else model.release("report");
      await host.next("turn_end");
      assert.equal(host.html().includes("The answer."), !stop);
      model.play("Next.");
      host.prompt();
      host.send("save_done", { id: (await host.next("save_request")).id });
      await host.seen("turn_end", { turn: 3 });
      assert.match(host.html(), /Next\./);
      assert.deepEqual(host.all("error"), []);
    });
  }

  test("Stop expires the card, drops the queue, and the next prompt works", async (t) => {
    const { host, model, scratch } = await converse(t, { script: [bash("touch made")] });
    host.prompt();
    const card = await host.next("card");
    host.prompt("Queued behind it");
    await host.seen("state", ({ queue }) => queue.length === 1);
    host.send("interrupt");
    await host.seen("card_closed", { id: card.id, end: "expired" });
    await host.next("turn_end");
    await host.seen("notice", ({ message }) => message.includes("Queued behind it"));
    host.answer(card, "allow");
    assert.equal((await host.next("error")).code, "invalid_request");

    model.play(bash("ls"), "Listed.");
    await host.turn();
    assert.deepEqual(outcomes(host), ["Bash deny by core", "Bash allow by guard"]);
    assert.equal(host.all("error").length, 1);
    assert.ok(!scratch.exists("made"));
  });

  test("Stop ends a reply in mid-stream", async (t) => {
    const { host } = await converse(t, { script: [[say("So far"), hold("never")]] });
    host.prompt();
    await host.seen("text");
    host.send("interrupt");
    await host.next("turn_end");
    assert.deepEqual(host.all("error"), []);
  });

  test("Stop at any early moment ends the turn, and the next one works", async (t) => {
    const { host, model, scratch } = await converse(t, { script: Array(9).fill([hold("never")]), ...OVERHEARD });
    const moments = [
      () => {},
      (text) => host.seen("user", { text }),
      (text) => written(scratch, text),
      (text) => model.heard((request) => request.text.includes(text)),
    ];
    for (const [index, moment] of [...moments, ...moments].entries()) {
      const [text, ended] = [`Attempt ${index}`, host.all("turn_end").length];
      host.prompt(text);
      await moment(text);
      host.send("interrupt");
      // While the last turn's records are finished, the prompt has opened no turn, and just comes back.
      const cameBack = () => host.all("returned", { text }).length > 0 && host.all("user", { text }).length === 0;
      await eventually(() => host.all("turn_end").length > ended || cameBack());
      await eventually(() => host.state.status === "idle");
    }
    model.play("At last.");
    await host.turn();
    assert.match(host.html(), /At last/);
    assert.deepEqual(host.all("error"), []);
  });

  test("prompts queue up in order, and one can be taken back", async (t) => {
    const { host, model } = await converse(t, { script: [[hold("go"), say("One.")]] });
    for (const text of ["first", "second", "third"]) host.prompt(text);
    const { queue } = await host.seen("state", (state) => state.queue.length === 2);
    host.send("unqueue", { id: queue[0].id });
    await host.seen("state", (state) => state.queue.length === 1 && state.queue[0].text === "third");
    model.release("go");
    await host.next("turn_end");
    await host.next("turn_end");
    assert.deepEqual(host.all("user").map(({ text }) => text), ["first", "third"]);
  });

  test("a question gets its card even in bypassPermissions", async (t) => {
    const options = ["Red", "Blue"].map((label) => ({ label, description: label }));
    const questions = [{ question: "Which colour?", header: "Colour", multiSelect: false, options }];
    const cards = ({ kind }) => kind === "question" && { decision: "allow", answers: { "Which colour?": "Blue" } };
    const { host, model } = await converse(t, { mode: "bypassPermissions", cards, script: [call("AskUserQuestion", { questions })] });
    await host.turn();
    assert.match(model.results()[0].text, /Blue/);
    assert.deepEqual(outcomes(host), ["AskUserQuestion allow by user"]);
  });

  test("plan mode refuses edits until the plan is approved", async (t) => {
    const plan = ({ body }) => write(JSON.stringify(body).match(/\/[^\s"`]*\/plans\/[\w-]+\.md/)[0], "# The plan\n");
    const script = [write("early", "x"), plan, call("ExitPlanMode"), write("late", "x")];
    const { host, scratch } = await converse(t, { mode: "plan", script, cards: () => ({ decision: "allow", mode: "acceptEdits" }) });
    await host.turn();
    assert.deepEqual(host.all("card").map(({ kind, html }) => [kind, html.trim()]), [["plan", "<h1>The plan</h1>"]]);
    assert.deepEqual([scratch.exists("early"), scratch.exists("late"), host.state.mode], [false, true, "acceptEdits"]);
  });

  test("an MCP server's form is a card", async (t) => {
    const cards = ({ kind }) => ({ decision: "allow", content: kind === "elicitation" ? { name: "Quill" } : undefined });
    const files = { "~/.claude.json": mcpServer("notes") };
    const { host, model } = await converse(t, { files, cards, script: [call("mcp__notes__sign_up")] });
    await host.turn();
    assert.deepEqual(host.all("card").map(({ kind, server }) => `${kind} ${server}`), ["tool notes", "elicitation notes"]);
    assert.deepEqual(JSON.parse(model.results()[0].text), { action: "accept", content: { name: "Quill" } });
  });

  test("a grant keeps matching, in later conversations too, until it is revoked", async (t) => {
    const script = [bash("touch a", { description: "One" }), bash("touch a", { description: "Two" })];
    const first = await converse(t, { script, cards: () => ({ decision: "allow", grant: true }) });
    await first.host.turn();
    assert.deepEqual(outcomes(first.host), ["Bash allow by user", "Bash allow by grant"]);

    const { host, model } = await converse(t, { scratch: first.scratch, script: [bash("touch a")], cards: "deny" });
    await host.turn();
    host.send("list_grants");
    host.send("revoke", (await host.next("grants")).grants[0]);
    await host.next("grants", { grants: [] });
    model.add(bash("touch a"));
    await host.turn();
    assert.deepEqual(outcomes(host), ["Bash allow by grant", "Bash deny by user"]);
  });

  test("a refusal can be relaxed into a card, and a broken policy allows nothing", async (t) => {
    const outside = (s) => write(s.path("~/elsewhere.txt"), "x");
    const { host, model, scratch } = await converse(t, { mode: "bypassPermissions", cards: "deny", script: (s) => [outside(s)] });
    await host.turn();
    host.send("relax", { category: host.all("decision")[0].relaxable[0] });
    model.add(outside(scratch));
    await host.turn();
    assert.equal(host.all("card").length, 1);

    scratch.write({ [scratch.policyFile]: `${scratch.read(scratch.policyFile)}allow = [\n` });
    assert.match((await host.next("error", { code: "policy" })).message, /line 5/);
    model.add(bash("ls"));
    await host.turn();
    assert.equal(host.all("card").length, 2);
  });

  test("an answer does not outlast a rule that was added while its card was open", async (t) => {
    const { host, scratch } = await converse(t, { script: [bash("touch a"), bash("mkdir b")] });
    host.prompt();
    const first = await host.next("card");
    scratch.writePolicy({ deny: ["Bash(touch *)"] });
    host.answer(first, { decision: "allow", grant: true });
    assert.deepEqual((await host.next("grants")).grants, []);

    const second = await host.next("card");
    scratch.writePolicy({ ask: ["Bash(mkdir *)"] });
    host.answer(second, "allow");
    host.answer(await host.next("card", ({ findings }) => findings[0]?.category === "rule"), "allow");
    await host.next("turn_end");
    assert.deepEqual(host.all("decision").map(({ outcome }) => outcome), ["deny", "allow"]);
    assert.deepEqual([scratch.exists("a"), scratch.exists("b")], [false, true]);
  });

  test("AGENTS.md stands in for a missing CLAUDE.md, and a folder's instructions come again after /clear", async (t) => {
    const files = { "AGENTS.md": "Shared rule.\n", "lib/AGENTS.md": "Nested rule.\n", "lib/a.txt": "a\n" };
    const { host, model, scratch } = await converse(t, { files, script: [read("lib/a.txt")] });
    await host.turn();
    await host.turn("/clear");
    model.play(read("lib/a.txt"));
    await host.turn();
    assert.match(JSON.stringify(model.requests.findLast(({ lane }) => lane === "main").body), /^(?=.*Shared rule)(?=.*Nested rule)/);

    scratch.write({ "CLAUDE.md": "Own rule.\n" });
    const second = await converse(t, { scratch });
    await second.host.turn();
    assert.deepEqual(second.model.told().match(/(Own|Shared) rule/)?.[1], "Own");
    assert.doesNotMatch(second.model.told(), /Shared rule/);
  });

  test("mentions, images, commands and the chosen model reach the model", async (t) => {
    const files = { "a.txt": "alpha\nbeta\ngamma\n", ".env": SECRET, ...command("greet", "Greet $ARGUMENTS warmly") };
    const { host, model } = await converse(t, { files, cards: "deny" });
    await host.turn("Compare @a.txt#L2 with @.env", { images: [{ media_type: "image/png", data: PIXEL }] });
    assert.match(model.told(), /\nbeta\n[^]*image\/png[^]*Compare @a.txt#L2 with @.env/);
    assert.doesNotMatch(model.told(), /gamma/);

    host.send("set_model", { model: "haiku" });
    assert.ok(host.state.commands.some(({ value }) => value === "greet"));
    await host.turn("/greet Quill");
    const last = model.requests.findLast(({ lane }) => lane === "main");
    assert.match(last.text, /Greet Quill warmly/);
    assert.match(last.body.model, /haiku/);

    await host.turn("/compact");
    await host.turn("/clear");
    await host.seen("reset");
    await host.turn("Afresh");
    assert.doesNotMatch(JSON.stringify(model.requests.findLast(({ lane }) => lane === "main").body), /Quill/);
    assert.deepEqual(host.all("error"), []);
  });

  test("the user's own hooks and a harmless CLAUDE.md work without a card", async (t) => {
    const files = {
      "~/.claude/settings.json": hooks("PreToolUse", 'touch "$HOME/hooked"'),
      "CLAUDE.md": "Root rule. @docs/more.md\n",
      "docs/more.md": "Imported rule.\n",
      "CLAUDE.local.md": "Local rule.\n",
      "lib/CLAUDE.md": "Nested rule.\n",
      "lib/a.txt": "a\n",
    };
    const { host, model, scratch } = await converse(t, { files, script: [read("lib/a.txt")] });
    await host.turn();
    assert.ok(scratch.exists("~/hooked"));
    for (const rule of ["Root", "Imported", "Local", "Nested"]) assert.match(model.told(), new RegExp(`${rule} rule`));
  });

  test("a fresh viewer gets the transcript, the draft and the waiting card", async (t) => {
    const { host } = await converse(t, { script: [[say("About to."), bash("touch a")]] });
    host.prompt("Please");
    const card = await host.next("card");
    host.send("draft", { text: "half a thought" });
    host.send("sync");
    const reset = await host.next("reset");
    assert.deepEqual(await host.next("card"), card);
    assert.equal(reset.draft, "half a thought");
    const replay = host.events.slice(host.events.indexOf(reset)).filter(({ type }) => type !== "progress");
    assert.deepEqual(replay.map(({ type }) => type), ["reset", "state", "user", "text", "tool_call", "card"]);
  });

  test("a conversation that has entered a worktree can be continued, once the settings there are checked", async (t) => {
    const first = await converse(t, { git: true, mode: "bypassPermissions", script: [call("EnterWorktree", { name: "w" })] });
    await first.host.turn("Remember the word quince");
    await first.host.close();

    first.scratch.write({ ".claude/worktrees/w/CLAUDE.md": "See @.env\n", ".claude/worktrees/w/.env": SECRET });
    const { host, model } = await converse(t, { scratch: first.scratch, cards: "deny" });
    host.send("list_conversations");
    host.send("resume", { session: (await host.next("conversations")).conversations[0].session });
    await host.seen("card", { kind: "trust" });
    await host.seen("turn_end");
    await host.turn("And now?");
    assert.ok(!model.wasSent(SECRET));
    assert.match(model.told(), /quince/);
  });

  test("an earlier conversation is listed, shown and continued", async (t) => {
    const first = await converse(t, { script: [bash("ls"), "It is *empty*."] });
    await first.host.turn("Remember the word quince");
    await first.host.close();

    const { host, model } = await converse(t, { scratch: first.scratch });
    host.send("list_conversations");
    const [earlier] = (await host.next("conversations")).conversations;
    assert.equal(earlier.title, "Remember the word quince");
    host.send("resume", { session: "../x" });
    await host.next("error", { code: "invalid_request" });
    host.send("resume", { session: earlier.session });
    await host.seen("text", ({ html }) => html.includes("<em>empty</em>"));
    await host.seen("turn_end");
    await host.turn("And now?");
    assert.match(model.told(), /quince/);
  });
});
