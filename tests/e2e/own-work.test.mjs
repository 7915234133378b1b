// An undo takes only its turn's work, whoever else writes meanwhile, and a redo brings that back.

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { bash, write } from "../model/script.mjs";
import { converse } from "../support/host.mjs";
import { eventually } from "../support/journal.mjs";
import { COUNTERSIGN, makeScratch } from "../support/scratch.mjs";

const WAIT = "until [ -e ../go ]; do sleep 0.05; done";

/** Sends an undo or a redo, and gives its first answer. */
function reverse(host, type, fields) {
  const start = host.events.length;
  host.send(type, fields);
  return eventually(() => host.events.slice(start).find(({ type }) => ["undone", "redone", "error"].includes(type)));
}

test("what the user writes beside a dev server is in no turn, and an undo from the terminal reaches the model", async (t) => {
  const script = [bash(`touch ../serving; ${WAIT}`, { run_in_background: true }), "Started.", bash("echo b > a; touch ../go"), "Stopped."];
  const { host, model, scratch } = await converse(t, { files: { a: "a\n" }, script, cards: "allow" });
  const first = (await host.turn()).at(-1).turn;
  scratch.write({ "thesis.md": "Chapter 1\n" });
  await host.turn();
  const stray = await host.seen("change", { unattributed: "background" });
  const own = await host.seen("change", { unattributed: undefined });
  assert.deepEqual([stray.paths, stray.turn], [[scratch.path("thesis.md")], first]);

  assert.equal((await reverse(host, "undo", { turn: first })).type, "error");
  assert.equal((await reverse(host, "undo", { turn: own.turn })).extent, "all");
  assert.deepEqual([scratch.read("a"), scratch.exists("thesis.md")], ["a\n", true]);
  assert.equal((await reverse(host, "redo")).type, "redone");
  assert.equal(scratch.read("a"), "b\n");

  await eventually(() => host.state.status === "idle");
  const earlier = model.told().length;
  execFileSync(COUNTERSIGN, ["undo", String(stray.id)], { cwd: scratch.project, env: scratch.environment() });
  await host.turn("And now?");
  await host.seen("undone", { change: stray.id });
  await eventually(() => /undid[^]*thesis\.md/.test(model.told().slice(earlier)));
  await reverse(host, "redo");
  assert.equal(scratch.read("thesis.md"), "Chapter 1\n");
});

test("what another conversation writes during a slow command stays, and a mark is for what was shown", async (t) => {
  const script = [write("a.txt", "first\n"), bash(`touch ../running; ${WAIT}; echo second > a.txt`)];
  const { host, scratch } = await converse(t, { script, cards: "allow", mode: "acceptEdits" });
  const other = await converse(t, { scratch, script: [write("b.txt", "b\n")], cards: "allow" });
  host.prompt();
  await eventually(() => scratch.exists("~/running"));
  const { turn } = await host.seen("change");
  host.send("review", { turn });
  const [{ changes: shown }] = (await host.next("review")).files;
  await other.host.turn();
  scratch.write({ "~/go": "" });
  await host.seen("turn_end");

  host.send("mark_reviewed", { turn, path: scratch.path("a.txt"), reviewed: true, shown });
  assert.deepEqual((await host.next("review")).files.map(({ reviewed }) => reviewed), [false]);
  await reverse(host, "undo", { turn });
  assert.deepEqual([scratch.exists("a.txt"), scratch.exists("b.txt")], [false, true]);
  assert.equal((await reverse(other.host, "redo")).code, "invalid_request");
});

const mounts = spawnSync("unshare", ["-rm", "mount", "-t", "tmpfs", "none", "/tmp"]).status === 0;

test("a change that a full disk kept off the record is in no turn", { skip: !mounts && "no small disk can be mounted" }, async (t) => {
  // The shell stays in the folder that the mount covers, and so can still copy the policy from it.
  const mount = 'cd "$COUNTERSIGN_HOME" && mount -t tmpfs -o size=8m,mode=700 none "$PWD" && cp policy.toml "$PWD" && cd / && exec "$0" "$@"';
  const scratch = makeScratch({ files: { a: "a\n", "~/on-small-disk": `#!/bin/sh\nexec unshare -rm sh -c '${mount}' '${COUNTERSIGN}' "$@"\n` } });
  const script = [bash(`touch ../running; ${WAIT}; echo b > a`), "Done.", "Hello.", bash("touch later")];
  const { host } = await converse(t, { scratch, script, cards: "allow", executable: scratch.path("~/on-small-disk") });
  t.after(() => scratch.remove());
  const filler = join(`/proc/${host.process.pid}/root`, scratch.data, "filler");
  host.prompt();
  await eventually(() => scratch.exists("~/running"));
  assert.throws(() => writeFileSync(filler, Buffer.alloc(8 << 20)), /ENOSPC/);
  scratch.write({ "~/go": "" });
  const turns = [(await host.next("turn_end")).turn, (await host.turn()).at(-1).turn];
  assert.match((await host.seen("error", { code: "store" })).message, /could not be recorded/);

  rmSync(filler);
  scratch.write({ "thesis.md": "Chapter 1\n" });
  turns.push((await host.turn()).at(-1).turn);
  assert.equal(new Set(turns).size, 3);
  for (const turn of turns) await reverse(host, "undo", { turn });
  assert.deepEqual([scratch.exists("thesis.md"), scratch.exists("later")], [true, false]);
  await reverse(host, "undo", { change: (await host.seen("change", { unattributed: "interrupted" })).id });
  assert.equal(scratch.read("a"), "a\n");
});
