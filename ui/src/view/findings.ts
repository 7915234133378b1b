// The guard's findings, as a card and a decision show them.

import type { Category, Finding } from "../protocol";
import { el } from "./dom";
import { revealed, shortened, type Utf8Text } from "./text";

export const CATEGORY_NAMES: Record<Category, string> = {
  credential: "Credential",
  dangerous: "Dangerous",
  destructive: "Destructive",
  foreign: "Not your files",
  outside: "Outside the project",
  config: "Configuration",
  network: "Network",
  self: "Countersign's data",
  unreadable: "Cannot be checked",
  loop: "Repeated call",
  rule: "Your rule",
};

/** Given the `command`, each finding quotes its part, which may be far from view in the command itself. */
export function findingList(findings: Finding[], command?: Utf8Text): HTMLElement | undefined {
  if (findings.length === 0) return undefined;
  const items = findings.map(({ category, message, rule, span }) =>
    el(
      "li",
      {},
      el("span", { class: "tag warning", title: `Rule ${rule}` }, CATEGORY_NAMES[category]),
      " ",
      revealed(message),
      command && span && el("code", "quote", revealed(shortened(command.slice(span.start, span.end), 200))),
    ),
  );
  return el("ul", "findings", ...items);
}
