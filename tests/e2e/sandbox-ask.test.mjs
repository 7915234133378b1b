// Ask first in the sandbox: a command runs without a card until it is about to change the user's source.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";

import { bash } from "../model/script.mjs";
import { eventually } from "../support/journal.mjs";
import { confined, skip, texts } from "../support/sandbox.mjs";
import { COUNTERSIGN, makeScratch } from "../support/scratch.mjs";

const files = {
  ".gitignore": "out/\n",
  "src/a.js": "old\n",
  "src/b.js": "old\n",
  "test.sh": "#!/bin/sh\nmkdir -p out; echo passed | tee out/report\n",
  "format.sh": "#!/bin/sh\necho new > src/a.js; echo new > src/b.js; mkdir -p out; touch out/after\n",
};
const asking = (t, fixture) => confined(t, { files, git: true, mode: "default", ...fixture });
const sources = (scratch) => scratch.read("src/a.js") + scratch.read("src/b.js");

test("tests need no card, and a formatter waits for one, which a refusal ends it at", { skip }, async (t) => {
  const answers = [{ decision: "deny", message: "Not now." }, { decision: "allow", grant: true }];
  const { host, model, scratch } = await asking(t, { cards: () => answers.shift() });
  model.play(bash("./test.sh"), bash("./format.sh"));
  await host.turn();
  const [card, ...more] = host.all("card");
  assert.deepEqual([card.kind, card.input, card.files.map(({ path }) => path), more], ["write", { command: "./format.sh" }, [scratch.path("src/a.js")], []]);
  assert.deepEqual([sources(scratch), scratch.exists("out/after"), model.results().map(({ failed }) => failed)], ["old\nold\n", false, [false, true]]);
  assert.match(model.told(), /was about to change .*a\.js\. The user refused this\. The command was ended.* Not now\./);

  model.play(bash("./format.sh"));
  await host.turn();
  assert.deepEqual([sources(scratch), host.all("card").length], ["new\nnew\n", 2]);
  host.send("undo", { change: (await host.seen("change", { call: host.all("card")[1].call })).id });
  await host.seen("undone");
  assert.equal(sources(scratch), "old\nold\n");

  model.play(bash("./format.sh"));
  await host.turn();
  assert.deepEqual([sources(scratch), host.all("card").length], ["new\nnew\n", 2], "Always holds");
});

test("the card outlives the command's time-out and the turn", { skip }, async (t) => {
  const { host, model, scratch } = await asking(t, { cards: undefined });
  model.play(bash("./format.sh", { timeout: 1000 }));
  await host.turn();
  const card = await host.seen("card");
  assert.deepEqual([host.all("card_closed"), sources(scratch)], [[], "old\nold\n"]);
  host.send("answer", { card: card.id, decision: "allow" });
  await eventually(() => scratch.exists("out/after"));
  assert.equal(sources(scratch), "new\nnew\n");
});

test("Stop takes the card away, and nothing is changed", { skip }, async (t) => {
  const { host, model, scratch } = await asking(t, { cards: undefined });
  model.play(bash("./format.sh"));
  const turn = host.turn();
  await host.seen("card");
  host.send("interrupt");
  await Promise.all([turn, host.seen("card_closed", { end: "expired" })]);
  await host.close();
  assert.equal(sources(scratch), "old\nold\n");
});

test("what would ask is refused in dontAsk, and asks before it runs without a journal", { skip }, async (t) => {
  const unasked = await asking(t, { mode: "dontAsk", script: [bash("./test.sh"), bash("./format.sh")] });
  await unasked.host.turn();
  assert.deepEqual([texts(unasked.model)[0], sources(unasked.scratch), unasked.host.all("card")], ["passed", "old\nold\n", []]);

  const blind = await asking(t, { env: { COUNTERSIGN_SANDBOX_JOURNAL: "off" }, script: [bash("./format.sh")] });
  await blind.host.turn();
  assert.deepEqual([blind.host.all("card").map(({ kind, sandboxed }) => [kind, sandboxed]), sources(blind.scratch)], [[["tool", true]], "old\nold\n"]);
});

test("a command that met nothing known can still be run again outside, once", { skip }, async (t) => {
  const look = { "~/notes.txt": "", "look.sh": "#!/bin/sh\ntest -e ~/notes.txt && echo seen || echo unseen\n" };
  const { host, model } = await asking(t, { files: look, script: [bash("./look.sh")] });
  await host.turn();
  assert.deepEqual(host.all("sandbox_report"), []);
  host.send("open_sandbox", { call: host.all("decision")[0].call });
  await host.next("grants");
  model.play(bash("./look.sh"), bash("./look.sh"));
  await host.turn();
  assert.deepEqual([texts(model), host.all("card")], [["unseen", "seen", "unseen"], []]);
});

test("a saved grant that lets git out is revoked, with a notice", { skip }, async (t) => {
  const scratch = makeScratch({ git: true, files });
  const grants = () => execFileSync(COUNTERSIGN, ["grants"], { cwd: scratch.project, env: scratch.environment(), encoding: "utf8" });
  const first = await confined(t, { scratch, cards: { decision: "allow", grant: true }, script: [bash("./test.sh", { dangerouslyDisableSandbox: true })] });
  await first.host.turn();
  await first.host.close();
  // As an earlier version saved it.
  const insert = "INSERT INTO grants SELECT project, 'Unconfined(git commit *)', at FROM grants";
  execFileSync("python3", ["-c", "import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript(sys.argv[2])", join(scratch.data, "store.sqlite"), insert]);
  assert.match(grants(), /git commit/);

  const { host } = await confined(t, { scratch, cards: "allow", script: [bash("git commit --allow-empty -m A")] });
  t.after(() => scratch.remove());
  await host.turn();
  assert.match(host.all("notice", { code: "settings" })[0].message, /revoked: Unconfined\(git commit \*\)/);
  assert.deepEqual(host.all("card").map(({ sandboxed }) => sandboxed), [true]);
  assert.deepEqual([/git commit/.test(grants()), /test\.sh/.test(grants())], [false, true]);
});
