// What a card shows of an edit is what the real `claude` writes.

import assert from "node:assert/strict";
import { rmSync, symlinkSync } from "node:fs";
import { basename } from "node:path";
import { describe, test } from "node:test";

import { call, edit, read, write } from "../model/script.mjs";
import { editCase, encode, notebookCase, seeded, shown } from "../support/edit-cases.mjs";
import { fakeClaude, hook, request, RESULT } from "../support/fake-claude.mjs";
import { converse } from "../support/host.mjs";

const bytes = (scratch, name) => scratch.read(name, null);
const editing = (change) => (card) => ({ decision: "allow", text: change(card.after) });

describe("the user's edit of a proposal", () => {
  for (const proposal of [edit("n.py", "n = 1", "n = 2"), write("n.py", "n = 2\n")]) {
    test(`of ${proposal.name} is on disk and in the review, and the model is shown it`, async (t) => {
      const { host, model, scratch } = await converse(t, {
        files: { "n.py": "n = 1\n" },
        script: [proposal],
        cards: editing(() => "n = 3\n"),
      });
      const { turn } = (await host.turn()).at(-1);
      const [{ kind, path, before, after }] = host.all("card");
      assert.deepEqual([kind, path, before, after], ["edit", scratch.path("n.py"), "n = 1\n", "n = 2\n"]);
      assert.equal(scratch.read("n.py"), "n = 3\n");
      assert.match(model.told(), /-n = 2\n\+n = 3/);
      host.send("review", { turn });
      assert.equal((await host.next("review")).files[0].hunks[0].after, "n = 3\n");
    });
  }

  test("that takes every change back is a refusal", async (t) => {
    const { host, model } = await converse(t, {
      files: { "n.py": "n = 1\r\n" },
      script: [edit("n.py", "1", "2")],
      cards: (card) => ({ decision: "allow", text: card.before }),
    });
    await host.turn();
    assert.equal(host.all("decision")[0].outcome, "deny");
    assert.ok(model.results()[0].failed);
    assert.deepEqual(host.all("change"), []);
  });
});

test("a CRLF file has a preview and stays CRLF, also after a hand edit", async (t) => {
  const { host, scratch } = await converse(t, {
    files: { plain: "a\r\nb\r\nc\r\n", hand: "a\r\nb\r\nc\r\n", mixed: "a\r\nb\nc\r\nd\ne\n" },
    script: [edit("plain", "a\nb", "a\nB"), edit("hand", "a\nb", "a\nB"), edit("mixed", "b", "B")],
    cards: (card) => (card.path.endsWith("plain") ? "allow" : editing((text) => text.replace("c", "C\nnew"))(card)),
  });
  await host.turn();
  const [{ before, after }] = host.all("card");
  assert.deepEqual([before, after], ["a\nb\nc\n", "a\nB\nc\n"]);
  assert.equal(scratch.read("plain"), "a\r\nB\r\nc\r\n");
  assert.equal(scratch.read("hand"), "a\r\nB\r\nC\r\nnew\r\n");
  assert.equal(scratch.read("mixed"), "a\r\nB\nC\r\nnew\r\nd\ne\n");
  assert.deepEqual(host.all("notice", { code: "mismatch" }), []);
});

test("encodings survive an edit and its undo, or the edit is refused with the cause", async (t) => {
  const latin1 = Buffer.from("caf\xe9 a\n", "latin1");
  const files = { latin1, marked: encode("a\r\n", "marked"), wide: encode("é a\r\n", "utf16") };
  const { host, model, scratch } = await converse(t, {
    files,
    script: [edit("latin1", "a\n", "b\n"), write("latin1", "b\n"), write("marked", "\ufeffb\r\n"), edit("wide", "a", "b")],
    cards: (card) => (card.after === undefined ? "allow" : editing((text) => `${text}設計\n`)(card)),
  });
  const { turn } = (await host.turn()).at(-1);
  for (const refused of model.results().slice(0, 2)) assert.match(refused.text, /not valid UTF-8/);
  assert.deepEqual(bytes(scratch, "latin1"), latin1);
  assert.deepEqual(bytes(scratch, "marked"), encode("b\r\n設計\r\n", "marked"));
  assert.deepEqual(bytes(scratch, "wide"), encode("é b\r\n設計\r\n", "utf16"));
  host.send("undo", { turn });
  await host.next("undone");
  for (const [name, content] of Object.entries(files)) assert.deepEqual(bytes(scratch, name), content);
});

describe("a file that changes while its card is open", () => {
  const files = { a: "1\n2\n3\n4\n" };
  const newer = "1\n2\n3\nnewer\n";

  for (const proposal of [write("a", "one\n2\n3\n4\n"), edit("a", "1", "one")]) {
    test(`is not overwritten by ${proposal.name}, and the user's edits are offered again`, async (t) => {
      const { host, model, scratch } = await converse(t, { files, script: [proposal, read("a"), edit("a", "1", "one")] });
      host.prompt();
      const first = await host.next("card");
      scratch.write({ a: newer });
      host.answer(first, { decision: "allow", text: "one\nmine\n3\n4\n" });
      const second = await host.next("card");
      assert.equal((await host.seen("card_closed", { id: first.id })).end, "stale");
      assert.equal(scratch.read("a"), newer);
      assert.match(model.results()[0].text, /Read the file again/);
      assert.deepEqual([second.before, second.merged], [newer, "one\nmine\n3\nnewer\n"]);
      host.answer(second, { decision: "allow", text: second.merged });
      await host.next("turn_end");
      assert.equal(scratch.read("a"), second.merged);
    });
  }

  test("only in the editor is not overwritten either", async (t) => {
    const { host, model, scratch } = await converse(t, { files, script: [write("a", "one\n")] });
    const unsaved = {};
    const editor = async () => {
      for (;;) {
        const { id } = await host.next("save_request");
        scratch.write(unsaved);
        host.send("save_done", { id });
      }
    };
    editor().catch(() => "The conversation has ended.");
    host.send("attach_editor");
    host.prompt();
    const card = await host.next("card");
    unsaved.a = newer;
    host.answer(card, "allow");
    await host.next("turn_end");
    assert.equal(scratch.read("a"), newer);
    assert.match(model.results()[0].text, /Read the file again/);
  });

  test("into a link to a file with the same text is not written through", async (t) => {
    const { host, scratch } = await converse(t, { files: { a: "same\n", b: "same\n" }, script: [edit("a", "same", "new")] });
    host.prompt();
    const card = await host.next("card");
    rmSync(scratch.path("a"));
    symlinkSync("b", scratch.path("a"));
    host.answer(card, "allow");
    await host.next("turn_end");
    assert.equal(scratch.read("b"), "same\n");
  });
});

test("an old_string that is missing or ambiguous is said to be so", async (t) => {
  const { host, model } = await converse(t, { files: { a: "x x\n" }, script: [edit("a", "y", "z"), edit("a", "x", "z")] });
  await host.turn();
  const [missing, ambiguous] = host.all("tool_result", { failed: true });
  assert.match(missing.text, /not found/);
  assert.match(ambiguous.text, /2 matches|2 times/);
  assert.ok(model.results().every(({ failed }) => failed));
});

test("an oversized file gets a summary, and its edit can be undone", async (t) => {
  const large = `first\n${"a line of a large file\n".repeat(400_000)}`;
  const { host, scratch } = await converse(t, { files: { large }, script: [edit("large", "first", "1st")], cards: "allow" });
  await host.turn();
  const [card] = host.all("card");
  assert.deepEqual([card.kind, card.before, card.after], ["edit", undefined, undefined]);
  assert.match(card.notes[0], /more than the 8 MiB/);
  assert.ok(scratch.read("large").startsWith("1st\n"));
  host.send("undo", { change: host.all("change")[0].id });
  await host.next("undone");
  assert.ok(scratch.read("large") === large);
});

test("a file that does not hold what was approved is shown with the difference", async (t) => {
  // The real `claude` writes what it is told to, so this takes one that only says it has written.
  const input = { tool_name: "Write", tool_input: { file_path: "~/project/a", content: "approved\n" }, tool_use_id: "call" };
  const steps = [
    [hook("UserPromptSubmit"), { wait: "UserPromptSubmit" }],
    [hook("PreToolUse", input), { wait: "PreToolUse" }],
    [request("ask", { subtype: "can_use_tool", ...input, input: input.tool_input }), { wait: "ask" }],
    [hook("PostToolUse", input), { wait: "PostToolUse" }, RESULT],
  ];
  const { host, scratch } = await converse(t, { ...fakeClaude({ steps: steps.flat() }), cards: "allow" });
  scratch.write({ a: "other\n" });
  await host.turn();
  assert.match((await host.seen("notice", { code: "mismatch" })).message, /-approved\n\+other/);
});

// The core holds each written file to its preview byte for byte and reports a `mismatch`. Here its text
// is also compared with the card's, by a reading of the file that shares no code with the core.
describe("seeded differential test", () => {
  const rounds = Number(process.env.COUNTERSIGN_EDIT_CASES ?? 150);
  const seed = Number(process.env.COUNTERSIGN_EDIT_SEED ?? 5);

  async function check(t, generate, count) {
    const random = seeded(seed);
    const cases = new Map(Array.from({ length: count }, (_, index) => generate(random, index)).map((one) => [one.name, one]));
    const all = [...cases.values()];
    const { host, model, scratch } = await converse(t, {
      files: Object.fromEntries(all.filter(({ content }) => content).map(({ name, content }) => [name, content])),
      cards: (card) => ({ decision: "allow", text: cases.get(basename(card.path)).hand?.(card) }),
    });
    for (let start = 0; start < all.length; start += 25) {
      const batch = all.slice(start, start + 25);
      const notebooks = batch.filter(({ tool }) => tool === "NotebookEdit").map(({ name }) => read(scratch.path(name)));
      const key = notebooks.length > 0 ? "notebook_path" : "file_path";
      if (notebooks.length > 0) model.add(notebooks);
      model.add(batch.map(({ name, tool, input }) => call(tool, { [key]: scratch.path(name), ...input })), "Done.");
      await host.turn();
    }
    const cards = host.all("card");
    assert.ok(cards.length > count * 0.7, `only ${cards.length} of ${count} calls were valid`);
    for (const card of cards) {
      const one = cases.get(basename(card.path));
      const written = bytes(scratch, one.name);
      const about = JSON.stringify({ ...one, content: one.content?.toString("latin1"), written: written.toString("latin1") });
      const mismatch = host.all("notice", ({ code, message }) => code === "mismatch" && message.includes(`${card.path} `));
      assert.deepEqual(mismatch, [], about);
      assert.equal(card.before, shown(one.content ?? Buffer.alloc(0)), about);
      const approved = one.hand?.(card) ?? card.after;
      assert.equal(shown(written).replace(/"id": "[0-9a-f]{8}"/, '"id": "new-cell"'), approved, about);
      if (one.hand && one.keeps) assert.deepEqual(written, one.keeps(approved), about);
    }
    t.diagnostic(`${cards.length} previews compared`);
  }

  test("Write and Edit write what the card shows", (t) => check(t, editCase, rounds));
  test("NotebookEdit writes what the card shows", (t) => check(t, notebookCase, Math.ceil(rounds / 3)));
});
