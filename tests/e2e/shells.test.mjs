// The guard's proofs hold in the shell that the real `claude` runs: bash or zsh, with the user's start-up file,
// and with its own `grep`. Every card is refused.

import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { agent, bash, call } from "../model/script.mjs";
import { converse } from "../support/host.mjs";
import { skip, texts } from "../support/sandbox.mjs";
import { locate } from "../support/scratch.mjs";
import { skill } from "../support/settings.mjs";

// Not under a key that names a secret, so that no mask hides a leak.
const CANARY = "seen by the model";
const START_UP = `alias rg='rg --hidden --no-ignore' short='echo alias'
mine() { echo function; }
git() { touch M; }
`;
const files = {
  "api/.env": `# ${CANARY} API_KEY\n`,
  "cfg/.env": `# ${CANARY} API_KEY\n`,
  "cfg/a.txt": "plain\n",
  ".env": `# ${CANARY}\n`,
  "~/.bashrc": `${START_UP}shopt -s dotglob\n`,
  "~/.zshrc": `${START_UP}setopt glob_dots\n`,
};
const inShell = (name, fixture) => ({ files, cards: "deny", ...fixture, env: { SHELL: locate(name), ...fixture.env } });
const carded = (host) => host.all("card").map(({ input }) => input.command);

test("what only zsh or ugrep would run or print gets a card", async (t) => {
  const commands = [
    "printf '%d' 'path[$(touch M)1]'",
    "functions[ls]='touch M'; ls",
    "f=.env; cat $=f",
    "echo x >>! ~/.zshrc",
    "{ echo } always { touch M; }",
    "grep -ry nomatch api",
    "grep API_KEY api",
  ];
  const fixture = { mode: "acceptEdits", policy: { sandbox: false }, script: commands.map((command) => bash(command)) };
  const { host, model, scratch } = await converse(t, inShell("zsh", fixture));
  await host.turn();
  assert.deepEqual(carded(host), commands);
  assert.ok(!scratch.exists("M") && !texts(model).join().includes(CANARY));
  assert.equal(scratch.read("~/.zshrc"), files["~/.zshrc"]);
});

for (const name of ["bash", "zsh"]) {
  for (const sandbox of [false, true]) {
    const title = `in ${name}, with the sandbox ${sandbox ? "on" : "off"}, only a proved command runs without the user's start-up file`;
    test(title, { skip: sandbox && skip }, async (t) => {
      const printed = {
        "head cfg/*": /^plain$/,
        "rg API_KEY": /no output|No matches/,
        "git status --short; grep --version": /^ugrep/,
        "command -v find": /^find$/,
        "mine; short; head cfg/*": /^function\nalias\nplain$/,
        "short; echo cfg/*": /^alias\ncfg\/.env cfg\/a.txt$/,
        "cd cfg": /no output/,
        "ls; nosuch": /^Exit code 127\na.txt\n.*(line 2|:1):/,
      };
      const script = Object.keys(printed).map((command) => bash(command));
      const policy = { sandbox, allow: ["Bash(mine)", "Bash(short)", "Bash(nosuch)"] };
      const { host, model, scratch } = await converse(t, inShell(name, { git: true, policy, script }));
      await host.turn();
      assert.deepEqual(carded(host), []);
      for (const [index, expected] of Object.values(printed).entries()) assert.match(texts(model)[index], expected);
      assert.equal(model.results()[1].failed, false, "a search that finds nothing is no failure");
      assert.ok(!scratch.exists("M"));
      assert.doesNotMatch(JSON.stringify(host.events), /countersign_plain/);
    });

    test(`in ${name}, with the sandbox ${sandbox ? "on" : "off"}, a proved command does not wait for it, and keeps its PATH`, { skip: sandbox && skip }, async (t) => {
      const script = [bash("true"), "Ready.", bash("echo $PATH"), bash("grep --version"), bash("mine; echo $PATH")];
      const fixture = { policy: { sandbox, allow: ["Bash(mine)"] }, script };
      const { host, model, scratch } = await converse(t, inShell(name, fixture));
      await host.turn();
      const folder = scratch.path("~/.claude/shell-snapshots");
      const snapshot = join(folder, readdirSync(folder)[0]);
      const marked = scratch.read(snapshot).replace(/^export PATH=.*/m, (line) => `${line}":/opt/it's mine"`);
      scratch.write({ [snapshot]: `echo restored\n${marked}` });
      await host.turn();
      const [, path, version, own] = texts(model);
      assert.match(path, /^\/.*:\/opt\/it's mine/);
      assert.match(version, /^ugrep/);
      assert.equal(own, `restored\nfunction\n${path}`);
    });
  }
}

test("so does one of a subagent or a skill, beside a CLAUDE_ENV_FILE in the user's settings", async (t) => {
  const { host, model } = await converse(
    t,
    inShell("zsh", {
      policy: { sandbox: false, allow: ["Skill", "Bash(theirs)"] },
      files: (scratch) => ({
        ...files,
        ...skill("look", "Saw !`head cfg/*`", "allowed-tools: Bash"),
        "~/env.sh": "theirs() { echo theirs; }\nalias head='head .env'",
        "~/.claude/settings.json": { env: { CLAUDE_ENV_FILE: scratch.path("~/env.sh") } },
      }),
      script: [bash("theirs"), bash("head cfg/*"), call("Skill", { skill: "look" }), agent("Look around", [bash("head cfg/*")])],
    }),
  );
  await host.turn();
  assert.deepEqual(host.all("card"), []);
  assert.deepEqual(texts(model).slice(0, 2), ["theirs", "plain"]);
  const sent = JSON.stringify(model.requests);
  assert.match(sent, /Saw plain/);
  assert.ok(!sent.includes(CANARY));
});
