// What the scripted model says. A script is plain JSON; the functions here only make it shorter to write.
//
// A script is a list of turns, and each request of `claude` takes the next one. Past its end the reply is "Done.".
// A turn is a string, a block, or a list of blocks. Several `tool_use` blocks in one turn are parallel calls.
//
//   "Hello"                                              the same as a text block
//   { type: "text", text, pace? }                        streamed in small pieces, `pace` ms apart
//   { type: "thinking", thinking, pace? }
//   { type: "tool_use", name, input, id?, script? }      `script` is for the subagent that `input.prompt` starts
//   { type: "pause", ms }                                waits in mid-reply
//   { type: "hold", name }                               waits in mid-reply for `model.release(name)`
//   { type: "headers", headers }                         HTTP headers of the reply
//   { type: "refusal" }                                  ends the reply as refused by the service
//   { type: "error", status, message?, times? }          an API error, for `times` requests (default: all that follow)
//
// In a module, a turn may also be a function from the request's record to a turn.

export const say = (text, pace) => ({ type: "text", text, pace });
export const think = (thinking, pace) => ({ type: "thinking", thinking, pace });
export const pause = (ms) => ({ type: "pause", ms });
export const hold = (name) => ({ type: "hold", name });
export const fail = (status, rest = {}) => ({ type: "error", status, ...rest });

export const call = (name, input = {}) => ({ type: "tool_use", name, input });
export const bash = (command, rest = {}) => call("Bash", { command, ...rest });
export const read = (path) => call("Read", { file_path: path });
export const write = (path, content) => call("Write", { file_path: path, content });
export const edit = (path, from, to) => call("Edit", { file_path: path, old_string: from, new_string: to });

/** A subagent that plays `script`. It is recognised by `prompt`, which must not occur in the user's first prompt. */
export const agent = (prompt, script, rest = {}) => ({
  ...call("Agent", { description: prompt, prompt, subagent_type: "general-purpose", run_in_background: false, ...rest }),
  script,
});

/** A turn as a list of blocks. */
export function blocksOf(turn) {
  return [turn].flat().map((block) => (typeof block === "string" ? say(block) : block));
}
