// The wire format of the Messages API: one reply as server-sent events, as one JSON body, or as an error.

import { setTimeout as sleep } from "node:timers/promises";

const USAGE = { input_tokens: 12, output_tokens: 7 };

const ERRORS = {
  400: ["invalid_request_error", "The request is invalid."],
  401: ["authentication_error", "invalid x-api-key"],
  403: ["permission_error", "This key may not use the resource."],
  404: ["not_found_error", "No such resource."],
  429: ["rate_limit_error", "Too many requests."],
  500: ["api_error", "Internal server error."],
  529: ["overloaded_error", "Overloaded."],
};

/** For each kind of content: the block as it starts, and the deltas that fill it. */
const CONTENT = {
  text: ({ text }) => ({
    start: { type: "text", text: "" },
    whole: { type: "text", text },
    deltas: pieces(text, 12).map((piece) => ({ type: "text_delta", text: piece })),
  }),
  thinking: ({ thinking }) => ({
    start: { type: "thinking", thinking: "", signature: "" },
    whole: { type: "thinking", thinking, signature: "scripted" },
    deltas: [
      ...pieces(thinking, 12).map((piece) => ({ type: "thinking_delta", thinking: piece })),
      { type: "signature_delta", signature: "scripted" },
    ],
  }),
  tool_use: ({ id, name, input }) => ({
    start: { type: "tool_use", id, name, input: {} },
    whole: { type: "tool_use", id, name, input },
    deltas: pieces(JSON.stringify(input), 4096).map((piece) => ({ type: "input_json_delta", partial_json: piece })),
  }),
};

/** Cuts between code points. A long text gets longer pieces, so that no block takes more than 2,000 events. */
function pieces(text, least) {
  const size = Math.max(least, Math.ceil(text.length / 2000));
  return text.match(new RegExp(`[^]{1,${size}}`, "gu")) ?? [];
}

function envelope({ id, model, blocks }) {
  const stop = ["refusal", "tool_use"].find((kind) => blocks.some(({ type }) => type === kind)) ?? "end_turn";
  return { id, type: "message", role: "assistant", model, stop_reason: stop, stop_sequence: null, usage: USAGE };
}

export function sendJson(response, status, body) {
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
}

export function sendError(response, { status, message }) {
  const [type, usual] = ERRORS[status] ?? ERRORS[500];
  sendJson(response, status, { type: "error", error: { type, message: message ?? usual } });
}

export function sendWhole(response, reply) {
  const content = reply.blocks.filter(({ type }) => type in CONTENT).map((block) => CONTENT[block.type](block).whole);
  sendJson(response, 200, { ...envelope(reply), content });
}

/** `released(name)` settles when a `hold` block may be passed. */
export async function sendStream(response, reply, released) {
  const emit = (type, fields) => response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`);
  const message = envelope(reply);
  response.writeHead(200, { "content-type": "text/event-stream" });
  emit("message_start", { message: { ...message, content: [], stop_reason: null } });
  let index = 0;
  for (const block of reply.blocks) {
    if (block.type === "pause") await sleep(block.ms, undefined, { ref: false });
    else if (block.type === "hold") await released(block.name);
    else if (block.type in CONTENT) {
      const { start, deltas } = CONTENT[block.type](block);
      emit("content_block_start", { index, content_block: start });
      for (const delta of deltas) {
        if (block.pace) await sleep(block.pace, undefined, { ref: false });
        if (response.destroyed) return;
        emit("content_block_delta", { index, delta });
      }
      emit("content_block_stop", { index: index++ });
    }
  }
  const details = message.stop_reason === "refusal" ? { type: "refusal", category: "cyber" } : undefined;
  emit("message_delta", { delta: { stop_reason: message.stop_reason, stop_sequence: null, stop_details: details }, usage: USAGE });
  emit("message_stop");
  response.end();
}
