// Checkpoints of 50,000 files, beside ignored ones, against `git status`, their memory against the size of the
// files, and a review after one of many hunks is undone. An argument names one part; COUNTERSIGN_BENCH_FILES sets the size.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { appendFileSync, lstatSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";

import { median, report } from "../support/figures.mjs";
import { makeScratch, TARGET } from "../support/scratch.mjs";

const FILES = Number(process.env.COUNTERSIGN_BENCH_FILES ?? 50_000);
const ROUNDS = 21;
const FIRST_ROUNDS = 7;
const HUNKS = 1000;
const CORE = process.env.COUNTERSIGN_BENCH_CORE ?? join(TARGET, "release/examples/checkpoints");

/** Twenty files to a folder, three levels deep. */
const name = (index) => `m${index % 25}/p${Math.floor(index / 25) % 10}/d${Math.floor(index / 250) % 10}/f${index}.rs`;

/** Gives `work` a function that sends an order to a core on `folder` and gives its [ms, paths]. */
async function inFolder(scratch, folder, work) {
  const core = spawn(CORE, [folder], { env: scratch.environment(), stdio: ["pipe", "pipe", "inherit"] });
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
  }
}

async function withCore(fixture, work) {
  const scratch = makeScratch(fixture);
  return inFolder(scratch, scratch.project, work).finally(() => scratch.remove());
}

function timeOfStatus(scratch, folder = scratch.project) {
  const git = (...args) => {
    const start = performance.now();
    scratch.git("-C", folder, ...args);
    return performance.now() - start;
  };
  // Starting a process from one as large as this takes time that is not git's.
  return git("status", "--porcelain") - git("--version");
}

/** The space that files take on the disk. A second name for one takes none. */
function bytesBelow(folder) {
  const found = readdirSync(folder, { recursive: true }).map((name) => lstatSync(join(folder, name)));
  return found.reduce((sum, entry) => sum + (entry.isFile() && entry.nlink === 1 ? entry.blocks * 512 : 0), 0);
}

/** A fresh clone, and a data directory that has never seen it. */
async function firstCommand() {
  const scratch = makeScratch({ git: true, files: { ...sources(), ...NO_GC } });
  const clone = join(scratch.root, "clone");
  scratch.git("clone", "-q", "--no-local", scratch.project, clone);
  const times = { ours: [], git: [] };
  for (let round = 0; round < FIRST_ROUNDS; round++) {
    rmSync(scratch.data, { recursive: true, force: true });
    times.git.push(timeOfStatus(scratch, clone));
    times.ours.push(await inFolder(scratch, clone, async (_, order) => (await order("open"))[0] + (await order("before"))[0]));
  }
  report("the first command's wait / git status", [times.ours, times.git].map(median), { most: 5 });
  const tree = bytesBelow(clone) - bytesBelow(join(clone, ".git"));
  report("the data directory / the tree", [bytesBelow(scratch.data), tree].map((bytes) => bytes / 2 ** 20), { most: 0.05, unit: "MiB" });
  scratch.remove();
}

function hunks() {
  const text = (word) => Array.from({ length: HUNKS * 10 }, (_, line) => `${line % 10 === 0 ? word : "line"} ${line}\n`).join("");
  return withCore({ files: { a: text("old") } }, async (scratch, order) => {
    const review = async () => {
      const times = [];
      for (let round = 0; round < ROUNDS; round++) times.push((await order("review"))[0]);
      return median(times);
    };
    // The hunk is undone in the review of the second call, and the turn's has another diff.
    for (const content of [`first\n${text("old")}`, `first\n${text("new")}`]) {
      await order("before");
      scratch.write({ a: content });
      await order("after");
    }
    const before = await review();
    await order("undo a hunk of a");
    report(`a review after undoing one of ${HUNKS} hunks / before`, [await review(), before], { most: 2 });
  });
}

async function speed(scratch, order) {
  const compare = async (what, changes) => {
    const times = { before: [], after: [], git: [] };
    for (let round = 0; round < ROUNDS; round++) {
      times.before.push((await order("before"))[0]);
      for (let file = 0; file < changes; file++) appendFileSync(scratch.path(name((file * 4999) % FILES)), `// ${round}\n`);
      const [time, paths] = await order("after");
      assert.equal(paths, changes);
      times.after.push(time);
      times.git.push(timeOfStatus(scratch));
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

const source = (index) => [name(index), `pub fn item_${index}() -> usize { ${index} }\n`.repeat(30)];
const sources = () => Object.fromEntries(Array.from({ length: FILES }, (_, index) => source(index)));
// A collection that git starts in the background would compete with what is measured.
const NO_GC = { "~/.gitconfig": "[gc]\nauto = 0\n" };

function everyCommand() {
  const files = sources();
  for (let index = 0; index < FILES; index++) files[`node_modules/${name(index)}`] = `// ${index}\n`;
  for (let index = 0; index < 1000; index++) files[`data/${index % 10}/${index}.csv`] = `${index},row\n`.repeat(100);
  return withCore({ git: true, files: { ...files, ".gitignore": "/target\n*.log\nnode_modules\n/data\n", ...NO_GC } }, speed);
}

async function largeFiles() {
  report("peak memory with files of 200 MiB / of 1 MiB", [await memory(200), await memory(1)], { most: 1.5, unit: "MiB" });
}

for (const part of [firstCommand, everyCommand, largeFiles, hunks].filter(({ name }) => [undefined, name].includes(process.argv[2]))) await part();
