// What a row says without being opened: the outcome at its end, and a glimpse of the result beneath it.

import type { By, Decided } from "../protocol";
import { el, type Child } from "../view/dom";
import { icon, type IconName } from "../view/icons";
import { fieldsOf, textOf } from "../view/input";
import { count, revealed, shortened } from "../view/text";
import { duration, ticking } from "../view/time";
import { failureLines, hidesFailure, lastLines } from "./output";
import { patchCounts } from "./patch";
import { editedCommand, isCommand, onlyReads, outputOf, standingOf, type CallRecord } from "./record";

export const DECIDERS: Record<By, string> = {
  user: "you",
  guard: "Countersign",
  mode: "the current mode",
  grant: "a saved approval",
  rule: "your rule",
  core: "Countersign",
};

/** A shorter time is no news. */
const NOTABLE_MS = 1000;
const HIDDEN_FAILURE = "Its output says so. The exit code was 0, but that is only the last command’s.";

/** The command exited with 0, but what it ran says that it failed. */
function reportsFailure(record: CallRecord): boolean {
  const command = textOf(fieldsOf(record.input).command) ?? "";
  return isCommand(record) && !onlyReads(record) && hidesFailure(command, outputOf(record));
}

function mark(name: IconName, label: string): HTMLElement {
  return el("span", { class: `mark mark-${name}`, role: "img", "aria-label": label, title: label }, icon(name));
}

/** Who allowed a call is news only where the user might have expected otherwise. */
export function marks(record: CallRecord): Child[] {
  const { decided } = record;
  if (decided?.outcome !== "allow") return [];
  // The row says that the secrets were hidden, so that risk did not come true.
  const risks = decided.findings.filter(({ category }) => category !== "credential" || !record.result?.hidden?.length);
  return [
    decided.sandboxed === true && mark("box", "Ran in the sandbox"),
    decided.sandboxed === false && mark("external", "Ran outside the sandbox"),
    editedCommand(record) !== undefined && mark("edit", "You changed this command"),
    decided.by === "user" && risks.length > 0 && mark("warning", "You allowed this despite a warning"),
    (decided.by === "grant" || decided.by === "rule") && mark("key", `Allowed by ${DECIDERS[decided.by]}`),
  ];
}

function refusalWords(tool: string, { by }: Decided): string {
  if (by === "user" && tool === "AskUserQuestion") return "Skipped";
  if (by === "user" && tool === "ExitPlanMode") return "Not approved";
  return `Refused by ${DECIDERS[by]}`;
}

export function outcome(record: CallRecord): Child[] {
  const { tool, decided, result, since, nestedCalls, todos } = record;
  const calls = nestedCalls > 0 && el("span", {}, count(nestedCalls, "call"));
  const millis = result?.end === "background" ? 0 : (result?.millis ?? 0);
  const took = millis >= NOTABLE_MS && el("span", "took", duration(millis));
  switch (standingOf(record)) {
    case "running": {
      const passed = () => (since === undefined || Date.now() - since < NOTABLE_MS ? "" : duration(Date.now() - since));
      const spinner = el("span", { class: "spinner", role: "img", "aria-label": "Running" });
      return [calls, since !== undefined && ticking(passed), spinner];
    }
    case "waiting":
      return [el("span", "tag accent", "Waiting")];
    case "background":
      return [calls, el("span", "tag", "Background")];
    case "done":
      if (result?.patch) return patchCounts(result.patch);
      if (todos) return [`${todos.filter(({ status }) => status === "completed").length} of ${todos.length}`];
      if (reportsFailure(record)) return [took, el("span", { class: "bad", title: HIDDEN_FAILURE }, "Reports a failure")];
      return tool === "ExitPlanMode" ? ["Approved"] : [calls, took];
    case "failed":
      return [took, el("span", "bad", result?.exit_code === undefined ? "Failed" : `Failed, exit ${result.exit_code}`)];
    case "refused":
      return [decided && el("span", decided.by === "user" ? {} : "bad", refusalWords(tool, decided))];
    case "rejected":
      return ["Rejected by Claude Code"];
    case "stopped":
      return [took, el("span", {}, "Stopped")];
    case "crashed":
      return [el("span", "bad", "Claude Code crashed")];
    case "unrun":
      return ["Not run"];
  }
}

/** What a failure says is wrapped. Other lines are cut, so that a running command's row keeps its height. */
function lines(shown: string[], isFailure = false): Child {
  const text = shown.join("\n");
  return text !== "" && el("pre", isFailure ? "glimpse of-failure" : { class: "glimpse", title: text }, revealed(text));
}

function remark(text: string): Child {
  return text !== "" && el("p", "remark", revealed(shortened(text.trim(), 300)));
}

export function glimpse(record: CallRecord): Child {
  const { result, decided } = record;
  const text = outputOf(record);
  switch (standingOf(record)) {
    case "running":
    case "background":
    case "crashed":
      return lines(lastLines(text));
    case "stopped":
      return isCommand(record) && lines(lastLines(text));
    case "failed":
      return isCommand(record) ? lines(failureLines(text.replace(/^Exit code \d+/, "")), true) : remark(text);
    case "rejected":
      return remark(text);
    case "unrun":
      return remark(decided?.reason ?? "");
    case "done":
      if (result?.answers) {
        const pairs = result.answers.flatMap(({ question, answer }) => [el("dt", {}, question), el("dd", {}, answer)]);
        return el("dl", "answers", ...pairs);
      }
      if (reportsFailure(record)) return lines(failureLines(text), true);
      // A build or a test run sums itself up at its end.
      return isCommand(record) && !onlyReads(record) && lines(lastLines(text, 1).map((line) => line.trimStart()));
    default:
      return false;
  }
}
