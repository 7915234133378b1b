// Errors and notices, each with what the user can do about it.

import type { Send } from "../bridge";
import type { ErrorCode, MessageOf } from "../protocol";
import { copyButton } from "../view/clipboard";
import { button, el, type Child } from "../view/dom";
import { icon } from "../view/icons";
import { portioned, revealed, withCode } from "../view/text";

const LONGEST_SENTENCE = 2000;

const TITLES: Record<ErrorCode, string> = {
  invalid_request: "That could not be done",
  unsupported_protocol: "Parts of Countersign are of different versions",
  too_large: "That is too large",
  conflict: "The files could not be put back",
  child_exited: "Claude Code has quit",
  claude_missing: "Claude Code was not found",
  claude_too_old: "Claude Code is too old",
  signed_out: "Claude Code is not signed in",
  model_failed: "The model did not answer",
  context_full: "The conversation is too long",
  hooks_bypassed: "Claude Code was stopped: it acted without asking",
  timeout: "Claude Code did not respond",
  policy: "There is a problem with policy.toml",
  store: "The history could not be read or saved",
  internal: "Something went wrong in Countersign",
};

const REMEDIES: Partial<Record<ErrorCode, [advice: string | false, command: string]>> = {
  claude_missing: [
    "Install it in a terminal. If you have it already, set “claude” to its path in policy.toml.",
    "npm install -g @anthropic-ai/claude-code",
  ],
  claude_too_old: ["Update it in a terminal.", "claude update"],
  signed_out: [false, "claude auth login"],
};

function callout(tone: "error" | "warning" | "info", ...children: Child[]): HTMLElement {
  return el("div", `callout ${tone}`, icon(tone), el("div", {}, ...children));
}

/** Runs one of the page's own slash commands. */
function commandButton(label: string, command: string): HTMLElement {
  return el("button", { type: "button", class: "button", "data-command": command }, label);
}

function keepButtons(names: string[], send: Send, then?: () => void): HTMLElement[] {
  return names.map((name) => {
    const offer = button(`Keep ${name}`, () => {
      send({ type: "keep_env", name });
      offer.disabled = true;
      then?.();
    });
    return offer;
  });
}

export function keepOffers(names: string[], send: Send): Child {
  if (names.length === 0) return false;
  const advice = "Variables that look like secrets are withheld from Claude Code. If it needs one, keep it:";
  return el("div", {}, el("p", {}, advice), el("div", "buttons", ...keepButtons(names, send)));
}

function remedy([advice, command]: [string | false, string], ...buttons: Child[]): HTMLElement {
  return el(
    "div",
    {},
    advice && el("p", {}, advice),
    el(
      "div",
      "code-block",
      el("pre", {}, command),
      copyButton("Copy the command", () => command),
    ),
    el("div", "buttons", ...buttons),
  );
}

function compactOffer(send: Send): HTMLElement {
  const offer = button("Compact it", () => {
    send({ type: "prompt", text: "/compact" });
    offer.disabled = true;
  });
  return el("div", "buttons", offer);
}

/** `canRetry` says whether a turn has failed that the core can run again. */
export function errorEntry(
  { code, message, withheld = [] }: MessageOf<"error">,
  send: Send,
  canRetry = () => false,
): HTMLElement {
  // If the cause remains, the core reports it anew.
  const tryAgain = () => {
    send({ type: canRetry() ? "retry" : "resume" });
    entry.hidden = true;
  };
  const signIn = [commandButton("Sign in", "login"), ...keepButtons(withheld, send, () => (entry.hidden = !canRetry()))];
  const known = REMEDIES[code];
  const entry = callout(
    "error",
    el("strong", {}, TITLES[code]),
    el("p", "message", ...(message.length > LONGEST_SENTENCE ? [portioned(message)] : withCode(message))),
    known && remedy(known, ...(code === "signed_out" ? signIn : []), button("Try again", tryAgain)),
    code === "context_full" && compactOffer(send),
    code !== "signed_out" && keepOffers(withheld, send),
  );
  entry.dataset.error = code;
  return entry;
}

function noticeText(code: MessageOf<"notice">["code"], message: string): HTMLElement {
  if (code === "mismatch") return el("pre", "message", portioned(message, revealed));
  return code === "settings" ? el("p", "message", ...withCode(message)) : el("p", "message", portioned(message));
}

export function noticeEntry({ code, message, withheld = [] }: MessageOf<"notice">, send: Send): HTMLElement {
  const isRunaway = code === "repetition" || code === "failures";
  const entry = callout(
    code === "info" ? "info" : "warning",
    code === "mismatch" && el("strong", {}, "A file does not hold what you approved"),
    noticeText(code, message),
    isRunaway &&
      el(
        "div",
        "buttons while-working",
        button("Stop", () => send({ type: "interrupt" })),
      ),
    keepOffers(withheld, send),
    code === "mcp_failed" && el("div", "buttons", commandButton("Show the servers", "mcp")),
  );
  entry.dataset.notice = code;
  return entry;
}
