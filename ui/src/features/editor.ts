// What an IDE knows: the open file and its selection, and where symbols are defined.

import type { Page } from "../page";
import type { EditorContext, SymbolLink } from "../protocol";
import { el, fill, iconButton } from "../view/dom";
import { icon } from "../view/icons";
import { asLink, baseName } from "../view/links";
import { revealed } from "../view/text";

/** As many as the core looks up at once. */
const MOST_SYMBOLS = 200;
const LONGEST_SYMBOL = 200;

/** A chip for what goes with the next prompt. */
export function editorContext(page: Page): void {
  const strip = el("div", "editor-context");
  const remove = () => {
    page.send({ type: "editor_context" });
    page.composer.focus();
  };
  const chip = ({ path = "", line, end_line: last }: EditorContext) => {
    const lines = line === undefined ? "" : line === last ? `line ${line}` : `lines ${line}–${last ?? line}`;
    const told = lines ? `Claude gets ${lines} of ${page.relative(path)}` : `Claude is told that ${page.relative(path)} is open`;
    return el(
      "div",
      { class: "chip", title: `With your next prompt, ${told}` },
      icon("file"),
      el("span", "chip-name", revealed(baseName(path))),
      el("span", "chip-note", lines || "open"),
      iconButton("close", `Leave ${baseName(path)} out of the prompt`, remove),
    );
  };
  let shown: string | undefined;
  page.on("state", ({ editor_context: context }) => {
    // Drawn anew, the chip would lose the focus at each change of the state.
    if (JSON.stringify(context) === shown) return;
    shown = JSON.stringify(context);
    fill(strip, context && chip(context));
  });
  page.composer.element.querySelector("textarea")?.before(strip);
}

/** Makes inline code a link, where the core says that it names one definition. */
export function symbolLinks(page: Page): void {
  const asked = new WeakSet<Element>();
  let hasEditor = false;
  let isDue = false;
  const unlinked = () =>
    [...page.transcript.feed.element.querySelectorAll(".reply code:not(pre *, a *)")].filter(
      (code) => code.childElementCount === 0 && code.textContent.length <= LONGEST_SYMBOL,
    );
  const anchor = ({ text, target, path }: SymbolLink) => {
    const link = asLink(el("a", { "data-link": target }, text));
    link.title = `Defined in ${page.relative(path)}`;
    return link;
  };

  page.on("host", ({ diff_viewer }) => (hasEditor = diff_viewer));
  page.on("text", ({ done }) => (isDue ||= done));
  page.afterBatch(() => {
    if (!isDue || !hasEditor) return;
    isDue = false;
    const fresh = unlinked().filter((code) => !asked.has(code));
    for (const code of fresh) asked.add(code);
    const newestFirst = new Set(fresh.map((code) => code.textContent).reverse());
    if (newestFirst.size > 0) page.send({ type: "link_symbols", texts: [...newestFirst].slice(0, MOST_SYMBOLS) });
  });
  page.on("symbol_links", ({ links }) => {
    const byText = new Map(links.map((link) => [link.text, link]));
    for (const code of unlinked()) {
      const link = byText.get(code.textContent);
      if (link) fill(code, anchor(link));
    }
  });
}
