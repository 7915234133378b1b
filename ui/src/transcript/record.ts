// All that is known of one call, and how it stands. Its events may come in any order.

import type { Decided, MessageOf, TaskEnd } from "../protocol";
import { withItsEnd } from "./output";
import type { Todo } from "./todos";

export interface CallRecord {
  readonly tool: string;
  /** What the model asked for, on one line. */
  readonly summary: string;
  input?: unknown;
  decided?: Decided;
  result?: MessageOf<"tool_result">;
  /** When it began to run, in milliseconds since 1970. */
  since?: number;
  /** The latest output while it runs. */
  output?: string;
  isWaiting?: boolean;
  /** Why no result is to be expected. One that comes all the same counts for more. */
  cut?: "stopped" | "crashed";
  /** How its work in the background has ended. */
  taskEnd?: TaskEnd;
  /** How many calls its subagent has made. */
  nestedCalls: number;
  /** The to-do list as this call left it. */
  todos?: Todo[];
}

export type Standing =
  | "running"
  | "waiting"
  | "background"
  | "done"
  | "failed"
  | "refused"
  | "rejected"
  | "stopped"
  | "crashed"
  | "unrun";

const TASK_ENDS: Record<TaskEnd, Standing> = { completed: "done", failed: "failed", stopped: "stopped", lost: "stopped" };

export function standingOf({ decided, result, isWaiting, cut, taskEnd, input }: CallRecord): Standing {
  const isDenied = decided?.outcome === "deny";
  if (isDenied && decided.by !== "core") return "refused";
  if (result?.end === "background") {
    return taskEnd ? TASK_ENDS[taskEnd] : (cut ?? "background");
  }
  if (result?.end) return result.end;
  if (isWaiting) return "waiting";
  if (cut && !result) return cut;
  // The core denies what it had to give up on, which is nobody's judgement of the call.
  if (isDenied) return "unrun";
  if (result) return result.failed ? "failed" : "done";
  // A mention or a skill's inline shell has a decision and nothing else.
  return input === undefined && decided?.call === undefined ? "done" : "running";
}

export const isCommand = ({ tool }: CallRecord): boolean => /^(Bash|PowerShell|Monitor)$/.test(tool);

/** The guard passes a command by itself only if it has proved that the command just reads. */
export function onlyReads(record: CallRecord): boolean {
  // What was hidden from Claude is said under the row, which must stay in view.
  if (record.result?.hidden) return false;
  if (isCommand(record)) return record.decided?.by === "guard" && record.tool !== "Monitor";
  return /^(Read|Grep|Glob|ToolSearch|LSP|TaskGet|TaskList)$/.test(record.tool) && record.decided?.by !== "user";
}

/** The user's version of the command, if they changed it on its card. A resumed conversation has only its first line. */
export function editedCommand({ decided }: CallRecord): string | undefined {
  return decided?.edited_command === "" ? decided.summary : decided?.edited_command;
}

/** What the call gave back, or has printed so far. */
export function outputOf({ result, output }: CallRecord): string {
  return !result?.text || result.end === "background" ? (output ?? "") : withItsEnd(result.text, output);
}
