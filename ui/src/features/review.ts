// What calls and turns changed: their rows in the transcript, the review, and the commit card that follows it.

import { stakeList } from "../cards/stakes";
import type { Page } from "../page";
import { conflictTitle, conflictView } from "../panels/conflict";
import { ReviewPanel } from "../panels/review";
import { ReviewComments } from "../panels/review-comments";
import { COMMIT, keyOf, scopesOf } from "../panels/review-scopes";
import type { Card, Reversed } from "../protocol";
import { Changes, pathsOf } from "../transcript/changes";
import { el, textButton } from "../view/dom";
import { icon } from "../view/icons";
import { baseName } from "../view/links";
import { revealed } from "../view/text";

export function review(page: Page): void {
  const { transcript, send, relative } = page;
  const prompts = new Map<number, string>();
  const endedTurns = new Set<number>();
  /** The files whose part of an open review is out of date. */
  const stale = new Set<string>();
  /** The turns whose counts are, and whether what the rows say of git is. */
  const uncounted = new Set<number>();
  let isGitStale = false;
  let ofCommit: number[] = [];
  let conflict: HTMLElement | undefined;

  const open = (scope: string) => {
    panel.wanted = scope;
    page.panels.open(panel);
  };
  const changes = new Changes(send, relative, (change) => open(keyOf(change)));
  const tray = new ReviewComments(send, page.backToConversation);
  const panel = new ReviewPanel(send, relative, () => scopesOf(changes, prompts, ofCommit), tray);

  /** A change may come after its turn has ended. */
  const sumUp = (turn: number) => {
    const row = endedTurns.has(turn) && changes.summary(turn);
    if (row) transcript.feed.add(row);
    uncounted.add(turn);
  };
  const reversed = (verb: string) => (message: Reversed) => {
    const turn = changes.reversed(message);
    if (turn !== undefined) uncounted.add(turn);
    isGitStale = true;
    panel.showConflict(undefined);
    // It would go on saying that nothing was undone, and offer a rest that is no longer the rest.
    conflict?.remove();
    for (const path of message.paths) stale.add(path);
    page.announcer.say(`${verb} the change to ${message.paths.slice(0, 5).map(baseName).join(", ") || "git"}`);
  };

  const count = () => {
    if (uncounted.size === 0 && !isGitStale) return;
    const inGit = isGitStale ? changes.inGit : [];
    for (const { id, turn } of changes.all) if (inGit.includes(id)) uncounted.add(turn);
    const turns = [...uncounted].filter((turn) => changes.has(turn) && (endedTurns.has(turn) || page.panels.current === panel));
    if (turns.length + inGit.length > 0) send({ type: "tally", turns, changes: inGit });
    uncounted.clear();
    isGitStale = false;
  };

  page.addTool(panel);
  page.on("reset", () => {
    for (const collection of [changes, prompts, endedTurns, stale, uncounted]) collection.clear();
    ofCommit = [];
  });
  page.on("user", ({ turn, text }) => prompts.set(turn, prompts.get(turn) ?? text));
  page.on("change", (message) => {
    // What a command did in the background is news when it ends, which may be far from its row.
    const row = changes.add(message);
    if (row) transcript.attach(row, message.unattributed === "background" ? undefined : message.call);
    isGitStale ||= !!message.git;
    for (const path of pathsOf(message)) stale.add(path);
    sumUp(message.turn);
  });
  page.on("turn_end", ({ turn }) => {
    endedTurns.add(turn);
    isGitStale = true;
    sumUp(turn);
  });
  page.on("undone", reversed("Undid"));
  page.on("redone", reversed("Redid"));
  page.on("tally", ({ turn, tally }) => {
    if (turn === undefined) return;
    changes.tallied(turn, tally);
    if (page.panels.current === panel) panel.showGit();
  });
  page.on("git_outlook", ({ change, git }) => changes.foresaw(change, git));
  page.on("review_draft", ({ comments }) => tray.restore(comments));
  page.on("review", (message) => panel.show(message));
  page.on("conflict", (message) => {
    conflict?.remove();
    conflict = el("div", "callout error", icon("error"), conflictView(message, relative, send));
    if (page.panels.current !== panel) return page.report(conflict, conflictTitle(message));
    transcript.feed.add(conflict);
    panel.showConflict(message);
  });
  page.afterBatch(() => {
    if (stale.size > 0 && page.panels.current === panel) panel.refresh([...stale]);
    stale.clear();
    count();
  });
  // The user may have committed or pushed in another window.
  window.addEventListener("focus", () => {
    isGitStale = true;
    count();
  });
  followCommitCards(page, (changes) => {
    ofCommit = changes;
    open(COMMIT);
  });
}

/** Keeps each commit card's list of unreviewed files up to date, with the way to their review. */
function followCommitCards(page: Page, review: (changes: number[]) => void): void {
  type ToolCard = Extract<Card, { kind: "tool" }>;
  const byCall = new Map<string, ToolCard>();
  const draw = (card: ToolCard) => {
    const { changes = [] } = card;
    const list = stakeList(card, "unreviewed", page);
    if (changes.length > 0) list?.querySelector("p")?.append(". ", textButton("Review", () => review(changes)));
    const names = (card.undone ?? []).map(page.relative).join(", ");
    if (names) list?.append(el("p", "caution", "Git still holds what you undid in ", revealed(names), ", and that would go too."));
    const done = el("p", { class: "muted", "data-stakes": "unreviewed" }, "Every change in it has been reviewed.");
    const element = page.deck.get(card.id)?.element;
    const shown = element?.querySelector("[data-stakes=unreviewed]");
    if (shown) shown.replaceWith(list ?? done);
    else if (list) element?.querySelector(".command-box")?.after(list);
  };
  page.on("card", (card) => {
    if (card.kind !== "tool" || card.call === undefined) return;
    byCall.set(card.call, card);
    if (card.unreviewed?.length) draw(card);
  });
  page.on("unreviewed", ({ call, paths, unlisted, undone, changes }) => {
    const card = byCall.get(call);
    if (card) draw({ ...card, unreviewed: paths, undone, changes, unlisted: { at_risk: 0, unrecoverable: 0, unreviewed: unlisted } });
  });
  page.on("tool_result", ({ id }) => byCall.delete(id));
}
