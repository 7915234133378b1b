// Shows untrusted plain text so that nothing in it can hide.

import { el, textButton } from "./dom";

/** These have an effect that shows: the selector of a picture's or a keycap's style, and the joiner of two pictures. */
const IN_EMOJI = [
  /(?<=\p{Extended_Pictographic})(?:\ufe0e|\ufe0f)/u,
  /(?<=[#*0-9])\ufe0f\u20e3/u,
  /(?<=\p{Extended_Pictographic}(?:\ufe0f|\p{Emoji_Modifier})?)\u200d\p{Extended_Pictographic}/u,
].map(({ source }) => source);
const UNSEEN = /[\p{Cc}\p{Cf}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]/u.source;

/** Characters that draw nothing, pass for a space, or reorder their neighbours. */
export const INVISIBLE = new RegExp(`(?![\\t\\n ])(?=${UNSEEN})(?!${IN_EMOJI.join("|")})[^]`, "u");
const INVISIBLE_RUN = new RegExp(`(${INVISIBLE.source})\\1{0,999}`, "gu");

export function invisibleBadge(code: number, times = 1): HTMLElement {
  const name = `U+${code.toString(16).toUpperCase().padStart(4, "0")}`;
  return el("span", { class: "invisible", title: "An invisible character" }, times > 1 ? `${name}×${times}` : name);
}

/** The text, with each invisible character replaced by its code point. */
export function revealed(text: string): DocumentFragment {
  const fragment = new DocumentFragment();
  let shown = 0;
  for (const { 0: run, 1: character = "", index } of text.matchAll(INVISIBLE_RUN)) {
    fragment.append(text.slice(shown, index), invisibleBadge(run.codePointAt(0) ?? 0, run.length / character.length));
    shown = index + run.length;
  }
  fragment.append(text.slice(shown));
  return fragment;
}

/** Text that is cut where the row ends. Its tooltip has all of it. */
export function oneLine(text: string, classes = "what"): HTMLElement {
  return el("span", { class: classes, title: text }, revealed(text));
}

/** Text addressed as the core does, by UTF-8 bytes. */
export class Utf8Text {
  readonly #bytes: Uint8Array;
  readonly #decoder = new TextDecoder("utf-8", { ignoreBOM: true });

  constructor(text: string) {
    this.#bytes = new TextEncoder().encode(text);
  }

  slice(start: number, end?: number): string {
    return this.#decoder.decode(this.#bytes.subarray(start, end));
  }
}

const PORTION = 20_000;

/** Text of any length. Laying out megabytes at once would freeze the page, so the rest comes on request. */
export function portioned(text: string, draw: (part: string) => Node | string = (part) => part): DocumentFragment {
  const fragment = new DocumentFragment();
  let shown = 0;
  const showMore = () => {
    let end = Math.min(text.length, shown + PORTION * (shown ? 10 : 1));
    if ((text.codePointAt(end - 1) ?? 0) > 0xffff) end += 1;
    more.before(draw(text.slice(shown, end)));
    shown = end;
    more.textContent = `Show more (${count(text.length - shown, "character")} left)`;
    if (shown === text.length) more.remove();
  };
  const more = textButton("", showMore, { class: "text-button more" });
  fragment.append(more);
  showMore();
  return fragment;
}

export function count(number: number, noun: string): string {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

export function shortened(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length)}…` : text;
}

/** The core puts a command's words and a rule between backticks. */
export function withCode(sentence: string): Node[] {
  return sentence.split(/`([^`]+)`/).map((part, index) => (index % 2 ? el("code", {}, revealed(part)) : revealed(part)));
}

/** The sentence, with each path that starts a word made relative. */
export function withinProject(sentence: string, relative: (path: string) => string): string {
  return sentence.replace(/[^\s`“(]+/g, (word) => relative(word) || word);
}

/** A library's error is a fragment, as is usual in a terminal. A first word that is a name keeps its case. */
export function asSentence(message: string): string {
  const capitalized = message.trim().replace(/^[a-z]+(?=[ ,])/, (word) => word.charAt(0).toUpperCase() + word.slice(1));
  return /^[^\n]*[\w)`”]$/.test(capitalized) ? `${capitalized}.` : capitalized;
}
