// The transcript: prompts, replies, calls, errors and notices.

import type { Page } from "../page";
import { errorEntry, noticeEntry } from "../transcript/notices";

export function conversation(page: Page): void {
  const { transcript, send } = page;
  page.on("reset", () => transcript.clear());
  page.on("user", (message) => transcript.prompt(message));
  page.on("text", (message) => transcript.text(message));
  page.on("tool_call", (message) => transcript.call(message));
  page.on("tool_result", (message) => transcript.result(message));
  page.on("decision", (message) => transcript.decision(message));
  page.on("error", (message) => page.report(errorEntry(message, send), message.message));
  page.on("notice", (message) => page.report(noticeEntry(message, send), message.message));
  page.on("turn_end", () => {
    transcript.stopSpinners();
    page.announcer.say(transcript.lastReply || "Claude has finished.");
  });
  page.afterBatch(() => {
    transcript.draw();
    if (!page.isBusy) transcript.stopSpinners();
  });
}
