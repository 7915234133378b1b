// Generates schemas/tools.json, the exact names of claude's own tools:
//
//   tests/support/isolate node scripts/tool-names.mjs
//
// A name is there if the pinned SDK has an input type for it, if the pinned `claude` announces it to a clean run, or if it
// is listed here as offered only elsewhere. tests/tool-names.test.mjs fails when the file is stale.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

import { startModel } from "../tests/model/model.mjs";
import { CLAUDE, makeScratch, REPOSITORY } from "../tests/support/scratch.mjs";

export const FILE = join(REPOSITORY, "schemas/tools.json");

/** Offered only elsewhere: on Windows, with a language server, with an MCP server that has resources, or for background work. */
const ELSEWHERE = ["PowerShell", "LSP", "ListMcpResourcesTool", "ReadMcpResourceTool", "ReadMcpResourceDirTool", "TaskOutput"];
/** These carry what someone else has written. */
const THIRD_PARTY = ["Mcp", "Skill"];

function fromTypes() {
  const types = readFileSync(join(REPOSITORY, "node_modules/@anthropic-ai/claude-code/sdk-tools.d.ts"), "utf8");
  const union = /export type ToolInputSchemas =([^;]+);/.exec(types);
  if (!union) throw new Error("sdk-tools.d.ts no longer declares ToolInputSchemas");
  return [...union[1].matchAll(/\b(?:File)?(\w+)Input\b/g)].map(([, name]) => name);
}

async function announced() {
  const scratch = makeScratch();
  const model = await startModel(["Hello."]);
  const words = ["--print", "Hello", "--output-format", "stream-json", "--verbose"];
  const claude = spawn(CLAUDE, words, { cwd: scratch.project, env: scratch.environment(model.port), stdio: ["ignore", "pipe", "inherit"] });
  const ended = once(claude, "close");
  let tools;
  for await (const line of createInterface({ input: claude.stdout })) tools ??= JSON.parse(line).tools;
  await ended;
  await model.close();
  scratch.remove();
  if (!tools) throw new Error("claude announced no tools");
  return tools;
}

export async function generate() {
  const names = new Set([...fromTypes(), ...(await announced()), ...ELSEWHERE]);
  const own = [...names].filter((name) => !THIRD_PARTY.includes(name));
  return `${JSON.stringify({ first_party: own.sort() }, null, 2)}\n`;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) writeFileSync(FILE, await generate());
