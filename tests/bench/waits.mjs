// All that a user waits for, on a small and a large project, each against a floor of the same round:
//
//   tests/support/isolate node tests/bench/waits.mjs [FILES | REPOSITORY]...
//
// A number generates a project of that many files. A repository is cloned, and only the clone is changed. The settings are
// a new user's, so the sandbox is on where it works. COUNTERSIGN_BENCH_ROUNDS sets the rounds.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { existsSync, lstatSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { createInterface } from "node:readline";

import { startModel } from "../model/model.mjs";
import { bash, read, write } from "../model/script.mjs";
import { NO_DESKTOP, startDisplay, stop } from "../support/desktop.mjs";
import { median, report } from "../support/figures.mjs";
import { Host } from "../support/host.mjs";
import { buildServe } from "../support/jni.mjs";
import { CLAUDE, TARGET, makeScratch } from "../support/scratch.mjs";

const ROUNDS = Number(process.env.COUNTERSIGN_BENCH_ROUNDS ?? 7);
const COUNTERSIGN = process.env.COUNTERSIGN_BIN ?? join(TARGET, "release", "countersign");
const CHANGED_FILES = 10;
const CONVERSATIONS = 200;
const CALLS_IN_EACH = 50;
const RARE_WORD = "quillwort";

/** Each wait with its floor, and the most that their ratio may be. */
const WAITS = {
  opening: ["opening, until the model has the first prompt / bare claude", 2.5],
  window: ["the same in the window / bare claude", 2.5],
  card: ["the first card / bare claude's request, and git status", 5],
  command: ["the first command / in bare claude, and git status", 5],
  completion: ["the first @ completion / git ls-files", 5],
  listing: [`listing ${CONVERSATIONS} conversations / grep through them`, 5],
  searching: ["searching them / grep through them", 5],
  resuming: ["resuming one, until the model has the next prompt / bare claude --resume", 2.5],
  review: [`the review of ${CHANGED_FILES} files / git diff`, 3],
  undo: ["their undo / git stash", 3],
  undoCommand: ["countersign undo / git stash", 5],
  rewind: ["a rewind with the files / git stash", 5],
};

// A cloned project's own hooks and servers must run on neither side.
const BARE = `--input-format stream-json --output-format stream-json --verbose --include-partial-messages
  --permission-prompt-tool stdio --permission-mode default --setting-sources user --strict-mcp-config`.split(/\s+/);

async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

const run = (scratch, program, ...args) =>
  execFileSync(program, args, { cwd: scratch.project, env: scratch.environment(), encoding: "utf8", maxBuffer: 2 ** 30 });

function makeProject(source) {
  const fixture = { policy: { sandbox: undefined }, files: { "~/.gitconfig": "[gc]\nauto = 0\n[maintenance]\nauto = false\n" } };
  if (!/^\d+$/.test(source)) {
    const scratch = makeScratch(fixture);
    scratch.git("clone", "--quiet", "--no-local", "--depth=1", resolve(source), ".");
    return scratch;
  }
  for (let index = 0; index < Number(source); index++) {
    fixture.files[`m${index % 25}/p${Math.floor(index / 25) % 100}/item${index}.rs`] = `pub fn item_${index}() {}\n`.repeat(30);
  }
  const scratch = makeScratch({ ...fixture, git: true });
  // As in a clone.
  scratch.git("repack", "-adq");
  return scratch;
}

/** Source files that a command can name without quotes. */
function filesToChange(scratch) {
  const isPlain = (name) => /^\w[\w/-]*\.(rs|[cm]?[jt]s|py|go|java|kt|c|cc|cpp|h|rb)$/.test(name) && lstatSync(scratch.path(name)).isFile();
  const files = run(scratch, "git", "ls-files").split("\n").filter(isPlain).slice(0, CHANGED_FILES);
  assert.equal(files.length, CHANGED_FILES, `the project needs ${CHANGED_FILES} tracked source files`);
  return files;
}

/** Gives `work` a model that plays `script`, and the time of each of its requests. */
async function withModel(script, work) {
  const times = [];
  const model = await startModel(script, { onRequest: ({ lane }) => lane === "main" && times.push(performance.now()) });
  return work(model, times).finally(() => model.close());
}

/** One turn of `claude` under a host that allows everything at once. Gives when it started, and when it first asked. */
async function bareTurn(scratch, model, ...flags) {
  const start = performance.now();
  const claude = spawn(CLAUDE, [...BARE, ...flags], { cwd: scratch.project, env: scratch.environment(model.port) });
  const ended = once(claude, "close");
  const send = (frame) => claude.stdin.write(`${JSON.stringify(frame)}\n`);
  send({ type: "user", message: { role: "user", content: "Go ahead." } });
  let asked, session;
  for await (const line of createInterface({ input: claude.stdout })) {
    const { type, request, request_id, session_id } = JSON.parse(line);
    session ??= session_id;
    if (type === "result") claude.stdin.end();
    if (request?.subtype !== "can_use_tool") continue;
    asked ??= performance.now();
    send({ type: "control_response", response: { subtype: "success", request_id, response: { behavior: "allow", updatedInput: request.input } } });
  }
  await ended;
  return { start, asked, session };
}

/** Gives `work` a conversation that allows every card but that for trust, and when it started and had its first. */
async function withHost(project, model, work) {
  const { scratch } = project;
  const times = { start: performance.now() };
  const cards = ({ kind }) => {
    project.needsTrust ||= kind === "trust";
    if (kind === "trust") return "deny";
    times.asked ??= performance.now();
    return "allow";
  };
  const host = new Host({ scratch, port: model.port, executable: COUNTERSIGN, command: project.command, cards });
  try {
    if (project.command) await host.seen("opening").then(() => (times.start = performance.now()));
    const result = await work(host, times);
    assert.deepEqual(host.all("error"), []);
    return result;
  } finally {
    await host.close();
  }
}

/** Sends a message, and gives the time until its answer, which must satisfy `isRight`. */
async function answerTime(host, type, fields, answer, isRight = () => true) {
  const earlier = new Set(host.events);
  return timed(async () => {
    host.send(type, fields);
    const event = await host.next(answer, (each) => !earlier.has(each));
    assert.ok(isRight(event), JSON.stringify(event));
  });
}

/** Fills the project's history with copies of one real conversation. Gives their folder, and what puts them back. */
async function makeHistory(scratch, files) {
  const calls = Array.from({ length: CALLS_IN_EACH }, (_, index) => ({ ...read(files[index % files.length]), id: `toolu_old${index}` }));
  const { session } = await withModel([calls, "The end."], (model) => bareTurn(scratch, model));
  const projects = scratch.path("~/.claude/projects");
  const folder = join(projects, readdirSync(projects)[0]);
  const transcript = scratch.read(join(folder, `${session}.jsonl`));
  const sessions = Array.from({ length: CONVERSATIONS }, () => randomUUID());
  const copy = (id, index) => transcript.replaceAll(session, id).replaceAll("The end.", index === 0 ? RARE_WORD : "The end.");
  const restore = () => {
    rmSync(folder, { recursive: true });
    scratch.write(Object.fromEntries(sessions.map((id, index) => [join(folder, `${id}.jsonl`), copy(id, index)])));
  };
  return { folder, sessions, restore };
}

const job = (files) => [write("new-file.txt", "new\n"), bash(`node -e 'for (const f of process.argv.slice(1)) fs.appendFileSync(f, "// more\\n")' ${files.join(" ")}`)];
const ofJob = ({ start, asked }, [first, second, third]) => ({ opening: first - start, card: asked - first, command: third - second });

function reset(scratch) {
  scratch.git("reset", "--quiet", "--hard");
  scratch.git("clean", "--quiet", "--force");
}

async function floors({ scratch, files, history }) {
  const time = (...command) => timed(() => run(scratch, ...command));
  const status = await time("git", "status", "--porcelain");
  const bare = await withModel(job(files), async (model, times) => ofJob(await bareTurn(scratch, model), times));
  const review = await time("git", "diff");
  const stash = await time("git", "stash", "--quiet", "--include-untracked");
  scratch.git("stash", "drop", "--quiet");
  const grep = await time("grep", "-rlF", RARE_WORD, history.folder);
  return {
    opening: bare.opening,
    window: bare.opening,
    card: bare.card + status,
    command: bare.command + status,
    completion: await time("git", "ls-files", "--cached", "--others", "--exclude-standard"),
    listing: grep,
    searching: grep,
    resuming: await withModel([], async (model, times) => {
      const { start } = await bareTurn(scratch, model, "--resume", history.sessions[1]);
      return times[0] - start;
    }),
    review,
    undo: stash,
    undoCommand: stash,
    rewind: stash,
  };
}

function workAndUndo(project) {
  const { scratch, files } = project;
  const isUndone = () => assert.equal(scratch.git("status", "--porcelain"), "");
  return withModel(job(files), (model, requests) =>
    withHost(project, model, async (host, times) => {
      const { turn } = (await host.turn()).at(-1);
      const waits = ofJob(times, requests);
      const forBoth = async (type, answer) => {
        host.send(type, { turn });
        await host.next(answer);
        await host.next(answer);
      };
      waits.review = await answerTime(host, "review", { turn }, "review", (review) => review.files.length === files.length + 1);
      waits.undo = await timed(() => forBoth("undo", "undone"));
      isUndone();
      await forBoth("redo", "redone");
      waits.undoCommand = await timed(() => run(scratch, COUNTERSIGN, "undo", "--turn"));
      isUndone();
      run(scratch, COUNTERSIGN, "redo");
      waits.rewind = await answerTime(host, "rewind", { prompt: host.all("user")[0].id, files: true }, "returned");
      isUndone();
      return waits;
    }),
  );
}

function findAndResume(project) {
  const { files, history } = project;
  return withModel([], (model, requests) =>
    withHost(project, model, async (host) => {
      await host.seen("state", { status: "idle" });
      const listed = (count) => ({ conversations }) => conversations.length >= count;
      const waits = {
        completion: await answerTime(host, "complete", { query: files[0].slice(0, -2) }, "completions", ({ paths }) => paths.includes(files[0])),
        listing: await answerTime(host, "list_conversations", {}, "conversations", listed(CONVERSATIONS)),
        searching: await answerTime(host, "list_conversations", { query: RARE_WORD }, "conversations", listed(1)),
      };
      const start = performance.now();
      await answerTime(host, "resume", { session: history.sessions[0] }, "reset");
      host.prompt();
      await model.heard(({ lane }) => lane === "main");
      assert.ok(JSON.stringify(model.requests.at(-1).body).includes(RARE_WORD), "the model has the earlier conversation");
      return { ...waits, resuming: requests[0] - start };
    }),
  );
}

/** A release's window cannot be driven, so the prompt is the demo's. */
function openWindow({ scratch, display }) {
  return withModel([], async (model, requests) => {
    const env = { ...scratch.environment(model.port), ...display, COUNTERSIGN_DEMO_PROMPT: "Go ahead." };
    const start = performance.now();
    const window = spawn(COUNTERSIGN, ["--demo", scratch.project], { env, stdio: "ignore" });
    await model.heard(({ lane }) => lane === "main").finally(() => stop(window));
    return { window: requests[0] - start };
  });
}

async function ours(project) {
  // Each round is the project's first, with no copies and no caches.
  const { scratch, display } = project;
  for (const name of readdirSync(scratch.data).filter((each) => each !== "policy.toml")) rmSync(join(scratch.data, name), { recursive: true });
  const waits = { ...(await workAndUndo(project)), ...(await findAndResume(project)) };
  return display && !project.needsTrust ? { ...waits, ...(await openWindow(project)) } : waits;
}

async function throughJni(project) {
  const waits = await ours({ ...project, display: undefined, command: jniCommand });
  delete waits.undoCommand;
  return waits;
}

async function measure(source, display) {
  const scratch = makeProject(source);
  try {
    const files = filesToChange(scratch);
    const project = { scratch, files, display, history: await makeHistory(scratch, files) };
    const [direct, jni, below] = [[], [], []];
    for (let round = 0; round < ROUNDS; round++) {
      const sides = [[direct, ours], [below, floors], [jni, throughJni]];
      for (const [results, side] of round % 2 ? sides : sides.reverse()) {
        reset(scratch);
        project.history.restore();
        results.push(await side(project));
      }
    }
    console.log(`-- ${source}: ${run(scratch, "git", "ls-files").split("\n").length - 1} files`);
    if (project.needsTrust) console.log("skipped: the window, which would wait at the card for this project's settings");
    for (const [way, above] of [["", direct], ["through JNI, ", jni]]) {
      for (const [name, [what, most]] of Object.entries(WAITS).filter(([each]) => each in above[0])) {
        report(way + what, [above, below].map((results) => median(results.map((result) => result[name]))), { most });
      }
    }
  } finally {
    scratch.remove();
  }
}

const classes = mkdtempSync(join(tmpdir(), "countersign-classes-"));
const endings = [() => rmSync(classes, { recursive: true })];
const jniCommand = buildServe(classes);
const noWindow = NO_DESKTOP || (!existsSync(join(dirname(COUNTERSIGN), "countersign-window")) && "skipped: the window is not built");
if (noWindow) console.log(noWindow);
try {
  const display = noWindow ? undefined : await startDisplay({ after: (end) => endings.push(end) });
  for (const source of process.argv.length > 2 ? process.argv.slice(2) : ["200", "50000"]) await measure(source, display);
} finally {
  for (const end of endings) await end();
}
