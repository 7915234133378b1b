// Slash commands: those that the page carries out itself, and their list together with `claude`'s.

import type { Command } from "../composer/completion";
import type { Page, PageCommand } from "../page";
import { HelpPanel } from "../panels/help";
import type { State } from "../protocol";

const namesOf = ({ name, aliases = [] }: Command) => [name, ...aliases];

function claudeCommands({ commands, aliases = {} }: State): Command[] {
  return commands.map(({ value: name, description }) => {
    return { name, description, aliases: Object.keys(aliases).filter((alias) => aliases[alias] === name) };
  });
}

export function commands(page: Page): void {
  const { composer } = page;
  const own = (name: string): PageCommand | undefined => page.commands.find((each) => namesOf(each).includes(name));
  const help = new HelpPanel(
    () => composer.completion.commands,
    (name) => {
      page.backToConversation();
      composer.insert(`/${name} `);
    },
  );
  page.addTool(help);
  page.commands.push({ name: "help", description: "Show the keys and commands", run: () => page.panels.open(help) });

  page.on("state", (state) => {
    const others = claudeCommands(state).filter(({ name }) => !own(name));
    composer.completion.commands = [...others, ...page.commands].sort((a, b) => a.name.localeCompare(b.name, "en"));
  });
  // A notice's button names the view that it leads to.
  document.addEventListener("click", ({ target }) => {
    if (target instanceof HTMLButtonElement) own(target.dataset.command ?? "")?.run("");
  });
  composer.intercept = (text) => {
    const [, name = "", rest = ""] = /^\/(\S+)\s*(.*)$/s.exec(text) ?? [];
    const command = own(name.toLowerCase());
    if (!command || (command.onlyBare && rest)) return false;
    command.run(rest);
    return true;
  };
}
