// The sandbox's first words in a project: what it will keep from commands there, each with its switch.

import type { Send } from "../bridge";
import type { Grant, SandboxChoice } from "../protocol";
import { el } from "../view/dom";
import { icon } from "../view/icons";
import { revealed } from "../view/text";

const MEANING = " They change this project only as the mode allows, cannot read your home or your secrets, and ask before they use the network.";

export class IntroductionEntry {
  readonly element: HTMLElement;
  readonly words = "Commands run in a sandbox.";
  readonly #boxes = new Map<HTMLInputElement, string[]>();

  constructor(choices: SandboxChoice[], send: Send) {
    const rows = choices.map(({ message, label, rules }) => {
      const box = el("input", { type: "checkbox", role: "switch" });
      box.addEventListener("change", () => {
        if (box.checked) return send({ type: "choose_for_sandbox", rules });
        for (const rule of rules) send({ type: "revoke", rule, scope: "project" });
      });
      this.#boxes.set(box, rules);
      return el("li", {}, el("p", {}, revealed(message)), el("label", {}, box, el("span", {}, revealed(label))));
    });
    const text = el("p", {}, el("strong", {}, this.words), MEANING);
    this.element = el("div", "callout info sandbox-introduction", icon("box"), el("div", {}, text, rows.length > 0 && el("ul", {}, ...rows)));
    this.element.toggleAttribute("data-preface", true);
  }

  granted(grants: Grant[]): void {
    for (const [box, rules] of this.#boxes) box.checked = rules.every((rule) => grants.some((grant) => grant.rule === rule));
  }
}
