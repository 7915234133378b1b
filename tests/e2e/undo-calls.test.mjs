// An undo takes back all that a call did, git included, and nothing else: on the real `claude`, with and without the sandbox.

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { dirname, relative } from "node:path";
import { test } from "node:test";

import { bash, edit } from "../model/script.mjs";
import { converse } from "../support/host.mjs";
import { eventually } from "../support/journal.mjs";
import { confined, skip } from "../support/sandbox.mjs";
import { COUNTERSIGN } from "../support/scratch.mjs";
import { hooks } from "../support/settings.mjs";

const names = (scratch, paths) => paths.map((path) => relative(scratch.project, path));
const unconfined = (t, fixture) => converse(t, { policy: { sandbox: false }, ...fixture });
const BOTH = [["in the sandbox", confined, skip], ["without the sandbox", unconfined, false]];
const waitFor = (name) => `until [ -e ${name} ]; do sleep 0.05; done`;

/** Sends a request, and gives the first of its answers. */
async function ask(host, type, fields) {
  const start = host.events.length;
  host.send(type, fields);
  const answers = ["undone", "redone", "conflict", "error", "returned", "tally", "review"];
  const isAnswer = (event) => (type === "rewind" ? ["conflict", "error", "returned"] : answers).includes(event.type);
  return eventually(() => host.events.slice(start).find(isAnswer));
}

for (const [where, start, skip] of BOTH) {
  test(`what a command writes between Stop and its death is undone, ${where}`, { skip }, async (t) => {
    const loop = "trap '' TERM\nwhile :; do for f in a b c; do : > $f; echo again > $f; done; done\n";
    const files = { a: "a\n", b: "b\n", c: "c\n", "loop.sh": loop };
    const { host, scratch } = await start(t, { files, script: [bash("sh loop.sh")], cards: "allow", mode: "acceptEdits" });
    host.prompt();
    await eventually(() => scratch.read("c") !== "c\n");
    host.send("interrupt");
    const { turn } = await host.next("turn_end");
    assert.equal((await ask(host, "undo", { turn })).extent, "all");
    assert.deepEqual(["a", "b", "c"].map((name) => scratch.read(name)), ["a\n", "b\n", "c\n"]);
  });

  test(`what a daemon writes after its call has returned can be undone, ${where}`, { skip }, async (t) => {
    const files = { a: "a\n", "job.sh": `${waitFor("go")}; echo late > a\n`, ".gitignore": "go\n" };
    const script = [bash("nohup sh job.sh > /dev/null 2>&1 &")];
    const { host, scratch } = await start(t, { files, script, cards: "allow", mode: "acceptEdits" });
    const { turn } = (await host.turn()).at(-1);
    scratch.write({ go: "" });
    const change = await host.next("change");
    assert.deepEqual([names(scratch, change.paths), change.unattributed], [["a"], start === confined ? undefined : "background"]);
    await ask(host, "undo", change.unattributed ? { change: change.id } : { turn });
    assert.equal(scratch.read("a"), "a\n");
  });

  test(`a new branch, a commit and their files go back, and the model is told, ${where}`, { skip }, async (t) => {
    const script = [bash("git checkout -q -b topic"), edit("a", "a", "b"), bash("git commit -qam Change")];
    const { host, model, scratch } = await start(t, { git: true, files: { a: "a\n" }, script, cards: "allow" });
    const state = () => ["branch", "log", "status"].map((command) => scratch.git(command));
    const before = state();
    const { turn } = (await host.turn()).at(-1);
    const after = state();
    assert.match(host.all("change").at(-1).git.deeds[0], /^take back the commit \w{7}$/);
    assert.equal((await ask(host, "tally", { turns: [turn] })).tally.git.deeds.length, 3);
    await ask(host, "undo", { turn });
    assert.deepEqual(state(), before);
    const earlier = model.told().length;
    await host.turn("And now?");
    assert.match(model.told().slice(earlier), /take back the commit[^]*delete the branch topic/);
    assert.match(execFileSync(COUNTERSIGN, ["redo"], { cwd: scratch.project, env: scratch.environment(), encoding: "utf8" }), /In git: bring back the commit/);
    assert.deepEqual(state(), after);
  });
}

test("what a daemon writes for a later command belongs to that command", { skip }, async (t) => {
  const files = {
    "daemon.cjs": `require("net").createServer((client) => { require("fs").writeFileSync("a", "formatted"); client.end(); }).listen("socket");`,
    "client.cjs": `require("net").connect("socket").resume();`,
    "start.sh": `nohup node daemon.cjs > /dev/null 2>&1 &\n${waitFor("socket")}\n`,
    a: "a\n",
  };
  const script = [bash("sh start.sh"), "Started.", bash("node client.cjs")];
  const env = { PATH: `${dirname(process.execPath)}:/usr/bin:/bin` };
  const { host, scratch } = await confined(t, { files, script, env, mode: "acceptEdits" });
  await host.turn();
  const { turn } = (await host.turn()).at(-1);
  assert.equal(scratch.read("a"), "formatted");
  await ask(host, "undo", { turn });
  assert.equal(scratch.read("a"), "a\n");
});

test("a script that overwrites the keys is undone, and no message holds them", async (t) => {
  const files = { ".gitignore": ".env\n", ".env": "KEY=dummy-secret-7f3a\n", ".env.example": "KEY=\n", "setup.sh": "cp .env.example .env\n" };
  const { host, model, scratch } = await unconfined(t, { git: true, files, script: [bash("./run")], cards: "allow" });
  scratch.write({ run: "#!/bin/sh\nsh setup.sh\n" });
  spawnSync("chmod", ["+x", scratch.path("run")]);
  const { turn } = (await host.turn()).at(-1);
  assert.equal(scratch.read(".env"), "KEY=\n");
  await ask(host, "review", { turn });
  await ask(host, "undo", { turn });
  await host.turn("And now?");
  assert.equal(scratch.read(".env"), files[".env"]);
  assert.doesNotMatch(JSON.stringify(host.events) + model.told(), /7f3a/);
});

test("what the user and another conversation write while the tests run is not undone with them", { skip }, async (t) => {
  const files = { "test.sh": `touch started; ${waitFor("test/new.js")}; echo ok > report\n`, "test/old.js": "" };
  const { host, scratch } = await confined(t, { files, script: [bash("sh test.sh test")], mode: "acceptEdits" });
  host.prompt();
  await eventually(() => scratch.exists("started"));
  scratch.write({ "thesis.md": "mine\n" });
  const other = await confined(t, { scratch, script: [bash("sh -c 'touch test/new.js'")], mode: "acceptEdits" });
  await other.host.turn();
  const { turn } = await host.next("turn_end");
  assert.deepEqual(host.all("change").map(({ paths }) => names(scratch, paths)), [["report", "started"]]);
  assert.deepEqual(other.host.all("change").map(({ paths, unattributed }) => [...names(scratch, paths), unattributed]), [["test/new.js", undefined]]);
  await ask(host, "undo", { turn });
  assert.deepEqual(["report", "thesis.md", "test/new.js"].map((name) => scratch.exists(name)), [false, true, true]);
});

test("what the user's formatter hook does to an edit goes back with it", async (t) => {
  // It formats once the edit is on record, and so after our own hook has looked.
  const format = `${waitFor("../format")}; tr a-z A-Z < a > ../upper; cat ../upper > a`;
  const files = { a: "one\n", "~/.claude/settings.json": hooks("PostToolUse", format) };
  const { host, scratch } = await converse(t, { files, script: [edit("a", "one", "two")], cards: "allow" });
  host.prompt();
  const { id } = await host.next("change");
  scratch.write({ "~/format": "" });
  await host.next("turn_end");
  assert.equal(scratch.read("a"), "TWO\n");
  assert.equal((await ask(host, "undo", { change: id })).extent, "all");
  assert.equal(scratch.read("a"), "one\n");
  await ask(host, "redo", { change: id });
  await ask(host, "rewind", { prompt: host.all("user")[0].id, files: true });
  assert.equal(scratch.read("a"), "one\n");
});

test("a rewind says that a pushed commit stays, and the commit card reads git's options as git does", async (t) => {
  const script = [bash("echo b > a"), bash("git commit -qa --mess Change"), bash("git push -q ../origin HEAD:refs/heads/topic")];
  const { host, scratch } = await unconfined(t, { git: true, files: { a: "a\n" }, script, cards: "allow" });
  scratch.git("init", "-q", "--bare", "../origin");
  await host.turn();
  assert.deepEqual(host.all("card").slice(1).map(({ unreviewed }) => names(scratch, unreviewed)), [["a"], ["a"]]);
  const answer = await ask(host, "rewind", { prompt: host.all("user")[0].id, files: true });
  assert.equal(answer.type, "returned", answer.message);
  await host.seen("notice", ({ message }) => /which a remote already has\.\n.* stay too: a\.$/.test(message));
  assert.deepEqual([scratch.git("log", "-1", "--format=%s").trim(), scratch.git("status", "--porcelain")], ["Change", ""]);
});
