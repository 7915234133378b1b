import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";

import { skip as noSandbox } from "../support/sandbox.mjs";
import { REPOSITORY } from "../support/scratch.mjs";

test("without a display, the demo plays a command, an edit, a refusal and a link", { skip: process.platform !== "linux" }, () => {
  const env = { ...process.env, DISPLAY: "", WAYLAND_DISPLAY: "" };
  const output = execFileSync(process.execPath, [join(REPOSITORY, "tests/demo/run.mjs")], { env, encoding: "utf8" });
  const steps = ["Demo", "no display", "node test.mjs", "expected", "\\+ +return", "Change 1", "1 test passed", "refused by the guard", "at line 3"];
  assert.match(output, new RegExp(steps.join("[^]*")));
  if (noSandbox) return;
  assert.match(output, /It runs in the sandbox[^]*Sandbox: It cannot read .*id_ed25519[^]*found no key/);
  assert.doesNotMatch(output, /Card: run/);
});
