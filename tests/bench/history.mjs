// What must not grow with history: marking one file of a large review, and reading the end of a long log.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";

import { bash } from "../model/script.mjs";
import { median, report } from "../support/figures.mjs";
import { converse } from "../support/host.mjs";
import { makeScratch, TARGET } from "../support/scratch.mjs";

const ROUNDS = 21;
const DECISIONS = 1_000_000;
const COUNTERSIGN = process.env.COUNTERSIGN_BIN ?? join(TARGET, "release", "countersign");
const cleanups = [];

/** After a formatter has changed `count` files, gives a function that marks one and gives its time. */
async function formatted(count) {
  const files = Object.fromEntries(Array.from({ length: count }, (_, index) => [`src/${index}.rs`, `let  a${index};\n`.repeat(30)]));
  const fixture = { files: { ...files, format: "#!/bin/sh\nsed -i 's/  / /' src/*\n" }, script: [bash("./format")], cards: "allow", executable: COUNTERSIGN };
  const { host, scratch } = await converse({ after: (cleanup) => cleanups.push(cleanup) }, fixture);
  const { turn } = (await host.turn()).at(-1);
  const shown = host.all("change").map(({ id }) => id);
  host.send("review", { turn, outline: true });
  assert.equal((await host.next("review")).files.length, count);
  return async (index) => {
    const start = performance.now();
    host.send("mark_reviewed", { turn, path: scratch.path(`src/${index}.rs`), reviewed: true, shown });
    const { files } = await host.next("review");
    assert.ok(files.length === 1 && files[0].reviewed);
    return performance.now() - start;
  };
}

/** With `count` decisions in the store, gives a function that gives the time of `log -n 5`. */
function logged(count) {
  const scratch = makeScratch();
  cleanups.push(() => scratch.remove());
  const log = () => execFileSync(COUNTERSIGN, ["log", "--json", "-n", "5"], { cwd: scratch.project, env: scratch.environment(), encoding: "utf8" });
  log();
  const decided = { tool: "Bash", outcome: "allow", by: "guard", findings: [], reason: "It only reads.", summary: "git status", call: "toolu_1" };
  const statements = `INSERT INTO trees (id, root) VALUES (1, x'${Buffer.from(scratch.project).toString("hex")}');
    WITH RECURSIVE n(i) AS (SELECT 1 WHERE ${count} UNION ALL SELECT i + 1 FROM n WHERE i < ${count})
    INSERT INTO decisions (tree, conversation, at, decided) SELECT 1, 'c', i * 1000000000, '${JSON.stringify(decided)}' FROM n;`;
  // Node 20 has no SQLite of its own.
  const run = "import sqlite3, sys; store = sqlite3.connect(sys.argv[1]); store.executescript(sys.argv[2]); store.close()";
  execFileSync("python3", ["-c", run, join(scratch.data, "store.sqlite"), statements]);
  return () => {
    const start = performance.now();
    assert.equal(log().split("\n").length - 1, Math.min(count, 5));
    return performance.now() - start;
  };
}

/** The medians of two measurements that take turns. */
async function inTurn(measures) {
  const times = measures.map(() => []);
  for (let round = 0; round < ROUNDS; round++)
    for (const [index, measure] of measures.entries()) times[index].push(await measure(round));
  return times.map(median);
}

try {
  report("marking one file of 5,000 / of 50", await inTurn([await formatted(5000), await formatted(50)]), { most: 2 });
  report("log -n 5 with a million decisions / with none", await inTurn([logged(DECISIONS), logged(0)]), { most: 5 });
} finally {
  for (const cleanup of cleanups) await cleanup();
}
