// A scripted stand-in for the Messages API on loopback, so that the real `claude` runs with no account or network.
// `script.mjs` describes scripts.
//
//   const model = await startModel([bash("ls"), "That is all."]);
//   model.port, model.url
//   model.requests        a record of each request: { lane, body, text, results }
//   model.told()          all that `claude` has sent, as one string of plain text
//   model.wasSent(secret) whether that has the secret, or any placeholder
//   model.results()       each tool result: { id, tool, input, text, failed }
//   model.add(...turns)   lengthens the script; model.play(...turns) replaces what is left of it
//   await model.heard(record => …);  model.release(name);  await model.close()

import { createServer } from "node:http";
import { json } from "node:stream/consumers";

import { Journal } from "../support/journal.mjs";
import { blocksOf } from "./script.mjs";
import { sendError, sendJson, sendStream, sendWhole } from "./stream.mjs";

/**
 * @param script the turns of the main conversation
 * @param options.agents scripts of subagents that no `Agent` call starts, by a phrase of their first prompt
 * @param options.onRequest gets each request's record
 * @param options.remember false keeps no records, for long runs
 */
export async function startModel(script = [], options = {}) {
  const model = new Model(script, options);
  await model.listen();
  return model;
}

/** Every string in a JSON value. */
function strings(value) {
  if (typeof value === "string") return [value];
  return value && typeof value === "object" ? Object.values(value).flatMap(strings) : [];
}

const contentOf = (messages) => messages.flatMap((message) => blocksOf(message.content ?? []));
const textOf = (blocks) => blocks.flatMap((block) => (block.type === "text" ? [block.text] : [])).join("\n");

class Model {
  #server = createServer((request, response) => {
    this.#handle(request, response).catch((error) => {
      if (response.headersSent) response.destroy();
      else sendError(response, { status: 400, message: `The scripted model failed: ${error.stack}` });
    });
  });
  #journal = new Journal("request to the model", ({ lane, text }) => `${lane}: ${text.slice(-200)}`);
  #main;
  #agents;
  #options;
  #calls = new Map();
  #holds = new Map();
  #serial = 0;

  constructor(script, options) {
    this.#main = [...script];
    this.#agents = new Map(Object.entries(options.agents ?? {}).map(([phrase, turns]) => [phrase, [...turns]]));
    this.#options = options;
  }

  async listen() {
    await new Promise((resolve, reject) => this.#server.once("error", reject).listen(0, "127.0.0.1", resolve));
    this.port = this.#server.address().port;
    this.url = `http://127.0.0.1:${this.port}`;
  }

  /** `lane` is "main", a subagent's phrase, or "side". `text` and `results` are what is new since the last reply. */
  get requests() {
    return this.#journal.entries;
  }

  told() {
    return this.requests.flatMap(({ body }) => strings(body)).join("\n");
  }

  /** Masking would hide that a guard or a wall has let a secret through, so any placeholder counts too. */
  wasSent(secret) {
    const told = this.told();
    return told.includes(secret) || /HIDDEN-\S+-[0-9a-f]{10}/.test(told);
  }

  results() {
    const all = this.requests.flatMap(({ results }) => results);
    return [...new Map(all.map((result) => [result.id, result])).values()];
  }

  heard(matches) {
    return this.#journal.find(matches);
  }

  add(...turns) {
    this.#main.push(...turns);
  }

  play(...turns) {
    this.#main = turns;
  }

  release(name) {
    this.#hold(name).release();
  }

  close() {
    this.#journal.end("the model was closed");
    this.#server.closeAllConnections();
    return new Promise((resolve) => this.#server.close(() => resolve()));
  }

  #hold(name) {
    if (!this.#holds.has(name)) {
      const hold = {};
      hold.released = new Promise((resolve) => (hold.release = resolve));
      this.#holds.set(name, hold);
    }
    return this.#holds.get(name);
  }

  async #handle(request, response) {
    const { pathname } = new URL(request.url, this.url);
    if (request.method !== "POST" || !pathname.startsWith("/v1/messages")) return sendError(response, { status: 404 });
    const body = await json(request);
    const counting = pathname.endsWith("/count_tokens");
    const record = this.#record(body, counting);
    if (counting) return sendJson(response, 200, { input_tokens: 12 });

    const blocks = this.#nextTurn(record).map((block) => (block.type === "tool_use" ? this.#register(block) : block));
    for (const { headers = {} } of blocks) response.setHeaders(new Map(Object.entries(headers)));
    if (blocks[0]?.type === "error") return sendError(response, blocks[0]);
    const reply = { id: this.#id("msg"), model: body.model, blocks };
    return body.stream ? sendStream(response, reply, (name) => this.#hold(name).released) : sendWhole(response, reply);
  }

  #record(body, counting) {
    const messages = body.messages ?? [];
    const isReply = ({ role }) => role === "assistant";
    const firstReply = messages.findIndex(isReply);
    const opening = textOf(contentOf(firstReply < 0 ? messages : messages.slice(0, firstReply)));
    const fresh = contentOf(messages.slice(messages.findLastIndex(isReply) + 1));
    // Titles, summaries and token counts offer no tools, and must not use up a turn.
    const side = counting || !body.tools?.length;
    const lane = side ? "side" : ([...this.#agents.keys()].find((phrase) => opening.includes(phrase)) ?? "main");
    const results = fresh
      .filter((block) => block.type === "tool_result")
      .map(({ tool_use_id: id, content = [], is_error: failed = false }) => {
        return { id, ...this.#calls.get(id), text: textOf(blocksOf(content)), failed };
      });
    const record = { lane, body, text: textOf(fresh), results };
    if (this.#options.remember !== false) this.#journal.add(record);
    this.#options.onRequest?.(record);
    return record;
  }

  #nextTurn(record) {
    if (record.lane === "side") return blocksOf("Noted.");
    const turns = record.lane === "main" ? this.#main : this.#agents.get(record.lane);
    const turn = turns.shift() ?? "Done.";
    const blocks = blocksOf(typeof turn === "function" ? turn(record) : turn);
    const [{ type, times = Infinity } = {}] = blocks;
    if (type === "error" && times > 1) turns.unshift({ ...blocks[0], times: times - 1 });
    return blocks;
  }

  #register({ script, id = this.#id("toolu"), name, input }) {
    if (script) this.#agents.set(input.prompt, [...script]);
    this.#calls.set(id, { tool: name, input });
    return { type: "tool_use", id, name, input };
  }

  /** With the port in it, an id stays unique when a conversation is resumed against another model. */
  #id(kind) {
    return `${kind}_${this.port}x${++this.#serial}`;
  }
}
