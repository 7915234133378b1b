import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";

import { skip as noSandbox } from "../support/sandbox.mjs";
import { REPOSITORY } from "../support/scratch.mjs";

test("without a display, the demo plays an edit, a masked secret, a refusal, a link and the undo of a commit", { skip: process.platform !== "linux" }, () => {
  const env = { ...process.env, DISPLAY: "", WAYLAND_DISPLAY: "" };
  const output = execFileSync(process.execPath, [join(REPOSITORY, "tests/demo/run.mjs")], { env, encoding: "utf8" });
  const steps = ["Demo", "no display", "node test.mjs", "expected", "\\+ +return", "Change 1", "1 test passed", "refused by the guard", "at line 3"];
  assert.match(output, new RegExp(steps.join("[^]*")));
  assert.match(output, /All I got was HIDDEN-DB_PASSWORD-/);
  assert.doesNotMatch(output, /dummy-secret/);
  assert.match(output, /undo --turn\n[^]*src\/greet\.mjs[^]*take back the commit[^]*%s\nStart the project\n$/);
  if (noSandbox) return;
  assert.match(output, /It runs in the sandbox[^]*Sandbox: It cannot read .*id_ed25519[^]*found no key/);
  assert.deepEqual(output.match(/Card: run `\w+ \w+/g), ["Card: run `git commit"]);
});
