// The card of a connection that a command in the sandbox wants to make.

import { markedCommand } from "../code/command";
import type { Card } from "../protocol";
import { el } from "../view/dom";
import { icon } from "../view/icons";
import { fieldsOf, textOf } from "../view/input";
import { revealed } from "../view/text";
import { subjectBox, type CardContent } from "./content";

export function networkContent(card: Card): CardContent {
  const { host, port, command } = fieldsOf(card.input);
  const asker = textOf(command);
  return {
    icon: icon("web"),
    title: "Connect from the sandbox",
    subject: subjectBox(
      el("p", "destination", el("samp", {}, revealed(textOf(host) ?? "")), el("span", "muted", ` port ${Number(port)}`)),
      asker !== undefined && el("pre", "command", markedCommand(asker, "Bash", [], [])),
    ),
    remarks: [el("p", "muted", "The command can send there whatever it can read, which includes the project.")],
    allowLabel: "Allow",
    refuseLabel: "Refuse",
  };
}
