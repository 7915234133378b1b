// Work that goes on in the background, and the output of commands while they run.

import assert from "node:assert/strict";
import { test } from "node:test";

import { agent, bash, hold, write } from "../model/script.mjs";
import { converse } from "../support/host.mjs";
import { eventually } from "../support/journal.mjs";
import { claudeOf, descendants, running } from "../support/processes.mjs";

const background = (command, description) => bash(command, { run_in_background: true, description });
const until = (file) => `until [ -e ${file} ]; do sleep 0.1; done`;
const listed = (host, count) => host.next("tasks", ({ tasks }) => tasks.length === count && tasks.every(({ call }) => call));

test("background commands and subagents are listed with their output, can be stopped, and tell their end", async (t) => {
  const script = [
    background("echo listening; sleep 297", "Dev server"),
    background(`${until("go")}; echo broken; exit 3`, "Tests"),
    agent("Write the notes", [write("notes.md", "x"), [hold("never")]], { run_in_background: true }),
    "All started.",
  ];
  const { host, scratch } = await converse(t, { script, cards: "allow" });
  await host.turn();
  const { tasks } = await listed(host, 3);
  const [server, tests, subagent] = tasks;
  assert.deepEqual(
    tasks.map(({ description, kind }) => [description, kind]),
    [["Dev server", "command"], ["Tests", "command"], ["Write the notes", "agent"]],
  );
  await host.next("output", { call: server.call, text: "listening\n" });
  await host.seen("tasks", ({ tasks }) => tasks.some(({ activity }) => activity?.includes("notes.md")));

  host.send("sync");
  const reset = host.events.indexOf(await host.next("reset"));
  await host.next("output", { call: server.call, text: "listening\n" });
  assert.equal(host.events.slice(reset).find(({ type }) => type === "tasks").tasks.length, 3);

  scratch.write({ go: "" });
  assert.equal((await host.next("task_ended", ({ task }) => task.id === tests.id)).end, "failed");
  await host.next("output", ({ call, text }) => call === tests.call && text.includes("broken"));

  const sleeper = descendants(host.process.pid).find(({ command }) => command === "sleep 297");
  for (const { id } of [server, subagent]) {
    host.send("stop_task", { id });
    assert.equal((await host.next("task_ended", ({ task }) => task.id === id)).end, "stopped");
  }
  await eventually(() => host.all("tasks").at(-1).tasks.length === 0 && running([sleeper.id]).length === 0);
  host.send("stop_task", { id: server.id });
  assert.match((await host.next("error", { code: "invalid_request" })).message, /No task \w+ is running/);
});

test("a slow command in the foreground shows its output, and is no background task", async (t) => {
  const { host, scratch } = await converse(t, { script: [bash(`echo first; ${until("go")}; echo second`)], cards: "allow" });
  host.prompt();
  const { id } = await host.next("tool_call");
  await host.next("output", { call: id, text: "first\n" });
  scratch.write({ go: "" });
  await host.next("turn_end");
  assert.match(host.all("tool_result")[0].text, /first\nsecond/);
  assert.deepEqual([host.all("tasks"), host.all("task_ended")], [[], []]);
});

test("the user and the model are told when claude takes a dev server with it", async (t) => {
  const script = [background("sleep 296", "Dev server"), "Started.", background("sleep 295", "Watcher"), "Started."];
  const { host, model } = await converse(t, { script, cards: "allow" });
  await host.turn();
  await listed(host, 1);
  host.send("keep_env", { name: "SOME_TOKEN" });
  await host.next("notice", ({ message }) => message.includes("“Dev server”"));
  assert.equal((await host.next("task_ended")).end, "lost");

  await host.turn("Go on.");
  assert.match(model.told(), /so did its background work: “Dev server”/);
  await listed(host, 1);
  process.kill(claudeOf(host).id, "SIGKILL");
  await host.next("notice", ({ message }) => message.includes("“Watcher”"));
  await eventually(() => host.all("tasks").at(-1).tasks.length === 0);
});
