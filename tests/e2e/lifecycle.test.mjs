// The child's process tree and its environment.

import assert from "node:assert/strict";
import { readFileSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";

import { bash, write } from "../model/script.mjs";
import { converse } from "../support/host.mjs";
import { eventually } from "../support/journal.mjs";
import { claudeOf, descendants, running } from "../support/processes.mjs";
import { CLAUDE } from "../support/scratch.mjs";
import { SECRET, mcpServer } from "../support/settings.mjs";

// A daemon in a session of its own, which ignores the request to end.
const DAEMON = `#!/usr/bin/env node
const stubborn = "process.on('SIGTERM', () => {}); require('fs').writeFileSync('ready', ''); setTimeout(() => {}, 300000)";
require("child_process").spawn("node", ["-e", stubborn], { detached: true, stdio: "ignore" }).unref();
`;
const ENDINGS = {
  "stdin ends": (host) => host.process.stdin.end(),
  ...Object.fromEntries(["SIGINT", "SIGTERM", "SIGKILL"].map((signal) => [signal, (host) => host.process.kill(signal)])),
};

describe("lifecycle", { concurrency: 2 }, () => {
  for (const [name, end] of Object.entries(ENDINGS)) {
    test(`when ${name}, claude, its servers and its commands end, and no waiting call runs`, async (t) => {
      const { host, scratch } = await converse(t, {
        files: { daemon: DAEMON, "~/.claude.json": mcpServer("notes") },
        script: [bash("./daemon"), bash("sleep 299", { run_in_background: true }), write("made", "x")],
        cards: ({ kind }) => kind === "tool" && "allow",
      });
      host.prompt();
      const card = await host.seen("card", { kind: "edit" });
      const tree = await eventually(() => {
        const all = descendants(host.process.pid);
        const parts = ["mcp-server", "sleep 299", "SIGTERM"];
        return scratch.exists("ready") && parts.every((part) => all.some(({ command }) => command.includes(part))) && all;
      });
      end(host);
      await host.exited;
      await eventually(() => running(tree.map(({ id }) => id)).length === 0);
      assert.ok(!scratch.exists("made"));
      if (name !== "SIGKILL") assert.equal(host.all("decision", { call: card.call, outcome: "deny" }).length, 1);
    });
  }

  test("Stop ends the running command", async (t) => {
    const { host } = await converse(t, { script: [bash("sh -c 'sleep 298'")], cards: "allow" });
    host.prompt();
    const sleeper = await eventually(() => descendants(host.process.pid).find(({ command }) => command === "sleep 298"));
    host.send("interrupt");
    await host.next("turn_end");
    await eventually(() => running([sleeper.id]).length === 0);
  });

  test("eight conversations in one project stay apart, and closing one leaves the others", async (t) => {
    const fixture = (index) => ({ script: [write(`file-${index}`, `text ${index}`), `Reply ${index}.`] });
    const all = [await converse(t, fixture(0))];
    for (let index = 1; index < 8; index++) all.push(await converse(t, { ...fixture(index), scratch: all[0].scratch }));
    all.forEach(({ host }, index) => host.prompt(`Prompt ${index}`));
    const cards = await Promise.all(all.map(({ host }) => host.next("card")));
    await all[0].host.close();
    for (const [index, { host, model, scratch }] of [...all.entries()].slice(1)) {
      host.answer(cards[index], "allow");
      await host.next("turn_end");
      assert.deepEqual(host.all("change").map(({ paths }) => paths), [[scratch.path(`file-${index}`)]]);
      assert.deepEqual([...new Set(model.told().match(/Prompt \d/g))], [`Prompt ${index}`]);
      assert.equal(host.html().trim(), `<p>Reply ${index}.</p>`);
      assert.deepEqual(host.all("error"), []);
    }
    assert.ok(!all[0].scratch.exists("file-0"));
  });

  test("claude is found in a usual folder that PATH lacks", async (t) => {
    const files = { "~/.local/bin/claude": `#!/bin/sh\nexec '${CLAUDE}' "$@"\n` };
    const env = { PATH: "/nonexistent", SHELL: undefined };
    const { host } = await converse(t, { files, env, policy: { claude: undefined } });
    await host.turn();
    assert.match(host.html(), /Done/);
  });
});

describe("the child's environment", { concurrency: 2 }, () => {
  test("secrets are withheld, and neither they nor the prompt are stored or on a command line", async (t) => {
    const env = { deploy_token: SECRET, KEPT_TOKEN: "kept-value-9d41", PLAIN: "plain-value", COUNTERSIGN_LOG: "trace" };
    const policy = { keep_env: ["ANTHROPIC_API_KEY", "KEPT_TOKEN"] };
    const { host, model, scratch } = await converse(t, { env, policy, cards: "allow", script: [bash("env")] });
    await host.turn("The word is quince");
    for (const line of [/^KEPT_TOKEN=HIDDEN-KEPT_TOKEN-/m, /^PLAIN=plain-value$/m]) assert.match(model.results()[0].text, line);
    assert.doesNotMatch(model.told(), /deploy_token|COUNTERSIGN_FILTER/);
    assert.ok(!model.told().includes(SECRET));
    assert.doesNotMatch(claudeOf(host).command, /quince/);

    await host.close();
    assert.equal(statSync(scratch.data).mode & 0o777, 0o700);
    const files = readdirSync(scratch.data, { recursive: true }).map((name) => join(scratch.data, name));
    const stored = files.filter((file) => statSync(file).isFile()).map((file) => readFileSync(file, "latin1")).join();
    assert.match(stored, /started claude/);
    assert.doesNotMatch(stored, new RegExp(`${SECRET}|kept-value|dummy-key|quince`));
  });

  test("a withheld API key is named when sign-in fails, and can be kept", async (t) => {
    const { host, model } = await converse(t, { policy: { keep_env: [] } });
    assert.deepEqual((await host.next("error", { code: "signed_out" })).withheld, ["ANTHROPIC_API_KEY"]);
    await host.turn();
    assert.equal(model.requests.length, 0);
    host.send("keep_env", { name: "ANTHROPIC_API_KEY" });
    await host.turn();
    assert.match(host.html(), /Done/);
  });

  test("a withheld variable is named when an MCP server fails", async (t) => {
    const files = { "~/.claude.json": { mcpServers: { tracker: { command: "sh", args: ["-c", "exit 1"] } } } };
    const { host } = await converse(t, { files, env: { TRACKER_TOKEN: SECRET, OTHER_TOKEN: SECRET } });
    await host.turn();
    assert.deepEqual((await host.next("notice", { code: "mcp_failed" })).withheld, ["TRACKER_TOKEN"]);
  });
});
