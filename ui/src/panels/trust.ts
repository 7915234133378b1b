// Whether the project is trusted, and the rules that hold in it, each with its source.

import type { Send } from "../bridge";
import type { Decision, ListedRule, MessageOf, ProjectTrust } from "../protocol";
import { button, el, fill, type Child } from "../view/dom";
import { icon } from "../view/icons";
import { projectSettings } from "../view/project-settings";
import { revealed, withCode } from "../view/text";
import type { Panel } from "./panels";

const HEADINGS: [Decision, string][] = [
  ["deny", "Always refused"],
  ["ask", "Always asked about"],
  ["allow", "Allowed without asking"],
];

export class TrustPanel implements Panel {
  readonly title = "Rules and trust";
  readonly icon = "shield";
  readonly #standing = el("div");
  readonly #contents = el("div");
  readonly element = el("div", { class: "trust-panel", tabindex: -1 }, this.#standing, this.#contents);
  readonly #send: Send;
  readonly #relative: (path: string) => string;

  constructor(send: Send, relative: (path: string) => string) {
    this.#send = send;
    this.#relative = relative;
    this.showStanding(undefined);
  }

  load(): void {
    this.#send({ type: "list_settings" });
  }

  showStanding(trust: ProjectTrust | undefined): void {
    if (trust === undefined) {
      return fill(this.#standing, el("p", "muted", "This project has no agent settings that need your trust."));
    }
    const isTrusted = trust === "trusted";
    const words = isTrusted
      ? "You trust this project’s agent settings. If they change, you are asked again."
      : "This project is not trusted. Its hooks, skills, servers and allow rules are off; its deny and ask rules still apply.";
    const change = () => {
      this.#send({ type: "set_trust", trusted: !isTrusted });
      this.element.focus();
    };
    const label = isTrusted ? "Withdraw trust" : "Review and trust…";
    fill(this.#standing, el("p", {}, words), el("div", "buttons", button(label, change)));
  }

  show({ settings, rules, warnings }: MessageOf<"settings">): void {
    const files = el(
      "details",
      {},
      el("summary", {}, "The project’s agent settings"),
      projectSettings(settings, this.#relative),
    );
    fill(
      this.#contents,
      settings.length > 0 && files,
      ...warnings.map((text) => el("div", "callout warning", icon("warning"), el("p", "message", ...withCode(this.#relative(text))))),
      ...HEADINGS.flatMap(([decision, heading]) => {
        return group(heading, rules.filter((rule) => rule.decision === decision));
      }),
      rules.length === 0 && el("p", "muted", "No rules. Write them in policy.toml or in Claude Code’s settings."),
    );
  }
}

function group(heading: string, rules: ListedRule[]): Child[] {
  const sources = [...new Set(rules.map(({ source }) => source))].flatMap((name) => {
    const rows = rules.filter(({ source }) => source === name).map(({ rule }) => el("li", {}, el("code", {}, revealed(rule))));
    return [el("p", "muted", `In ${name}`), el("ul", "rule-list", ...rows)];
  });
  return rules.length > 0 ? [el("h3", {}, heading), ...sources] : [];
}
