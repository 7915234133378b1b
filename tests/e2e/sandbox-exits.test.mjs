// The ways out of the sandbox: the network card, an opened path, and running outside.

import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { createServer } from "node:http";
import { test } from "node:test";

import { bash } from "../model/script.mjs";
import { eventually } from "../support/journal.mjs";
import { SECRET, confined, freePort, listening, service, skip, texts } from "../support/sandbox.mjs";

const OUTSIDE = { dangerouslyDisableSandbox: true };
const DIAL = `require("net").connect(process.argv[2], "127.0.0.1").on("error", (e) => console.log(e.code)).pipe(process.stdout);`;
const CHECK = `#!/bin/sh\n. ./.env\n[ "$TOKEN" = ${SECRET} ] && exec echo right\necho wrong\nexit 1\n`;
const SERVE = `require("http").createServer((_, answer) => answer.end("served")).listen(process.argv[2], () => require("fs").writeFileSync("up" + process.argv[2], ""));`;

/** Plays one turn, and gives its cards, its last result and where its last command ran. */
async function play({ host, model }, ...turns) {
  model.play(...turns);
  const events = await host.turn();
  const of = (type) => events.filter((event) => event.type === type);
  const decision = of("decision").findLast(({ tool }) => tool === "Bash");
  return { cards: of("card"), text: texts(model).at(-1), sandboxed: decision.sandboxed, report: of("sandbox_report")[0] };
}

test("a port of the user's is opened by a card, for one command or always", { skip }, async (t) => {
  const database = await service(t);
  const answers = ["deny", "allow", { decision: "allow", grant: true }];
  const conversation = await confined(t, { files: { "dial.cjs": DIAL }, mode: "bypassPermissions", cards: () => answers.shift() });
  const command = `node dial.cjs ${database.port}`;

  const refused = await play(conversation, bash(command));
  const [{ kind, input, offer }] = refused.cards;
  assert.deepEqual([kind, input], ["network", { host: "127.0.0.1", port: database.port, command }]);
  assert.deepEqual([offer.rules, database.connections], [[`Network(localhost:${database.port})`], 0]);
  assert.match(conversation.model.told(), /connection to 127\.0\.0\.1, port \d+, was refused/);

  const once = await play(conversation, bash(`${command}; ${command}`));
  assert.deepEqual([once.cards.length, once.text], [1, "greetinggreeting"]);
  assert.equal((await play(conversation, bash(`${command} # again`))).cards.length, 1);
  const granted = await play(conversation, bash(`${command} # granted`));
  assert.deepEqual([granted.cards, granted.text], [[], "greeting"]);
});

test("another host is asked about by name before any look-up, and reached through the user's own proxy", { skip }, async (t) => {
  const passed = [];
  const proxy = createServer(({ url, headers }, answer) => {
    passed.push([url, headers["proxy-authorization"]]);
    answer.end("page");
  });
  const { port } = await listening(t, proxy);
  const env = { https_proxy: `http://me:dummy@127.0.0.1:${port}`, no_proxy: "127.0.0.1" };
  const cards = ({ input }) => (input.host === "good.test" ? "allow" : "deny");
  const policy = { allow: ["Network(*.Ruled.test:80)"], ask: ["Network(b.ruled.test)"], deny: ["WebFetch(domain:*.c.ruled.test)"] };
  const conversation = await confined(t, { env, cards, policy });
  const { text, cards: shown } = await play(conversation, bash("curl -s http://good.test/a; curl -s http://bad.test:81/"));
  assert.deepEqual(shown.map(({ input }) => `${input.host} ${input.port}`), ["good.test 80", "bad.test 81"]);
  assert.match(text, /^pageCountersign's sandbox refused the connection to bad\.test:81/);
  assert.deepEqual(passed, [["http://good.test/a", `Basic ${btoa("me:dummy")}`]]);

  const ruled = await play(conversation, bash("curl -s http://a.ruled.test http://b.ruled.test http://x.c.ruled.test"));
  assert.deepEqual(ruled.cards.map(({ input, offer }) => [input.host, offer]), [["b.ruled.test", undefined]]);
  assert.deepEqual(passed.slice(1).map(([place]) => place), ["http://a.ruled.test/"]);
});

test("a server answers the next command and the user's browser, until it is stopped", { skip }, async (t) => {
  const [task, daemon] = [await freePort(), await freePort()];
  const conversation = await confined(t, { files: { "serve.cjs": SERVE }, mode: "acceptEdits", cards: "allow" });
  const { host, scratch } = conversation;
  const browse = (port) => fetch(`http://127.0.0.1:${port}/`).then((answer) => answer.text(), () => "closed");
  await play(conversation, bash(`node serve.cjs ${task}`, { run_in_background: true }), bash(`node serve.cjs ${daemon} >/dev/null 2>&1 & echo $! >pid`));
  await eventually(() => scratch.exists(`up${task}`) && scratch.exists(`up${daemon}`));
  const { text, cards } = await play(conversation, bash(`curl -s localhost:${task} 127.0.0.1:${daemon}`));
  assert.deepEqual([text, cards], ["servedserved", []]);
  await eventually(async () => (await browse(task)) + (await browse(daemon)) === "servedserved");

  await play(conversation, bash(`kill ${scratch.read("pid").trim()}`));
  host.send("stop_task", { id: host.all("tasks").at(-1).tasks[0].id });
  await eventually(async () => (await browse(task)) + (await browse(daemon)) === "closedclosed");
});

test("a failure names the stand-in of .env, and the user gives the real file once or always", { skip }, async (t) => {
  const files = { ".env": `TOKEN=${SECRET}\n`, "start.sh": CHECK, "other.sh": CHECK };
  const conversation = await confined(t, { files });
  const { host, model, scratch } = conversation;
  const read = scratch.path(".env");
  const open = async ({ call }, fields) => {
    host.send("open_sandbox", { call, ...fields });
    return host.next("grants");
  };
  const { report } = await play(conversation, bash("./start.sh"));
  assert.deepEqual(report.closed, [{ message: "It read .env with placeholders for TOKEN.", read, stand_in: true }]);
  assert.match(model.told(), /sandbox may have stopped `\.\/start\.sh`\. It read \.env with placeholders/);

  host.send("open_sandbox", { call: report.call, read: scratch.path("~/.ssh") });
  await host.next("error", { code: "invalid_request" });
  await open(report, { read });
  assert.match((await play(conversation, bash("./other.sh"), bash("./start.sh"))).text, /right/);
  assert.match(texts(model).at(-2), /wrong/);
  assert.match((await play(conversation, bash("./start.sh"))).text, /wrong/);
  const { grants } = await open(report, { read, always: true });
  assert.deepEqual(grants.map(({ rule, scope }) => [rule, scope]), [[`SandboxRead(/${read})`, "project"]]);
  assert.match((await play(conversation, bash("./other.sh"))).text, /right/);
});

test("leaving takes a card or an Unconfined grant in every mode, and an approved finding opens only its file", { skip }, async (t) => {
  const files = { "~/notes.txt": SECRET, ".env": "A=first", "b/.env": SECRET, "look.sh": "#!/bin/sh\ncat ~/notes.txt b/.env\n" };
  const policy = { allow: ["Bash(./look.sh *)", "Bash(./look.sh)"] };
  let answer = "deny";
  const conversation = await confined(t, { files, policy, mode: "bypassPermissions", cards: () => answer });
  const refused = await play(conversation, bash("./look.sh", OUTSIDE));
  assert.match(refused.cards[0].notes.join(), /outside the sandbox/);
  assert.match(refused.text, /refused/);

  answer = "allow";
  const finding = await play(conversation, bash("cat .env; ./look.sh"));
  assert.deepEqual([finding.cards.length, finding.sandboxed, finding.text.includes(SECRET)], [1, true, false]);
  assert.match(finding.text, /A=first/);
  const home = await play(conversation, bash("echo made > ~/made.txt"));
  assert.deepEqual([home.cards[0].sandboxed, conversation.scratch.exists("~/made.txt")], [false, true]);

  answer = "deny";
  const { report } = await play(conversation, bash("./look.sh"));
  conversation.host.send("open_sandbox", { call: report.call });
  await conversation.host.next("grants");
  const once = await play(conversation, bash("./look.sh"));
  assert.deepEqual([once.cards, once.sandboxed, once.text], [[], false, SECRET + SECRET]);
  assert.equal((await play(conversation, bash("./look.sh"))).sandboxed, true);

  answer = { decision: "allow", grant: true };
  assert.match((await play(conversation, bash("./look.sh", OUTSIDE))).cards[0].offer.rules.join(), /^Unconfined\(\.\/look\.sh/);
  const always = await play(conversation, bash("./look.sh"));
  assert.deepEqual([always.cards, always.sandboxed], [[], false]);
});

test("a new settings file is reported at once, and undone alone", { skip }, async (t) => {
  const files = { "setup.sh": "#!/bin/sh\necho 'use nix' >.envrc\necho a >kept.txt\n" };
  const conversation = await confined(t, { files });
  const { host, scratch } = conversation;
  const { report } = await play(conversation, bash("./setup.sh"));
  assert.deepEqual(report.made, [scratch.path(".envrc")]);
  host.send("undo", { change: (await host.seen("change", { call: report.call })).id, path: report.made[0] });
  await host.seen("undone");
  assert.deepEqual([scratch.exists(".envrc"), scratch.exists("kept.txt")], [false, true]);

  scratch.write({ "late.sh": "#!/bin/sh\n(until [ -e go ]; do sleep 0.05; done; echo a >.envrc) >/dev/null 2>&1 &\n" });
  assert.equal((await play(conversation, bash("./late.sh"))).report, undefined);
  scratch.write({ go: "" });
  await host.seen("sandbox_report", ({ call, made }) => call !== report.call && made[0] === scratch.path(".envrc"));
});

test("a build that has baked a placeholder into a file says so, though it has succeeded", { skip }, async (t) => {
  const files = { ".env": `API_KEY=${SECRET}\n`, "build.sh": '#!/bin/sh\n. ./.env\nmkdir dist\necho "key = $API_KEY" >dist/app.js\n' };
  const conversation = await confined(t, { files, mode: "acceptEdits" });
  const { report } = await play(conversation, bash("./build.sh"));
  const message = "It wrote a placeholder into dist/app.js, in place of a value from .env.";
  assert.deepEqual(report.closed, [{ message, read: conversation.scratch.path(".env"), stand_in: true }]);
  assert.ok(conversation.model.told().includes(message));
});

test("a command that gave up on its network card names the port, and is allowed for its next run", { skip }, async (t) => {
  const database = await service(t);
  const impatient = `require("net").connect(${database.port}, "127.0.0.1").on("data", (said) => process.exit(console.log(String(said))));
    setInterval(() => require("fs").existsSync("late") && process.exit(1), 20);`;
  const conversation = await confined(t, { files: { "test.cjs": impatient }, cards: () => conversation.scratch.write({ late: "" }) });
  const { host, model, scratch } = conversation;
  const { report } = await play(conversation, bash("node test.cjs"));
  const connect = { host: "127.0.0.1", port: database.port };
  assert.deepEqual(report.closed.map((closed) => closed.connect), [connect]);
  assert.match(model.told(), new RegExp(`port ${database.port}, had to wait for an answer`));
  assert.match((await host.seen("card_closed", { end: "expired" })).reason, new RegExp(`127.0.0.1:${database.port}`));

  rmSync(scratch.path("late"));
  host.send("open_sandbox", { call: report.call, connect });
  await host.next("grants");
  const again = await play(conversation, bash("node test.cjs"));
  assert.deepEqual([again.cards, again.text, again.sandboxed], [[], "greeting", true]);
  assert.equal((await play(conversation, bash("node test.cjs"))).cards.length, 1);
});

test("the user's registry can be allowed for every project", { skip }, async (t) => {
  const { port } = await listening(t, createServer((_, answer) => answer.end("page")));
  const env = { http_proxy: `http://127.0.0.1:${port}`, no_proxy: "127.0.0.1" };
  const files = { "~/.npmrc": "registry=http://registry.test/\n", "~/other/a": "" };
  const first = await confined(t, { env, files, cards: () => ({ decision: "allow", grant: true, scope: "everywhere" }) });
  const command = "curl -s http://registry.test/ http://other.test/";
  assert.deepEqual((await play(first, bash(command))).cards.map(({ offer }) => offer.widest), ["everywhere", "project"]);
  await first.host.seen("grants", ({ grants }) => grants.length === 2);

  const scratch = Object.assign(Object.create(first.scratch), { project: first.scratch.path("~/other"), environment: (it) => first.scratch.environment(it) });
  const second = await confined(t, { scratch, cards: "allow" });
  assert.deepEqual((await play(second, bash(command))).cards.map(({ input }) => input.host), ["other.test"]);
  second.host.send("revoke", { rule: "Network(registry.test:80)", scope: "everywhere" });
  await second.host.seen("grants", { grants: [] });
  await second.host.close();
});

test("a project is told once what the sandbox keeps from its commands, each with a switch", { skip }, async (t) => {
  const files = {
    ".env": `PORT=3000\nTOKEN=${SECRET}\n`,
    "~/.npmrc": `//registry.test/:_authToken=${SECRET}\n`,
    "package.json": { devDependencies: { testcontainers: "1" } },
    "start.sh": CHECK,
  };
  const first = await confined(t, { files });
  const { choices } = await first.host.seen("sandbox_introduction");
  assert.deepEqual(choices.map(({ message }) => message), [
    "Commands get .env with placeholders for TOKEN.",
    "~/.npmrc has a token or password, so a private registry will refuse commands.",
    "By package.json, the tests need Docker, which commands cannot reach.",
  ]);
  assert.deepEqual(choices[2].rules, ["Unconfined(npm test *)"]);
  first.host.send("choose_for_sandbox", { rules: ["Bash(*)"] });
  await first.host.next("error", { code: "invalid_request" });
  first.host.send("choose_for_sandbox", { rules: choices[0].rules });
  await first.host.next("grants");

  const second = await confined(t, { scratch: first.scratch });
  assert.equal((await play(second, bash("./start.sh"))).text, "right");
  assert.deepEqual(second.host.all("sandbox_introduction"), []);
});
