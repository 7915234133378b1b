// Drives `countersign serve` as a host would, with the real `claude` and the scripted model.
//
//   test("a refused command does not run", async (t) => {
//     const { host, model, scratch } = await converse(t, { script: [bash("touch made")], cards: "deny" });
//     await host.turn("Go.");
//     assert.equal(host.all("card").length, 1);
//     assert.ok(!scratch.exists("made"));
//   });
//
// A fixture has the keys of `makeScratch` (files, policy, env, git) and these, all optional:
//   script    turns for the model, or a function of the scratch that gives them;  agents: see `startModel`
//   mode      for --mode;  claude: a path for --claude, or a function of the scratch;  flags: more arguments
//   cards     "allow", "deny", or a function from a card to one of these, to an answer's fields such as
//             { decision: "allow", text }, or to nothing. A card with no answer waits for `host.answer`.
//   scratch   one that an earlier conversation of this test made
//
// Where an event is named, `match` is a function, or an object of fields that the event must have.
//   host.send(type, fields), .sendLine(text), .prompt(text, fields), .answer(card, "allow" | fields)
//   await host.next(type, match)   the first such event, past or to come, that no `next` has returned yet
//   await host.seen(type, match)   the first such event, past or to come
//   await host.turn(text)          prompts, and gives the events up to the turn's end
//   host.events, .all(type, match), .state, .html(), .stderr, .process;  await host.close(), host.exited

import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { inspect, isDeepStrictEqual } from "node:util";

import { startModel } from "../model/model.mjs";
import { Journal, PATIENCE } from "./journal.mjs";
import { COUNTERSIGN, makeScratch } from "./scratch.mjs";

/** Sets up a fixture, and takes it down when the test `t` ends. */
export async function converse(t, fixture = {}) {
  const scratch = fixture.scratch ?? makeScratch(fixture);
  const given = (value) => (typeof value === "function" ? value(scratch) : value);
  const model = await startModel(given(fixture.script), { agents: given(fixture.agents) });
  const host = new Host({ ...fixture, claude: given(fixture.claude), scratch, port: model.port });
  if (!fixture.scratch) closers.set(scratch, []);
  const close = () => host.close().finally(() => model.close());
  closers.get(scratch)?.push(close);
  t.after(async () => {
    if (fixture.scratch) return close();
    await Promise.all(closers.get(scratch).map((closer) => closer()));
    scratch.remove();
  });
  return { host, model, scratch };
}

/** A scratch is removed only once all of its conversations have ended. */
const closers = new WeakMap();

function matcher(type, match = {}) {
  const fits =
    typeof match === "function"
      ? match
      : (event) => Object.entries(match).every(([key, value]) => isDeepStrictEqual(event[key], value));
  return (event) => event.type === type && fits(event);
}

const wanted = (type, match) => `${type} ${typeof match === "function" ? match : inspect(match ?? {})}`;

export class Host {
  #journal = new Journal("event", (event) => JSON.stringify(event, brief).slice(0, 500));
  #taken = new WeakSet();
  #cards;
  #onEvent;
  stderr = "";

  /** `onEvent` gets each event in place of `events`, for a run that is too long to keep. `command` stands in for `serve`. */
  constructor({ scratch, port, mode, claude, flags = [], cards, executable = COUNTERSIGN, command, onEvent }) {
    const [program, ...args] = [...(command ?? [executable, "serve", "--project"]), scratch.project, ...flags];
    if (mode) args.push("--mode", mode);
    if (claude) args.push("--claude", claude);
    this.#cards = typeof cards === "function" ? cards : () => cards;
    this.#onEvent = onEvent ?? ((event) => this.#journal.add(event));
    this.process = spawn(program, args, { cwd: scratch.root, env: scratch.environment(port) });
    this.process.stdin.on("error", (error) => (this.stderr += `(writing to serve: ${error.message})\n`));
    this.process.stderr.on("data", (bytes) => (this.stderr += bytes));
    createInterface({ input: this.process.stdout }).on("line", (line) => this.#receive(JSON.parse(line)));
    this.exited = new Promise((resolve) => {
      this.process.on("error", (error) => (this.stderr += `${error.message}; run cargo build --workspace\n`));
      this.process.on("close", (code, signal) => {
        this.#journal.end(`serve ended with ${signal ?? code}; its stderr: ${this.stderr}`);
        resolve({ code, signal });
      });
    });
  }

  async #receive(event) {
    this.#onEvent(event);
    if (event.type !== "card") return;
    const answer = await this.#cards(event);
    if (answer) this.answer(event, answer);
  }

  get events() {
    return this.#journal.entries;
  }

  /** The latest `state`. */
  get state() {
    return this.events.findLast(({ type }) => type === "state");
  }

  all(type, match) {
    return this.events.filter(matcher(type, match));
  }

  /** The markup of the model's text, as a page would hold it by now. */
  html({ thinking = false } = {}) {
    const blocks = new Map();
    for (const { id, replace, html, tail } of this.all("text", { thinking })) {
      blocks.set(id, { kept: (replace ? "" : (blocks.get(id)?.kept ?? "")) + html, tail });
    }
    return [...blocks.values()].map(({ kept, tail }) => kept + tail).join("");
  }

  seen(type, match) {
    return this.#journal.find(matcher(type, match), wanted(type, match));
  }

  next(type, match) {
    const fits = matcher(type, match);
    return this.#journal.find((event) => !this.#taken.has(event) && fits(event) && this.#taken.add(event), wanted(type, match));
  }

  sendLine(line) {
    this.process.stdin.write(line);
    this.process.stdin.write("\n");
  }

  send(type, fields = {}) {
    this.sendLine(JSON.stringify({ v: 1, type, ...fields }));
  }

  prompt(text = "Go ahead.", fields = {}) {
    this.send("prompt", { text, ...fields });
  }

  answer(card, answer) {
    this.send("answer", { card: card.id, ...(typeof answer === "string" ? { decision: answer } : answer) });
  }

  async turn(text, fields) {
    const start = this.events.length;
    for (const earlier of this.all("turn_end")) this.#taken.add(earlier);
    this.prompt(text, fields);
    // The rest of a replay may still be on its way, with the ends of earlier turns.
    const stateAt = (event) => this.events.slice(0, this.events.indexOf(event)).findLast(({ type }) => type === "state");
    const end = await this.next("turn_end", (event) => stateAt(event)?.status === "working");
    return this.events.slice(start, this.events.indexOf(end) + 1);
  }

  /** Ends stdin, which must be enough to end `serve`. */
  async close() {
    let killed = false;
    const timer = setTimeout(() => (killed = this.process.kill("SIGKILL")), PATIENCE);
    this.process.stdin.end();
    this.process.stdout.resume();
    const status = await this.exited;
    clearTimeout(timer);
    if (killed) throw new Error("serve did not end with its stdin");
    return status;
  }
}

/** Keeps the long lists of `state` out of a failure's message. */
function brief(key, value) {
  return ["v", "models", "commands"].includes(key) ? undefined : value;
}
