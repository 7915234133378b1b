// Claude Code's own sign-in, started from here.

import type { Send } from "../bridge";
import type { SignIn } from "../protocol";
import { button, el, fill, type Child } from "../view/dom";
import { asLink } from "../view/links";
import { withCode } from "../view/text";
import type { Panel } from "./panels";

const link = (url: string, words: string) => asLink(el("a", { "data-link": url }, words));

export class SignInPanel implements Panel {
  readonly title = "Sign in to Claude";
  readonly icon = "agent";
  readonly element = el("div", { class: "sign-in", tabindex: -1 });
  readonly #send: Send;
  #progress: SignIn | undefined;
  isSupported = true;

  constructor(send: Send) {
    this.#send = send;
  }

  load(): void {
    this.show(this.#progress?.step === "waiting" ? this.#progress : undefined);
  }

  show(progress: SignIn | undefined): void {
    this.#progress = progress;
    const hadFocus = this.element.contains(document.activeElement);
    fill(this.element, ...(progress?.step === "waiting" ? this.#waiting(progress) : this.#choices(progress)));
    if (hadFocus) this.element.focus();
  }

  #choices(last: SignIn | undefined): Child[] {
    if (!this.isSupported) {
      return [el("p", {}, ...withCode("This Claude Code cannot sign in from here. Run `claude auth login` in a terminal."))];
    }
    const subscription = button("Claude subscription", () => this.#send({ type: "sign_in" }), {
      class: "button primary",
    });
    const account = button("Console account", () => this.#send({ type: "sign_in", console: true }));
    return [
      last?.step === "failed" && el("p", { class: "bad", role: "alert" }, `The sign-in failed: ${last.cause}`),
      el("p", {}, "You sign in with your browser. Claude Code keeps the credentials, and Countersign stores nothing."),
      el("div", "buttons", subscription, account),
    ];
  }

  #waiting({ url, code_url: codeUrl }: Extract<SignIn, { step: "waiting" }>): Child[] {
    const field = el("input", { type: "password", autocomplete: "off", placeholder: "Code", "aria-label": "Code" });
    const pass = () => {
      if (field.value.trim()) this.#send({ type: "sign_in_code", code: field.value });
      field.value = "";
    };
    field.addEventListener("keydown", ({ key }) => key === "Enter" && pass());
    return [
      el("p", "sign-in-wait", el("span", "spinner"), el("span", {}, "Waiting for your browser. ", link(url, "Open it again"))),
      el("p", "muted", "If your browser is on another machine, ", link(codeUrl, "get a code"), " and paste it here."),
      el("div", "buttons", field, button("Send", pass), button("Back", () => this.show(undefined))),
    ];
  }
}
