import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { test } from "node:test";

import { CLAUDE, COUNTERSIGN, makeScratch } from "../support/scratch.mjs";

function doctor(t, fixture) {
  const scratch = makeScratch(fixture);
  t.after(() => scratch.remove());
  const { stdout, status } = spawnSync(COUNTERSIGN, ["doctor"], { env: scratch.environment(), encoding: "utf8" });
  return { stdout, status, failed: [...stdout.matchAll(/^FAIL (\S+)/gm)].map(([, name]) => name) };
}

test("doctor passes a sound installation", (t) => {
  const { stdout, status } = doctor(t, {});
  assert.equal(status, 0, stdout);
  assert.match(stdout, /ok +claude .* 2\.1\.\d+\n.*sign-in.*\nok +hooks.*\nok +secrets .*placeholder/);
});

test("doctor names a withheld key, a broken policy and a damaged store", (t) => {
  const files = { "~/.local/share/countersign/store.sqlite": "junk ".repeat(999) };
  const { stdout, status, failed } = doctor(t, { files, policy: { keep_env: [], relax: ["self"] } });
  assert.deepEqual([status, failed], [1, ["policy", "store", "sign-in"]]);
  assert.match(stdout, /line 4[^]*ANTHROPIC_API_KEY/);
});

test("doctor finds a claude that drops our hooks, or is missing", (t) => {
  const policy = (scratch) => ({ claude: scratch.path("~/bare") });
  const bare = `#!/bin/sh\ncase $1 in --input-format) set -- --bare "$@";; esac\nexec '${CLAUDE}' "$@"\n`;
  assert.deepEqual(doctor(t, { policy, files: { "~/bare": bare } }).failed, ["hooks"]);
  assert.deepEqual(doctor(t, { policy }).failed, ["claude"]);
});
