// Prompts that steer a running turn or wait behind it, and what Stop and an error do to them.

import assert from "node:assert/strict";
import { test } from "node:test";

import { agent, bash, fail, hold, say } from "../model/script.mjs";
import { converse } from "../support/host.mjs";
import { PIXEL } from "../support/images.mjs";

const STEER = { steer: true };
const waiting = (host, count) => host.next("state", ({ queue }) => queue.length === count);
const prompts = (host) => host.all("user").map(({ text }) => text);
/** Each main request's new words, of those that a test has marked in capitals. */
const heard = (model) => model.requests.filter(({ lane }) => lane === "main").map(({ text }) => text.match(/\b[A-Z]+-\d\b/g) ?? []);

test("a steering prompt reaches the model at its next step, and a queued one after the turn", async (t) => {
  const fixture = { script: [bash("touch one"), bash("touch two"), "Finished."], files: { "notes.txt": "NOTE-1", ".env": "KEY=s3cret" } };
  const { host, model } = await converse(t, fixture);
  host.prompt("JOB-1");
  const first = await host.next("card");
  host.prompt("LATER-1");
  host.prompt("/var/log has STEER-1, see @notes.txt and @.env", { ...STEER, images: [PIXEL] });
  host.answer(await host.next("card", { tool: "Read" }), "deny");
  const { queue } = await waiting(host, 2);
  assert.deepEqual(queue.map(({ steer, images }) => [steer, images]).sort(), [[undefined, 0], [true, 1]]);
  host.answer(first, "allow");
  host.answer(await host.next("card"), "allow");
  await host.next("turn_end");
  await host.next("turn_end");

  assert.deepEqual(heard(model), [["JOB-1"], ["NOTE-1", "STEER-1"], [], ["LATER-1"]]);
  assert.ok(model.told().includes(PIXEL.data) && !model.told().includes("s3cret"));
  const [job, steer, later] = host.all("user");
  assert.deepEqual([steer.steer, steer.turn, later.steer], [true, job.turn, undefined]);
  assert.notEqual(later.turn, job.turn);
  assert.deepEqual([host.all("error"), host.all("notice"), host.state.queue], [[], [], []]);
});

test("prompts that come too late to steer open the next turn, ahead of the queue", async (t) => {
  const { host, model } = await converse(t, { script: [[say("Nearly"), hold("end"), say(" done.")]] });
  host.prompt("JOB-1");
  await host.seen("text");
  host.prompt("LATER-1");
  for (const text of ["STEER-1", "STEER-2", "STEER-3"]) host.prompt(text, STEER);
  host.send("unqueue", { id: (await waiting(host, 4)).queue.find(({ text }) => text === "STEER-2").id });
  await host.next("state", ({ queue }) => queue.length === 3 && !queue.some(({ text }) => text === "STEER-2"));
  model.release("end");
  await model.heard(({ text }) => text.includes("LATER-1"));
  assert.deepEqual(heard(model).flat(), ["JOB-1", "STEER-1", "STEER-3", "LATER-1"]);
  await host.seen("user", { text: "LATER-1" });
  assert.deepEqual(prompts(host), ["JOB-1", "STEER-1", "STEER-3", "LATER-1"]);
  assert.notEqual(host.all("user")[1].turn, host.all("user")[0].turn);
  assert.deepEqual(host.all("error"), []);
});

test("Stop gives back the steering and the queued prompts, whole, and the model gets neither", async (t) => {
  const { host, model } = await converse(t, { script: [agent("Make two files", [bash("touch one"), bash("touch two")])] });
  host.prompt("JOB-1");
  const card = await host.next("card");
  host.prompt("STEER-1", STEER);
  host.prompt("LATER-1", { images: [PIXEL] });
  // By the subagent's next call, claude has the steering prompt, and keeps it for the main agent.
  host.answer(card, "allow");
  await host.next("card");
  host.send("interrupt");
  await host.next("turn_end");
  assert.deepEqual(host.all("returned").map(({ text, images }) => [text, images]), [["STEER-1", []], ["LATER-1", [PIXEL]]]);

  await host.turn("JOB-2");
  assert.doesNotMatch(model.told(), /STEER-1|LATER-1/);
  assert.deepEqual(prompts(host), ["JOB-1", "JOB-2"]);
});

test("after an error of the service the queue waits, until Retry has succeeded", async (t) => {
  const { host, model } = await converse(t, { script: [bash("touch one"), fail(500, { times: 2 })] });
  host.prompt("STEP-1");
  const card = await host.next("card");
  host.prompt("STEP-2");
  host.prompt("STEP-3");
  await waiting(host, 2);
  host.answer(card, "allow");
  await host.next("turn_end");
  const state = await host.next("state", ({ status, can_retry }) => status === "idle" && can_retry);
  assert.deepEqual(state.queue.map(({ text, held }) => [text, held]), [["STEP-2", true], ["STEP-3", true]]);

  host.send("retry");
  await host.next("turn_end");
  assert.equal(host.all("error", { code: "model_failed" }).length, 2);
  assert.doesNotMatch(model.told(), /STEP-2/);

  host.send("retry");
  await model.heard(({ text }) => text.includes("STEP-3"));
  assert.deepEqual(heard(model).flat(), ["STEP-1", "STEP-2", "STEP-3"], "work that was begun is taken up, not repeated");
  await host.seen("user", { text: "STEP-3" });
  assert.ok(!host.state.can_retry);
});

test("Retry sends an unanswered prompt again with its images, and a held queue can be sent by hand", async (t) => {
  const { host, model } = await converse(t, { script: [fail(500, { times: 1 }), "Yes.", bash("touch one"), fail(500, { times: 1 })] });
  await host.turn("JOB-1", { images: [PIXEL] });
  host.send("retry");
  await host.next("turn_end");
  assert.deepEqual(host.all("user").map(({ text, images }) => [text, images]), [["JOB-1", 1], ["JOB-1", 1]]);
  assert.ok(host.all("user")[1].retry);
  assert.match(host.html(), /Yes/);
  await host.next("state", ({ status, usage }) => status === "idle" && usage.output_tokens > 0);
  host.send("retry");
  assert.match((await host.next("error", { code: "invalid_request" })).message, /nothing to try again/);

  host.prompt("JOB-2");
  const card = await host.next("card");
  host.prompt("LATER-1");
  host.answer(card, "allow");
  await host.next("state", ({ queue, status }) => queue[0]?.held && status === "idle");
  host.send("send_queue");
  await model.heard(({ text }) => text.includes("LATER-1"));
});

test("the work of a failed turn goes on only with the prompts that were to steer it", async (t) => {
  const script = [bash("touch one"), fail(500, { times: 2, headers: { "retry-after": "2" } })];
  const { host, model } = await converse(t, { script, env: { CLAUDE_CODE_MAX_RETRIES: "1" }, cards: "allow" });
  host.prompt("JOB-1");
  await host.next("state", ({ retrying }) => retrying);
  host.prompt("STEER-1", STEER);
  host.prompt("LATER-1");
  await host.next("state", ({ status, can_retry }) => status === "idle" && can_retry);
  host.send("retry");
  await model.heard(({ text }) => text.includes("LATER-1"));
  assert.deepEqual(prompts(host), ["JOB-1", "STEER-1", "LATER-1"]);
  assert.deepEqual(heard(model).slice(-2), [["STEER-1"], ["LATER-1"]]);
});

test("a held prompt does not follow into another conversation, and an unknown command is not sent", async (t) => {
  const { host, model } = await converse(t, { script: [bash("touch one"), fail(500, { times: 1 })] });
  host.prompt("JOB-1");
  const card = await host.next("card");
  host.prompt("LATER-1");
  host.answer(card, "allow");
  await host.next("turn_end");
  await host.turn("/clear");
  await host.next("returned", { text: "LATER-1" });
  await host.turn("/nonesuch");
  await host.next("notice", ({ message }) => message.includes("no command /nonesuch"));
  await host.turn("JOB-2");
  assert.doesNotMatch(model.told(), /LATER-1|nonesuch/);
  assert.deepEqual(host.state.queue, []);
});
