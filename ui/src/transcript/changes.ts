// What calls and turns changed on disk, with the way to review, undo and redo it. The core says what is undone.

import type { Send } from "../bridge";
import type { Change, Doubt, Extent, Reversed } from "../protocol";
import { confirmButton, el, fill, textButton, type Child } from "../view/dom";
import { icon } from "../view/icons";
import { lineCounts, sum } from "../view/lines";
import { fileList } from "../view/links";
import { count } from "../view/text";

export const DOUBTS: Record<Doubt, string> = {
  background: "Changed while a command ran in the background",
  overlap: "Changed while something else was writing too",
  interrupted: "Changed during or after an interrupted call",
};

export interface Known extends Change {
  extent: Extent;
  /** The undo that a redo would take back. */
  undo: number | undefined;
}

interface Row {
  change: Known;
  action: HTMLElement;
}

export const pathsOf = ({ paths, ignored = [] }: Change): string[] => [...paths, ...ignored];

/** Some of a change's paths, less those that a file was moved from. */
function filesAmong(paths: string[], { moves = [] }: Change): string[] {
  const former = new Set(moves.map(({ from }) => from));
  return paths.filter((path) => !former.has(path));
}

export function extentOf(changes: Known[]): Extent {
  const [first = "nothing", ...others] = new Set(changes.map(({ extent }) => extent));
  return others.length > 0 ? "part" : first;
}

export function latestUndo(changes: Known[]): number | undefined {
  return Math.max(0, ...changes.map(({ undo = 0 }) => undo)) || undefined;
}

/** How much is undone, and the ways on from there. */
export function undoActions(extent: Extent, undo: HTMLElement, redo: (() => void) | undefined): Child[] {
  return [
    extent !== "nothing" && el("span", "tag", extent === "all" ? "Undone" : "Partly undone"),
    extent !== "nothing" && redo && textButton("Redo", redo),
    extent !== "all" && undo,
  ];
}

export class Changes {
  readonly #rows = new Map<number, Row>();
  readonly #turns = new Map<number, { changes: Known[]; row?: HTMLElement }>();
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

  /** Gives the row of one change. */
  add(message: Change): HTMLElement {
    const change: Known = { ...message, extent: "nothing", undo: undefined };
    const row = { change, action: el("span", "change-action") };
    const { id, turn, moves = [], lines, unattributed } = change;
    const [paths, ignored] = [filesAmong(change.paths, change), filesAmong(change.ignored ?? [], change)];
    const origins = new Map(moves.map(({ from, to }) => [to, `${this.#relative(from)} → `]));
    const label = (path: string) => (origins.get(path) ?? "") + this.#relative(path);
    this.#rows.set(id, row);
    if (!unattributed) {
      const ofTurn = this.#turns.get(turn) ?? { changes: [] };
      ofTurn.changes.push(change);
      this.#turns.set(turn, ofTurn);
    }
    this.#draw(row);
    const files = el(
      "div",
      "change-files",
      paths.length > 0 && fileList(paths, label),
      ignored.length > 0 && this.#ignored(ignored, label),
    );
    if (!unattributed) {
      const verb = el("span", "muted", moves.length === paths.length + ignored.length ? "Moved" : "Changed");
      return el("div", { class: "aside change", "data-change": id }, verb, files, lineCounts(lines), row.action);
    }
    const review = textButton("Review", () => this.#review(change));
    return el(
      "div",
      { class: "aside unattributed", "data-change": id, "data-unattributed": unattributed },
      el("p", "muted", `${DOUBTS[unattributed]}. It may hold your own edits, so no turn's undo takes it.`),
      el("div", "change", files, review, row.action),
    );
  }

  /** Gives the row that sums up a turn, once, if the turn changed something. */
  summary(turn: number): HTMLElement | undefined {
    const ofTurn = this.#turns.get(turn);
    if (!ofTurn || ofTurn.row) return undefined;
    ofTurn.row = el("div", { class: "turn", "data-turn": turn });
    this.#drawTurn(turn);
    return ofTurn.row;
  }

  reversed({ change, extent = "all", undo }: Reversed): void {
    const row = this.#rows.get(change);
    if (!row) return;
    Object.assign(row.change, { extent, undo });
    this.#draw(row);
  }

  clear(): void {
    this.#rows.clear();
    this.#turns.clear();
  }

  #ignored(paths: string[], label: (path: string) => string): HTMLElement {
    const summary = el("summary", "muted", count(paths.length, "ignored file"));
    return el("details", "ignored", summary, fileList(paths, label));
  }

  #redo(undo: number | undefined): (() => void) | undefined {
    return undo === undefined ? undefined : () => this.#send({ type: "redo", undo });
  }

  #draw({ change, action }: Row): void {
    const question = change.unattributed ? "Undo all of this?" : "Undo this call?";
    const undo = confirmButton("Undo", question, () => this.#send({ type: "undo", change: change.id }));
    fill(action, ...undoActions(change.extent, undo, this.#redo(change.undo)));
    this.#drawTurn(change.turn);
  }

  #drawTurn(turn: number): void {
    const { changes = [], row } = this.#turns.get(turn) ?? {};
    const [first] = changes;
    if (!row || !first) return;
    const total = (of: (change: Change) => string[]) => new Set(changes.flatMap((each) => filesAmong(of(each), each))).size;
    const reviewable = total(({ paths }) => paths);
    const files = reviewable > 0 ? count(reviewable, "file") : count(total(pathsOf), "ignored file");
    const extent = extentOf(changes);
    const lines = changes.map((change) => change.lines);
    const undo = confirmButton("Undo turn", `Undo ${files}?`, () => this.#send({ type: "undo", turn }));
    fill(
      row,
      icon("diff"),
      el("span", "what", `${files} changed `, extent === "nothing" && lines.every((each) => !!each) && lineCounts(sum(lines))),
      textButton("Review", () => this.#review(first)),
      ...undoActions(extent, undo, this.#redo(latestUndo(changes))),
    );
  }
}
