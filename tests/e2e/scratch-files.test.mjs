// In a conversation with the real `claude`, deleting what that conversation made raises nothing.

import assert from "node:assert/strict";
import { appendFileSync } from "node:fs";
import { test } from "node:test";

import { bash, write } from "../model/script.mjs";
import { converse } from "../support/host.mjs";

test("deleting a scratch file asks only if somebody else has changed it, or it was moved there", async (t) => {
  const { host, model, scratch } = await converse(t, {
    git: true,
    mode: "bypassPermissions",
    files: { "notes.txt": "the user's\n" },
    script: [write("try.py", "print(1)\n"), bash("mkdir repro && echo a > repro/a.txt && echo b > shared.txt && mv notes.txt moved.txt")],
    cards: "deny",
  });
  await host.turn();
  appendFileSync(scratch.path("shared.txt"), "mine\n");
  model.add(bash("rm try.py && rm -rf repro"), bash("rm shared.txt"), bash("rm moved.txt"));
  await host.turn("Clean up.");
  assert.deepEqual(host.all("card").map(({ input }) => input.command), ["rm shared.txt", "rm moved.txt"]);
  assert.deepEqual(["try.py", "repro", "shared.txt", "moved.txt"].map((name) => scratch.exists(name)), [false, false, true, true]);
});
