// The saved approvals, each of which can be revoked.

import type { Send } from "../bridge";
import type { Grant, Scope } from "../protocol";
import { el, fill, textButton } from "../view/dom";
import { rulesInWords } from "../view/rules";
import { revealed } from "../view/text";
import { emptyNote, type Panel } from "./panels";

const HEADINGS: [Scope, string][] = [
  ["everywhere", "In every project"],
  ["project", "In this project"],
  ["conversation", "In this conversation"],
];

export class GrantsPanel implements Panel {
  readonly title = "Saved approvals";
  readonly icon = "key";
  readonly element = el("div", { tabindex: -1 });
  readonly #send: Send;
  readonly #relative: (path: string) => string;

  constructor(send: Send, relative: (path: string) => string) {
    this.#send = send;
    this.#relative = relative;
  }

  load(): void {
    this.#send({ type: "list_grants" });
  }

  show(grants: Grant[]): void {
    if (grants.length === 0) return fill(this.element, emptyNote("None yet. “Always” on a card saves one."));
    const groups = HEADINGS.flatMap(([scope, heading]) => {
      const rows = grants.filter((grant) => grant.scope === scope).map((grant) => this.#row(grant));
      return rows.length > 0 ? [el("h3", {}, heading), el("ul", "listing", ...rows)] : [];
    });
    fill(this.element, el("p", "muted", "These pass without asking, unless they look risky."), ...groups);
  }

  #row({ rule, scope, words }: Grant): HTMLElement {
    const revoke = () => {
      this.#send({ type: "revoke", rule, scope });
      this.element.focus();
    };
    return el(
      "li",
      {},
      el("div", "grant", rulesInWords(this.#relative, words), el("code", "muted", revealed(rule))),
      textButton("Revoke", revoke, { "aria-label": `Revoke ${rule}` }),
    );
  }
}
