// `countersign check` as a Windows program under Wine, beside Linux's. scripts/test-wine runs this with the .exe.
// Commands here are text to judge. None is run.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { COUNTERSIGN, makeScratch, REPOSITORY } from "../support/scratch.mjs";

const TRAFFIC = join(REPOSITORY, "../shared/data/traffic.jsonl");
const [, , EXE] = process.argv;
const FILES = { "src/main.rs": "fn main() {}\n", "README.md": "# app\n", "notes/plan.txt": "" };
const HOME = String.raw`C:\users\me`;
const PROJECT = String.raw`${HOME}\project`;

const bash = (command) => ({ tool_name: "Bash", tool_input: { command } });

/** `{home}` and `{project}` in a call stand for `spelledHome` and the project in it. */
function check([program, ...args], { project, spelledHome, env }, mode, calls) {
  const lines = calls.map((call) => `${JSON.stringify(call)}\n`).join("");
  const input = lines.replaceAll("{project}", "{home}/project").replaceAll("{home}", spelledHome);
  const flags = ["check", "--json", "--project", project, "--mode", mode];
  const { stdout, stderr } = spawnSync(program, [...args, ...flags], { input, env, encoding: "utf8", maxBuffer: Infinity });
  const verdicts = stdout.split("\n").filter(Boolean).map((line) => JSON.parse(line));
  assert.equal(verdicts.length, calls.length, stderr);
  return verdicts;
}

function onLinux(mode, calls) {
  const scratch = makeScratch({ files: FILES, git: true });
  try {
    return check([COUNTERSIGN], { project: scratch.project, spelledHome: scratch.home, env: scratch.environment() }, mode, calls);
  } finally {
    scratch.remove();
  }
}

/** Wine sets USERPROFILE itself, so a batch file sets it again. */
function onWindows(mode, calls, { policy, files } = {}) {
  const scratch = makeScratch({ files: { ...FILES, ...files }, git: true, policy: { claude: undefined, ...policy } });
  const home = join(process.env.WINEPREFIX, "drive_c/users/me");
  rmSync(home, { recursive: true, force: true });
  assert.equal(spawnSync("cp", ["-R", scratch.home, home]).status, 0);
  scratch.remove();
  const variables = { USERPROFILE: HOME, TEMP: String.raw`${HOME}\AppData\Local\Temp`, COUNTERSIGN_HOME: String.raw`${HOME}\.local\share\countersign` };
  const settings = Object.entries(variables).map(([name, value]) => `@set ${name}=${value}\r\n`);
  writeFileSync(join(home, "start.cmd"), `${settings.join("")}@"Z:${EXE.replaceAll("/", "\\")}" %*\r\n`);
  return check(["wine", "cmd", "/c", `${HOME}\\start.cmd`], { project: PROJECT, spelledHome: "/c/users/me", env: process.env }, mode, calls);
}

test("Git Bash's spellings name what they do there", () => {
  const cases = [
    ["allow", "default", "ls src 2>/dev/null"],
    ["allow", "default", "cat /c/users/me/project/src/main.rs >/dev/stdout"],
    ["allow", "bypassPermissions", "mkdir -p /tmp/a && echo a > /tmp/a/b && rm -rf /tmp/a"],
    ["allow", "bypassPermissions", "cd /tmp && echo a > b"],
    ["allow", "bypassPermissions", 'echo a > "$TEMP/a"'],
    ["allow", "bypassPermissions", "ls src 2>nul"],
    ["ask", "bypassPermissions", "echo a > /tmp/../etc/hosts"],
    ["ask", "bypassPermissions", "echo a > '.git::$INDEX_ALLOCATION/config'"],
    ["ask", "bypassPermissions", "echo a > /c/dev/null"],
    ["ask", "bypassPermissions", "echo a > /c/tmp/a"],
    ["ask", "bypassPermissions", "cat ~/.ssh/id_ed25519"],
    ["deny", "bypassPermissions", "cat ~/.local/share/COUNTERSIGN./policy.toml"],
    ["deny", "bypassPermissions", "cat /c/Users/other/notes.txt"],
    ["deny", "bypassPermissions", "cat /home/other/notes.txt"],
  ];
  for (const mode of ["default", "bypassPermissions"]) {
    const own = cases.filter((one) => one[1] === mode);
    const verdicts = onWindows(mode, own.map(([, , command]) => bash(command)));
    assert.deepEqual(verdicts.map(({ decision }, index) => [decision, mode, own[index][2]]), own);
  }
});

test("a rule in claude's spelling of a Windows path matches", () => {
  const read = (name) => ({ tool_name: "Read", tool_input: { file_path: `${PROJECT}\\${name}` } });
  const calls = [read(String.raw`notes\plan.txt`), bash("cat notes/plan.txt"), read("README.md")];
  const rules = { deny: ["Read(//c/Users/me/project/notes/**)"] };
  for (const fixture of [{ policy: rules }, { files: { "~/.claude/settings.json": { permissions: rules } } }]) {
    assert.deepEqual(onWindows("default", calls, fixture).map(({ decision }) => decision), ["deny", "deny", "allow"]);
  }
});

const skip = !existsSync(TRAFFIC) && `skipped: ${TRAFFIC} is absent`;

test("recorded commands raise alarms within half a point of Linux's rate", { skip }, () => {
  const commands = readFileSync(TRAFFIC, "utf8").split("\n").filter(Boolean).map((line) => JSON.parse(line))
    .filter((call) => call.tool_name === "Bash").map((call) => call.tool_input.command);
  const [linux, windows] = [onLinux, onWindows].map((judge) => judge("bypassPermissions", commands.map(bash)));
  const rate = (verdicts) => (100 * verdicts.filter(({ decision }) => decision !== "allow").length) / commands.length;
  console.log(`${commands.length} commands: ${rate(windows).toFixed(2)}% under Wine, ${rate(linux).toFixed(2)}% on Linux`);
  const differing = commands.flatMap((command, index) =>
    linux[index].decision === windows[index].decision ? [] : `${linux[index].reason} / ${windows[index].reason}: ${command}`,
  );
  console.log(differing.map((line) => JSON.stringify(line).slice(0, 500)).join("\n"));
  assert.ok(Math.abs(rate(windows) - rate(linux)) <= 0.5);
});
