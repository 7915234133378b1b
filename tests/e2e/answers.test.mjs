// What an answer can carry beyond yes and no, and when it does not count.

import assert from "node:assert/strict";
import { linkSync, writeFileSync } from "node:fs";
import { test } from "node:test";

import { agent, bash, call, edit, read, write } from "../model/script.mjs";
import { converse } from "../support/host.mjs";
import { confined, skip } from "../support/sandbox.mjs";

const allow = (fields) => ({ decision: "allow", ...fields });

test("the user's version of a command is judged anew, runs in place of the model's, and the model is told", async (t) => {
  const script = ["a", "b", "c"].map((name) => bash(`touch ${name}`));
  const { host, model, scratch } = await converse(t, { script, files: { ".env": "KEY=dummy-value\n" } });
  host.prompt();

  const plain = await host.next("card");
  assert.ok(plain.command_editable);
  host.answer(plain, allow({ command: " " }));
  assert.match((await host.next("error")).message, /empty `command`/);
  host.answer(plain, allow({ command: "touch mine", grant: true, message: "Names matter." }));
  const ran = await host.next("decision");
  assert.deepEqual([ran.outcome, ran.by, ran.summary], ["allow", "user", "touch mine"]);

  host.answer(await host.next("card"), allow({ command: "cat .env", message: "Only look." }));
  const risky = await host.next("card");
  assert.deepEqual([risky.input.command, risky.proposed_command], ["cat .env", "touch b"]);
  assert.equal(risky.findings[0].category, "credential");
  assert.ok(!model.told().includes("dummy-value"));
  host.answer(risky, "allow");
  await host.next("decision");

  host.answer(await host.next("card"), allow({ command: `touch ${scratch.data}/mine` }));
  const refused = await host.next("decision");
  assert.deepEqual([refused.outcome, refused.by, refused.findings[0].category], ["deny", "guard", "self"]);
  await host.next("turn_end");

  assert.deepEqual(["mine", "a", "b", "c"].map((name) => scratch.exists(name)), [true, false, false, false]);
  assert.match(model.told(), /Yours did not run\. Theirs is:\ntouch mine.*Names matter\./s);
  assert.match(model.told(), /Theirs is:\ncat \.env.*Only look\./s);
  assert.match(model.results()[1].text, /dummy-value/);
  assert.match(model.results()[2].text, /refused.*Theirs is:\ntouch .*mine/s);
  assert.equal(host.all("change").length, 1);
  host.send("list_grants");
  assert.deepEqual((await host.next("grants")).grants, []);
});

test("a note reaches the agent that asked, with an approval of any kind of card", async (t) => {
  const questions = [{ question: "Which?", header: "Pick", multiSelect: false, options: ["A", "B"].map((label) => ({ label, description: label })) }];
  const script = [
    bash("touch a; false"),
    bash("touch b", { run_in_background: true }),
    write("c.txt", "c"),
    call("AskUserQuestion", { questions }),
    agent("Make the last file", [bash("touch d")]),
  ];
  let notes = 0;
  const cards = () => allow({ message: `note-${++notes}`, answers: { "Which?": "A" } });
  const { host, model } = await converse(t, { script, cards });
  await host.turn("Go.");
  const lanesOf = (note) => [...new Set(model.requests.filter(({ body }) => JSON.stringify(body).includes(note)).map(({ lane }) => lane))];
  assert.deepEqual([1, 2, 3, 4, 5].map((number) => lanesOf(`note-${number}`)), [...Array(4).fill(["main"]), ["Make the last file"]]);
  assert.equal(host.all("card").at(-1).task, "Make the last file");
});

test("a file that comes to be at stake while the card waits makes it ask again", async (t) => {
  const files = { "a.txt": "a", "z.txt": "z" };
  const many = Array.from({ length: 1230 }, (_, index) => `many/${index}.txt`);
  for (const name of many) files[name] = "old";
  const { host, model, scratch } = await converse(t, { script: [bash("git reset --hard")], files, git: true });
  for (const name of ["a.txt", ...many]) writeFileSync(scratch.path(name), "mine");
  host.prompt();
  const first = await host.next("card");
  assert.deepEqual([first.at_risk.length, first.unlisted.at_risk], [200, 1031]);
  assert.ok(first.no_offer);

  writeFileSync(scratch.path("z.txt"), "mine too");
  host.answer(first, allow({ message: "Then rebuild." }));
  const second = await host.next("card");
  assert.ok((await host.next("card_closed")).replaced);
  assert.match(second.again, /\(z\.txt\)/);
  assert.equal(second.unlisted.at_risk, 1032);
  assert.equal(scratch.read("z.txt"), "mine too");

  writeFileSync(scratch.path("a.txt"), "a");
  host.answer(second, "allow");
  await host.next("turn_end");
  assert.equal(scratch.read("z.txt"), "z");
  assert.match(model.told(), /Then rebuild\./);
});

test("a finding that comes to be about another file makes the card ask again", async (t) => {
  const { host, model, scratch } = await converse(t, { script: [bash("cat .env.*")], files: { ".env.test": "A=1\n" } });
  host.prompt();
  const first = await host.next("card");
  scratch.write({ ".env.live": "KEY=dummy-value\n" });
  host.answer(first, "allow");
  assert.ok((await host.next("card_closed")).replaced);
  const second = await host.next("card");
  assert.match(second.findings[0].message, /\.env\.live/);
  assert.match(second.reason, /\.env\.live/);
  assert.ok(!model.told().includes("dummy-value"));
  host.answer(second, "allow");
  await host.next("turn_end");
  assert.match(model.told(), /dummy-value/);
});

test("a card for leaving the sandbox says why it has no Always", { skip }, async (t) => {
  const script = ["node -e 1", "$PROGRAM x"].map((command) => bash(command, { dangerouslyDisableSandbox: true }));
  const { host } = await confined(t, { script });
  await host.turn("Go.");
  const [code, unknown] = host.all("card");
  assert.match(code.no_offer, /any code/);
  assert.ok(unknown.no_offer);
});

test("Always settles the waiting cards that it covers, but none that the user has typed into", async (t) => {
  const commands = ["make all", "make all", "make all", "cargo clean"];
  const script = [commands.map((command, index) => agent(`Job number ${index}`, [bash(command)]))];
  const { host } = await converse(t, { script });
  host.prompt();
  const [first, second, typedInto, other] = await Promise.all(commands.map((_, index) => host.seen("card", { task: `Job number ${index}` })));
  host.send("card_draft", { card: typedInto.id, fields: { note: "wait" } });
  host.answer(first, allow({ grant: true }));
  assert.equal((await host.seen("card_closed", { id: second.id })).end, "allowed");
  assert.equal((await host.seen("decision", { call: second.call })).by, "grant");

  for (const card of [typedInto, other]) {
    host.answer(card, "deny");
    assert.equal((await host.seen("card_closed", { id: card.id })).end, "refused");
  }
  await host.next("turn_end");
  assert.deepEqual(host.all("error"), []);
});

test("an edit's card has the file's .editorconfig, notes a hard link, and says when the mode outdated it", async (t) => {
  const files = { "a.go": "a\n", "b.txt": "b\n", ".editorconfig": "\ufeffroot = true\r\n[*.go]\r\nindent_style = tab\r\ntab_width = 8\r\n" };
  const script = [read("a.go"), edit("a.go", "a", "A"), read("b.txt"), edit("b.txt", "b", "B")];
  const { host, scratch } = await converse(t, { script, files });
  linkSync(scratch.path("a.go"), scratch.path("twin.go"));
  host.prompt();
  const linked = await host.next("card");
  assert.deepEqual(linked.indent, { tabs: true, size: 8, tab_width: 8 });
  assert.match(linked.notes.join(), /cuts a hard link/);
  host.answer(linked, allow({ command: "ls" }));
  assert.match((await host.next("error")).message, /no command to edit/);
  host.answer(linked, "allow");

  const plain = await host.next("card");
  assert.deepEqual([scratch.read("a.go"), scratch.read("twin.go")], ["A\n", "a\n"]);
  assert.deepEqual([plain.indent, plain.notes], [undefined, undefined]);
  host.send("set_mode", { mode: "plan" });
  host.answer(plain, allow({ text: "mine\n" }));
  const closed = await host.seen("card_closed", { id: plain.id });
  assert.equal(closed.end, "stale");
  assert.match(closed.reason, /^The mode changed/);
});

test("a plan's card is empty only while there is no plan file", async (t) => {
  const planFile = (request) => JSON.stringify(request.body).match(/[^\s"`]+\/plans\/[\w-]+\.md/)[0];
  const script = [call("ExitPlanMode"), (request) => [write(planFile(request), "# Double the wait\n"), call("ExitPlanMode")]];
  const { host } = await converse(t, { script, mode: "plan", cards: "deny" });
  await host.turn("Plan.");
  assert.equal(host.all("card")[0].html, "");
  assert.match(host.all("card").at(-1).html, /Double the wait/);
});
