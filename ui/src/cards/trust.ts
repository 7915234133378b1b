// The card of a project's agent settings.

import type { Card } from "../protocol";
import { el } from "../view/dom";
import { icon } from "../view/icons";
import { fileLink } from "../view/links";
import { revealed } from "../view/text";
import { subjectBox, type CardContent, type CardContext } from "./content";

export function trustContent(card: Card, { relative }: CardContext): CardContent {
  const settings = (card.settings ?? []).map(({ path, label, detail }) =>
    el(
      "li",
      {},
      el("strong", {}, revealed(label)),
      fileLink(path, relative(path)),
      !!detail && el("pre", "command", revealed(detail)),
    ),
  );
  return {
    icon: icon("shield"),
    title: "Trust this project's agent settings?",
    subject: subjectBox(el("ul", "settings", ...settings)),
    allowLabel: "Trust",
    refuseLabel: "Go on without them",
    takesNoNote: true,
  };
}
