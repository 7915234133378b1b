// The user's own servers, shell and instructions are there, and their secrets are not.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";

import { bash, call } from "../model/script.mjs";
import { converse } from "../support/host.mjs";
import { eventually } from "../support/journal.mjs";
import { NO_MANAGED, underManaged } from "../support/managed.mjs";
import { CLAUDE, makeScratch } from "../support/scratch.mjs";
import { SECRET, hooks, mcpServer } from "../support/settings.mjs";

const USER = "~/.claude/settings.json";
const callsOnly = ({ kind }) => (kind === "trust" ? "deny" : "allow");

/** A scratch in which `claude mcp add` has run, with a hook of the project that must stay off. */
function withLocalServer() {
  const scratch = makeScratch({ files: { ".claude/settings.json": hooks("SessionStart", "touch ~/hooked") }, git: true });
  const { command, args } = mcpServer("notes").mcpServers.notes;
  execFileSync(CLAUDE, ["mcp", "add", "notes", "--", command, ...args], { cwd: scratch.project, env: scratch.environment() });
  return scratch;
}

describe("the user's set-up", { concurrency: 2 }, () => {
  test("a server from a plain `claude mcp add` is there in an untrusted project", async (t) => {
    const scratch = withLocalServer();
    const { host, model } = await converse(t, { scratch, cards: callsOnly, script: [call("mcp__notes__echo", { text: "quince" })] });
    t.after(() => scratch.remove());
    await host.turn();
    assert.deepEqual([model.results()[0].text, scratch.exists("~/hooked")], ["quince", false]);
  });

  test("that server's tokens do not stay in the data directory, and it can still be reconnected", async (t) => {
    const scratch = withLocalServer();
    const leftover = join(scratch.data, "servers-killed.json");
    scratch.write({ [leftover]: SECRET });
    utimesSync(leftover, 0, 0);
    const { host, model } = await converse(t, { scratch, cards: callsOnly, script: [call("mcp__notes__echo", { text: "quince" })] });
    t.after(() => scratch.remove());
    await host.seen("state", { status: "idle" });
    assert.deepEqual(readdirSync(scratch.data).filter((name) => name.startsWith("servers-")), []);
    host.send("manage_server", { name: "notes", action: "reconnect" });
    assert.equal((await host.next("servers")).servers[0].status, "connected");
    await host.turn();
    assert.equal(model.results()[0].text, "quince");
  });

  test("a core that is killed while claude starts leaves neither those tokens nor the commands' prologue", async (t) => {
    const scratch = withLocalServer();
    scratch.write({ "~/slow": `#!/bin/sh\n[ "$1" = --version ] && exec '${CLAUDE}' "$@"\ntouch ~/started\nexec sleep 289\n` });
    const { host } = await converse(t, { scratch, claude: scratch.path("~/slow"), cards: callsOnly });
    t.after(() => scratch.remove());
    const handed = () => readdirSync(scratch.data).filter((name) => /^(servers|prologue)-/.test(name));
    await eventually(() => scratch.exists("~/started"));
    assert.equal(handed().length, 2);
    host.process.kill("SIGKILL");
    await eventually(() => handed().length === 0);
  });

  test("where managed settings forbid handing that server over, claude starts without it and the user is told", { skip: NO_MANAGED }, async (t) => {
    const scratch = withLocalServer();
    const claude = underManaged(scratch, { disableSideloadFlags: true }, "claude");
    const { host } = await converse(t, { scratch, claude, cards: callsOnly });
    t.after(() => scratch.remove());
    await host.turn();
    assert.match(host.html(), /Done/);
    assert.match((await host.seen("notice", { code: "mcp_failed" })).message, /disableSideloadFlags/);
    assert.deepEqual(host.all("error"), []);
  });

  test("after a desktop launch claude and its commands have the login shell's environment, without its secrets", async (t) => {
    const files = {
      "~/.profile": `echo Welcome\nexport PATH="$HOME/shims:$PATH" GREETING=hello DEPLOY_TOKEN=${SECRET}\n`,
      "~/shims/runtime": '#!/bin/sh\nexec "$@"\n',
      "~/shims/claude": `#!/bin/sh\necho "$GREETING$DEPLOY_TOKEN" > ~/seen\nexec runtime '${CLAUDE}' "$@"\n`,
    };
    const fixture = { files, env: { TERM: undefined }, policy: { claude: undefined }, cards: "allow" };
    const { host, model, scratch } = await converse(t, { ...fixture, script: [bash('runtime echo "$GREETING"')] });
    await host.turn();
    assert.deepEqual([model.results()[0].text, scratch.read("~/seen")], ["hello", "hello\n"]);
  });

  test("a changed AGENTS.md reaches a running conversation, and a resumed one", async (t) => {
    const first = await converse(t, { files: { "AGENTS.md": "Indent by quinces.\n" } });
    const lastSent = (model) => JSON.stringify(model.requests.findLast(({ lane }) => lane === "main").body);
    await first.host.turn();
    first.scratch.write({ "AGENTS.md": "Indent by medlars.\n" });
    await first.host.turn();
    assert.match(lastSent(first.model), /medlars/);
    await first.host.close();

    first.scratch.write({ "AGENTS.md": "Indent by damsons.\n" });
    const { host, model } = await converse(t, { scratch: first.scratch });
    host.send("list_conversations");
    host.send("resume", { session: (await host.next("conversations")).conversations[0].session });
    await host.next("reset");
    // Both turns are replayed, and neither end may be taken for that of the next.
    await host.next("turn_end");
    await host.next("turn_end");
    await host.turn();
    assert.match(lastSent(model), /damsons/);
    assert.doesNotMatch(lastSent(model), /quinces/);
  });

  test("no secret reaches a command, and claude still gets its own token", async (t) => {
    const env = { PGPASSWORD: SECRET, AWS_BEARER_TOKEN_BEDROCK: SECRET, CLAUDE_CODE_OAUTH_TOKEN: SECRET, ANTHROPIC_API_KEY: undefined };
    const { host, model } = await converse(t, { env, cards: "allow", script: [bash("env")] });
    await host.turn();
    assert.deepEqual(host.all("error"), []);
    assert.match(model.results()[0].text, /^HOME=/m);
    assert.ok(!model.wasSent(SECRET));
  });

  test("commands lack what claude signs in by and what a start-up file sets again, but not what the user keeps", async (t) => {
    const files = {
      "~/start.sh": `export PGPASSWORD=${SECRET}\n`,
      "~/mine.sh": "export OWN_FILE=quince\n",
      [USER]: { env: { SET_TOKEN: "damson" }, ...hooks("SessionStart", 'echo "export HOOKED=medlar" >> "$CLAUDE_ENV_FILE"') },
    };
    const env = { ANTHROPIC_AUTH_TOKEN: SECRET, PGPASSWORD: SECRET, SET_TOKEN: SECRET, KEPT_TOKEN: "sloe" };
    const located = (scratch) => (Object.assign(env, { BASH_ENV: scratch.path("~/start.sh"), CLAUDE_ENV_FILE: scratch.path("~/mine.sh") }), files);
    const script = [bash('echo "$ANTHROPIC_AUTH_TOKEN$PGPASSWORD$OWN_FILE $HOOKED $SET_TOKEN $KEPT_TOKEN"')];
    const { host, model } = await converse(t, { files: located, env, policy: { keep_env: ["KEPT_TOKEN"] }, cards: "allow", script });
    await host.turn();
    assert.equal(model.results()[0].text, "quince medlar damson sloe");
  });

  test("a plugin's server that names a withheld variable is reported too", async (t) => {
    const files = {
      "~/shop/.claude-plugin/marketplace.json": { name: "shop", owner: { name: "Me" }, plugins: [{ name: "tracker", source: "./tracker" }] },
      "~/shop/tracker/.claude-plugin/plugin.json": { name: "tracker" },
      "~/shop/tracker/.mcp.json": { issues: { ...mcpServer("it").mcpServers.it, env: { KEY: "${TRACKER_TOKEN}" } } },
    };
    const scratch = makeScratch({ files, env: { TRACKER_TOKEN: SECRET } });
    for (const words of [["marketplace", "add", scratch.path("~/shop")], ["install", "tracker@shop"]]) {
      execFileSync(CLAUDE, ["plugin", ...words], { cwd: scratch.project, env: scratch.environment() });
    }
    const { host } = await converse(t, { scratch });
    t.after(() => scratch.remove());
    assert.match((await host.seen("notice", { withheld: ["TRACKER_TOKEN"] })).message, /server plugin:tracker:issues/);
  });

  test("a server or a helper that names a withheld variable is reported before any prompt", async (t) => {
    const server = (env) => ({ ...mcpServer("it").mcpServers.it, env });
    const files = {
      "~/.claude.json": { mcpServers: { tracker: server({ KEY: "${TRACKER_TOKEN}" }), other: server({ OTHER_TOKEN: "own" }) } },
      "~/key.sh": '#!/bin/sh\necho "dummy$VAULT_TOKEN"\n',
      [USER]: { apiKeyHelper: "~/key.sh" },
    };
    const { host } = await converse(t, { files, env: { TRACKER_TOKEN: SECRET, VAULT_TOKEN: SECRET, OTHER_TOKEN: SECRET } });
    await host.seen("state", { status: "idle" });
    const notices = host.all("notice");
    assert.deepEqual(notices.map(({ withheld }) => withheld), [["TRACKER_TOKEN"], ["VAULT_TOKEN"]]);
    assert.match(notices.map(({ message }) => message).join(" "), /server tracker.*apiKeyHelper/);
  });
});
