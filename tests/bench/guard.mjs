// The guard against cc-safety-net and cc-toolgate, as a hook and in process; its growth with the input; and how soon it refuses.
// Commands here are text to judge. None is run.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";

import { median } from "../support/figures.mjs";
import { locate, makeScratch, REPOSITORY, TARGET } from "../support/scratch.mjs";

const EVERYDAY = join(REPOSITORY, "../shared/data/everyday.txt");
const PEER = join(REPOSITORY, "node_modules/cc-safety-net/dist/bin/cc-safety-net.js");
const HOOK_CALLS = 151;
const ROUNDS = 9;

const SHAPES = {
  "lines of commands": (n) => "grep -n main src/main.rs | head -3\n".repeat(n),
  "one chain": (n) => `${"cargo test --lib && ".repeat(n / 4)}ls`,
  "arguments": (n) => `wc -l${" src/main.rs".repeat(n * 2)}`,
  "a heredoc": (n) => `cat > notes.md <<'E'\n${"Some `text` with $(signs) in it.\n".repeat(n * 10)}E`,
  "inline Python": (n) => `python3 - <<'E'\n${"print(len(open('src/main.rs').read()) + 1)\n".repeat(n)}E`,
};
const PAST_LIMITS = {
  "1 MiB": `echo ${"a ".repeat(1 << 19)}`,
  "10,000 levels": `${"echo $(".repeat(10_000)}${")".repeat(10_000)}`,
  "65 levels": `${"echo $(".repeat(65)}ls${")".repeat(65)}`,
  "2^40 words": `echo ${"{a,b}".repeat(40)}`,
  "2^40 bytes": `a=x; ${"a=$a$a; ".repeat(40)}echo $a`,
  "a billion rounds": "for a in {1..999}; do for b in {1..999}; do for c in {1..999}; do ls; done; done; done",
};

function report(what, figures, holds, target) {
  console.log(`${what}: ${figures} (target: ${target})${holds ? "" : " MISSED"}`);
  if (!holds) process.exitCode = 1;
}

function compare(what, peer, ours, unit, least) {
  const figures = `${peer.toFixed(1)} ${unit} / ${ours.toFixed(1)} ${unit} = ${(peer / ours).toFixed(1)}`;
  report(what, figures, peer / ours >= least, `at least ${least}`);
}

function milliseconds(work) {
  const started = performance.now();
  work();
  return performance.now() - started;
}

function everydayCommands() {
  if (existsSync(EVERYDAY)) return readFileSync(EVERYDAY, "utf8").split("\n").filter(Boolean);
  console.log(`${EVERYDAY} is absent, so the read-only commands of our own corpus stand in for it.`);
  const corpus = readFileSync(join(REPOSITORY, "native/guard/tests/corpus/read-only.txt"), "utf8");
  return corpus.split("== default allow\n")[1].split("\n\n")[0].split("\n").filter((line) => /^[a-z]/.test(line));
}

const scratch = makeScratch({ git: true, files: { "src/main.rs": "fn main() {}\n", "README.md": "# app\n" } });
const options = { cwd: scratch.project, env: scratch.environment(), encoding: "utf8" };
const commands = everydayCommands();

/** For each command, `{ ms, rules }`. */
function judge(texts) {
  const input = texts.map((text) => `${JSON.stringify(text)}\n`).join("");
  const lines = execFileSync(join(TARGET, "release/examples/judge"), [scratch.project], { ...options, input }).trimEnd().split("\n");
  return lines.map((line) => ({ ms: parseInt(line) / 1e6, rules: line.replace(/^\d+ ?/, "") }));
}

try {
  const [ours, theirs, natives] = [[], [], []];
  const toolgate = locate("cc-toolgate");
  for (let call = 0; call < HOOK_CALLS; call++) {
    const command = commands[Math.floor((call * commands.length) / HOOK_CALLS)];
    const event = { hook_event_name: "PreToolUse", session_id: "a", cwd: scratch.project, tool_name: "Bash", tool_input: { command } };
    const hook = (program, ...words) => milliseconds(() => execFileSync(program, words, { ...options, input: JSON.stringify(event) }));
    ours.push(hook(join(TARGET, "release/countersign"), "hook"));
    theirs.push(hook(process.execPath, PEER, "hook", "--claude-code"));
    if (toolgate) natives.push(hook(toolgate));
  }
  compare("A hook call, cc-safety-net / ours", median(theirs), median(ours), "ms", 15);
  if (toolgate) {
    const ratio = median(ours) / median(natives);
    const figures = `${median(ours).toFixed(2)} ms / ${median(natives).toFixed(2)} ms = ${ratio.toFixed(2)}`;
    report("A hook call, ours / cc-toolgate", figures, ratio <= 1.3, "at most 1.3");
  } else {
    console.log("Skipped the comparison with cc-toolgate, which is not on PATH: cargo install cc-toolgate --version 0.6.3");
  }

  process.env.HOME = scratch.home;
  const { checkCommand } = await import("cc-safety-net/api");
  const peerRound = () => commands.map((command) => milliseconds(() => checkCommand({ command, cwd: scratch.project })));
  peerRound();
  const ourRound = () => judge([...commands, ...commands]).slice(commands.length).map(({ ms }) => ms);
  const rounds = Array.from({ length: 5 }, () => [median(peerRound()), median(ourRound())]);
  const [peer, own] = [0, 1].map((side) => 1000 * median(rounds.map((round) => round[side])));
  compare("In process, cc-safety-net / ours", peer, own, "µs", 50);

  for (const [name, shape] of Object.entries(SHAPES)) {
    const results = judge(Array.from({ length: ROUNDS }, () => [shape(280), shape(2800)]).flat());
    assert.ok(results.every(({ rules }) => rules === ""), `${name} raised ${results.at(-1).rules}`);
    const [small, large] = [0, 1].map((side) => Math.min(...results.filter((_, index) => index % 2 === side).map(({ ms }) => ms)));
    const figures = `${large.toFixed(2)} ms / ${small.toFixed(2)} ms = ${(large / small).toFixed(1)}`;
    report(`Ten times the input, ${name}`, figures, large / small <= 12, "at most 12");
  }
  for (const [name, text] of Object.entries(PAST_LIMITS)) {
    const [{ ms, rules }] = judge([text]);
    report(`Refusing ${name}`, `${ms.toFixed(1)} ms`, ms < 1000 && rules.includes("unreadable"), "unreadable within 1000 ms");
  }
} finally {
  scratch.remove();
}
