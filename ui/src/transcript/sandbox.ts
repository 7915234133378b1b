// Under a command's row: what the sandbox kept from it, with the ways out, and the settings files that it made.

import type { Send } from "../bridge";
import type { Closed, MessageOf, OpenSandbox } from "../protocol";
import { confirmButton, el, fill, textButton, type Child } from "../view/dom";
import { icon } from "../view/icons";
import { rulesInWords } from "../view/rules";
import { revealed } from "../view/text";

type Report = MessageOf<"sandbox_report">;
type Target = Pick<Closed, "read" | "connect">;
type Relative = (path: string) => string;

const deed = ({ read, connect }: Target, relative: Relative): string =>
  connect ? `connect to ${connect.host}:${connect.port}` : read === undefined ? "run outside the sandbox" : `read ${relative(read)}`;

/** What has been opened from a report. `waiting` is all that the command's rerun may do, until that has started. */
export function openedWords(opened: OpenSandbox, waiting: Target[], relative: Relative): string {
  const who = (opened.read ?? opened.connect) ? "Every command in this project" : "It";
  const always = opened.always ? [`${who} may ${deed(opened, relative)} from now on.`] : [];
  const once = waiting.length > 0 ? [`Its next run may ${waiting.map((target) => deed(target, relative)).join(" and ")}.`] : [];
  return [...always, ...once].join(" ") || `You let it ${deed(opened, relative)} once.`;
}

/** Each way out also has Claude run the command again, since an opening alone runs nothing. */
export function closedEntry(report: Report, send: Send, relative: Relative): HTMLElement {
  const { call, closed = [], rules = [], words: covered, opened } = report;
  const ways = el("div", "ways");
  const open = (target: Target, always: boolean) => () => {
    send({ type: "open_sandbox", call, ...target, always, rerun: true });
    // The report comes again, with what was opened.
    fill(ways, el("p", { tabindex: -1 }));
    ways.querySelector("p")?.focus();
  };
  const way = (start: string, name: string, target: Target, what: string, lasting: Child = `every command may ${what}`, once = "Once") => {
    const label = `${start}${name}`;
    return el(
      "p",
      {},
      el("span", {}, start, name !== "" && el("samp", {}, revealed(name))),
      textButton(once, open(target, false), { "aria-label": once === "Once" ? `${label}, once` : `${once}: ${name}` }),
      lasting && textButton("Always", open(target, true), { "aria-label": `${label}, always`, title: el("span", {}, "Saves: ", lasting).textContent }),
    );
  };
  const opening = ({ read, connect, stand_in: hadStandIn }: Closed) => {
    if (connect) {
      const place = `${connect.host}:${connect.port}`;
      return way("Connect to ", place, { connect }, `connect to ${place}`, undefined, "Allow and run again");
    }
    if (read === undefined) return false;
    const name = relative(read);
    return hadStandIn ? way("Run it again with the real ", name, { read }, `read the real ${name}`) : way("Let it read ", name, { read }, `read ${name}`);
  };
  const saved = rules.length > 0 && rulesInWords(relative, covered);
  if (opened) fill(ways, el("p", { class: "muted", tabindex: -1, "data-opened": "" }));
  else fill(ways, ...closed.map(opening), way("Run it outside the sandbox", "", {}, "run outside the sandbox", saved));
  const causes = closed.map(({ message }) => message).join(" ");
  const words = causes !== "" && el("p", {}, el("strong", {}, "The sandbox may have stopped this."), " ", revealed(causes));
  return el("div", "callout info sandbox-report", icon("box"), el("div", {}, words, ways));
}

/** In the opened row of any command that ran inside: not every obstacle can be named. */
export function runAgainOutside(call: string, send: Send): HTMLElement {
  const line = el("p");
  const run = () => {
    send({ type: "open_sandbox", call, rerun: true });
    fill(line, el("span", { class: "muted", tabindex: -1 }, "Claude is asked to run it again."));
    line.querySelector("span")?.focus();
  };
  line.append(confirmButton("Run again outside the sandbox", "Run it once with all of your rights?", run));
  return line;
}

/** New settings files. Undo is offered once the change that holds them is on record. */
export class MadeEntry {
  readonly element: HTMLElement;
  readonly words: string;
  readonly #made: string[];
  readonly #action = el("p");
  readonly #send: Send;
  #change: number | undefined;
  #left = new Set<string>();

  constructor(made: string[], send: Send, relative: Relative) {
    this.#made = made;
    this.#send = send;
    this.words = `New settings: ${made.map(relative).join(", ")}.`;
    const why = " Your shell, editor or agent can run code from them later, outside the sandbox.";
    const text = el("p", {}, el("strong", {}, revealed(this.words)), why);
    this.element = el("div", "callout warning sandbox-report", icon("warning"), el("div", {}, text, this.#action));
  }

  changed({ id, paths }: MessageOf<"change">): void {
    const ours = paths.filter((path) => this.#made.some((made) => path === made || path.startsWith(`${made}/`)));
    if (ours.length === 0) return;
    this.#change = id;
    this.#left = new Set(ours);
    const undo = () => {
      for (const path of this.#left) this.#send({ type: "undo", change: id, path });
    };
    fill(this.#action, textButton("Undo", undo, { "aria-label": "Undo the new settings" }));
  }

  undone({ change, paths }: MessageOf<"undone">): void {
    if (change !== this.#change) return;
    for (const path of paths) this.#left.delete(path);
    if (this.#left.size === 0) fill(this.#action, el("span", "muted", "Undone"));
  }
}
