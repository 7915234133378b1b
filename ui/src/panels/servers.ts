// The MCP servers, each with its state, the cause, and what can be done about it.

import type { Send } from "../bridge";
import type { Server, ServerAction, ServerStatus } from "../protocol";
import { keepOffers } from "../transcript/notices";
import { el, fill, textButton, type Child } from "../view/dom";
import { asLink } from "../view/links";
import { count, revealed } from "../view/text";
import { emptyNote, type Panel } from "./panels";

const STATES: Record<ServerStatus, [words: string, actions: ServerAction[]]> = {
  connected: ["Connected", ["reconnect", "disable"]],
  starting: ["Starting…", []],
  failed: ["Failed", ["reconnect", "disable"]],
  signed_out: ["Needs sign-in", ["sign_in", "reconnect", "disable"]],
  disabled: ["Turned off", ["enable"]],
};

const ACTIONS: Record<ServerAction, string> = {
  reconnect: "Reconnect",
  enable: "Turn on",
  disable: "Turn off",
  sign_in: "Sign in",
};

/** The server chose this address, so its host is shown before anything opens. */
function signInLink(url: string): Child {
  let host;
  try {
    host = new URL(url).host;
  } catch {
    return el("p", "bad", "The server's address for signing in is not valid.");
  }
  const link = asLink(el("a", { "data-link": url }, `Sign in at ${host}`));
  return el("p", {}, link, el("span", "muted", " in your browser, then come back here."));
}

export class ServersPanel implements Panel {
  readonly title = "MCP servers";
  readonly icon = "plug";
  readonly element = el("div", { tabindex: -1 });
  readonly #send: Send;
  #shown = "";
  canSignIn = true;

  constructor(send: Send) {
    this.#send = send;
  }

  load(): void {
    this.#send({ type: "list_servers" });
  }

  /** Redraws only after a change, so that a button keeps its focus. */
  show(servers: Server[]): void {
    const key = JSON.stringify([servers, this.canSignIn]);
    if (this.#shown === key) return;
    this.#shown = key;
    const none = emptyNote("There are none. Add one with “claude mcp add” in a terminal.");
    fill(this.element, servers.length > 0 ? el("ul", "servers", ...servers.map((each) => this.#row(each))) : none);
  }

  #row({ name, status, scope, tools, cause, withheld = [], sign_in_url: url }: Server): HTMLElement {
    const [words, actions] = STATES[status];
    const buttons = el("div", "server-actions");
    for (const action of actions.filter((each) => each !== "sign_in" || this.canSignIn)) {
      const act = () => {
        this.#send({ type: "manage_server", name, action });
        this.#shown = "";
        this.element.focus();
        fill(buttons, el("span", { class: "spinner", role: "img", "aria-label": "Working" }));
      };
      buttons.append(textButton(ACTIONS[action], act, { "aria-label": `${ACTIONS[action]}: ${name}` }));
    }
    const facts = [words, tools.length > 0 && count(tools.length, "tool"), scope].filter(Boolean).join(" · ");
    return el(
      "li",
      { "data-server": name, "data-status": status },
      el("div", "server-head", el("span", "dot"), el("strong", "gap", revealed(name)), buttons),
      el("p", { class: "muted", title: tools.join(", ") }, facts),
      cause !== undefined && el("p", "bad", revealed(cause)),
      status === "signed_out" && !this.canSignIn && el("p", {}, "Sign in with /mcp in Claude Code's own terminal."),
      url !== undefined && signInLink(url),
      keepOffers(withheld, this.#send),
    );
  }
}
