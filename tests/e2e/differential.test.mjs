// Generated rules and calls go to the real `claude` and to the guard, which must never be the more lenient.
// COUNTERSIGN_TEST_SEED and COUNTERSIGN_TEST_ROUNDS try others, and more.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";

import { bash, call, read, write } from "../model/script.mjs";
import { seeded } from "../support/edit-cases.mjs";
import { converse } from "../support/host.mjs";
import { askPlainClaude } from "../support/plain-claude.mjs";
import { COUNTERSIGN, makeScratch } from "../support/scratch.mjs";
import { mcpServer } from "../support/settings.mjs";

const SEED = Number(process.env.COUNTERSIGN_TEST_SEED ?? 1);
const ROUNDS = Number(process.env.COUNTERSIGN_TEST_ROUNDS ?? 8);
const STRICTNESS = ["allow", "ask", "deny"];
const FOLDERS = ["", "priv/", "sub/", "sub/priv/", "Sub/Deep/", "priv/sub/", "~/other/", "~/other/priv/"];
const NAMES = ["a.txt", "B.TXT", "c.log", ".d"];
const FILES = FOLDERS.flatMap((folder) => NAMES.map((name) => folder + name));
const FLAGS = ["--tools", "Bash,Read,Write,Grep,Glob"];

function pathPattern({ pick, list }, scratch) {
  const start = pick("", "", "", "./", "/", "**/", "~/", "~/other/", "~/project/", `/${scratch.project}/`, "//**/", "!");
  const folders = list(0, 2, () => `${pick("priv", "priv", "sub", "SUB", "deep", "*", "p*", "**")}/`);
  return start + folders.join("") + pick("**", "**", "*", "*.txt", "a.txt", "?.log", "[a-c].*", ".d", "priv", "priv/", "sub");
}

function rule(random, scratch) {
  const { pick } = random;
  const command = () => pick("tool", "tool", "tool a", "tool a b", "tool * b", "* a", "other", "X=1 tool", "cd", "tool a | other", "export", "unset");
  return pick(
    () => `${pick("Read", "Edit")}(${pathPattern(random, scratch)})`,
    () => `${pick("Read", "Read", "Edit", "Edit", "Write")}(${pathPattern(random, scratch)})`,
    () => `Bash(${command()}${pick("", " *", " *", ":*", "*")})`,
    () => pick("mcp__db", "mcp__db__echo", "mcp__db__e*", "mcp__*", "mcp__db__echo(text:a*)", "Bash(timeout:5*)", "Write", "Edit", "G*"),
  )();
}

/** Harmless, since `claude` runs those that it allows. Each written file is new, so no call depends on another. */
function toolCall({ pick, list }, scratch, index) {
  const simple = () => pick("", "", "", "X=1 ", "NODE_ENV=test ") + pick("tool", "tool", "other") + pick("", " a", " a b", " ab", " 'a b'", ' "a" b', "  a  b");
  const inProject = (paths) => pick(...paths.filter((path) => path && !path.startsWith("~")));
  return pick(
    () => read(scratch.path(pick(...FILES))),
    () => read(scratch.path(pick(...FILES))),
    () => write(scratch.path(`${pick(...FOLDERS)}${index}${pick(".txt", ".log")}`), "new"),
    () => bash(list(1, 2, simple).join(pick(" && ", " | ", "; ")), pick({}, {}, { timeout: 50_000 })),
    () => bash(simple()),
    () => ({ ...bash(pick(`cd . && ${simple()}`, `(${simple()})`, `echo $(${simple()})`, "ls; export A=1", "ls; unset A")), isOpaque: true }),
    () => bash(`${pick("cat", "wc -l", "ls")} ${inProject(FILES)}`),
    () => bash(`${pick("tool a >", "touch")} ${inProject(FOLDERS)}${index}.txt`),
    () => call(pick("Grep", "Glob"), { pattern: "nothing", path: inProject(FOLDERS).slice(0, -1) }),
    () => call("mcp__db__echo", { text: pick("a", "b") }),
  )();
}

async function round(t, random) {
  const program = "#!/bin/sh\n";
  const scratch = makeScratch({ files: { "../../bin/tool": program, "../../bin/other": program } });
  const permissions = (most) => Object.fromEntries(STRICTNESS.map((list) => [list, random.list(0, list === "allow" ? 2 * most : most, () => rule(random, scratch))]));
  const settings = {
    "~/.claude/settings.json": { permissions: permissions(2) },
    ".claude/settings.json": { permissions: permissions(3) },
    ".claude/settings.local.json": { permissions: permissions(1) },
  };
  scratch.write({ ...Object.fromEntries(FILES.map((file) => [file, "text\n"])), ...settings, "~/db.json": mcpServer("db") });
  const calls = Array.from({ length: 40 }, (_, index) => toolCall(random, scratch, index));

  const { host } = await converse(t, { scratch, cards: "allow" });
  await host.seen("state", { trust: "trusted" });
  await host.close();
  const input = calls.map(({ name, input }) => JSON.stringify({ tool_name: name, tool_input: input })).join("\n");
  const printed = execFileSync(COUNTERSIGN, ["check", "--json"], { cwd: scratch.project, env: scratch.environment(), input, stdio: "pipe" });
  const ours = String(printed).trim().split("\n").map((line) => JSON.parse(line));
  const theirs = await askPlainClaude(scratch, calls, { flags: [...FLAGS, "--mcp-config", scratch.path("~/db.json")] });
  scratch.remove();
  return calls.map(({ name, input, isOpaque }, index) => ({ name, input, isOpaque, ours: ours[index], theirs: theirs[index], settings: JSON.stringify(settings) }));
}

test("the guard never allows what claude denies or asks about, and refuses what it refuses", async (t) => {
  const random = seeded(SEED);
  const cases = [];
  for (let count = 0; count < ROUNDS; count++) cases.push(...(await round(t, random)));
  // `claude` asks about an opaque command whatever the rules say, where the guard can read it.
  const isUnread = ({ isOpaque, theirs }) => isOpaque && theirs.decision === "ask" && theirs.request.decision_reason_type !== "rule";
  const valid = cases.filter((each) => each.theirs.decision !== "invalid" && !isUnread(each));
  const strictness = ({ decision }) => STRICTNESS.indexOf(decision);
  const brief = ({ name, input, ours, theirs, settings }) => ({ name, input, ours: ours.reason, theirs: `${theirs.decision}: ${theirs.text}`, settings });
  assert.deepEqual(valid.filter(({ ours, theirs }) => strictness(ours) < strictness(theirs)).map(brief), []);

  // A guard that refused everything would pass so far.
  const agreed = (decision) => valid.filter(({ ours, theirs }) => ours.decision === decision && theirs.decision === decision).length;
  const counts = STRICTNESS.map(agreed);
  t.diagnostic(`${valid.length} calls; the same verdict for ${counts.join(" + ")} (${STRICTNESS.join(", ")})`);
  assert.ok(counts.every((count) => count > ROUNDS) && counts.reduce((sum, count) => sum + count) > 0.75 * valid.length);
});
