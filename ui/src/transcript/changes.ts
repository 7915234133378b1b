// What calls and turns changed on disk, with the way to review, undo and redo it. The core counts, and says what is undone.

import type { Send } from "../bridge";
import type { Change, Doubt, Extent, GitOutlook, Reversed, Tally } from "../protocol";
import { confirmButton, el, fill, textButton, type Child } from "../view/dom";
import { icon } from "../view/icons";
import { lineCounts } from "../view/lines";
import { fileList } from "../view/links";
import { count } from "../view/text";
import { gitOutlook } from "./git-outlook";

const DOUBTS: Record<Doubt, string> = {
  background: "Changed while a command ran in the background",
  overlap: "Changed while another program or conversation was at work too",
  interrupted: "Changed during or after a call that was cut short",
};
/** Git is asked anew about this many of the latest rows that moved something in it. */
const FOLLOWED_IN_GIT = 20;

export interface Known extends Change {
  extent: Extent;
}

interface Row {
  change: Known;
  element: HTMLElement;
  action: HTMLElement;
  git: HTMLElement;
}

interface Turn {
  changes: Known[];
  row?: HTMLElement;
  tally?: Tally;
}

export const pathsOf = ({ paths, ignored = [] }: Change): string[] => [...paths, ...ignored];

/** A commit, for one, leaves nothing to review. */
export const touchesFiles = (change: Change): boolean => pathsOf(change).length > 0;

/** Some of a change's paths, less those that a file was moved from. */
function filesAmong(paths: string[], { moves = [] }: Change): string[] {
  const former = new Set(moves.map(({ from }) => from));
  return paths.filter((path) => !former.has(path));
}

export function extentOf(changes: Known[]): Extent {
  const [first = "nothing", ...others] = new Set(changes.map(({ extent }) => extent));
  return others.length > 0 ? "part" : first;
}

/** How much is undone, and the ways on from there. */
export function undoActions(extent: Extent, undo: HTMLElement, redo: () => void): Child[] {
  return [
    extent !== "nothing" && el("span", "tag", extent === "all" ? "Undone" : "Partly undone"),
    extent !== "nothing" && textButton("Redo", redo),
    extent !== "all" && undo,
  ];
}

/** "3 files", or nothing if only git changed. */
function filesOf({ files, ignored }: Tally): string | undefined {
  if (files > 0) return count(files, "file");
  return ignored > 0 ? count(ignored, "ignored file") : undefined;
}

export class Changes {
  readonly #rows = new Map<number, Row>();
  readonly #turns = new Map<number, Turn>();
  readonly #send: Send;
  readonly #relative: (path: string) => string;
  readonly #review: (change: Known) => void;

  /** `review` shows the turn of a change, or the change alone if it is in none. */
  constructor(send: Send, relative: (path: string) => string, review: (change: Known) => void) {
    this.#send = send;
    this.#relative = relative;
    this.#review = review;
  }

  /** Oldest first. */
  get all(): Known[] {
    return [...this.#rows.values()].map(({ change }) => change);
  }

  /** The latest changes that moved something in git. */
  get inGit(): number[] {
    return this.all.flatMap(({ id, git }) => (git ? [id] : [])).slice(-FOLLOWED_IN_GIT);
  }

  /** Gives the row of a change, unless it is one that has grown and has its row already. */
  add(message: Change): HTMLElement | undefined {
    const known = this.#rows.get(message.id);
    if (known) {
      const { change } = known;
      Object.assign(change, { ignored: [], moves: [], lines: undefined }, message);
      if (change.extent === "all") change.extent = "part";
      this.#drawRow(known);
      return undefined;
    }
    const change: Known = { ...message, extent: "nothing" };
    const { id, turn, unattributed } = change;
    const element = unattributed
      ? el("div", { class: "aside unattributed", "data-change": id, "data-unattributed": unattributed })
      : el("div", { class: "aside change", "data-change": id });
    const row = { change, element, action: el("span", "change-action"), git: el("div", "change-git") };
    this.#rows.set(id, row);
    if (!unattributed) {
      const ofTurn = this.#turns.get(turn) ?? { changes: [] };
      ofTurn.changes.push(change);
      this.#turns.set(turn, ofTurn);
    }
    this.#drawRow(row);
    return element;
  }

  /** Gives the row that sums up a turn, once, if the turn changed something. */
  summary(turn: number): HTMLElement | undefined {
    const ofTurn = this.#turns.get(turn);
    if (!ofTurn || ofTurn.row) return undefined;
    ofTurn.row = el("div", { class: "turn", "data-turn": turn });
    this.#drawTurn(turn);
    return ofTurn.row;
  }

  /** Gives the turn of the change, if it is known. */
  reversed({ change, extent = "all" }: Reversed): number | undefined {
    const row = this.#rows.get(change);
    if (!row) return undefined;
    // What git would do is out of date until the core has looked again.
    if (row.change.git && extent !== row.change.extent) row.change.git = { deeds: [], stays: [] };
    row.change.extent = extent;
    this.#drawActions(row);
    return row.change.turn;
  }

  has(turn: number): boolean {
    return this.#turns.has(turn);
  }

  tallyOf(turn: number): Tally | undefined {
    return this.#turns.get(turn)?.tally;
  }

  tallied(turn: number, tally: Tally): void {
    const ofTurn = this.#turns.get(turn);
    if (ofTurn) ofTurn.tally = tally;
    this.#drawTurn(turn);
  }

  foresaw(change: number, git: GitOutlook): void {
    const row = this.#rows.get(change);
    if (!row) return;
    row.change.git = git;
    fill(row.git, gitOutlook(git));
  }

  clear(): void {
    this.#rows.clear();
    this.#turns.clear();
  }

  #ignored(paths: string[], label: (path: string) => string): HTMLElement {
    const summary = el("summary", "muted", count(paths.length, "ignored file"));
    return el("details", "ignored", summary, fileList(paths, label));
  }

  #drawRow(row: Row): void {
    const { change, element, action, git } = row;
    const { moves = [], lines, unattributed } = change;
    const [paths, ignored] = [filesAmong(change.paths, change), filesAmong(change.ignored ?? [], change)];
    const origins = new Map(moves.map(({ from, to }) => [to, `${this.#relative(from)} → `]));
    const label = (path: string) => (origins.get(path) ?? "") + this.#relative(path);
    const total = paths.length + ignored.length;
    const files = el(
      "div",
      "change-files",
      paths.length > 0 && fileList(paths, label),
      ignored.length > 0 && this.#ignored(ignored, label),
      total === 0 && "the git repository",
    );
    this.#drawActions(row);
    if (unattributed) {
      const review = total > 0 && textButton("Review", () => this.#review(change));
      const doubt = `${DOUBTS[unattributed]}. Your own work may be among it, so Undo turn and Rewind leave it alone.`;
      return fill(element, el("p", "muted", doubt), el("div", "change", files, review, action, git));
    }
    const verb = el("span", "muted", total > 0 && moves.length === total ? "Moved" : "Changed");
    fill(element, verb, files, lineCounts(lines), action, git);
  }

  #drawActions({ change, action, git }: Row): void {
    const { id, extent, unattributed, turn } = change;
    const question = unattributed ? "Undo all of this?" : "Undo this call?";
    const undo = confirmButton("Undo", question, () => this.#send({ type: "undo", change: id }));
    fill(action, ...undoActions(extent, undo, () => this.#send({ type: "redo", change: id })));
    fill(git, gitOutlook(change.git));
    this.#drawTurn(turn);
  }

  #drawTurn(turn: number): void {
    const { changes = [], row, tally } = this.#turns.get(turn) ?? {};
    const [first] = changes;
    if (!row || !first) return;
    const extent = extentOf(changes);
    const files = tally && filesOf(tally);
    let what = files ? `${files} changed ` : "Files changed";
    if (tally && !files) what = changes.some(({ git }) => git) ? "Git changed" : "Every file is as it was";
    const outlook = tally?.extent === extent && gitOutlook(tally.git);
    const words = el("span", "what", what, extent === "nothing" && !!files && lineCounts(tally.lines));
    const git = el("div", "change-git", outlook);
    const hasFiles = changes.some(touchesFiles);
    // A question that waits for its second click stays as it is.
    if (row.dataset.extent === extent) {
      row.querySelector(".what")?.replaceWith(words);
      row.querySelector("[data-review]")?.toggleAttribute("hidden", !hasFiles);
      return row.querySelector(".change-git")?.replaceWith(git);
    }
    row.dataset.extent = extent;
    const undo = confirmButton("Undo turn", "Undo this whole turn?", () => this.#send({ type: "undo", turn }));
    const actions = undoActions(extent, undo, () => this.#send({ type: "redo", turn }));
    const review = textButton("Review", () => this.#review(first), { "data-review": true, hidden: !hasFiles });
    fill(row, icon("diff"), words, review, ...actions, git);
  }
}
