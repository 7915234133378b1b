// What the real `claude` does with calls when no hook of ours is there: the reference for its own rules.
//
//   const outcomes = await askPlainClaude(scratch, [read("a.txt"), bash("tool a")]);
//
// Each outcome has a `decision`: "allow" if the call ran, "ask" if `claude` asked (it is then refused), "deny" if a
// rule refused it, and "invalid" if it failed for another cause. `request` is the ask, and `text` the result.
// The calls that `claude` allows do run, so they must be harmless. The project counts as trusted.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";

import { startModel } from "../model/model.mjs";
import { PATIENCE } from "./journal.mjs";
import { CLAUDE } from "./scratch.mjs";

const FLAGS = "--input-format stream-json --output-format stream-json --verbose --permission-prompt-tool stdio".split(" ");
const REFUSED = /denied|No such tool available|blocked by permission rules|deny rule/;

export async function askPlainClaude(scratch, calls, { mode = "default", flags = [] } = {}) {
  scratch.write({ "~/.claude.json": { projects: { [scratch.project]: { hasTrustDialogAccepted: true } } } });
  const numbered = calls.map((call, index) => ({ ...call, id: `toolu_${index}` }));
  const model = await startModel([numbered]);
  const child = spawn(CLAUDE, [...FLAGS, "--permission-mode", mode, ...flags], {
    cwd: scratch.project,
    env: scratch.environment(model.port),
    stdio: ["pipe", "pipe", "ignore"],
    timeout: PATIENCE,
  });
  const send = (frame) => child.stdin.write(`${JSON.stringify(frame)}\n`);
  const asks = new Map();
  createInterface({ input: child.stdout }).on("line", (line) => {
    const { type, request, request_id } = JSON.parse(line);
    if (type === "result") child.stdin.end();
    if (request?.subtype !== "can_use_tool") return;
    asks.set(request.tool_use_id, request);
    send({ type: "control_response", response: { subtype: "success", request_id, response: { behavior: "deny", message: "No." } } });
  });
  send({ type: "user", message: { role: "user", content: "Go ahead." } });
  await once(child, "close");
  await model.close();

  const results = new Map(model.results().map((result) => [result.id, result]));
  return numbered.map(({ id }) => {
    if (!results.has(id)) throw new Error(`claude gave no result for ${id}`);
    const { failed, text } = results.get(id);
    if (asks.has(id)) return { decision: "ask", request: asks.get(id), text };
    if (!failed) return { decision: "allow", text };
    return { decision: REFUSED.test(text) ? "deny" : "invalid", text };
  });
}
