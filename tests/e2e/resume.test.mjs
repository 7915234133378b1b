// Earlier conversations: which are listed and under what name, and what a resumed one shows.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { test } from "node:test";

import { agent, bash, read, write } from "../model/script.mjs";
import { converse } from "../support/host.mjs";
import { eventually } from "../support/journal.mjs";

async function listed(host) {
  host.send("list_conversations");
  return (await host.next("conversations")).conversations;
}

/** Gives the events of the conversation, once all are there. */
async function resume(host, session) {
  const start = host.events.length;
  host.send("resume", { session });
  await host.next("reset");
  await listed(host);
  return host.events.slice(start);
}

const ofType = (events, wanted, ...keys) =>
  events.filter(({ type }) => type === wanted).map((event) => keys.map((key) => event[key]).join(" "));

test("a resumed conversation has its calls, decisions, changes and undos, and one tab at a time", async (t) => {
  const script = [[read("a"), read("b")], agent("Write c", [write("c", "c\n"), "Written."]), "First.", bash("echo x > a"), "Second."];
  const { host, scratch } = await converse(t, { files: { a: "a\n", b: "b\n" }, script, cards: "allow" });
  await host.turn("One");
  const { turn } = (await host.turn("Two")).at(-1);
  host.send("undo", { turn });
  await host.seen("undone");

  const later = await converse(t, { scratch });
  const [{ session, open_elsewhere }] = await listed(later.host);
  later.host.send("resume", { session });
  assert.ok(open_elsewhere && /another tab/.test((await later.host.next("error")).message));
  await host.close();

  const events = await resume(later.host, session);
  const kinds = {
    user: ["text", "turn"],
    tool_call: ["id", "parent"],
    decision: ["call", "by", "outcome"],
    tool_result: ["id", "failed"],
    change: ["id", "turn", "call", "paths"],
    undone: ["change", "extent", "undo"],
    turn_end: ["turn"],
  };
  for (const [type, keys] of Object.entries(kinds))
    assert.deepEqual(ofType(events, type, ...keys).sort(), ofType(host.events, type, ...keys).sort(), type);
  assert.doesNotMatch(later.host.html(), /One|Two|Environment/);

  later.host.send("review");
  assert.equal((await later.host.next("review")).files.length, 2);
  later.host.send("redo");
  await later.host.next("redone");
  assert.equal(scratch.read("a"), "x\n");
});

test("a conversation that was killed is resumed with what its last command had done", async (t) => {
  const { host, scratch } = await converse(t, { files: { a: "a\n" }, script: ["First.", bash("rm a; sleep 600")], cards: "allow" });
  await host.turn("One");
  host.prompt("Two");
  const saved = async () => (await listed(host)).length > 0;
  await eventually(async () => !scratch.exists("a") && (await saved()));
  host.process.kill("SIGKILL");
  await host.exited;

  const later = await converse(t, { scratch });
  const { id } = await later.host.seen("change");
  const [{ session }] = await listed(later.host);
  assert.deepEqual(ofType(await resume(later.host, session), "change", "id", "unattributed"), [`${id} interrupted`]);
});

test("all of this project's conversations are listed by their titles, and a dropped branch is not shown", async (t) => {
  const { host, scratch } = await converse(t);
  const said = (type, uuid, parentUuid, content, cwd = scratch.project) => ({ type, uuid, parentUuid, cwd, message: { content } });
  const save = (...entries) => {
    const [session, folder] = [randomUUID(), scratch.project.replace(/[^a-z0-9]/gi, "-")];
    scratch.write({ [`~/.claude/projects/${folder}/${session}.jsonl`]: entries.map((entry) => `${JSON.stringify(entry)}\n`).join("") });
    return session;
  };
  const clear = said("user", "c", null, "<command-name>/clear</command-name>");
  for (let index = 0; index < 60; index++) save(said("user", "1", null, `Plain ${index}`));
  save(clear);
  save(clear, said("user", "1", "c", "After clearing"));
  save(said("user", "1", null, "Prompt"), { type: "custom-title", customTitle: "Named" }, { type: "ai-title", aiTitle: "Guessed" });
  // Its path differs from the project's only in a letter that claude leaves out.
  const foreign = save(said("user", "1", null, "Another project's", scratch.project.replace("home/project", "home작project")));
  const branched = save(
    said("user", "1", null, "Kept"),
    said("assistant", "2", "1", "Reply"),
    { type: "api-request-blob", message: { content: "Internal" } },
    said("user", "3", "2", "Dropped"),
    said("user", "4", "2", "Instead"),
    said("user", "5", "4", "Rewound"),
    { type: "last-prompt", leafUuid: "4", rewound: true },
  );

  const titles = (await listed(host)).map(({ title }) => title);
  assert.deepEqual([titles.length, titles.filter((title) => !title.startsWith("Plain")).sort()], [63, ["After clearing", "Kept", "Named"]]);
  host.send("resume", { session: foreign });
  assert.equal((await host.next("error")).code, "invalid_request");
  assert.deepEqual(ofType(await resume(host, branched), "user", "text"), ["Kept", "Instead"]);
  assert.equal(host.html().trim(), "<p>Reply</p>");
});
