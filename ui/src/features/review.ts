// What calls and turns changed: their rows in the transcript, and the review.

import type { Page } from "../page";
import { ReviewPanel } from "../panels/review";
import { Changes } from "../transcript/changes";
import { baseName } from "../view/links";

export function review(page: Page): void {
  const { transcript, send, relative } = page;
  const changes = new Changes(send, relative, (turn) => {
    panel.wanted = turn;
    page.panels.open(panel);
  });
  const panel: ReviewPanel = new ReviewPanel(send, relative, () => changes.turns);
  /** Turns whose review is out of date. */
  const undoneTurns = new Set<number>();
  let endedTurn = -1;

  /** A background command's change may come after its turn has ended. */
  const sumUp = (turn: number) => {
    const row = turn <= endedTurn && changes.summary(turn);
    if (row) transcript.feed.add(row);
  };

  page.addTool(panel);
  page.on("reset", () => {
    changes.clear();
    undoneTurns.clear();
    endedTurn = -1;
  });
  page.on("change", (message) => {
    transcript.attach(changes.add(message), message.call);
    sumUp(message.turn);
  });
  page.on("turn_end", ({ turn }) => {
    endedTurn = turn;
    sumUp(turn);
  });
  page.on("undone", (message) => {
    const turn = changes.undone(message);
    if (turn !== undefined) undoneTurns.add(turn);
    page.announcer.say(`Undid the change to ${message.paths.map(baseName).join(", ")}`);
  });
  page.on("review", (message) => {
    changes.correct(message);
    panel.show(message);
  });
  page.afterBatch(() => {
    for (const turn of undoneTurns) send({ type: "review", turn });
    undoneTurns.clear();
  });
}
