// What confining a command costs, against what claude's own sandbox costs, and what it costs a warm build.

import { spawn } from "node:child_process";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";

import { startModel } from "../model/model.mjs";
import { bash } from "../model/script.mjs";
import { median, report } from "../support/figures.mjs";
import { Host } from "../support/host.mjs";
import { Journal } from "../support/journal.mjs";
import { skip } from "../support/sandbox.mjs";
import { CLAUDE, TARGET, locate, makeScratch } from "../support/scratch.mjs";

const ROUNDS = 9;
/** A build varies by more than the difference that is looked for. */
const BUILD_ROUNDS = 61;
const COMMANDS = 8;
const FLAGS = "--input-format stream-json --output-format stream-json --verbose --permission-prompt-tool stdio --permission-mode default";
const executable = process.env.COUNTERSIGN_BIN ?? join(TARGET, "release", "countersign");

/** A host that allows everything at once, with claude's own sandbox on or off. */
function bare(scratch, port, enabled) {
  const settings = JSON.stringify({ sandbox: { enabled, failIfUnavailable: true, autoAllowBashIfSandboxed: false } });
  const claude = spawn(CLAUDE, [...FLAGS.split(" "), "--settings", settings], { cwd: scratch.project, env: scratch.environment(port) });
  const write = (frame) => claude.stdin.write(`${JSON.stringify(frame)}\n`);
  const results = new Journal("result", JSON.stringify);
  createInterface({ input: claude.stdout }).on("line", (line) => {
    const { type, request_id } = JSON.parse(line);
    const response = { subtype: "success", request_id, response: { behavior: "allow" } };
    if (type === "control_request") write({ type: "control_response", response });
    if (type === "result") results.add({ number: results.entries.length });
  });
  return {
    turn() {
      const next = results.entries.length;
      write({ type: "user", message: { role: "user", content: "Go ahead." } });
      return results.find(({ number }) => number === next, "the turn's end");
    },
    close: () => new Promise((closed) => claude.on("close", closed).stdin.end()),
  };
}

const ours = (scratch, port, on) => new Host({ scratch, port, executable, mode: "bypassPermissions", flags: on ? ["--sandbox"] : [] });

/** The median time of one command for each host. They take turns, and the first round only warms up. */
async function timed(fixture, hosts, commands, rounds = ROUNDS) {
  const runs = [];
  for (const [start, on, env] of hosts) {
    const [scratch, model] = [makeScratch({ ...fixture, env: { ...fixture.env, ...env } }), await startModel([])];
    runs.push({ scratch, model, host: start(scratch, model.port, on), times: [] });
  }
  for (let round = 0; round <= rounds; round++) {
    for (const { model, host, times } of runs) {
      const script = commands(round).map((command) => bash(command));
      model.play(...script);
      const start = performance.now();
      await host.turn();
      if (round > 0) times.push((performance.now() - start) / script.length);
    }
  }
  for (const { scratch, model, host } of runs) {
    const failed = model.results().find((result) => result.failed);
    if (failed) throw new Error(`a command failed: ${failed.text}`);
    await host.close();
    await model.close();
    scratch.remove();
  }
  return runs.map(({ times }) => median(times));
}

async function perCommand(count) {
  const tree = Array.from({ length: count }, (_, index) => [`src/${index % 50}/${index % 2500}/${index}.txt`, `${index}\n`]);
  const files = { ...Object.fromEntries(tree), ".gitignore": ".env\n", ".env": "API_TOKEN=dummy-7f3a91c4\n", "noop.sh": "#!/bin/sh\n" };
  const hosts = [bare, ours].flatMap((start) => [false, true].map((on) => [start, on]));
  const commands = (round) => Array.from({ length: COMMANDS }, (_, index) => `./noop.sh ${round} ${index}`);
  const [theirsOff, theirsOn, oursOff, oursOn] = await timed({ files, git: true }, hosts, commands);
  report(`added to a command in ${count} files, ours / claude's own`, [oursOn - oursOff, theirsOn - theirsOff], { most: 0.5 });
}

async function everyCommand() {
  await perCommand(200);
  await perCommand(50_000);
}

/** Go reads its cache for every package, so the private layer is in the way of all of it. */
async function warmBuild() {
  if (!locate("go")) return console.log("Skipped the warm build: go is not installed.");
  const main = 'package main\n\nimport ("encoding/json"; "net/http")\n\nfunc main() { json.Marshal(http.ListenAndServe(name, nil)) }\n';
  const files = {
    "go.mod": "module a\n\ngo 1.18\n",
    "main.go": main,
    "~/.cache/go-build/README": "",
    "build.sh": "#!/bin/sh\nprintf 'package main\\nconst name = \"%s\"\\n' \"$1\" >name.go\nCGO_ENABLED=0 go build -o out\n",
    ".gitignore": "out\n",
  };
  const env = { PATH: `${dirname(locate("go"))}:/usr/bin:/bin` };
  const hosts = [[ours, false], [ours, true], [ours, true, { COUNTERSIGN_SANDBOX_JOURNAL: "off" }]];
  const [outside, inside, unheard] = await timed({ files, env, git: true }, hosts, (round) => [`./build.sh ${round}`], BUILD_ROUNDS);
  report("a warm build, inside / outside", [inside, outside], { most: 1.1 });
  report("a warm build inside, with the journal / without", [inside, unheard], { most: 1.05 });
}

const absent = skip || (!locate("socat") && "claude's own sandbox needs socat");
if (absent) {
  console.log(`Skipped: ${absent}.`);
} else {
  for (const part of [everyCommand, warmBuild].filter(({ name }) => [undefined, name].includes(process.argv[2]))) await part();
}
