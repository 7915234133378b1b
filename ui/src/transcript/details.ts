// What an opened row shows, and the reasons under a refused one.

import type { Send } from "../bridge";
import type { Decided } from "../protocol";
import { confirmButton, el, type Child } from "../view/dom";
import { CATEGORY_NAMES, findingList } from "../view/findings";
import { argumentList, fieldsOf, textOf } from "../view/input";
import { fileLink } from "../view/links";
import { count, portioned, revealed, withinProject } from "../view/text";
import { DECIDERS } from "./outcome";
import { plainOutput } from "./output";
import { editedCommand, isCommand, outputOf, standingOf, type CallRecord } from "./record";
import { runAgainOutside } from "./sandbox";
import { checklist } from "./todos";

export function callDetails(record: CallRecord, relative: (path: string) => string, send: Send): Child[] {
  const { input, decided, result, todos } = record;
  if (todos) return [checklist(todos)];
  const fields = fieldsOf(input);
  const path = textOf(fields.file_path ?? fields.notebook_path);
  const command = isCommand(record) ? textOf(fields.command) : undefined;
  const edited = editedCommand(record);
  const shownApart = [...(path === undefined ? [] : ["file_path"]), ...(command === undefined ? [] : ["command"])];
  // The diff and the answers say more than the arguments, and than the words that went to the model.
  const isShownBetter = result?.patch !== undefined || result?.answers !== undefined;
  const text = standingOf(record) !== "refused" && !isShownBetter && outputOf(record);
  const hasEnded = ["done", "failed"].includes(standingOf(record));
  return [
    path !== undefined && fileLink(path, relative(path)),
    command !== undefined && el("pre", "call-command", portioned(command, revealed)),
    edited !== undefined && el("p", "muted", "You changed it to", el("code", "quote", revealed(edited))),
    !isShownBetter && argumentList(input, shownApart),
    !!text && el("pre", { class: "output", tabindex: 0 }, portioned(text, plainOutput)),
    !!result?.omitted && el("p", "muted", `This is shortened by ${count(result.omitted, "byte")}.`),
    decided && el("p", "muted", revealed(withinProject(decidedWords(decided), relative))),
    decided?.by === "user" && findingList(decided.findings),
    decided?.sandboxed === true && decided.call !== undefined && hasEnded && runAgainOutside(decided.call, send),
  ];
}

function decidedWords({ outcome, by, reason }: Decided): string {
  // Their reason is worded for the model and the log.
  if (by === "user") return reason.replace(/^The user/, "You").replace(/^You allowed their/, "You allowed your");
  return by === "core" ? reason : `${outcome === "allow" ? "Allowed" : "Refused"} by ${DECIDERS[by]}. ${reason}`;
}

export function refusal({ findings, reason, relaxable = [] }: Decided, send: Send): HTMLElement {
  const offers = relaxable.map((category) => {
    const name = CATEGORY_NAMES[category];
    const offer = confirmButton(`Ask me instead of refusing “${name}”`, "Change the policy for every project?", () => {
      send({ type: "relax", category });
      offer.replaceWith(el("span", "muted", `From now on, “${name}” asks you.`));
    });
    return el("p", {}, offer);
  });
  return el("div", "aside", findingList(findings) ?? el("p", "muted", revealed(reason)), ...offers);
}
