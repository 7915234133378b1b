// The card of a project's agent settings.

import type { Card } from "../protocol";
import { icon } from "../view/icons";
import { projectSettings } from "../view/project-settings";
import { subjectBox, type CardContent, type CardContext } from "./content";

export function trustContent(card: Card, { relative }: CardContext): CardContent {
  return {
    icon: icon("shield"),
    title: "Trust this project's agent settings?",
    subject: subjectBox(projectSettings(card.settings ?? [], relative)),
    allowLabel: "Trust",
    refuseLabel: "Go on without them",
    takesNoNote: true,
  };
}
