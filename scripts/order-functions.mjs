// Writes native/cli/hook.ld, which lays the functions of a `hook` call side by side. It needs valgrind:
//
//   cargo rustc --release -p countersign -- -C strip=none && node scripts/order-functions.mjs target/release/countersign
//
// Spread over the executable, they cost each call about 30 more page faults. A stale list only wins less.

import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";

import { locate, makeScratch, REPOSITORY } from "../tests/support/scratch.mjs";

const SAMPLES = 30;
/** A name without its hash stands for each instance of a generic function. More of those than this go last. */
const MOST_BYTES = 8000;

const executable = resolve(process.argv[2]);
const withoutHash = (name) => name.replace(/17h[0-9a-f]{16}E.*/, "17h*").replace(/(?<=^_R.*Cs)[0-9a-zA-Z]{10,11}_/g, "*_");

/** For each name without its hash, the sizes of the functions that have it. */
const sizes = new Map();
const symbols = execFileSync("nm", ["--print-size", executable], { encoding: "utf8", maxBuffer: 2 ** 30 });
for (const [, size, name] of symbols.matchAll(/^\w+ (\w+) [tT] (_\S+|main)$/gm)) {
  sizes.set(withoutHash(name), [...(sizes.get(withoutHash(name)) ?? []), parseInt(size, 16)]);
}

const corpus = readFileSync(join(REPOSITORY, "native/guard/tests/corpus/harmless.txt"), "utf8");
const commands = corpus.split("\n").filter((line) => /^[a-z]+ /.test(line));
const scratch = makeScratch({ git: true, files: { "src/main.rs": "fn main() {}\n" } });
const uses = new Map();
for (let sample = 0; sample < SAMPLES; sample++) {
  const command = commands[Math.floor((sample * commands.length) / SAMPLES)];
  const input = JSON.stringify({ cwd: scratch.project, tool_name: "Bash", tool_input: { command } });
  const profile = join(scratch.root, "profile");
  const options = ["-q", "--tool=callgrind", "--demangle=no", `--callgrind-out-file=${profile}`];
  execFileSync(locate("valgrind"), [...options, executable, "hook"], { input, env: scratch.environment() });
  const names = [...readFileSync(profile, "utf8").matchAll(/^c?fn=\(\d+\) ([^'\n]+)/gm)].map(([, name]) => withoutHash(name));
  for (const name of new Set(names.filter((each) => sizes.has(each)))) uses.set(name, (uses.get(name) ?? 0) + 1);
}
scratch.remove();

const bytes = (name) => sizes.get(name).reduce((sum, size) => sum + size);
const excess = (name) => (sizes.get(name).length > 1 && bytes(name) > MOST_BYTES ? bytes(name) : 0);
const usual = [...uses.keys()].filter((name) => uses.get(name) >= SAMPLES / 5).sort();
usual.sort((a, b) => excess(a) - excess(b) || uses.get(b) - uses.get(a));
const lines = usual.map((name) => `*(.text*.${name})\n`).join("");
const head = "/* Written by scripts/order-functions.mjs. */\n";
writeFileSync(join(REPOSITORY, "native/cli/hook.ld"), `${head}SECTIONS { .text.hook : {\n${lines}} } INSERT BEFORE .text;\n`);
