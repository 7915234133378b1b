// How long the core takes over a host's message while the real `claude` streams a table of 1 MB, against when it is idle.

import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

import { startModel } from "../model/model.mjs";
import { say } from "../model/script.mjs";
import { median, report } from "../support/figures.mjs";
import { Host } from "../support/host.mjs";
import { TARGET, makeScratch } from "../support/scratch.mjs";

const ROUNDS = 5;
const FLOOR_MS = 50;
const executable = process.env.COUNTERSIGN_BIN ?? join(TARGET, "release", "countersign");

let table = "| Name | Kind | Size | Note |\n|---|---|---|---|\n";
for (let row = 0; table.length < 2 ** 20; row++) table += `| item ${row} | \`file\` | ${row * 7} | a **short** note |\n`;

/** The answers' times when idle, and from the prompt to the end of its turn. */
async function round() {
  const scratch = makeScratch();
  const model = await startModel([say(table, 2)], { remember: false });
  const waiting = new Map();
  const next = (type) => new Promise((resolve) => waiting.set(type, resolve));
  const onEvent = (event) => {
    if (event.type === "error") throw new Error(event.message);
    waiting.get(event.type === "state" ? event.status : event.type)?.();
  };
  const host = new Host({ scratch, port: model.port, executable, onEvent });
  const ask = async () => {
    await sleep(5);
    const start = performance.now();
    host.send("list_grants");
    await next("grants");
    return performance.now() - start;
  };
  try {
    await next("idle");
    const [idle, busy] = [[], []];
    while (idle.length < 100) idle.push(await ask());
    let isOver = false;
    next("turn_end").then(() => (isOver = true));
    host.prompt();
    while (!isOver) busy.push(await ask());
    return { idle: median(idle), usual: median(busy), slowest: Math.max(...busy) };
  } finally {
    await host.close();
    await model.close();
    scratch.remove();
  }
}

const rounds = [];
while (rounds.length < ROUNDS) rounds.push(await round());
const [idle, usual, slowest] = ["idle", "usual", "slowest"].map((key) => median(rounds.map((each) => each[key])));
console.log(`an answer takes ${idle.toFixed(2)} ms when idle, and ${usual.toFixed(2)} ms while the table streams`);
report(`the slowest answer / 5 times idle or ${FLOOR_MS} ms`, [slowest, Math.max(5 * idle, FLOOR_MS)], { most: 1 });
