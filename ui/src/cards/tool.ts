// The card of a call: a command, which the user may change, or any other tool's arguments.

import { markedCommand } from "../code/command";
import { CommandEditor } from "../code/command-editor";
import type { Card } from "../protocol";
import { el, fill, iconButton, textButton } from "../view/dom";
import { toolIcon } from "../view/icons";
import { argumentList, fieldsOf, textOf } from "../view/input";
import { fileLink } from "../view/links";
import { count, portioned, revealed, shortened, Utf8Text } from "../view/text";
import { subjectBox, tabHint, type CardContent, type CardContext, type Editable } from "./content";

const SHELLS = ["Bash", "PowerShell"];
const TITLES = new Map([
  ["Bash", "Run a command"],
  ["PowerShell", "Run a PowerShell command"],
  ["Read", "Read a file"],
  ["WebFetch", "Fetch a web page"],
  ["WebSearch", "Search the web"],
  ["Skill", "Use a skill"],
]);
const LONGEST_PURPOSE = 140;

/** A command shorter than this is in view as a whole, so its findings need not quote it. */
const isShort = (command: string) => command.length < 160 && command.split("\n").length < 4;

function duration(ms: number): string {
  return ms >= 60_000 && ms % 60_000 === 0 ? count(ms / 60_000, "minute") : count(ms / 1000, "second");
}

/** The arguments of a shell that can be said in words, by name. An empty text is one that says nothing new. */
function shellArguments(input: Record<string, unknown>): Map<string, string> {
  const { description, timeout, run_in_background, dangerouslyDisableSandbox } = input;
  const said = new Map<string, string>();
  if (typeof description === "string") said.set("description", "");
  if (typeof run_in_background === "boolean")
    said.set("run_in_background", run_in_background ? "Keeps running in the background." : "");
  // The card's note says where the command runs.
  if (typeof dangerouslyDisableSandbox === "boolean") said.set("dangerouslyDisableSandbox", "");
  if (typeof timeout === "number") said.set("timeout", `May take up to ${duration(timeout)}.`);
  return said;
}

/** The command as it was judged, which gives way to an editor on request. */
class CommandBox implements Editable {
  readonly field = "command";
  readonly element = el("div", "command-box");
  readonly #command: string;
  readonly #tool: string;
  readonly #judged: HTMLElement;
  readonly #edit: HTMLElement | undefined;
  readonly #changed: () => void;
  #editor: CommandEditor | undefined;

  constructor(card: Card, command: string, changed: () => void) {
    const risky = card.findings.flatMap(({ span }) => span ?? []);
    const edit = () => {
      this.set(command);
      this.#editor?.focus();
      this.element.closest(".card")?.scrollIntoView({ block: "nearest" });
    };
    this.#command = command;
    this.#tool = card.tool;
    this.#changed = changed;
    this.#judged = el("pre", "command", markedCommand(command, card.tool, card.marks ?? [], risky));
    this.#edit = card.command_editable ? iconButton("edit", "Edit the command", edit) : undefined;
    fill(this.element, this.#edit, this.#judged);
  }

  get(): string | undefined {
    return this.#editor?.text === this.#command ? undefined : this.#editor?.text;
  }

  set(text: string): void {
    this.destroy();
    this.#editor = new CommandEditor(text, this.#tool, this.#changed);
    const discard = textButton("Discard my edits", () => this.#discard());
    const tools = el("p", "command-tools", el("span", "muted", "Checked again before it runs."), tabHint(), discard);
    fill(this.element, this.#editor.element, tools);
  }

  /** An empty command is a slip, and the cursor goes there. */
  isComplete(): boolean {
    const isEmpty = this.get()?.trim() === "";
    if (isEmpty) this.#editor?.focus();
    return !isEmpty;
  }

  destroy(): void {
    this.#editor?.destroy();
  }

  #discard(): void {
    this.destroy();
    this.#editor = undefined;
    fill(this.element, this.#edit, this.#judged);
    this.#edit?.focus();
    this.#changed();
  }
}

export function toolContent(card: Card, { changed, relative }: CardContext): CardContent {
  const input = fieldsOf(card.input);
  const command = textOf(input.command);
  const box = command === undefined ? undefined : new CommandBox(card, command, changed);
  const isLong = command !== undefined && !isShort(command);
  const said = SHELLS.includes(card.tool) ? shellArguments(input) : new Map<string, string>();
  const description = said.has("description") ? (textOf(input.description) ?? "") : "";
  const size = isLong && `${count(command.split("\n").length, "line")}, ${count(command.length, "character")}.`;
  const facts = [size, ...said.values()].filter(Boolean).join(" ");
  const proposed = card.proposed_command;
  const file = card.tool === "Read" ? textOf(input.file_path) : undefined;
  const subject = subjectBox(
    box?.element,
    !!file && el("p", {}, fileLink(file, relative(file))),
    argumentList(card.input, [...said.keys(), ...(box ? ["command"] : []), ...(file ? ["file_path"] : [])]),
    description.length > LONGEST_PURPOSE && el("p", "muted", "Claude says: ", portioned(description, revealed)),
    proposed !== undefined && el("p", "muted", "Claude had proposed", el("code", "quote", portioned(proposed, revealed))),
  );
  const title = TITLES.get(card.tool) ?? `Use ${card.tool.replace(`mcp__${card.server ?? ""}__`, "")}`;
  return {
    icon: toolIcon(card.tool),
    title: proposed === undefined ? title : "Run your version of a command",
    purpose: proposed === undefined ? shortened(description.replace(/\s*\n\s*/g, " "), LONGEST_PURPOSE) : undefined,
    subject,
    quotable: isLong ? new Utf8Text(command) : undefined,
    remarks: [facts !== "" && el("p", "muted", facts)],
    allowLabel: "Allow",
    refuseLabel: "Refuse",
    editable: card.command_editable ? box : undefined,
    approval: () => (box?.isComplete() === false ? undefined : {}),
    shown() {
      const mark = subject.querySelector("mark.risky") ?? subject.querySelector("mark");
      const [frame, part] = [subject.getBoundingClientRect(), mark?.getBoundingClientRect()];
      if (part && part.bottom > frame.bottom && part.top > frame.top + frame.height / 3)
        subject.scrollTop += part.top - frame.top - frame.height / 3;
    },
    destroy: () => box?.destroy(),
  };
}
