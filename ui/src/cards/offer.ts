// What “Always” would save, or why a card has no such button.

import type { Card, Scope } from "../protocol";
import { el, select, textButton } from "../view/dom";
import { rulesInWords } from "../view/rules";
import { revealed } from "../view/text";
import type { Surroundings } from "./content";

const SCOPES: [Scope, string][] = [
  ["everywhere", "in every project"],
  ["project", "in this project"],
  ["conversation", "in this conversation"],
];

export class OfferLine {
  readonly element: HTMLElement | undefined;
  readonly #scope: HTMLSelectElement;

  constructor({ offer, no_offer }: Card, { relative }: Surroundings) {
    this.#scope = select("How long to allow it", SCOPES.slice(SCOPES.findIndex(([scope]) => scope === offer?.widest)));
    if (!offer) {
      this.element = no_offer ? el("p", "offer muted", "No “Always”. ", revealed(no_offer)) : undefined;
      return;
    }
    const words = rulesInWords(relative, offer.words);
    const rules = el("span", { class: "rules", hidden: true }, ...offer.rules.map((rule) => el("code", {}, revealed(rule))));
    const toggle = () => {
      rules.hidden = !rules.hidden;
      show.setAttribute("aria-expanded", String(!rules.hidden));
    };
    const show: HTMLElement = textButton(offer.rules.length > 1 ? "Rules" : "Rule", toggle, { "aria-expanded": "false" });
    this.element = el("p", "offer muted", "“Always” allows ", words, ", ", this.#scope, " ", show, rules);
  }

  get scope(): Scope {
    return this.#scope.value as Scope;
  }
}
