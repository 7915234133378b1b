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
  page.on("running", (message) => transcript.running(message));
  page.on("error", (message) => {
    if (message.code === "child_exited") transcript.claudeEnded("crashed");
    page.report(errorEntry(message, send), message.message);
  });
  page.on("notice", (message) => {
    // The status line has this, with the wait.
    const retrying = page.state?.retrying;
    if (retrying && message.message.startsWith(retrying.cause)) return;
    page.report(noticeEntry(message, send), message.message);
  });
  page.on("turn_end", () => {
    transcript.turnEnded();
    page.announcer.say(transcript.lastReply || "Claude has finished.");
  });
  page.afterBatch(() => {
    if (page.state?.status === "stopped" || page.state?.status === "starting") transcript.claudeEnded("stopped");
    transcript.draw();
  });
}
