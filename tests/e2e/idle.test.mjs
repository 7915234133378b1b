// A tab in which nothing happens costs nothing, and still hears of what happens elsewhere.

import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";

import { write } from "../model/script.mjs";
import { converse } from "../support/host.mjs";
import { eventually } from "../support/journal.mjs";
import { claudeOf } from "../support/processes.mjs";

/** Longer than any interval at which something could be worth polling for a person. */
const QUIET_MS = 2500;

/** How often each thread of these processes has gone to sleep. */
function sleeps(ids) {
  const threads = ids.flatMap((id) => readdirSync(`/proc/${id}/task`).map((thread) => `/proc/${id}/task/${thread}/status`));
  const count = (file) => [file, /^voluntary_ctxt_switches:\s*(\d+)/m.exec(readFileSync(file, "utf8"))[1]];
  return JSON.stringify(threads.map(count));
}

test("an idle tab never wakes, and follows a branch that is switched elsewhere", { skip: process.platform !== "linux" }, async (t) => {
  const { host, scratch } = await converse(t, { git: true, files: { a: "a\n" }, script: [write("b", "b\n")], cards: "allow" });
  await host.turn();
  const ids = [host.process.pid, claudeOf(host).parent];
  await eventually(async () => {
    const before = sleeps(ids);
    await setTimeout(QUIET_MS);
    return sleeps(ids) === before;
  });
  scratch.git("switch", "-qc", "elsewhere");
  assert.equal((await host.next("state", { branch: "elsewhere" })).status, "idle");
});
