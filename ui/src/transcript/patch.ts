// An edit as it landed, in a few lines under its row.

import { presentableDiff } from "@codemirror/merge";

import type { Patch, PatchHunk } from "../protocol";
import { el, fill, textButton, type Child } from "../view/dom";
import { asLink, fileLink } from "../view/links";
import { count, revealed } from "../view/text";

const SHOWN_AT_FIRST = 8;

interface Line {
  sign: string;
  text: string;
  /** In the new file. A removed line has that of the line after it. */
  number: number;
  /** Lines are left out before it. */
  followsGap: boolean;
  /** The line that it replaced, or that replaced it. */
  counterpart?: Line;
}

export function patchCounts({ created, added, removed }: Patch): Child[] {
  return [
    created && el("span", {}, "new"),
    added > 0 && el("span", "good", `+${added}`),
    removed > 0 && el("span", "bad", `−${removed}`),
  ];
}

/** The changed lines, each with its neighbours unless they are blank. */
function linesOf({ line, lines }: PatchHunk): Line[] {
  const isChanged = (index: number) => /^[+-]/.test(lines[index] ?? "");
  const isKept = (index: number) => {
    const [before, after] = [isChanged(index - 1), isChanged(index + 1)];
    return isChanged(index) || (before && after) || ((before || after) && !!lines[index]?.trim());
  };
  let next = line;
  return lines.flatMap((text, index) => {
    const number = text.startsWith("-") ? next : next++;
    const each = { sign: text.charAt(0), text: text.slice(1).trimEnd(), number, followsGap: !isKept(index - 1) };
    return isKept(index) ? [each] : [];
  });
}

/** Where some lines gave way to as many others, each has a counterpart. */
function pair(lines: Line[]): void {
  const signs = lines.map(({ sign }) => sign).join("");
  for (const { 1: removed = "", 2: added = "", index } of signs.matchAll(/(-+)(\++)/g)) {
    if (removed.length !== added.length) continue;
    for (let at = index; at < index + removed.length; at++) {
      const [old, current] = [lines[at], lines[at + removed.length]];
      if (old && current) [old.counterpart, current.counterpart] = [current, old];
    }
  }
}

/** The line's text from `start` on, with what its counterpart lacks marked. */
function words({ text, sign, counterpart }: Line, start: number): HTMLElement {
  const code = el("code");
  const [before, after] = sign === "-" ? [text, counterpart?.text] : [counterpart?.text, text];
  const changes = before === undefined || after === undefined ? [] : presentableDiff(before, after, { scanLimit: 200 });
  let shown = start;
  for (const { fromA, toA, fromB, toB } of changes) {
    const [from, to] = sign === "-" ? [Math.max(fromA, shown), toA] : [Math.max(fromB, shown), toB];
    if (from >= to) continue;
    code.append(revealed(text.slice(shown, from)), el("span", "changed", revealed(text.slice(from, to))));
    shown = to;
  }
  code.append(revealed(text.slice(shown)));
  return code;
}

/** The panel is narrow, so the indentation that all lines share is left out. */
function sharedIndent(lines: Line[]): number {
  return Math.min(...lines.filter(({ text }) => text !== "").map(({ text }) => text.search(/[^ \t]|$/)));
}

function lineLink(path: string, number: number): HTMLElement {
  const link = fileLink(path, String(number));
  link.dataset.link = `${link.dataset.link ?? ""}:${number}`;
  return asLink(link);
}

/** Without `path`, as for a notebook's cell, the numbers are not those of a file. */
export function patchView(patch: Patch, path: string | undefined): Child {
  const lines = patch.hunks.flatMap(linesOf);
  if (lines.length === 0) return false;
  const indent = sharedIndent(lines);
  pair(lines);
  const draw = (line: Line) => {
    const { sign, number, followsGap } = line;
    const gutter = followsGap && path !== undefined ? lineLink(path, number) : el("span", {}, sign !== "-" && String(number));
    const tag = sign === "+" ? "ins" : sign === "-" ? "del" : "div";
    return el(tag, followsGap ? "line after-gap" : "line", gutter, el("span", "sign", sign), words(line, indent));
  };
  const view = el("div", patch.created ? "patch created" : "patch");
  const rest = patch.omitted > 0 && el("p", "muted", `${count(patch.omitted, "more line")} not shown`);
  const showAll = () => {
    view.classList.add("whole");
    fill(view, ...lines.map(draw), rest);
  };
  // The button takes a line itself.
  if (lines.length <= SHOWN_AT_FIRST + 1) {
    fill(view, ...lines.map(draw), rest);
  } else {
    const more = textButton(count(lines.length - SHOWN_AT_FIRST, "more line"), showAll, { class: "text-button more" });
    fill(view, ...lines.slice(0, SHOWN_AT_FIRST).map(draw), more);
  }
  return view;
}
