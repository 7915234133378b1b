// The commands of the docs are run, and print what the docs say.

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { blocksOf, examplesOf, PAGES, runExample } from "../support/manual.mjs";
import { skip } from "../support/sandbox.mjs";
import { COUNTERSIGN, makeScratch } from "../support/scratch.mjs";
import { followFirstSession } from "./first-session.mjs";
import { sharedBrowser } from "./stage.mjs";

const FOLLOWED_APART = ["docs/install.md", "docs/first-session.md"];
/** What builds, tests or measures Countersign itself, or needs root. `scripts/check-install` runs the one that installs. */
const NOT_RUN = /\.\/dev |cargo |scripts\/|tests\/|sudo /;
const toRun = (page) => examplesOf(page).filter(({ script }) => !NOT_RUN.test(script));

test("a tarball is installed as its page says, and doctor passes it", async (t) => {
  const scratch = makeScratch();
  t.after(() => scratch.remove());
  // The layout of a release, around the build under test.
  const release = "countersign-0.0.0-linux-x86_64";
  mkdirSync(scratch.path(release));
  symlinkSync(COUNTERSIGN, scratch.path(`${release}/countersign`));
  execFileSync("tar", ["-czf", `${release}.tar.gz`, release], { cwd: scratch.project });
  const script = toRun("docs/install.md").map((example) => example.script).join("");
  assert.match(script, /tar [^]*countersign doctor/);
  await runExample({ script }, { cwd: scratch.project, env: scratch.environment() });
});

test("the first session goes as its page says, and the other pages' commands work in its project", { skip }, async (t) => {
  const scratch = await followFirstSession(t, await sharedBrowser());
  for (const page of PAGES.filter((each) => !FOLLOWED_APART.includes(each) && toRun(each).length > 0)) {
    await t.test(page, async () => {
      for (const example of toRun(page)) await runExample(example, { cwd: scratch.project, env: scratch.environment() });
    });
  }
});

test("each policy in the docs is valid, and has no useless rule", (t) => {
  const scratch = makeScratch();
  t.after(() => scratch.remove());
  const policies = PAGES.flatMap((page) => blocksOf(page, "toml"));
  assert.ok(policies.length > 0);
  for (const { text } of policies) {
    scratch.write({ [join(scratch.data, "policy.toml")]: text });
    const { stdout, stderr } = spawnSync(COUNTERSIGN, ["check", "ls"], { cwd: scratch.project, env: scratch.environment(), encoding: "utf8" });
    assert.match(stderr + stdout, /^allow/, text);
  }
});
