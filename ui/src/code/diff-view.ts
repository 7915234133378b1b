// Two versions of a text: side by side where there is room, else unified. The later one may be editable.

import { history, historyField } from "@codemirror/commands";
import { getChunks, MergeView, unifiedMergeView, type Chunk } from "@codemirror/merge";
import { EditorState, Text, type Extension } from "@codemirror/state";
import { EditorView, lineNumbers } from "@codemirror/view";

import type { Indent } from "../protocol";
import { dropFurtherClicks } from "../view/clicks";
import { el, iconButton } from "../view/dom";
import { changesBetween } from "./changes";
import { editing, indentation } from "./editing";
import { faithful } from "./faithful";
import { languageOfFile } from "./languages";
import { currentPlace, isVisible, placeOf, returnTo } from "./place";
import { earlierLineAt } from "./pointed-lines";
import { codeSheet } from "./sheet";

const SIDE_BY_SIDE_FROM_PX = 820;
const COMPARISON = { diffConfig: { override: changesBetween }, gutter: false };
const FOLDING = { margin: 3, minSize: 4 };

type SideName = "before" | "after";

/** Lines of one side, numbered as in its file. */
export interface Lines {
  side: SideName;
  first: number;
  last: number;
  text: string;
}

export interface DiffOptions {
  path: string;
  /** Names the language, where `path` does not. */
  extension?: string;
  before: string;
  after: string;
  /** Makes `after` editable. Called once the diff is drawn, and after each edit. */
  onChange?: () => void;
  /** Called before `onChange`, with a function from a line's number before the edit to its number after it. */
  onMove?: (moved: (line: number) => number) => void;
  indent?: Indent | null;
  /** Called at a click on a line's number. */
  onComment?: (lines: Lines) => void;
  /** For an excerpt: the numbers of its first lines. */
  firstLines?: { before: number; after: number };
}

const documentOf = (text: string): Text => Text.of(text.split("\n"));

/** Where a hunk first differs, which may be far into a long line. */
const startOf = ({ fromB, changes }: Chunk, text: Text): number =>
  Math.min(fromB + (changes[0]?.fromB ?? 0), text.length);

export class DiffView {
  readonly element = el("div", "diff");
  readonly #root = this.element.attachShadow({ mode: "open" });
  readonly #frame = el("div", { id: "frame" });
  readonly #resizes = new ResizeObserver(([entry]) => this.#fit(entry?.contentRect.width ?? 0));
  readonly #options: DiffOptions;
  readonly #before: Text;
  #after: Text;
  #folding: typeof FOLDING | undefined;
  #view: MergeView | EditorView | undefined;
  readonly #indentation: Extension;
  /** Until then, the next change is the first. */
  #hasCursor = false;
  /** The user has moved the cursor themselves since the last step. */
  #isPlaced = false;
  /** The lines of `before` that the user has last clicked or dragged over, until they go back to the later side. */
  #pointed: { from: number; to: number } | undefined;

  /** Nothing is drawn until the element has a width. */
  constructor(options: DiffOptions) {
    this.#options = options;
    this.#before = documentOf(options.before);
    this.#after = documentOf(options.after);
    this.#folding = options.firstLines ? undefined : FOLDING;
    this.#indentation = options.onChange ? indentation(options.indent, options.before, options.after) : [];
    this.#frame.classList.toggle("commentable", options.onComment !== undefined);
    this.#frame.classList.toggle("created", options.before === "");
    this.#frame.classList.toggle("deleted", options.after === "" && !options.onChange);
    this.#root.adoptedStyleSheets = [codeSheet];
    this.#root.append(this.#frame);
    this.#resizes.observe(this.element);
    if (options.onComment) this.#followPointer();
  }

  get text(): string {
    return this.#after.toString();
  }

  /** Replaces only what differs, so that folds and the cursor stay where they are. */
  set text(text: string) {
    const changes = changesBetween(this.text, text).map(({ fromA, toA, fromB, toB }) => {
      return { from: fromA, to: toA, insert: text.slice(fromB, toB) };
    });
    this.#after = documentOf(text);
    if (this.#editor) this.#editor.dispatch({ changes });
    else this.#options.onChange?.();
  }

  get hunks(): readonly Chunk[] {
    return (this.#editor && getChunks(this.#editor.state)?.chunks) ?? [];
  }

  /** Moves the cursor to the next or the previous hunk, round the ends, and gives its index. */
  step(direction: 1 | -1): number | undefined {
    const { hunks } = this;
    const editor = this.#editor;
    if (!editor || hunks.length === 0) return undefined;
    const start = (hunk: Chunk) => startOf(hunk, editor.state.doc);
    const head = this.#hasCursor ? editor.state.selection.main.head : -1;
    this.#hasCursor = true;
    this.#isPlaced = false;
    this.#pointed = undefined;
    const found =
      direction === 1
        ? hunks.findIndex((hunk) => start(hunk) > head)
        : hunks.findLastIndex((hunk) => start(hunk) < head);
    const index = found >= 0 ? found : direction === 1 ? 0 : hunks.length - 1;
    const anchor = hunks[index] ? start(hunks[index]) : 0;
    editor.dispatch({ selection: { anchor }, effects: EditorView.scrollIntoView(anchor, { y: "center" }) });
    return index;
  }

  /** Comments on the lines that the user is at, or on the first change. */
  comment(): void {
    const [editor, [first]] = [this.#editor, this.hunks];
    if (!editor) return;
    if (this.#pointed) return this.#commentOn("before", this.#pointed.from, this.#pointed.to);
    const { selection, doc } = editor.state;
    const position = this.#hasCursor || !first ? selection.main.head : startOf(first, doc);
    // A change that only deletes has no line on the later side. Unless the user has put the cursor there, it is meant.
    const deletion = this.hunks.find((hunk) => hunk.fromB === hunk.toB && startOf(hunk, doc) === position);
    if (!deletion || this.#isPlaced) return this.#commentAt(editor, "after", position);
    this.#commentOn("before", this.#before.lineAt(deletion.fromA).number, this.#before.lineAt(deletion.endA).number);
  }

  /** Shows the whole text, or folds what is unchanged again. Says whether it is now whole. */
  toggleFolds(): boolean {
    this.#folding = this.#folding ? undefined : FOLDING;
    this.#draw();
    return !this.#folding;
  }

  destroy(): void {
    this.#resizes.disconnect();
    this.#view?.destroy();
  }

  get #editor(): EditorView | undefined {
    return this.#view instanceof MergeView ? this.#view.b : this.#view;
  }

  #fit(width: number): void {
    const isWide = width >= SIDE_BY_SIDE_FROM_PX && this.#before.length > 0 && this.#options.after !== "";
    const layout = isWide ? "side-by-side" : "unified";
    if (width === 0 || this.element.dataset.layout === layout) return;
    this.element.dataset.layout = layout;
    this.#draw();
  }

  #draw(): void {
    const earlier = this.#editor;
    const hadFocus = earlier?.hasFocus;
    const starts = this.hunks.map((hunk) => startOf(hunk, this.#after));
    const place = earlier && currentPlace(earlier, this.element, [earlier.state.selection.main.head, ...starts]);
    const after = {
      doc: this.#after,
      selection: earlier?.state.selection,
      extensions: [this.#side("after"), this.#options.onChange ? this.#editing(earlier?.state) : readOnly],
    };
    this.#view?.destroy();
    this.#view = this.element.dataset.layout === "unified" ? this.#unified(after) : this.#sideBySide(after);
    if (hadFocus) this.#editor?.focus();
    this.#options.onChange?.();
    if (!this.#editor || !this.#options.onChange) return;
    if (place) returnTo(this.#editor, this.element, place);
    else this.#showFirstChange(this.#editor);
  }

  #showFirstChange(editor: EditorView): void {
    const [first] = this.hunks;
    if (!first) return;
    const position = startOf(first, editor.state.doc);
    // Of a very long line, only the parts near the view and the cursor are drawn.
    editor.dispatch({ selection: { anchor: position } });
    requestAnimationFrame(() => {
      const box = this.element;
      if (editor !== this.#editor || isVisible(placeOf(editor, box, position), editor, box)) return;
      returnTo(editor, box, { position, offset: box.clientHeight / 2 });
    });
  }

  /** A position within the selection stands for all of its lines. */
  #commentAt({ state }: EditorView, side: SideName, position: number): void {
    const { from, to, empty } = state.selection.main;
    const selected = [state.doc.lineAt(from), state.doc.lineAt(empty ? to : to - 1)] as const;
    const line = state.doc.lineAt(position);
    const isSelected = selected[0].from <= line.from && line.from <= to;
    const [first, last] = isSelected ? selected : [line, line];
    this.#commentOn(side, first.number, last.number);
  }

  #commentOn(side: SideName, one: number, other: number): void {
    const doc = side === "before" ? this.#before : this.#after;
    const [first, last] = [doc.line(Math.min(one, other)), doc.line(Math.max(one, other))];
    this.#options.onComment?.({
      side,
      first: this.#numberOf(side, first.number),
      last: this.#numberOf(side, last.number),
      text: doc.sliceString(first.from, last.to),
    });
  }

  #followPointer(): void {
    const lineAt = (event: MouseEvent) => this.#view && earlierLineAt(this.#view, this.#before, event);
    const place = (line: number | undefined) => {
      this.#pointed = line === undefined ? undefined : { from: line, to: line };
      this.#isPlaced = line === undefined;
    };
    this.#frame.addEventListener("keydown", ({ key }) => /^(F7|Escape|Tab|Shift)$/.test(key) || place(undefined));
    this.#frame.addEventListener("pointerdown", (event) => {
      const isControl = event.target instanceof Element && event.target.closest("button, .cm-collapsedLines");
      place(isControl ? undefined : lineAt(event));
    });
    this.#frame.addEventListener("pointerup", (event) => {
      if (this.#pointed) this.#pointed.to = lineAt(event) ?? this.#pointed.to;
    });
    // In the unified layout a deleted line has no number, so the gutter beside it stands for one.
    const beside = (event: MouseEvent) => {
      const isGutter = event.target instanceof Element && event.target.closest(".cm-gutters");
      const line = isGutter && this.#view instanceof EditorView ? lineAt(event) : undefined;
      if (line === undefined) return;
      event.stopPropagation();
      this.#commentOn("before", line, line);
    };
    this.#frame.addEventListener("click", beside, { capture: true });
  }

  #numberOf(side: SideName, line: number): number {
    return line + (this.#options.firstLines?.[side] ?? 1) - 1;
  }

  #sideBySide(after: Side): MergeView {
    return new MergeView({
      ...COMPARISON,
      a: { doc: this.#before, extensions: [this.#side("before"), readOnly] },
      b: after,
      collapseUnchanged: this.#folding,
      revertControls: this.#options.onChange && "a-to-b",
      renderRevertControl: revertButton,
      parent: this.#frame,
      root: this.#root,
    });
  }

  #unified(after: Side): EditorView {
    const control = (type: string, revert: (event: MouseEvent) => void) => {
      if (type === "accept") return el("span");
      const element = revertButton();
      element.addEventListener("mousedown", revert);
      return element;
    };
    const merge = unifiedMergeView({
      ...COMPARISON,
      original: this.#before,
      collapseUnchanged: this.#folding,
      mergeControls: this.#options.onChange ? control : false,
    });
    return new EditorView({ ...after, extensions: [after.extensions, merge], parent: this.#frame, root: this.#root });
  }

  #side(side: SideName): Extension {
    const { path, extension } = this.#options;
    const click = (view: EditorView, { from }: { from: number }, { target }: Event) => {
      const isNumber = target instanceof Element && target.matches(".cm-gutterElement:not(:empty)");
      if (isNumber) this.#commentAt(view, side, from);
      return isNumber;
    };
    return [
      faithful(`${path}, ${side} the change`, languageOfFile(extension ?? path)),
      this.#indentation,
      lineNumbers({ formatNumber: (line) => String(this.#numberOf(side, line)), domEventHandlers: { click } }),
    ];
  }

  #editing(earlier: EditorState | undefined): Extension {
    return [
      history(),
      earlier ? historyField.init(() => earlier.field(historyField)) : [],
      editing,
      EditorView.updateListener.of(({ docChanged, changes, startState, state, view }) => {
        this.#hasCursor ||= view.hasFocus;
        if (!docChanged) return;
        this.#after = state.doc;
        this.#options.onMove?.((number) => {
          const { from, text } = startState.doc.line(Math.min(number, startState.doc.lines));
          return state.doc.lineAt(changes.mapPos(from + text.search(/\S|$/), 1)).number;
        });
        this.#options.onChange?.();
      }),
    ];
  }
}

interface Side {
  doc: Text;
  extensions: Extension;
}

const readOnly = [EditorState.readOnly.of(true), EditorView.editable.of(false)];

/** The merge view listens for `mousedown` alone, which a keyboard does not send. */
function revertButton(): HTMLElement {
  const element = iconButton("undo", "Revert this change", () => undefined, { class: "revert" });
  element.addEventListener("mousedown", dropFurtherClicks);
  element.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    if (event.repeat) return;
    // The button goes with its hunk, and the keyboard's place should not.
    const root = element.getRootNode();
    if (root instanceof ShadowRoot) root.host.closest<HTMLElement>("[tabindex]")?.focus();
    element.dispatchEvent(new MouseEvent("mousedown", { bubbles: true }));
  });
  return element;
}
