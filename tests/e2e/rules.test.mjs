// The rules of the user, the project and the organization hold as they do in a terminal, or more strictly.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { describe, test } from "node:test";

import { bash, call, read, write } from "../model/script.mjs";
import { converse } from "../support/host.mjs";
import { NO_MANAGED, underManaged } from "../support/managed.mjs";
import { skip as NO_SANDBOX } from "../support/sandbox.mjs";
import { COUNTERSIGN, makeScratch } from "../support/scratch.mjs";
import { SECRET, hooks } from "../support/settings.mjs";

const PROJECT = ".claude/settings.json";
const USER = "~/.claude/settings.json";
const TOOL = { "../../bin/tool": '#!/bin/sh\ntouch "ran-$1"\n' };
const rules = (permissions, more = {}) => ({ permissions, ...more });
const trustOnly = ({ kind }) => (kind === "trust" ? "allow" : "deny");
const callCards = (host) => host.all("card", ({ kind }) => kind !== "trust");
const outcomes = (host) => host.all("decision").map(({ outcome }) => outcome);

function countersign(scratch, args, { input, executable = COUNTERSIGN } = {}) {
  return spawnSync(executable, args, { cwd: scratch.project, env: scratch.environment(), input, encoding: "utf8" });
}
const check = (scratch, command, options) => JSON.parse(countersign(scratch, ["check", "--json", command], options).stdout);

describe("rules", { concurrency: 2 }, () => {
  test("a project's ask rule gets one card, which says whose it is", async (t) => {
    const files = { [PROJECT]: rules({ ask: ["Edit(./db/migrations/**)"] }) };
    const cards = ({ path }) => (path?.endsWith("2.sql") ? "deny" : "allow");
    const script = [write("db/migrations/1.sql", "a"), write("db/migrations/2.sql", "b"), write("db/notes.txt", "c")];
    const { host, scratch } = await converse(t, { files, mode: "acceptEdits", cards, script });
    await host.turn();
    assert.equal(callCards(host).length, 2);
    assert.match(callCards(host)[0].reason, /Edit\(\.\/db\/migrations\/\*\*\), in the project's \.claude\/settings\.json/);
    assert.deepEqual(["migrations/1.sql", "migrations/2.sql", "notes.txt"].map((name) => scratch.exists(`db/${name}`)), [true, false, true]);
  });

  test("another hook's ask gets a card, with or without a reason, unless a person has just approved the call", async (t) => {
    const answer = (more) => JSON.stringify({ hookSpecificOutput: { hookEventName: "PreToolUse", permissionDecision: "ask", ...more } });
    const asker = `#!/bin/sh\ncase "$(cat)" in\n*"tool free"*) ;;\n*"tool why"*) echo '${answer({ permissionDecisionReason: "Ask Dana first" })}' ;;\n*"tool alike"*) echo '${answer({ permissionDecisionReason: "Countersign confirms this call." })}' ;;\n*"tool late"*) sleep 1; echo '${answer()}' ;;\n*) echo '${answer()}' ;;\nesac\n`;
    const files = { ...TOOL, "~/asker": asker, [USER]: hooks("PreToolUse", "~/asker") };
    const cards = ({ input }) => (input.command === "tool why" ? "deny" : "allow");
    const script = ["tool free", "tool why", "tool silent", "tool alike", "tool late", "touch carded"].map((command) => bash(command));
    const { host, scratch } = await converse(t, { files, policy: { allow: ["Bash(tool *)"] }, cards, script });
    await host.turn();
    assert.deepEqual(callCards(host).map(({ input }) => input.command), ["tool why", "tool silent", "tool alike", "tool late", "touch carded"]);
    assert.match(callCards(host)[0].reason, /hook.*Ask Dana first/);
    assert.equal(callCards(host)[1].offer, undefined);
    assert.deepEqual(["ran-free", "ran-why", "ran-silent", "carded"].map((name) => scratch.exists(name)), [true, false, true, true]);
    assert.deepEqual(outcomes(host), ["allow", "deny", "allow", "allow", "allow", "allow"]);

    const unattended = await converse(t, { scratch, mode: "dontAsk", script: [bash("tool why")] });
    await unattended.host.turn();
    assert.deepEqual([outcomes(unattended.host), scratch.exists("ran-why")], [["deny"], false]);
  });

  for (const trust of ["allow", "deny"]) {
    test(`a project's deny rule holds for reads, searches and mentions when the trust card gets "${trust}"`, async (t) => {
      const deny = ["Read(./api/prod.json)", "Read(priv/**)"];
      const files = { [PROJECT]: rules({ deny }), "api/prod.json": SECRET, "sub/priv/a": SECRET, "api/dev.json": "open" };
      const script = [read("api/prod.json"), bash("grep -r dummy api"), read("api/dev.json"), bash("cat sub/priv/a")];
      const { host, model, scratch } = await converse(t, { files, mode: "bypassPermissions", cards: trust, script });
      await host.turn("Explain @api/prod.json");
      assert.deepEqual(outcomes(host), ["deny", "deny", "deny", "allow", "deny"]);
      assert.ok(!model.told().includes(SECRET));
      assert.equal(check(scratch, "cat api/prod.json").decision, "deny");
      const input = JSON.stringify({ tool_name: "Bash", tool_input: { command: "grep -r dummy ." }, cwd: scratch.project });
      assert.match(countersign(scratch, ["hook"], { input }).stdout, /"permissionDecision":"deny"/);
    });
  }

  test("in the sandbox, a script neither reads nor changes what a deny rule names", { skip: NO_SANDBOX }, async (t) => {
    const deny = ["Read(./api/prod.json)", "Edit(./db/migrations/**)"];
    const tool = "#!/bin/sh\ncat api/prod.json\nfor file in db/migrations/1.sql db/migrations/2.sql db/notes.txt; do echo new > $file; done\n";
    const files = { [PROJECT]: rules({ deny }), tool, "api/prod.json": SECRET, "db/migrations/1.sql": "old" };
    const { host, model, scratch } = await converse(t, { files, mode: "acceptEdits", flags: ["--sandbox"], cards: "deny", script: [bash("./tool")] });
    await host.turn();
    assert.ok(!model.told().includes(SECRET));
    assert.deepEqual([scratch.read("db/migrations/1.sql"), scratch.exists("db/migrations/2.sql"), scratch.exists("db/notes.txt")], ["old", false, true]);
  });

  test("a project's allow rules and folders count only while it is trusted, and never for a finding", async (t) => {
    const permissions = { allow: ["Bash(tool *)", "Bash(cat *)"], additionalDirectories: ["../lib"], defaultMode: "bypassPermissions" };
    const files = { ...TOOL, [PROJECT]: rules(permissions), "~/lib/a.txt": "shared", ".env": SECRET };
    const { host, model, scratch } = await converse(t, { files, cards: (card) => card.kind !== "trust" && "deny" });
    const carded = async () => {
      model.play(bash("tool a"), read(scratch.path("~/lib/a.txt")), "Done.");
      return (await host.turn()).filter(({ type }) => type === "card").length;
    };
    const card = await host.next("card", { kind: "trust" });
    const allowed = card.settings.find(({ label }) => label === "Allowed without asking");
    assert.deepEqual([allowed.detail, /without asking/.test(allowed.meaning)], ["Bash(tool *)\nBash(cat *)", true]);
    host.answer(card, "deny");
    assert.deepEqual([await carded(), host.state.trust, check(scratch, "tool a").decision], [2, "untrusted", "ask"]);

    host.send("set_trust", { trusted: true });
    host.answer(await host.next("card", { kind: "trust" }), "allow");
    await host.seen("state", { trust: "trusted" });
    assert.deepEqual([await carded(), host.state.mode, check(scratch, "tool a").decision], [0, "default", "allow"]);
    assert.equal(check(scratch, "cat .env").decision, "ask");
    host.send("list_settings");
    const listed = { decision: "allow", rule: "Bash(tool *)", source: "the project's .claude/settings.json" };
    assert.deepEqual((await host.next("settings")).rules[0], listed);

    scratch.write({ [PROJECT]: rules({ allow: ["Bash"] }) });
    assert.equal(check(scratch, "tool a").decision, "ask");
    scratch.write({ [PROJECT]: files[PROJECT] });
    host.send("set_trust", { trusted: false });
    await host.seen("notice", ({ message }) => message.includes("without the project's agent settings"));
    assert.deepEqual([await carded(), host.state.trust, check(scratch, "tool a").decision], [2, "untrusted", "ask"]);
  });

  test("plan mode writes its plan in a trusted project's plansDirectory", async (t) => {
    const planFile = ({ body }) => JSON.stringify(body).match(/\/[\w/-]+\/docs\/plans\/[\w-]+\.md/)[0];
    const script = [(request) => write(planFile(request), "The plan"), write("docs/plans/README.md", "a")];
    const files = { [PROJECT]: { plansDirectory: "docs/plans" } };
    const { host } = await converse(t, { files, mode: "plan", cards: trustOnly, script });
    await host.turn();
    assert.deepEqual([outcomes(host), callCards(host)], [["allow", "deny"], []]);
  });

  test("a useless rule is named with its file in the page, by check and by doctor", async (t) => {
    const deny = ["Read(/home/u/Downloads/**)", "Read($HOME/notes/**)", "Bash(git\u00a0push *)", "Shell(rm *)", "Read(./fine)"];
    const { host, scratch } = await converse(t, { files: { [PROJECT]: rules({ deny }) }, cards: "deny" });
    const { message } = await host.seen("notice", { code: "settings" });
    for (const text of [message, countersign(scratch, ["check", "ls"]).stderr, countersign(scratch, ["doctor"]).stdout]) {
      assert.match(text, /settings\.json, line 4: .*write `Read\(\/\/home\/u\/Downloads\/\*\*\)`/);
      assert.match(text, /line 5: .*write `Read\(~\/notes\/\*\*\)`/);
      assert.match(text, /line 6: .*no-break space/);
      assert.match(text, /line 7: .*names no tool/);
      assert.doesNotMatch(text, /Read\(\.\/fine/);
    }
    scratch.write({ [PROJECT]: '{\n// ours\n"permissions": { "deny": ["Read(a)"] } }' });
    host.prompt();
    assert.match((await host.seen("error", { code: "policy" })).message, /line 2: JSON allows no comments/);
  });

  test("claude's saved results, background output and memory need no card", async (t) => {
    const pathIn = (pattern) => (request) => request.results[0].text.match(pattern)[0];
    const memory = (scratch) => scratch.path(`~/profile/projects/${scratch.project.replace(/[^a-zA-Z0-9]/g, "-")}/memory/MEMORY.md`);
    const script = (scratch) => [
      bash("seq 1 60000"),
      (request) => call("Read", { file_path: pathIn(/\/\S+tool-results\S+\.txt/)(request), limit: 5 }),
      bash("echo started", { run_in_background: true }),
      (request) => read(pathIn(/\/\S+\.output/)(request)),
      write(memory(scratch), "- Quince\n"),
      bash("echo {} > ~/profile/settings.json"),
    ];
    const env = {};
    const files = (scratch) => ((env.CLAUDE_CONFIG_DIR = scratch.path("~/profile")), {});
    const { host, model, scratch } = await converse(t, { files, env, script, cards: "deny" });
    await host.turn();
    await model.heard(({ results }) => results.some(({ input }) => input.command?.includes("profile")));
    assert.deepEqual(callCards(host).map(({ findings }) => findings.some(({ rule }) => rule === "config.agent")), [true]);
    assert.equal(scratch.read(memory(scratch)), "- Quince\n");
  });
});

describe("managed settings", { concurrency: 2, skip: NO_MANAGED }, () => {
  const managed = (t, settings, { files, only, ...fixture }) => {
    const scratch = makeScratch({ ...fixture, files: { ...TOOL, ...files } });
    const wrapped = underManaged(scratch, settings, only);
    const started = converse(t, { ...fixture, scratch, [only ?? "executable"]: wrapped });
    return started.finally(() => t.after(() => scratch.remove()));
  };

  // Where only `claude` sees the file, it stands for settings from a server or a device profile.
  for (const only of [undefined, "claude"]) {
    test(`their deny and ask rules hold, and they switch bypassPermissions off, ${only ? "as claude tells them" : "from their file"}`, async (t) => {
      const settings = rules({ deny: ["Read(./payroll/**)"], ask: ["Bash(tool deploy *)"], disableBypassPermissionsMode: "disable" });
      const script = [bash("grep -r dummy ."), bash("tool deploy"), bash("touch made")];
      const fixture = { files: { "payroll/a.csv": SECRET }, policy: { allow: ["Bash(tool *)"] }, mode: "bypassPermissions" };
      const { host, model } = await managed(t, settings, { ...fixture, only, cards: "deny", script });
      await host.turn("Explain @payroll/a.csv");
      assert.ok(!model.told().includes(SECRET));
      assert.deepEqual(callCards(host).map(({ input }) => input.command), ["tool deploy", "touch made"]);
      assert.match(callCards(host)[0].reason, /your organization's managed settings/);
      assert.deepEqual([host.state.mode, host.state.forbidden_modes], ["default", ["bypassPermissions"]]);
      host.send("set_mode", { mode: "bypassPermissions" });
      assert.match((await host.next("error")).message, /switched off in your organization's managed settings/);
    });
  }

  test("allowManagedPermissionRulesOnly leaves no other allow rule and no grant", async (t) => {
    const settings = rules({ allow: ["Bash(tool managed)"] }, { allowManagedPermissionRulesOnly: true });
    const files = { [USER]: rules({ allow: ["Bash(tool user)"] }), [PROJECT]: rules({ allow: ["Bash(tool project)"] }) };
    const script = ["managed", "user", "project", "own", "own"].map((name) => bash(`tool ${name}`));
    const cards = () => ({ decision: "allow", grant: true });
    const { host, scratch } = await managed(t, settings, { files, policy: { allow: ["Bash(tool own)"] }, cards, script });
    await host.turn();
    assert.deepEqual(callCards(host).map(({ input }) => input.command), ["tool user", "tool project", "tool own", "tool own"]);
    assert.ok(callCards(host).every(({ offer }) => offer === undefined));
    const executable = underManaged(scratch, settings);
    assert.deepEqual(["tool managed", "tool own"].map((command) => check(scratch, command, { executable }).decision), ["allow", "ask"]);
  });
});
