// An edit as it landed, in a few lines under its row.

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
}

export function patchCounts({ created, added, removed }: Patch): Child[] {
  return [
    created && el("span", {}, "new"),
    added > 0 && el("span", "good", `+${added}`),
    removed > 0 && el("span", "bad", `−${removed}`),
  ];
}

/** The changed lines, each with its neighbours. */
function linesOf({ line, lines }: PatchHunk): Line[] {
  const isChanged = (index: number) => /^[+-]/.test(lines[index] ?? "");
  const isKept = (index: number) => index >= 0 && [index - 1, index, index + 1].some(isChanged);
  let next = line;
  return lines.flatMap((text, index) => {
    const number = text.startsWith("-") ? next : next++;
    const each = { sign: text.charAt(0), text: text.slice(1).trimEnd(), number, followsGap: !isKept(index - 1) };
    return isKept(index) ? [each] : [];
  });
}

/** The panel is narrow, so the indentation that all lines share is left out. */
function sharedIndent(lines: Line[]): number {
  return Math.min(...lines.filter(({ text }) => text !== "").map(({ text }) => text.search(/[^ \t]|$/)));
}

export function patchView(patch: Patch, path: string): Child {
  const lines = patch.hunks.flatMap(linesOf);
  if (lines.length === 0) return false;
  const indent = sharedIndent(lines);
  const draw = ({ sign, text, number, followsGap }: Line) => {
    const gutter = followsGap ? fileLink(path, String(number)) : el("span", {}, sign !== "-" && String(number));
    if (followsGap) {
      gutter.dataset.link = `${gutter.dataset.link ?? ""}:${number}`;
      asLink(gutter);
    }
    const tag = sign === "+" ? "ins" : sign === "-" ? "del" : "div";
    const words = el("code", {}, revealed(text.slice(indent)));
    return el(tag, followsGap ? "line after-gap" : "line", gutter, el("span", "sign", sign), words);
  };
  const view = el("div", "patch");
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
