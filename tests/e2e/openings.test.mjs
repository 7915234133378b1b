// What the user opens for once: it adds up, holds for one rerun, and is listed until then. And a sandbox that dies.

import assert from "node:assert/strict";
import { test } from "node:test";

import { bash, hold, write } from "../model/script.mjs";
import { eventually } from "../support/journal.mjs";
import { descendants, running } from "../support/processes.mjs";
import { confined, skip, texts } from "../support/sandbox.mjs";

const files = { "~/one.txt": "first\n", "~/two.txt": "second\n", "look.sh": "#!/bin/sh -e\ncat ~/one.txt\ncat ~/two.txt\n" };
const LOOK = bash("./look.sh");

async function conversation(t, fixture) {
  const { host, model, scratch } = await confined(t, { files, mode: "acceptEdits", ...fixture });
  const play = async (...turns) => {
    model.play(...turns);
    await host.turn();
    return texts(model).at(-1);
  };
  const open = async (read) => {
    const { call } = host.all("sandbox_report").at(-1);
    host.send("open_sandbox", { call, read: read && scratch.path(read) });
    await host.next("state", ({ openings }) => openings?.some((opening) => opening.call === call));
  };
  return { host, scratch, play, open };
}

test("openings add up, are listed until their rerun, and hold for no other", { skip }, async (t) => {
  const { host, scratch, play, open } = await conversation(t);
  await play(LOOK);
  await open("~/one.txt");
  assert.doesNotMatch(await play(LOOK), /second/);
  assert.equal(host.state.openings, undefined);
  await open("~/two.txt");
  assert.deepEqual(host.state.openings.map(({ read }) => read), ["~/one.txt", "~/two.txt"].map((name) => scratch.path(name)));
  assert.match(await play(LOOK), /first\nsecond/);
  assert.doesNotMatch(await play(LOOK), /first/);
});

test("an opening ends with its turn, with Stop, with a refusal and with a change of the files", { skip }, async (t) => {
  const { host, play, open } = await conversation(t);
  const ways = {
    turn: () => play("Not now."),
    async stop() {
      const turn = play([hold("never")]);
      await host.next("user");
      host.send("interrupt");
      await turn;
    },
    async refusal() {
      host.send("set_mode", { mode: "plan" });
      await play(LOOK);
      assert.equal(host.all("decision").at(-1).outcome, "deny");
      host.send("set_mode", { mode: "acceptEdits" });
    },
    change: async () => assert.doesNotMatch(await play(write("helper.sh", "true\n"), LOOK), /first/),
  };
  await play(LOOK);
  for (const [name, way] of Object.entries(ways)) {
    for (let left = host.all("user").length; name === "stop" && left > 0; left--) await host.next("user");
    await open();
    await way();
    assert.equal(host.state.openings, undefined, name);
    assert.doesNotMatch(await play(LOOK), /first/, name);
  }
  await open();
  assert.match(await play(LOOK), /first\nsecond/);
});

test("a sandbox whose holder has died is started again for the next command", { skip }, async (t) => {
  const { host, play } = await conversation(t);
  await play(bash("./look.sh"));
  const holders = descendants(host.process.pid).filter(({ command }) => /^\S*bwrap /.test(command));
  assert.ok(holders.length > 0);
  for (const { id } of holders) process.kill(id, "SIGKILL");
  await eventually(() => running(holders.map(({ id }) => id)).length === 0);
  assert.match(await play(bash("./look.sh; touch made; echo ran")), /ran/);
  assert.deepEqual([host.state.sandbox, host.all("decision").at(-1).sandboxed], [true, true]);
});
