// Going back to an earlier prompt, with or without the files, and forking from it.

import assert from "node:assert/strict";
import { test } from "node:test";

import { bash, write } from "../model/script.mjs";
import { converse } from "../support/host.mjs";
import { PIXEL } from "../support/images.mjs";
import { eventually } from "../support/journal.mjs";
import { claudeOf } from "../support/processes.mjs";
import { claudeWithout } from "../support/undocumented.mjs";

const idOf = (host, text) => host.all("user", { text }).at(-1).id;
/** The prompts in the model's latest request, which a test marks in capitals. */
const remembered = (model) => JSON.stringify(model.requests.findLast(({ lane }) => lane === "main").body.messages).match(/\b[A-Z]+-\d\b/g);

/** What a fresh page would show. */
async function transcript(host) {
  host.send("sync");
  host.send("complete", { query: "end" });
  const end = host.events.indexOf(await host.next("completions"));
  return host.events.slice(host.events.findLastIndex(({ type }) => type === "reset"), end);
}
const prompts = async (host) => (await transcript(host)).filter(({ type }) => type === "user").map(({ text }) => text);

async function rewind(host, text, fields) {
  const prompt = idOf(host, text);
  host.send("rewind", { prompt, ...fields });
  return host.next("returned", { text });
}

async function savedConversations(host, count) {
  return eventually(async () => {
    host.send("list_conversations");
    const { conversations } = await host.next("conversations");
    return conversations.length === count && conversations;
  });
}

test("a rewind drops a prompt and all after it, with or without what files and commands changed", async (t) => {
  const script = [
    ...[write("a.txt", "one\n"), bash("sleep 294", { run_in_background: true }), "First."],
    ...[bash("echo two > a.txt; mv old.txt new.txt"), "Second."],
    ...[write("b.txt", "three\n"), "Third."],
  ];
  const { host, model, scratch } = await converse(t, { script, cards: "allow", files: { "old.txt": "old\n" } });
  await host.turn("JOB-1");
  await host.turn("JOB-2", { images: [PIXEL] });
  await host.turn("JOB-3");
  const claude = claudeOf(host).id;

  await rewind(host, "JOB-3");
  assert.equal(host.all("reset").at(-1).draft, "JOB-3");
  assert.deepEqual(await prompts(host), ["JOB-1", "JOB-2"]);
  assert.equal(scratch.read("b.txt"), "three\n");
  const kept = (await transcript(host)).findLast(({ type }) => type === "change");
  assert.deepEqual(kept.paths, [scratch.path("b.txt")], "it can still be reviewed and undone");
  await host.turn("OTHER-3");
  assert.deepEqual(remembered(model), ["JOB-1", "JOB-2", "OTHER-3"]);
  assert.match(model.requests.at(-1).text, /kept what they changed/);

  scratch.write({ "mine.txt": "mine\n" });
  assert.deepEqual((await rewind(host, "JOB-2", { files: true })).images, [PIXEL]);
  assert.deepEqual([scratch.read("a.txt"), scratch.read("old.txt"), scratch.read("mine.txt")], ["one\n", "old\n", "mine\n"]);
  assert.ok(!scratch.exists("new.txt") && !scratch.exists("b.txt"), "also what the first rewind had left");
  await host.turn("OTHER-2");
  assert.deepEqual(remembered(model), ["JOB-1", "OTHER-2"]);
  assert.equal(claudeOf(host).id, claude);
  assert.equal(host.all("tasks").at(-1).tasks.length, 1, "the background command goes on");

  await rewind(host, "JOB-1");
  await host.turn("OTHER-1");
  assert.deepEqual([remembered(model), host.state.title], [["OTHER-1"], "OTHER-1"]);
  assert.deepEqual(host.all("error"), []);
});

test("a rewind that cannot be done changes nothing, and one to a steering prompt keeps the turn's start", async (t) => {
  const script = [write("a.txt", "one\n"), write("b.txt", "two\n"), "Done."];
  const { host, model, scratch } = await converse(t, { script });
  host.prompt("JOB-1");
  const card = await host.next("card");
  host.send("rewind", { prompt: idOf(host, "JOB-1") });
  assert.match((await host.next("error")).message, /Stop it before you rewind/);
  host.prompt("STEER-1", { steer: true });
  host.answer(card, "allow");
  host.answer(await host.next("card"), "allow");
  await host.next("turn_end");

  host.send("rewind", { prompt: "nonsense" });
  assert.match((await host.next("error")).message, /no prompt nonsense/);
  scratch.write({ "a.txt": "mine\n" });
  host.send("rewind", { prompt: idOf(host, "JOB-1"), files: true });
  assert.deepEqual((await host.next("conflict")).clashes.map(({ path }) => path), [scratch.path("a.txt")]);
  assert.deepEqual([scratch.read("a.txt"), scratch.read("b.txt")], ["mine\n", "two\n"]);
  assert.deepEqual(await prompts(host), ["JOB-1", "STEER-1"]);

  await rewind(host, "STEER-1", { files: true });
  assert.deepEqual([scratch.read("a.txt"), scratch.exists("b.txt")], ["mine\n", false]);
  assert.equal((await transcript(host)).filter(({ type }) => type === "turn_end").length, 1);
  await host.turn("OTHER-1");
  assert.deepEqual(remembered(model), ["JOB-1", "OTHER-1"]);
});

test("a conversation is rewound after a crash, and after it was resumed", async (t) => {
  const { host, model, scratch } = await converse(t);
  for (const text of ["JOB-1", "JOB-2", "JOB-3"]) await host.turn(text);
  // This ends claude in an orderly way, so that it has saved everything.
  process.kill(claudeOf(host).id, "SIGTERM");
  await host.next("error", { code: "child_exited" });
  await rewind(host, "JOB-3");
  await host.turn("OTHER-3");
  assert.deepEqual(remembered(model), ["JOB-1", "JOB-2", "OTHER-3"]);
  const [{ session }] = await savedConversations(host, 1);
  await host.close();

  const second = await converse(t, { scratch });
  second.host.send("resume", { session });
  await second.host.seen("user", { text: "OTHER-3" });
  assert.deepEqual(await prompts(second.host), ["JOB-1", "JOB-2", "OTHER-3"]);
  await rewind(second.host, "JOB-2");
  await second.host.turn("OTHER-2");
  assert.deepEqual(remembered(second.model), ["JOB-1", "OTHER-2"]);
});

test("a claude that refuses to rewind is started anew, and the end of its dev server is told, as at a resume", async (t) => {
  const server = (description) => [bash("sleep 292", { run_in_background: true, description }), "Started."];
  const script = [...server("Dev server"), "Second.", ...server("Watcher")];
  const { host, model } = await converse(t, { script, cards: "allow", claude: claudeWithout("rewind_conversation") });
  const losses = async () => (await transcript(host)).filter(({ code }) => code === "tasks_lost").map(({ message }) => message).join();
  for (const text of ["JOB-1", "JOB-2"]) await host.turn(text);
  await rewind(host, "JOB-2");
  assert.match(await losses(), /Dev server/);
  await host.turn("OTHER-2");
  assert.deepEqual(remembered(model), ["JOB-1", "OTHER-2"]);

  const [{ session }] = await savedConversations(host, 1);
  host.send("resume", { session });
  await host.next("notice", ({ message }) => message.includes("Watcher"));
  assert.match(await losses(), /Watcher/);
});

test("a fork goes on in a copy, in a new tab or in place, and leaves the conversation whole", async (t) => {
  const { host, model, scratch } = await converse(t);
  for (const text of ["JOB-1", "JOB-2", "JOB-3"]) await host.turn(text);
  host.send("attach_editor");
  host.send("fork", { prompt: idOf(host, "JOB-2") });
  const { session, before } = await host.next("fork");

  const tab = await converse(t, { scratch });
  tab.host.send("resume", { session, before });
  assert.equal((await tab.host.next("reset")).draft, "JOB-2");
  assert.deepEqual(await prompts(tab.host), ["JOB-1"]);
  await tab.host.turn("FORK-2");
  await tab.host.turn("FORK-3");
  assert.deepEqual(remembered(tab.model), ["JOB-1", "FORK-2", "FORK-3"]);

  host.prompt("JOB-4");
  host.send("save_done", { id: (await host.next("save_request")).id });
  await model.heard(({ text }) => text.includes("JOB-4"));
  assert.deepEqual(remembered(model), ["JOB-1", "JOB-2", "JOB-3", "JOB-4"]);

  tab.host.send("fork", { prompt: idOf(tab.host, "FORK-2") });
  await tab.host.next("reset", { draft: "FORK-2" });
  assert.deepEqual(await prompts(tab.host), ["JOB-1"]);
  await tab.host.turn("THIRD-2");
  assert.deepEqual(remembered(tab.model), ["JOB-1", "THIRD-2"]);
  await savedConversations(host, 3);
});
