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

export function review(page: Page): void {
  const { transcript, send, relative } = page;
  const prompts = new Map<number, string>();
  const endedTurns = new Set<number>();
  /** The files whose part of an open review is out of date. */
  const stale = new Set<string>();
  let ofCommit: number[] = [];

  const open = (scope: string) => {
    panel.wanted = scope;
    page.panels.open(panel);
  };
  const changes = new Changes(send, relative, (change) => open(keyOf(change)));
  const tray = new ReviewComments(send, page.backToConversation);
  const panel = new ReviewPanel(send, relative, () => scopesOf(changes.all, prompts, ofCommit), tray);

  /** A change may come after its turn has ended. */
  const sumUp = (turn: number) => {
    const row = endedTurns.has(turn) && changes.summary(turn);
    if (row) transcript.feed.add(row);
  };
  const reversed = (verb: string) => (message: Reversed) => {
    changes.reversed(message);
    panel.showConflict(undefined);
    // An earlier conflict no longer says what the rest is.
    for (const offer of transcript.feed.element.querySelectorAll(".conflict .buttons")) offer.remove();
    for (const path of message.paths) stale.add(path);
    page.announcer.say(`${verb} the change to ${message.paths.slice(0, 5).map(baseName).join(", ")}`);
  };

  page.addTool(panel);
  page.on("reset", () => {
    for (const collection of [changes, prompts, endedTurns, stale]) collection.clear();
    ofCommit = [];
  });
  page.on("user", ({ turn, text }) => prompts.set(turn, prompts.get(turn) ?? text));
  page.on("change", (message) => {
    // What a command did in the background is news when it ends, which may be far from its row.
    transcript.attach(changes.add(message), message.unattributed === "background" ? undefined : message.call);
    for (const path of pathsOf(message)) stale.add(path);
    sumUp(message.turn);
  });
  page.on("turn_end", ({ turn }) => {
    endedTurns.add(turn);
    sumUp(turn);
  });
  page.on("undone", reversed("Undid"));
  page.on("redone", reversed("Redid"));
  page.on("review_draft", ({ comments }) => tray.restore(comments));
  page.on("review", (message) => panel.show(message));
  page.on("conflict", (message) => {
    const entry = el("div", "callout error", icon("error"), conflictView(message, relative, send));
    if (page.panels.current !== panel) return page.report(entry, conflictTitle(message));
    transcript.feed.add(entry);
    panel.showConflict(message);
  });
  page.afterBatch(() => {
    if (stale.size > 0 && page.panels.current === panel) panel.refresh([...stale]);
    stale.clear();
  });
  followCommitCards(page, (changes) => {
    ofCommit = changes;
    open(COMMIT);
  });
}

/** Keeps each commit card's list of unreviewed files up to date, with the way to their review. */
function followCommitCards(page: Page, review: (changes: number[]) => void): void {
  const byCall = new Map<string, Card>();
  const draw = (card: Card) => {
    const { changes = [] } = card;
    const list = stakeList(card, "unreviewed", page);
    if (changes.length > 0) list?.querySelector("p")?.append(". ", textButton("Review", () => review(changes)));
    const done = el("p", { class: "muted", "data-stakes": "unreviewed" }, "Every change in it has been reviewed.");
    page.deck.get(card.id)?.element.querySelector("[data-stakes=unreviewed]")?.replaceWith(list ?? done);
  };
  page.on("card", (card) => {
    if (!card.unreviewed?.length || card.call === undefined) return;
    byCall.set(card.call, card);
    draw(card);
  });
  page.on("unreviewed", ({ call, paths, unlisted }) => {
    const card = byCall.get(call);
    if (card?.kind === "tool") draw({ ...card, unreviewed: paths, unlisted: { at_risk: 0, unrecoverable: 0, unreviewed: unlisted } });
  });
  page.on("tool_result", ({ id }) => byCall.delete(id));
}
