// What mediation costs with the real `claude`: time against a host that allows everything at once, and memory.

import { spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";

import { startModel } from "../model/model.mjs";
import { bash, hold, read, say } from "../model/script.mjs";
import { report } from "../support/figures.mjs";
import { Host } from "../support/host.mjs";
import { claudeOf, running } from "../support/processes.mjs";
import { CLAUDE, TARGET, makeScratch } from "../support/scratch.mjs";

const ROUNDS = 15;
const CALLS = 200;
const STRETCH = 20;
const FILES = 200;
const EVENTS = ["UserPromptSubmit", "PreToolUse", "PreSkillShellCommand", "PostToolUse", "PostToolUseFailure", "ConfigChange"];
const FLAGS = "--input-format stream-json --output-format stream-json --verbose --include-partial-messages --permission-prompt-tool stdio --permission-mode default";

const executable = join(TARGET, "release", "countersign");
const files = Object.fromEntries(Array.from({ length: FILES }, (_, index) => [`src/${index}.txt`, `text ${index}\n`]));
const readOnly = (index) => (index % 4 ? read(`src/${index % FILES}.txt`) : bash(`wc -l src/${index % FILES}.txt`));

async function withModel(script, run) {
  const scratch = makeScratch({ files, git: true });
  const model = await startModel(script, { remember: false });
  try {
    return await run(scratch, model);
  } finally {
    await model.close();
    scratch.remove();
  }
}

async function bareHost(scratch, { port }) {
  const claude = spawn(CLAUDE, FLAGS.split(" "), { cwd: scratch.project, env: scratch.environment(port) });
  const write = (frame) => claude.stdin.write(`${JSON.stringify(frame)}\n`);
  const hooks = Object.fromEntries(EVENTS.map((event) => [event, [{ hookCallbackIds: [event], onFailure: "block" }]]));
  write({ type: "control_request", request_id: "1", request: { subtype: "initialize", hooks } });
  for await (const line of createInterface({ input: claude.stdout })) {
    const { type, request_id, request } = JSON.parse(line);
    if (type === "control_response") {
      write({ type: "user", message: { role: "user", content: "Go ahead." } });
    } else if (type === "control_request") {
      const allow = { hookSpecificOutput: { hookEventName: "PreToolUse", permissionDecision: "allow" } };
      const response = request.callback_id === "PreToolUse" ? allow : {};
      write({ type: "control_response", response: { subtype: "success", request_id, response } });
    } else if (type === "result") {
      claude.kill();
    }
  }
}

/** `afterCall(count, host)` sees each result. */
async function countersign(scratch, { port }, afterCall) {
  let hasPrompted, hasEnded;
  let count = 0;
  const onEvent = (event) => {
    if (event.type === "card" || event.type === "error" || event.failed) throw new Error(JSON.stringify(event));
    if (event.type === "state" && event.status === "idle" && !hasPrompted) {
      hasPrompted = true;
      host.prompt();
    }
    if (event.type === "tool_result") afterCall?.(++count, host);
    if (event.type === "turn_end") {
      hasEnded = true;
      host.close();
    }
  };
  const host = new Host({ scratch, port, executable, onEvent });
  await host.exited;
  if (!hasEnded) throw new Error(`${executable} ended before its turn did: ${host.stderr}`);
}

/** Starts a conversation whose model waits before each stretch of calls. `play` lets one pass, and gives its time. */
async function inStretches(host) {
  const model = new EventEmitter();
  const stop = (name, ...blocks) => () => {
    model.emit("stopped");
    return [hold(name), ...blocks];
  };
  const script = Array.from({ length: CALLS }, (_, index) => (index % STRETCH ? readOnly(index) : stop(index, readOnly(index))));
  let release;
  const ended = withModel([...script, stop(CALLS, say("Done."))], (scratch, started) => {
    release = (name) => started.release(name);
    return host(scratch, started);
  });
  const stopped = () => Promise.race([once(model, "stopped"), ended]);
  await stopped();
  return async (first) => {
    const start = performance.now();
    release(first);
    await stopped();
    return performance.now() - start;
  };
}

/** A shared machine's speed changes from second to second, so the two sides take turns within a round. */
async function time() {
  const rounds = [];
  for (let round = 0; round < ROUNDS; round++) {
    const sides = [];
    for (const host of [countersign, bareHost]) sides.push({ play: await inStretches(host), total: 0 });
    for (let first = 0; first < CALLS; first += STRETCH) {
      for (const side of round % 2 ? sides : sides.toReversed()) side.total += await side.play(first);
    }
    for (const { play } of sides) await play(CALLS);
    rounds.push(sides.map(({ total }) => total));
  }
  rounds.sort(([a, b], [c, d]) => a / b - c / d);
  console.log(`The rounds: ${rounds.map(([ours, theirs]) => (ours / theirs).toFixed(2)).join(", ")}`);
  report(`${CALLS} read-only calls, ours / a bare host`, rounds[ROUNDS >> 1], { most: 1.1 });
}

async function memory() {
  const script = Array.from({ length: 200 }, (_, turn) => Array.from({ length: 50 }, (_, index) => readOnly(turn * 50 + index)));
  const samples = new Map();
  const sample = (count, host) => {
    if (count % 1000) return;
    const claude = claudeOf(host);
    const core = running([host.process.pid, claude.parent]).reduce((sum, { kib }) => sum + kib, 0);
    samples.set(count, { core: core / 1024, claude: claude.kib / 1024 });
  };
  await withModel(script, (scratch, model) => countersign(scratch, model, sample));
  console.log(`MB at each 1,000 calls: ${[...samples.values()].map(({ core }) => core.toFixed(1)).join(", ")}`);
  const [early, last] = [samples.get(8000), samples.get(10_000)];
  report("after 10,000 calls, core and supervisor / claude", [last.core, last.claude], { most: 0.25, unit: "MB" });
  report("after 10,000 calls / after 8,000", [last.core, early.core], { most: 1.02, unit: "MB" });
}

for (const part of [time, memory].filter(({ name }) => [undefined, name].includes(process.argv[2]))) await part();
