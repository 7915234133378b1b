// Every change of the real `claude` is listed and can be undone, those of its shell commands too.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { appendFileSync, chmodSync, lstatSync, mkdirSync, readdirSync, readFileSync, readlinkSync, symlinkSync, truncateSync } from "node:fs";
import { join, relative } from "node:path";
import { test } from "node:test";

import { bash, call, edit, write } from "../model/script.mjs";
import { converse } from "../support/host.mjs";
import { eventually } from "../support/journal.mjs";
import { COUNTERSIGN } from "../support/scratch.mjs";
import { mcpServer } from "../support/settings.mjs";

/** Each entry's type and mode, and its content or target. */
function snapshot(folder, leaveOut = ".git") {
  const entry = (name) => {
    const path = join(folder, name);
    const found = lstatSync(path);
    const content = found.isDirectory() ? snapshot(path) : found.isFile() ? readFileSync(path) : readlinkSync(path);
    return [name, { mode: found.mode, content }];
  };
  return Object.fromEntries(readdirSync(folder).filter((name) => name !== leaveOut).map(entry));
}

const names = (scratch, paths) => paths.map((path) => relative(scratch.project, path));
const countersign = (scratch, ...args) =>
  execFileSync(COUNTERSIGN, args, { cwd: scratch.project, env: scratch.environment(), encoding: "utf8" });

/** Sends an undo, and gives its `undone`, its `conflict` or its `error`. */
async function undo(host, fields) {
  const start = host.events.length;
  host.send("undo", fields);
  return eventually(() => host.events.slice(start).find(({ type }) => ["undone", "conflict", "error"].includes(type)));
}

for (const git of [true, false]) {
  test(`one undo restores what rm -r and sed did, ${git ? "leaving git's own files alone" : "without git"}`, async (t) => {
    const { host, scratch } = await converse(t, {
      git,
      files: { "README.md": "a\r\n", "src/run": "#!/bin/sh\n", "src/deep/data": Buffer.from([0, 255, 10]), "src/empty": "" },
      script: [bash("rm -r src && sed -i s/a/b/ README.md")],
      cards: "allow",
    });
    scratch.write({ "src/untracked": "not in git\n" });
    mkdirSync(scratch.path("src/folder"), { mode: 0o700 });
    chmodSync(scratch.path("src/deep/data"), 0o400);
    symlinkSync("../README.md", scratch.path("src/link"));
    symlinkSync("nowhere", scratch.path("src/dangling"));
    const before = snapshot(scratch.project);
    await host.turn();
    assert.deepEqual([scratch.exists("src"), scratch.read("README.md")], [false, "b\r\n"]);
    const withGit = () => (git ? snapshot(scratch.path(".git")) : undefined);
    const gitBefore = withGit();

    const [change, ...others] = host.all("change");
    assert.deepEqual(others, []);
    assert.equal((await undo(host, { change: change.id })).change, change.id);
    assert.deepEqual(snapshot(scratch.project), before);
    assert.deepEqual(withGit(), gitBefore);
    if (git) assert.equal(scratch.git("stash", "list"), "");
  });
}

test("undo keeps later work, and tells an absent file from an empty one", async (t) => {
  const { host, scratch } = await converse(t, {
    files: { empty: "" },
    script: [write("touched", "new\n"), write("untouched", "new\n"), write("empty", "new\n")],
    cards: "allow",
  });
  await host.turn();
  const [touched, untouched, empty] = host.all("change").map(({ id }) => ({ change: id }));
  appendFileSync(scratch.path("touched"), "mine\n");
  assert.equal((await undo(host, touched)).type, "conflict");
  await undo(host, untouched);
  await undo(host, empty);
  assert.deepEqual([scratch.read("touched"), scratch.exists("untouched"), scratch.read("empty")], ["new\nmine\n", false, ""]);
});

test("a shell edit is in the turn's review, is undone by hunk, and the model is told", async (t) => {
  const text = `a\n${"line\n".repeat(10)}a\n`;
  const { host, model, scratch } = await converse(t, {
    files: { "src/x.rs": text },
    script: [bash("sed -i s/a/b/ src/x.rs")],
    cards: "allow",
  });
  const { turn } = (await host.turn()).at(-1);
  host.send("review", { turn });
  const [file] = (await host.next("review")).files;
  assert.deepEqual([file.path, file.reviewed, file.hunks.length], [scratch.path("src/x.rs"), false, 2]);
  await undo(host, { turn, path: file.path, hunk: file.hunks[1].id });
  assert.equal(scratch.read("src/x.rs"), text.replace("a", "b"));
  await undo(host, { turn });
  assert.equal(scratch.read("src/x.rs"), text);
  const earlier = model.told().length;
  await host.turn("And now?");
  assert.match(model.told().slice(earlier), /und(id|one)[^]*src\/x\.rs/i);
});

test("an MCP tool's write is a change, after a first checkpoint that shows its progress", async (t) => {
  const { host, scratch } = await converse(t, {
    files: { a: "a\n", "~/.claude.json": mcpServer("notes") },
    script: (scratch) => [call("mcp__notes__write_file", { path: scratch.path("a"), text: "b\n" })],
    cards: "allow",
  });
  await host.turn();
  await host.seen("progress", { finished: true });
  assert.equal(scratch.read("a"), "b\n");
  await undo(host, { change: host.all("change")[0].id });
  assert.equal(scratch.read("a"), "a\n");
});

test("a command in a worktree is covered, although git ignores the folder of worktrees", async (t) => {
  const { host, scratch } = await converse(t, {
    git: true,
    files: { ".gitignore": ".claude/\n*.log\n", a: "a\n" },
    script: [call("EnterWorktree", { name: "side" }), bash("echo b > a; touch b.log")],
    cards: "allow",
  });
  await host.turn();
  const change = host.all("change").at(-1);
  assert.deepEqual(names(scratch, change.paths), [".claude/worktrees/side/a"]);
  await undo(host, { change: change.id });
  assert.equal(scratch.read(change.paths[0]), "a\n");
});

test("what a command did before it failed or was stopped is a change", async (t) => {
  const { host, scratch } = await converse(t, {
    files: { a: "a\n", b: "b\n" },
    script: [bash("rm a; exit 3"), bash("rm b; sleep 600")],
    cards: "allow",
  });
  const before = snapshot(scratch.project);
  host.prompt();
  await eventually(() => !scratch.exists("b"));
  host.send("interrupt");
  const changes = [await host.next("change"), await host.next("change")];
  assert.deepEqual(changes.map(({ paths }) => names(scratch, paths)), [["a"], ["b"]]);
  await undo(host, { turn: (await host.next("turn_end")).turn });
  assert.deepEqual(snapshot(scratch.project), before);
});

test("a background command's change comes when it exits, without the user's saves or other calls", async (t) => {
  const command = "touch early; until [ -e ../go ]; do sleep 0.05; done; touch late";
  const { host, scratch } = await converse(t, {
    script: [bash(command, { run_in_background: true }), write("written", "x\n")],
    cards: "allow",
  });
  const { turn } = (await host.turn()).at(-1);
  await eventually(() => scratch.exists("early"));
  scratch.write({ mine: "saved in the editor\n" });
  host.send("user_saved", { path: scratch.path("mine") });
  scratch.write({ "~/go": "" });
  const changes = [await host.next("change"), await host.next("change")];
  assert.deepEqual(changes.map(({ paths }) => names(scratch, paths)), [["written"], ["early", "late"]]);
  assert.equal(changes[1].turn, turn);
});

test("a destructive card names what could not be brought back, and a commit's what nobody reviewed", async (t) => {
  const { host, scratch } = await converse(t, {
    git: true,
    files: { ".gitignore": "*.db\n.env\n", "data/rows.db": "rows", "data/.env": "A=1", "data/huge.db": "", "data/kept": "", carded: "a\n" },
    script: [edit("carded", "a", "b"), bash("touch one two"), "Done.", bash("rm -r data"), bash("git add . && git commit -m x")],
    cards: ({ input }) => (/^(rm|git)/.test(input.command) ? "deny" : "allow"),
  });
  truncateSync(scratch.path("data/huge.db"), 257 << 20);
  const { turn } = (await host.turn()).at(-1);
  host.send("mark_reviewed", { turn, path: scratch.path("one"), reviewed: true, shown: [host.all("change").at(-1).id] });
  await host.turn();
  const [removal, commit] = host.all("card").slice(-2);
  assert.deepEqual(names(scratch, removal.unrecoverable), ["data/huge.db"]);
  assert.deepEqual(names(scratch, commit.unreviewed), ["two"]);
});

test("overwriting an ignored file without a copy asks, also where git keeps its folder", async (t) => {
  const images = Array.from({ length: 10_001 }, (_, index) => [`images/${index}`, ""]);
  const { host, scratch } = await converse(t, {
    git: true,
    files: { ".gitignore": "images/*\n!.keep\nown.txt\n", "images/.keep": "", ...Object.fromEntries(images), "own.txt": "mine" },
    mode: "bypassPermissions",
    script: [bash("sed -i s/m/M/ own.txt"), bash("sed -i s/m/M/ images/7")],
    cards: "deny",
  });
  await host.turn();
  const asked = host.all("card").map(({ findings, unrecoverable = [] }) => [findings[0].rule, ...names(scratch, unrecoverable)]);
  assert.deepEqual(asked, [["delete.uncopied", "images/7"]]);
});

test("log and undo work after a restart, and the log holds no secret", async (t) => {
  const { host, scratch } = await converse(t, {
    files: { a: "a\n" },
    script: [edit("a", "a", "b"), bash("DB_PASSWORD=hunter2 touch made"), write("c", "hunter2\n")],
    cards: "allow",
  });
  await host.turn();
  await host.close();
  const log = countersign(scratch, "log", "--json");
  const entries = log.trim().split("\n").map((line) => JSON.parse(line));
  assert.deepEqual(entries.filter(({ type }) => type === "decision").map(({ tool, by }) => `${tool} ${by}`), ["Edit user", "Bash user", "Write user"]);
  assert.doesNotMatch(log, /hunter2/);

  countersign(scratch, "undo");
  assert.deepEqual([scratch.exists("c"), scratch.exists("made")], [false, true]);
  const later = await converse(t, { scratch });
  await undo(later.host, { change: host.all("change")[0].id });
  assert.equal(scratch.read("a"), "a\n");
});

for (const [how, end] of Object.entries({ closed: (host) => host.close(), killed: (host) => host.process.kill("SIGKILL") })) {
  test(`a command that ran when its conversation was ${how} can be undone`, async (t) => {
    const { host, scratch } = await converse(t, { files: { "src/a": "a\n" }, script: [bash("rm -r src; sleep 600")], cards: "allow" });
    host.prompt();
    await eventually(() => !scratch.exists("src"));
    end(host);
    await host.exited;
    const change = JSON.parse(countersign(scratch, "log", "--changes", "--json"));
    assert.equal(change.turn === null, how === "killed");
    countersign(scratch, "undo", String(change.id));
    assert.equal(scratch.read("src/a"), "a\n");
  });
}

test("when no checkpoint can be written, a write asks and says that it could not be undone", async (t) => {
  const { host, scratch } = await converse(t, {
    files: (scratch) => ({ [join(scratch.data, "checkpoints")]: "not a folder" }),
    mode: "bypassPermissions",
    script: [write("refused", "x\n"), bash("touch allowed")],
    cards: ({ tool }) => (tool === "Bash" ? "allow" : "deny"),
  });
  await host.turn();
  assert.deepEqual(host.all("card").map(({ reason }) => /could not be undone.*checkpoints/.test(reason)), [true, true]);
  assert.deepEqual([scratch.exists("refused"), scratch.exists("allowed")], [false, true]);
});
