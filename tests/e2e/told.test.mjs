// What the model knows of the disk and of its prompts, through rewinds, forks, restarts and Retry.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";

import { agent, fail, hold, write } from "../model/script.mjs";
import { converse } from "../support/host.mjs";
import { eventually } from "../support/journal.mjs";
import { claudeOf } from "../support/processes.mjs";
import { COUNTERSIGN } from "../support/scratch.mjs";

const idOf = (host, text) => host.all("user", { text }).at(-1).id;
/** All that the model's context holds, in its latest request. */
const context = (model) => JSON.stringify(model.requests.findLast(({ lane }) => lane === "main").body.messages);
const count = (model, pattern) => context(model).match(new RegExp(pattern, "g"))?.length ?? 0;
const UNDID = "undid[^:]*: [^ ]*/a\\.txt";
const KEPT = "kept what they changed in: [^ ]*/b\\.txt";

async function rewind(host, text, fields) {
  host.send("rewind", { prompt: idOf(host, text), ...fields });
  await host.next("returned", { text });
}

async function listed(host) {
  host.send("list_conversations");
  return (await host.next("conversations")).conversations;
}

/** Closes a conversation, and goes on with it in a new process. */
async function restart(t, { host, scratch }, between) {
  await host.close();
  await between?.();
  const later = await converse(t, { scratch, cards: "allow" });
  later.host.send("resume", { session: (await listed(later.host))[0].session });
  await later.host.next("reset");
  await listed(later.host);
  return later;
}

test("an undo is told once, and again when the prompt that carried it is rewound", async (t) => {
  const { host, model } = await converse(t, { script: [write("a.txt", "one\n"), "Written."], cards: "allow" });
  const { turn } = (await host.turn("JOB-1")).at(-1);
  host.send("undo", { turn });
  await host.next("undone");
  await host.turn("JOB-2");
  await host.turn("JOB-3");
  assert.equal(count(model, UNDID), 1);
  for (const files of [false, true]) {
    await rewind(host, "JOB-2", { files });
    await host.turn("JOB-2");
    assert.equal(count(model, UNDID), 1);
  }
});

test("files that a rewind keeps are named after a second rewind, after a restart and in a fork", async (t) => {
  const first = await converse(t, { script: ["First.", write("b.txt", "two\n"), "Second."], cards: "allow" });
  const { host, model } = first;
  await host.turn("JOB-1");
  await host.turn("JOB-2");
  for (const [from, to] of [["JOB-2", "OTHER-2"], ["OTHER-2", "THIRD-2"]]) {
    await rewind(host, from);
    await host.turn(to);
    assert.equal(count(model, KEPT), 1);
  }
  await rewind(host, "THIRD-2");

  const later = await restart(t, first);
  assert.deepEqual(later.host.all("change").map(({ paths }) => paths), [[first.scratch.path("b.txt")]]);
  later.model.play(write("c.txt", "three\n"));
  await later.host.turn("FOURTH-2");
  assert.equal(count(later.model, KEPT), 1);

  later.host.send("fork", { prompt: idOf(later.host, "FOURTH-2") });
  await later.host.next("reset", { draft: "FOURTH-2" });
  await later.host.turn("FORK-2");
  assert.equal(count(later.model, `${KEPT}, [^ ]*/c\\.txt`), 1);
});

test("a redo is told after a restart, and a rewind that was killed before its undo is told and can be finished", async (t) => {
  const script = [write("a.txt", "one\n"), "First.", write("b.txt", "two\n"), "Second."];
  const first = await converse(t, { script, cards: "allow" });
  const { host, scratch } = first;
  host.send("undo", { turn: (await host.turn("JOB-1")).at(-1).turn });
  await host.next("undone");
  await host.turn("JOB-2");
  await host.turn("JOB-3");
  host.send("redo");
  await host.next("redone");
  // claude's file and the disk are now as a kill between the two steps of a rewind leaves them.
  await rewind(host, "JOB-2");
  host.process.kill("SIGKILL");

  const later = await restart(t, first);
  assert.match(later.host.all("notice").at(-1).message, /The files keep these changes/);
  await later.host.turn("OTHER-2");
  assert.deepEqual([count(later.model, "brought back[^:]*: [^ ]*/a\\.txt"), count(later.model, KEPT)], [1, 1]);
  later.host.send("undo", { change: later.host.all("change").at(-1).id });
  await later.host.next("undone");
  assert.ok(!scratch.exists("b.txt"));
});

test("a rewound change gets its row back with a redo, and is told, before or after a restart", async (t) => {
  const script = ["First.", write("b.txt", "two\n"), "Second."];
  const first = await converse(t, { script, cards: "allow" });
  const { host, scratch } = first;
  const command = (verb) => execFileSync(COUNTERSIGN, [verb], { cwd: scratch.project, env: scratch.environment() });
  const rows = (host) => host.events.slice(host.events.findLastIndex(({ type }) => type === "reset")).filter(({ type }) => type === "change");
  await host.turn("JOB-1");
  await host.turn("JOB-2");
  await rewind(host, "JOB-2", { files: true });

  const second = await restart(t, first);
  assert.deepEqual(rows(second.host), []);
  command("redo");
  await second.host.next("redone");
  await second.host.turn("OTHER-2");
  assert.deepEqual([rows(second.host).length, count(second.model, "changes to: [^ ]*/b\\.txt")], [1, 1]);

  const third = await restart(t, second);
  assert.deepEqual(rows(third.host).map(({ paths }) => paths), [[scratch.path("b.txt")]]);
});

test("a fork, and a conversation that a rewind began anew, have the rows of dropped turns after a restart", async (t) => {
  const first = await converse(t, { script: [write("a.txt", "one\n"), "First."], cards: "allow" });
  const { host, scratch } = first;
  const rows = (later) => later.host.all("change").map(({ paths }) => paths[0]);
  await host.turn("JOB-1");
  process.kill(claudeOf(host).id, "SIGKILL");
  await host.next("error", { code: "child_exited" });
  await rewind(host, "JOB-1", { files: true });
  await host.turn("OTHER-1");

  const second = await restart(t, first);
  assert.deepEqual(rows(second), []);
  second.host.send("redo");
  await second.host.next("redone");
  assert.deepEqual(rows(second), [scratch.path("a.txt")]);
  second.model.play(write("b.txt", "two\n"));
  await second.host.turn("OTHER-2");
  second.host.send("fork", { prompt: idOf(second.host, "OTHER-2") });
  await second.host.next("reset", { draft: "OTHER-2" });
  await second.host.turn("FORK-2");

  const third = await restart(t, second);
  assert.deepEqual([third.host.state.title, rows(third)], ["Fork: FORK-2", [scratch.path("a.txt"), scratch.path("b.txt")]]);
});

test("Retry gives the model no second copy of the prompt, also after a crash", async (t) => {
  const script = [fail(500, { times: 1 }), fail(500, { times: 1 }), "Yes."];
  const { host, model } = await converse(t, { script });
  await host.turn("JOB-1");
  for (let round = 0; round < 2; round++) {
    host.send("retry");
    await host.next("turn_end");
  }
  assert.deepEqual([count(model, "JOB-1"), host.html().trim()], [1, "<p>Yes.</p>"]);

  model.play(fail(500, { times: 1 }), "Again.");
  await host.turn("JOB-2");
  process.kill(claudeOf(host).id, "SIGKILL");
  await host.next("error", { code: "child_exited" });
  host.send("retry");
  await host.next("turn_end");
  assert.equal(count(model, "JOB-2"), 1);
});

test("a background subagent's edit belongs to the turn that started it", async (t) => {
  const notes = agent("Write the notes", [[hold("notes"), write("notes.md", "x")], [hold("end"), "Written."]], { run_in_background: true });
  const script = [notes, "Started.", [hold("second"), write("b.txt", "two\n")], "Second."];
  const { host, model, scratch } = await converse(t, { script, cards: "allow" });
  const { turn } = (await host.turn("JOB-1")).at(-1);
  const second = host.turn("JOB-2");
  await model.heard(({ text }) => text.includes("JOB-2"));
  model.release("notes");
  assert.equal((await host.next("change")).turn, turn);
  model.release("second");
  await second;
  host.send("stop_task", { id: host.all("tasks").at(-1).tasks[0].id });
  await host.next("task_ended");
  await eventually(async () => {
    host.send("rewind", { prompt: idOf(host, "JOB-2"), files: true });
    await listed(host);
    return host.all("returned").length > 0;
  });
  assert.deepEqual([scratch.exists("notes.md"), scratch.exists("b.txt")], [true, false]);
});

test("a conversation is listed by what it holds now, and a fork apart from its original", async (t) => {
  const { host } = await converse(t);
  const titles = (wanted) => eventually(async () => (await listed(host)).map(({ title }) => title).sort().join() === wanted);
  await host.turn("JOB-1");
  await rewind(host, "JOB-1");
  assert.equal(host.state.title, undefined);
  await host.turn("OTHER-1");
  await host.turn("OTHER-2");
  await titles("OTHER-1");
  host.send("fork", { prompt: idOf(host, "OTHER-2") });
  await host.next("reset", { draft: "OTHER-2" });
  await host.turn("FORK-2");
  await titles("Fork: FORK-2,OTHER-1");
  assert.equal(host.state.title, "Fork: FORK-2");
});
