// What knowing secrets costs: masking against gitleaks, the launcher on each command, and a large project's first prompt.
//
// gitleaks is taken from GITLEAKS or the PATH:  go install github.com/zricethezav/gitleaks/v8@latest

import { spawnSync } from "node:child_process";
import { closeSync, openSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { startModel } from "../model/model.mjs";
import { bash } from "../model/script.mjs";
import { median, report } from "../support/figures.mjs";
import { Host } from "../support/host.mjs";
import { locate, makeScratch, REPOSITORY, TARGET } from "../support/scratch.mjs";

/** BENCH_SCALE=0.01 and COUNTERSIGN_BIN try the benchmark itself. */
const scaled = (count) => Math.ceil(count * (process.env.BENCH_SCALE ?? 1));
const executable = process.env.COUNTERSIGN_BIN ?? join(TARGET, "release", "countersign");
const SECRETS = Array.from({ length: 50 }, (_, index) => `S${index}_TOKEN=${(index * 7919 + 104_729).toString(36)}-dummy-7f3a\n`).join("");

function timed(program, args, options) {
  const start = performance.now();
  const { status, error, stderr } = spawnSync(program, args, options);
  if (status !== 0) throw new Error(`${program} failed: ${error ?? stderr}`);
  return performance.now() - start;
}

/** The text is the source of the npm packages that the tests use. */
function masking() {
  const gitleaks = process.env.GITLEAKS ?? locate("gitleaks");
  if (!gitleaks) return console.log("masking against gitleaks: skipped, since gitleaks is not installed");
  const scratch = makeScratch({ files: { ".env": SECRETS } });
  const modules = readdirSync(join(REPOSITORY, "node_modules"), { recursive: true, withFileTypes: true });
  const sources = modules.filter((entry) => entry.isFile() && /\.(js|ts|md)$/.test(entry.name));
  const text = Buffer.concat(sources.map(({ parentPath, name }) => readFileSync(join(parentPath, name))));
  const file = join(scratch.root, "text");
  writeFileSync(file, Buffer.alloc(scaled(100e6), text));
  const run = (program, args) => {
    const input = openSync(file);
    try {
      return timed(program, args, { cwd: scratch.project, env: scratch.environment(), stdio: [input, "ignore", "pipe"] });
    } finally {
      closeSync(input);
    }
  };
  // gitleaks takes a minute or more, so there is one round.
  const times = [run(gitleaks, ["stdin", "--exit-code=0", "--no-banner"]), run(executable, ["mask"])];
  report(`${scaled(100)} MB with 50 known values, gitleaks / ours`, times, { least: 10 });
  scratch.remove();
}

async function withHost(scratch, run) {
  const model = await startModel([]);
  const host = new Host({ scratch, port: model.port, executable, cards: "allow" });
  try {
    host.send("set_sandbox", { on: false });
    return await run(host, model);
  } finally {
    await host.close();
    await model.close();
  }
}

/** Each side is the line that claude gives its shell. */
async function launcher() {
  const scratch = makeScratch({ files: { ".env": SECRETS } });
  await withHost(scratch, async (host, model) => {
    // Only the launcher knows the way to the filter.
    model.add(bash("cat /proc/$PPID/environ > variables"));
    await host.turn("Start.");
    const [, filter] = scratch.read("variables").match(/COUNTERSIGN_FILTER=([^\0]*)/);
    const output = openSync(join(scratch.root, "output"), "w");
    const options = { cwd: scratch.project, env: { ...scratch.environment(), COUNTERSIGN_FILTER: filter }, stdio: ["ignore", output, output] };
    const script = "echo done && pwd -P >| /dev/null";
    const lines = [script, `'${executable}' '${script}'`];
    const rounds = Array.from({ length: scaled(500) }, () => lines.map((line) => timed("bash", ["-c", line], options)));
    const [bare, ours] = [0, 1].map((side) => median(rounds.map((round) => round[side])));
    report("what the launcher adds to a command / its allowance", [ours - bare, 5], { most: 1 });
  });
  scratch.remove();
}

/** A tenth of the large project's files are settings. In a repository, `claude` itself would wait for `git status`. */
async function firstPrompt() {
  const name = (index) => `src/${index % 500}/${index}.${index % 10 ? "txt" : "json"}`;
  const files = Array.from({ length: scaled(50_000) }, (_, index) => [name(index), `{"key": "value ${index}"}\n`]);
  const scratches = [makeScratch({ files: Object.fromEntries(files) }), makeScratch()];
  const times = [[], []];
  for (let round = 0; round < scaled(9); round++) {
    for (const [side, scratch] of scratches.entries()) {
      const start = performance.now();
      await withHost(scratch, async (host, model) => {
        host.prompt();
        await model.heard(() => true);
        times[side].push(performance.now() - start);
      });
    }
  }
  report(`from the start to the first request, ${scaled(50_000)} files / none`, times.map(median), { most: 1.25 });
  for (const scratch of scratches) scratch.remove();
}

for (const part of [masking, launcher, firstPrompt].filter(({ name }) => [undefined, name].includes(process.argv[2]))) await part();
