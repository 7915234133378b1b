// What an attached editor knows, on its way to the real `claude`. tests/jvm has the same through the plugin.

import assert from "node:assert/strict";
import { test } from "node:test";

import { call, edit, read, write } from "../model/script.mjs";
import { converse } from "../support/host.mjs";

const FILES = { "a.rs": "first\nsecond\nthird\nfourth\n", ".env": "TOKEN=dummy-secret\n", "~/notes.txt": "private note\n" };
const TOOL = "mcp__countersign__diagnostics";

/** Attaches an editor that saves at once, and answers a `diagnostics_request` with the items that `analyse` gives. */
function attach(host, analyse) {
  host.send("attach_editor", { diagnostics: true });
  const answer = async (type, reply) => {
    for (;;) reply(await host.next(type));
  };
  const answering = [
    answer("save_request", ({ id }) => host.send("save_done", { id })),
    answer("diagnostics_request", ({ id, paths }) => analyse && host.send("diagnostics", { id, items: paths.flatMap(analyse) })),
  ];
  // Both end when the conversation does.
  void Promise.allSettled(answering);
}

test("the selection goes with one prompt, and what would ask is left out without a card", async (t) => {
  const { host, model, scratch } = await converse(t, { files: FILES, policy: { ask: ["Read(./asked.txt)"] } });
  scratch.write({ "asked.txt": "behind a rule\n" });
  for (const name of [".env", "~/notes.txt", "asked.txt", "absent.txt"]) {
    host.send("editor_context", { path: scratch.path(name), line: 1, end_line: 1 });
    await host.turn("And this?");
  }
  assert.doesNotMatch(model.told(), /dummy-secret|HIDDEN-|private note|behind a rule|open in their editor/);
  assert.deepEqual(host.all("card"), []);
  assert.deepEqual(host.all("state", (state) => state.editor_context), []);

  host.send("editor_context", { path: "a.rs" });
  const withChip = host.events.indexOf(await host.next("state", (state) => state.editor_context));
  host.send("editor_context", { path: scratch.path("~/notes.txt"), line: 1 });
  await host.next("state", (state) => !state.editor_context && host.events.indexOf(state) > withChip);
  host.send("set_mode", { mode: "bypassPermissions" });
  await host.next("state", { mode: "bypassPermissions" });
  await host.turn("No chip shows.");
  assert.doesNotMatch(model.told(), /private note/);

  host.send("editor_context", { path: "a.rs", line: 2, end_line: 3 });
  await host.next("state", (state) => state.editor_context?.end_line === 3);
  await host.turn("Explain.");
  assert.match(model.told(), /lines 2-3 selected[^]*\nsecond\nthird\n/);
  assert.doesNotMatch(model.told(), /fourth/);
  assert.equal(host.state.editor_context, undefined);

  host.send("editor_context", { path: "a.rs", line: 4 });
  host.send("editor_context", {});
  await host.turn("Something else.");
  host.send("editor_context", { path: "a.rs" });
  await host.turn("What is this file?");
  assert.match(model.told(), /a\.rs" open in their editor\. /);
  assert.doesNotMatch(model.told(), /fourth/);

  host.send("editor_context", { path: "a.rs", line: 3, end_line: 2 });
  await host.seen("error", { code: "invalid_request" });
});

test("an editor that stays silent delays an edit only briefly", async (t) => {
  const script = ({ project }) => [read(`${project}/a.rs`), edit(`${project}/a.rs`, "first", "1st")];
  const { host, model, scratch } = await converse(t, { files: FILES, script, mode: "acceptEdits" });
  attach(host);
  await host.turn("Edit.");
  assert.match(scratch.read("a.rs"), /^1st/);
  assert.equal(host.all("diagnostics_request").length, 2);
  assert.doesNotMatch(model.told(), /The IDE finds/);
});

test("the host tool comes with an editor, and tells nothing of a file that would ask", async (t) => {
  const { host, model, scratch } = await converse(t, { files: FILES, cards: "allow" });
  await host.turn("Hello.");
  assert.ok(!JSON.stringify(model.requests.at(-1).body.tools).includes(TOOL));

  attach(host, (path) => [{ path, line: 1, severity: "error", message: `Bad: ${scratch.read(path).split("\n")[0]}` }]);
  model.add(call(TOOL, { paths: ["a.rs"] }), call(TOOL, { paths: [] }));
  await host.turn("Check.");
  assert.deepEqual(host.all("card"), []);
  const [found, empty] = model.results();
  assert.match(found.text, /a\.rs:\n- line 1, error: Bad: first/);
  assert.ok(empty.failed);

  model.add(call(TOOL, { paths: [".env"] }), call(TOOL, { paths: [scratch.path("~/notes.txt")] }));
  model.add(write(scratch.path("new.rs"), "fresh\n"));
  await host.turn("Check more.");
  assert.doesNotMatch(model.told(), /dummy-secret|HIDDEN-|private note/);
  assert.match(model.told(), /new errors in \S+new\.rs after this edit:\n- line 1, error: Bad: fresh/);
});
