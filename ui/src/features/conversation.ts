// The transcript: prompts, replies, calls, errors and notices.

import type { Page } from "../page";
import type { ErrorCode } from "../protocol";
import { errorEntry, noticeEntry } from "../transcript/notices";
import { button, el } from "../view/dom";

/** Errors after which nothing but another try is needed. */
const RETRIED: ErrorCode[] = ["model_failed", "child_exited", "timeout"];

export function conversation(page: Page): void {
  const { transcript, send } = page;
  const canRetry = () => page.state?.can_retry === true;
  const tryAgain = () => {
    send({ type: "retry" });
    page.backToConversation();
  };
  /** There is one, which moves to the latest error. */
  const retry = el("div", "buttons", button("Retry", tryAgain));
  /** The error that says so, until the model answers after all. */
  let signedOut: HTMLElement | undefined;
  const signedIn = () => {
    if (signedOut) signedOut.hidden = true;
  };

  page.on("text", signedIn);
  page.on("tool_call", signedIn);
  page.on("reset", () => transcript.clear());
  page.on("user", (message) => transcript.prompt(message));
  page.on("text", (message) => transcript.text(message));
  page.on("tool_call", (message) => transcript.call(message));
  page.on("tool_result", (message) => transcript.result(message));
  page.on("decision", (message) => transcript.decision(message));
  page.on("output", (message) => transcript.output(message));
  page.on("task_ended", (message) => transcript.taskEnded(message));
  page.on("running", (message) => transcript.running(message));
  page.on("error", (error) => {
    const message = { ...error, message: page.plain(error.message) };
    if (message.code === "child_exited") transcript.claudeEnded("crashed");
    const entry = errorEntry(message, send, canRetry);
    if (RETRIED.includes(message.code)) entry.lastElementChild?.append(retry);
    if (message.code === "signed_out") signedOut = entry;
    page.report(entry, message.message);
  });
  page.on("notice", (notice) => {
    // What a command has printed, or a file holds, stays as it is.
    const message = notice.code === "info" || notice.code === "mismatch" ? notice.message : page.plain(notice.message);
    page.report(noticeEntry({ ...notice, message }, send), message);
  });
  page.on("turn_end", ({ stopped = false }) => {
    transcript.turnEnded(stopped);
    page.announcer.say(stopped ? "Stopped." : transcript.lastReply || "Claude has finished.");
  });
  page.afterBatch(() => {
    if (page.state?.status === "stopped" || page.state?.status === "starting") transcript.claudeEnded("stopped");
    retry.hidden = !canRetry();
    transcript.draw();
  });
}
