// Checkpoints of 50,000 files, beside ignored ones, against `git status`, and their memory against the size of the files.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { appendFileSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";

import { median, report } from "../support/figures.mjs";
import { makeScratch, REPOSITORY, TARGET } from "../support/scratch.mjs";

const FILES = 50_000;
const ROUNDS = 21;

/** Twenty files to a folder, three levels deep. */
const name = (index) => `m${index % 25}/p${Math.floor(index / 25) % 10}/d${Math.floor(index / 250) % 10}/f${index}.rs`;

/** Gives `work` a scratch and a function that sends an order to the core and gives its [ms, paths]. */
async function withCore(fixture, work) {
  const scratch = makeScratch(fixture);
  const options = { env: scratch.environment(), stdio: ["pipe", "pipe", "inherit"] };
  const core = spawn(join(TARGET, "release/examples/checkpoints"), [scratch.project], options);
  const answers = createInterface({ input: core.stdout })[Symbol.asyncIterator]();
  const order = async (text) => {
    core.stdin.write(`${text}\n`);
    return (await answers.next()).value.split(" ").map(Number);
  };
  try {
    return await work(scratch, order, core.pid);
  } finally {
    core.stdin.end();
    await answers.next();
    scratch.remove();
  }
}

async function speed(scratch, order) {
  const git = (...args) => {
    const start = performance.now();
    scratch.git(...args);
    return performance.now() - start;
  };
  // Starting a process from one as large as this takes time that is not git's.
  const status = () => git("status", "--porcelain") - git("--version");
  const compare = async (what, changes) => {
    const times = { before: [], after: [], git: [] };
    for (let round = 0; round < ROUNDS; round++) {
      times.before.push((await order("before"))[0]);
      for (let file = 0; file < changes; file++) appendFileSync(scratch.path(name(file * 4999)), `// ${round}\n`);
      const [time, paths] = await order("after");
      assert.equal(paths, changes);
      times.after.push(time);
      times.git.push(status());
    }
    for (const side of ["before", "after"]) report(`${side} a command ${what} / git status`, [times[side], times.git].map(median), { most: 2 });
  };
  console.log(`the first checkpoint: ${(await order("open"))[0].toFixed(0)} ms`);
  await compare("that changes nothing", 0);
  await compare("that changes 10 files", 10);
  // With a file in the place of their folder, the watcher's signals cannot be sent.
  const shelves = join(scratch.data, "checkpoints");
  const signals = join(shelves, readdirSync(shelves)[0], "signals");
  console.log(`a later conversation's first checkpoint: ${(await order("open"))[0].toFixed(0)} ms`);
  rmSync(signals, { recursive: true });
  writeFileSync(signals, "");
  await compare("that changes 10 files, without events", 10);
}

/** The peak memory, in MiB, of keeping, changing and restoring two files of this many MiB. */
function memory(mebibytes) {
  const files = { a: randomBytes(mebibytes << 20), b: randomBytes(mebibytes << 20) };
  return withCore({ files }, async (scratch, order, pid) => {
    await order("before");
    appendFileSync(scratch.path("a"), "more");
    rmSync(scratch.path("b"));
    await order("after");
    await order("undo");
    assert.ok(files.a.equals(scratch.read("a", null)) && files.b.equals(scratch.read("b", null)));
    return /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1] / 1024;
  });
}

execFileSync("cargo", ["build", "--release", "--locked", "-p", "countersign-review", "--example", "checkpoints"], {
  cwd: REPOSITORY,
  stdio: "inherit",
});
const source = (index) => [name(index), `pub fn item_${index}() -> usize { ${index} }\n`.repeat(30)];
const files = Object.fromEntries(Array.from({ length: FILES }, (_, index) => source(index)));
for (let index = 0; index < FILES; index++) files[`node_modules/${name(index)}`] = `// ${index}\n`;
for (let index = 0; index < 1000; index++) files[`data/${index % 10}/${index}.csv`] = `${index},row\n`.repeat(100);
// A collection that git starts in the background would compete with what is measured.
await withCore({ git: true, files: { ...files, ".gitignore": "/target\n*.log\nnode_modules\n/data\n", "~/.gitconfig": "[gc]\nauto = 0\n" } }, speed);
report("peak memory with files of 200 MiB / of 1 MiB", [await memory(200), await memory(1)], { most: 1.5, unit: "MiB" });
