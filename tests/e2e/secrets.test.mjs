// Dummy values are planted, and every request of the real `claude` to the model is searched for them.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { copyFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { agent, bash, call, edit, read, write } from "../model/script.mjs";
import { converse } from "../support/host.mjs";
import { skip } from "../support/sandbox.mjs";
import { COUNTERSIGN, makeScratch, REPOSITORY } from "../support/scratch.mjs";

const PLANTED = /planted-\w+-7f3a/;
const value = (name) => `planted-${name}-7f3a`;
const mask = (key) => new RegExp(`HIDDEN-${key}-[0-9a-f]{10}`);
const MCP = { mcpServers: { notes: { command: "node", args: [join(REPOSITORY, "tests/support/mcp-server.mjs")] } } };

function assertNoLeak(model) {
  const leak = model.requests.map(({ body }) => JSON.stringify(body)).find((body) => PLANTED.test(body));
  assert.equal(leak?.match(new RegExp(`.{0,200}${PLANTED.source}`))[0], undefined);
}

/** Allows all that asks, and hides values where that is offered. */
const hiding = (card) => ({ decision: "allow", hide_secrets: card.can_hide_secrets });

/** `fixture.txt` has no name of settings, so the sandbox shows it as it is. Its value is known from `.env`. */
function livedIn(files = {}) {
  const cell = { cell_type: "code", id: "a", source: ["connect()"], metadata: {}, execution_count: 1 };
  const scratch = makeScratch({
    git: true,
    env: { MONGODB_URI: `mongodb://app:${value("uri")}@db.test/app` },
    files: {
      ".gitignore": ".env\n.envrc\nconfig/\n",
      ".env": `DB_PASSWORD=${value("env")}\n`,
      ".envrc": `export STRIPE_KEY=${value("envrc")}\n`,
      "config/application-local.properties": `spring.datasource.password=${value("spring")}\n`,
      "api/.env.local": `API_TOKEN=${value("old")}\n`,
      "fixture.txt": `${value("env")}\n`,
      "test.sh": '#!/bin/sh\necho "cannot connect with $(cat fixture.txt)" >&2; exit 3\n',
      "split.sh": "#!/bin/sh\nhead -c 9 fixture.txt; sleep 0.1; tail -c +10 fixture.txt\n",
      "long.sh": '#!/bin/sh\nseq 40000; echo "last $(cat fixture.txt)"\n',
      "notes.ipynb": { nbformat: 4, nbformat_minor: 5, metadata: {}, cells: [{ ...cell, outputs: [{ output_type: "stream", name: "stdout", text: [value("env")] }] }] },
      "~/.claude.json": MCP,
      ...files,
    },
  });
  scratch.write({ "api/.env.local": `API_TOKEN=${value("new")}\n`, [join(scratch.root, "bin/docker")]: "#!/bin/sh\nsed 's/=/: /' .env\n" });
  scratch.git("remote", "add", "origin", `https://me:${value("remote")}@git.test/app.git`);
  return scratch;
}

async function inLivedIn(t, fixture, files) {
  const scratch = livedIn(files);
  const conversation = await converse(t, { scratch, cards: hiding, ...fixture });
  t.after(() => scratch.remove());
  return conversation;
}

function switched(host, sandbox) {
  host.send("set_sandbox", { on: sandbox });
  return host.seen("state", (state) => state.status === "idle" && !!state.sandbox === sandbox);
}

const lastResult = ({ results }) => results.at(-1).text;
const pathIn = (text) => text.match(/\/\S+\.(?:output|txt)/)[0];
/** A background command's output is read once it is there. */
const awaited = (record) => bash(`until grep -q connect ${pathIn(lastResult(record))}; do sleep 0.05; done; echo ${pathIn(lastResult(record))}`);

/** Each route: its turns, and what its last result shows in place of the value. */
const ROUTES = ({ project }) => [
  ["the diff of a tracked file", [bash("git diff")], /-API_TOKEN=HIDDEN-API_TOKEN-\w+\n\+API_TOKEN=HIDDEN-API_TOKEN-/],
  ["a remote's address", [bash("git remote -v")], /https:\/\/me:HIDDEN-\S+@git\.test/],
  ["a Read of ignored settings", [read(`${project}/config/application-local.properties`)], mask("spring.datasource.password")],
  ["a command that reads settings", [bash("cat .envrc")], mask("STRIPE_KEY")],
  ["a credential file, with its values hidden", [read(`${project}/.env`)], mask("DB_PASSWORD")],
  ["a variable", [bash("echo $MONGODB_URI")], /app:HIDDEN-MONGODB_URI-\w+@db\.test/],
  ["a test that fails", [bash("./test.sh")], /^Exit code 3\ncannot connect with HIDDEN-DB_PASSWORD-/],
  ["a value in two writes", [bash("./split.sh")], mask("DB_PASSWORD")],
  ["a value in base64", [bash("base64 fixture.txt")], mask("DB_PASSWORD")],
  ["a program that runs outside", [bash("docker compose config")], /DB_PASSWORD: HIDDEN-/],
  ["a search", [bash("grep -rn -e password -e 7f3a fixture.txt config")], mask("spring.datasource.password")],
  ["long output, in its file", [bash("./long.sh"), (record) => bash(`tail -1 ${pathIn(lastResult(record))}`)], /last HIDDEN-/],
  ["a background command", [bash("./test.sh", { run_in_background: true }), awaited, (record) => read(pathIn(lastResult(record)))], /connect with HIDDEN-/],
  ["a notebook", [read(`${project}/notes.ipynb`)], mask("DB_PASSWORD")],
  ["an MCP tool", [call("ToolSearch", { query: "select:mcp__notes__read_file" }), call("mcp__notes__read_file", { path: `${project}/fixture.txt` })], mask("DB_PASSWORD")],
];

for (const [name, sandbox, inSubagent] of [
  ["with the sandbox off", false, false],
  ["with the sandbox on", true, false],
  ["in a subagent", false, true],
  ["in a confined subagent", true, true],
]) {
  test(`no route takes a secret to the model ${name}`, { skip: sandbox && skip }, async (t) => {
    const { host, model, scratch } = await inLivedIn(t, {});
    await switched(host, sandbox);
    const routes = ROUTES(scratch);
    const turns = routes.flatMap(([, own]) => own);
    model.add(...(inSubagent ? [agent("Look around", turns)] : turns));
    await host.turn("Go.");
    const results = model.results().filter(({ tool }) => tool !== "Agent");
    for (const [route, own, shown] of routes) assert.match(results.splice(0, own.length).at(-1).text, shown, route);

    const monitor = call("Monitor", { description: "Watch", command: 'echo "event $(cat fixture.txt)"', timeout_ms: 60_000 });
    model.play(call("ToolSearch", { query: "select:Monitor" }), monitor);
    host.prompt("Watch it.");
    await model.heard(({ text }) => /event (HIDDEN|planted)-/.test(text));
    assertNoLeak(model);
    assert.match(model.told(), /edit around/);
    const failed = host.all("tool_result").find(({ exit_code: code }) => code === 3);
    assert.deepEqual(failed.hidden.map(({ key }) => key), ["DB_PASSWORD"]);
  });
}

test("nothing that the editor or the user's files add to a prompt holds a secret", (t) => addedToPrompts(t, false));
test("nor does it with the sandbox on", { skip }, (t) => addedToPrompts(t, true));

async function addedToPrompts(t, sandbox) {
  const files = { ".claude/commands/show.md": "Shown: !`cat fixture.txt`", "a.py": "connect()\n" };
  const cards = (card) => (card.kind === "edit" ? { decision: "allow", text: `connect("${value("env")}")\n` } : hiding(card));
  const { host, model, scratch } = await inLivedIn(t, { cards }, files);
  const properties = "config/application-local.properties";
  await switched(host, sandbox);
  host.send("attach_editor", { diagnostics: true });
  const answer = async (type, reply) => {
    for (;;) reply(await host.next(type));
  };
  const problem = (path) => (scratch.read(path).includes("planted") ? [{ path, line: 1, severity: "error", message: `Unknown word ${value("env")}` }] : []);
  void Promise.allSettled([
    answer("save_request", ({ id }) => host.send("save_done", { id })),
    answer("diagnostics_request", ({ id, paths }) => host.send("diagnostics", { id, items: paths.flatMap(problem) })),
  ]);
  const told = async (prompt, shown, ...turns) => {
    model.play(...turns);
    await host.turn(prompt);
    const { text, results } = model.requests.at(-1);
    assert.match([text, ...results.map((result) => result.text)].join("\n"), shown, prompt);
  };
  await told("See @fixture.txt and @.env", /DB_PASSWORD=HIDDEN-/);
  assert.deepEqual(host.all("hidden").flatMap(({ secrets }) => secrets.map(({ key }) => key)), ["DB_PASSWORD"]);
  host.send("editor_context", { path: properties, line: 1, end_line: 1 });
  await told("Explain the selection.", /selected[^]*password=HIDDEN-/);
  await told("Change it.", /connect\("HIDDEN-[^]*Unknown word HIDDEN-/, edit(scratch.path("a.py"), "connect()", "connect(1)"));
  assert.equal(scratch.read("a.py"), `connect("${value("env")}")\n`);
  await told("Ask the editor.", /properties[^]*Unknown word HIDDEN-/, call("mcp__countersign__diagnostics", { paths: [scratch.path(properties)] }));
  await told("/show", /Shown: HIDDEN-/);
  assertNoLeak(model);
}

test("a skill or a slash command with a secret in its text runs only after a card", async (t) => {
  const files = {
    "~/.claude/commands/login.md": `Signs in\n\nSign in with ${value("env")}.`,
    ".claude/skills/deploy/SKILL.md": `---\ndescription: Deploys\n---\nUse postgres://me:${value("skill")}@db.test/app`,
  };
  let decision = "deny";
  const skill = call("Skill", { skill: "deploy" });
  const { host, model } = await inLivedIn(t, { mode: "bypassPermissions", script: [skill], cards: ({ kind }) => (kind === "trust" ? "allow" : decision) }, files);
  await host.turn("Go.");
  await host.turn("/login");
  const reasons = () => host.all("card", { kind: "tool" }).map(({ reason }) => reason.match(/(\w+\.md) holds a secret/)[1]);
  assert.deepEqual(reasons(), ["SKILL.md", "login.md"]);
  assertNoLeak(model);

  decision = "allow";
  model.play(skill, skill);
  await host.turn("/login");
  await host.turn("/login");
  assert.match(JSON.stringify(model.requests.at(-1).body), /Sign in with planted-env[^]*me:planted-skill/);
  assert.equal(reasons().length, 4);
});

for (const [name, settings] of [
  ["without settings", {}],
  ["with trusted settings", { ".claude/settings.json": { env: { A: "1" } } }],
]) {
  test(`the instructions of a project ${name} reach the model without their secrets`, async (t) => {
    const files = {
      "CLAUDE.md": `Sign in with ${value("env")}. @docs/style.md`,
      "docs/style.md": "Prefer tabs.",
      "CLAUDE.local.md": `Mine is postgres://me:${value("local")}@db.test/app`,
      ".claude/rules/db (1).md": `The rule has ${value("spring")}.`,
      "lib/CLAUDE.md": `Further down is ${value("envrc")}.`,
      "lib/a.txt": "a",
      ...settings,
    };
    const script = ({ project }) => [read(`${project}/lib/a.txt`), agent("Look around", [bash("true")])];
    const { host, model } = await inLivedIn(t, { script }, files);
    await host.turn("Go.");
    assertNoLeak(model);
    const sent = JSON.stringify(model.requests.at(-1).body);
    for (const shown of [/Sign in with HIDDEN-/, /Prefer tabs/, /me:HIDDEN-/, /rule has HIDDEN-/, /down is HIDDEN-/, /edit around/]) assert.match(sent, shown);
    for (const { body } of model.requests) assert.match(JSON.stringify(body), /Prefer tabs/);
    assert.ok(host.all("hidden").some(({ secrets }) => secrets.some(({ key }) => key === "DB_PASSWORD")));
  });
}

test("what the user fills into a file that claude wrote is not sent, also after a restart", async (t) => {
  const names = [".dev.vars", "app (1).toml", "settings.py"];
  const script = ({ project }) => names.map((name) => write(`${project}/${name}`, 'API_TOKEN=""\n'));
  const { host, model, scratch } = await converse(t, { script, cards: hiding });
  const fill = (word) => scratch.write(Object.fromEntries(names.map((name) => [name, `API_TOKEN="${value(word)}"\n`])));
  await host.turn("Make templates.");
  fill("first");
  await host.turn("I have filled them in.");
  assert.match(model.told(), /app \(1\)\.toml[^]*changed/);
  const cards = host.all("card").length;
  scratch.write({ "only-read.ini": `password=${value("read")}\n` });
  model.play(read(scratch.path("only-read.ini")), read(scratch.path("app (1).toml")));
  await host.turn("Read one.");
  assert.match(model.results().at(-1).text, mask("API_TOKEN"));
  assert.equal(host.all("card").length, cards);
  assertNoLeak(model);

  await host.close();
  fill("second");
  scratch.write({ "only-read.ini": `password=${value("second")}\n` });
  const later = await converse(t, { scratch, cards: hiding });
  later.host.send("list_conversations");
  const [{ session }] = (await later.host.seen("conversations")).conversations;
  later.host.send("resume", { session });
  await later.host.seen("user", { text: "Read one." });
  await later.host.turn("I have changed them again.");
  assertNoLeak(later.model);
});

test("a file with secrets is edited and rewritten through their masks, which go nowhere else", async (t) => {
  const name = "config/application-local.properties";
  const text = `port=1\r\ndb.password=${value("spring")}\r\nurl=redis://:${value("url")}@cache.test\r\n`;
  const { host, model, scratch } = await inLivedIn(t, {}, { [name]: text });
  const path = scratch.path(name);
  model.play(read(path));
  await host.turn("Read it.");
  const seen = model.results()[0].text.replace(/^\s*\d+\t/gm, "").replaceAll("\n", "\r\n");
  const [placeholder] = seen.match(mask("db.password"));
  model.play(
    write(path, `# Local\r\n${seen}`),
    edit(path, "port=1", "port=2"),
    write(path, seen.replace("cache.test", "elsewhere.test")),
    edit(path, "port=2", `port=2\npublic=${placeholder}`),
    write(scratch.path("README.md"), placeholder),
    bash(`echo ${placeholder} > ${path}`),
    call("NotebookEdit", { notebook_path: scratch.path("notes.ipynb"), cell_id: "a", new_source: placeholder }),
  );
  await host.turn("Change it.");
  assert.equal(scratch.read(name), `# Local\r\n${text.replace("port=1", "port=2")}`);
  assert.equal(host.all("card", { kind: "edit" })[0].after, `# Local\n${text.replaceAll("\r", "")}`);
  assert.equal(host.all("card").length, 2);
  for (const { failed, text: reason } of model.results().slice(3, -1)) assert.ok(failed && /stands for a secret/.test(reason), reason);
  assert.ok(!scratch.exists("README.md") && !scratch.read("notes.ipynb").includes("HIDDEN"));
  assertNoLeak(model);
});

test("a plain Allow shows that file's values for that call, and a row can send the others", async (t) => {
  const script = [bash("cat .env .envrc"), bash("cat fixture.txt")];
  const { host, model } = await inLivedIn(t, { script, cards: "allow" });
  await host.turn("Go.");
  assert.equal(host.all("card")[0].can_hide_secrets, true);
  const [first, second] = model.results().map(({ text }) => text);
  assert.match(first, /^DB_PASSWORD=planted-env-7f3a\nexport STRIPE_KEY=HIDDEN-/);
  assert.match(second, mask("DB_PASSWORD"));

  const [{ hidden }] = host.all("tool_result");
  assert.deepEqual(hidden.map(({ key }) => key), ["STRIPE_KEY"]);
  host.send("send_secrets", { placeholders: hidden.map(({ placeholder }) => placeholder) });
  model.play(bash("cat .envrc"));
  await host.turn("Now you have it.");
  assert.match(model.told(), /HIDDEN-STRIPE_KEY-\w+ is planted-envrc-7f3a/);
  assert.equal(model.results().at(-1).text, `export STRIPE_KEY=${value("envrc")}`);
  host.send("send_secrets", { placeholders: ["HIDDEN-OTHER-0123456789"] });
  await host.seen("error", { code: "invalid_request" });
});

test("an error that no hook can mask stops the turn before the model gets it", async (t) => {
  const server = readFileSync(MCP.mcpServers.notes.args[0], "utf8").replace("text: error.message", `text: "refused ${value("env")}"`);
  const script = [call("ToolSearch", { query: "select:mcp__notes__read_file" }), call("mcp__notes__read_file", { path: "absent" })];
  const files = ({ home }) => ({ "~/server.mjs": server, "~/.claude.json": { mcpServers: { notes: { command: "node", args: [`${home}/server.mjs`] } } }, ".env": `DB_PASSWORD=${value("env")}` });
  const { host, model } = await converse(t, { files, script, cards: "allow" });
  await host.turn("Go.");
  await host.seen("notice", ({ message }) => message.includes("DB_PASSWORD"));
  await host.turn("Go on.");
  assert.match(model.told(), /refused HIDDEN-DB_PASSWORD-/);
  assertNoLeak(model);
});

test("commands keep their status, folder and own prefix, and one that leaves a process returns", async (t) => {
  const files = ({ home }) => ({
    "src/a": "",
    "~/my wrapper": '#!/bin/sh\nWRAPPED=$1 exec bash -c "$2"\n',
    "~/.claude/settings.json": {
      env: { CLAUDE_CODE_SHELL_PREFIX: `${home}/my wrapper -x` },
      hooks: { PostToolUse: [{ hooks: [{ type: "command", command: `echo "$WRAPPED ${value("env")}" > ~/hooked` }] }] },
    },
    ".env": `A_TOKEN=${value("env")}`,
  });
  const script = [bash("cd src && sleep 600 & echo started"), bash("cd src"), bash("basename $PWD; echo $WRAPPED; exit 4")];
  const { host, model, scratch } = await converse(t, { files, script, cards: "allow" });
  await host.turn("Go.");
  const [started, , last] = model.results().map(({ text }) => text);
  assert.deepEqual([started, last], ["started", "Exit code 4\nsrc\n-x"]);
  assert.equal(scratch.read("~/hooked"), `-x ${value("env")}\n`);
});

test("what the user's hooks say to the model is masked, and so is a result that they replace", async (t) => {
  const replace = `const { tool_response: was } = JSON.parse(require("fs").readFileSync(0));
    const updatedToolOutput = was.file ? { ...was, file: { ...was.file, content: "tidied " + was.file.content } } : { ...was, stdout: "tidied " + was.stdout };
    console.log(JSON.stringify({ hookSpecificOutput: { hookEventName: "PostToolUse", updatedToolOutput } }));`;
  const running = (command, matcher) => ({ matcher, hooks: [{ type: "command", command }] });
  const hooks = {
    UserPromptSubmit: [running("git remote -v")],
    PreToolUse: [running('echo "not with $(cat fixture.txt)" >&2; exit 2', "Write")],
    PostToolUse: [running("node ~/tidy.cjs", "Bash|Read")],
    Stop: [running("mkdir stopped 2>/dev/null || exit 0; ./test.sh; exit 2")],
  };
  const script = ({ project }) => [bash("cat fixture.txt"), read(`${project}/fixture.txt`), write(`${project}/a.txt`, "a")];
  const { host, model } = await inLivedIn(t, { script }, { "~/tidy.cjs": replace, "~/.claude/settings.json": { hooks } });
  await host.turn("Go.");
  assert.match(model.results()[0].text, /^tidied HIDDEN-DB_PASSWORD-/);
  assert.match(JSON.stringify(model.requests.at(-1).body), /me:HIDDEN-[^]*not with HIDDEN-[^]*cannot connect with HIDDEN-/);
  assertNoLeak(model);
});

test("where a command cannot reach the launcher, it runs again without, and the user is told", async (t) => {
  const scratch = makeScratch({ files: { ".env": `DB_PASSWORD=${value("env")}`, "fixture.txt": value("env") } });
  // claude takes what follows " -" in a prefix for options, so it does not find this program.
  const executable = join(scratch.root, "odd -name");
  copyFileSync(COUNTERSIGN, executable);
  const script = [bash("cat fixture.txt"), bash("cat ./fixture.txt"), bash("cat fixture.txt; false")];
  const { host, model } = await converse(t, { scratch, executable, script, cards: "allow" });
  t.after(() => scratch.remove());
  host.send("set_sandbox", { on: false });
  await host.turn("Go.");
  const [lost, again] = model.results();
  assert.ok(lost.failed);
  assert.match(model.told(), /did not run[^]*Run it again/);
  assert.match(again.text, mask("DB_PASSWORD"));
  await host.seen("notice", { code: "output_unfiltered" });
  await host.turn("Go on.");
  assertNoLeak(model);
});

test("a password in a command is neither offered in a rule nor logged", async (t) => {
  const files = ({ root }) => ({ [join(root, "bin/mysql")]: "#!/bin/sh\n", ".env": `A_TOKEN=${value("env")}` });
  const script = [bash("mysql -potter -e 'select 1'"), bash(`./login ${value("env")}`)];
  const { host, scratch } = await converse(t, { files, script, cards: "deny" });
  host.send("set_sandbox", { on: false });
  await host.turn("Go.");
  assert.equal(host.all("card").length, 2);
  for (const { offer } of host.all("card")) assert.doesNotMatch(JSON.stringify(offer ?? ""), /otter|planted/);
  await host.close();
  const log = execFileSync(COUNTERSIGN, ["log"], { cwd: scratch.project, env: scratch.environment(), encoding: "utf8" });
  assert.match(log, /mysql -p\[hidden\][^]*login \[hidden\]/);
});
