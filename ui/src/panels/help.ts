// The keys, and every slash command.

import type { Command } from "../composer/completion";
import { QUEUE_KEY } from "../composer/composer";
import { shortcutName } from "../shortcuts";
import { el, fill, textButton } from "../view/dom";
import type { Panel } from "./panels";

const KEYS: [keys: string, meaning: string][] = [
  ["Enter", "Send. While Claude works, it reads this after its current step"],
  [QUEUE_KEY, "Send when Claude has finished"],
  ["Shift+Enter", "New line"],
  ["Shift+Tab", "Next mode"],
  ["Esc", "Close what is open, or stop Claude"],
  ["↑ ↓", "Earlier prompts"],
  ["@", "Mention a file"],
  [shortcutName("allow"), "Allow the waiting card; of several, the outlined one"],
  [shortcutName("deny"), "Refuse that card"],
];

export class HelpPanel implements Panel {
  readonly title = "Keys and commands";
  readonly icon = "question";
  readonly element = el("div");
  readonly #commands: () => Command[];
  readonly #choose: (name: string) => void;

  constructor(commands: () => Command[], choose: (name: string) => void) {
    this.#commands = commands;
    this.#choose = choose;
  }

  load(): void {
    const keys = KEYS.flatMap(([key, meaning]) => [el("dt", {}, el("kbd", {}, key)), el("dd", {}, meaning)]);
    const commands = this.#commands().flatMap(({ name, description }) => {
      const insert = textButton(`/${name}`, () => this.#choose(name));
      return [el("dt", {}, insert), el("dd", {}, description)];
    });
    fill(this.element, el("dl", "help", ...keys), el("h3", {}, "Commands"), el("dl", "help", ...commands));
  }
}
