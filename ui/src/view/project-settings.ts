// What a project's agent settings would run, read or change, file by file.

import type { ProjectSetting } from "../protocol";
import { el } from "./dom";
import { fileLink } from "./links";
import { revealed } from "./text";

export function projectSettings(settings: ProjectSetting[], relative: (path: string) => string): HTMLElement {
  const items = settings.map(({ path, label, detail, meaning }, index) =>
    el(
      "li",
      {},
      path !== settings[index - 1]?.path && el("div", "setting-file", fileLink(path, relative(path))),
      el("strong", {}, revealed(label)),
      meaning !== undefined && el("p", "muted", meaning),
      !!detail && el("pre", "command", revealed(detail)),
    ),
  );
  return el("ul", "settings", ...items);
}
