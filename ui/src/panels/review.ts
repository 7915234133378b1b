// All that was changed, file by file, to be marked as reviewed or undone. It follows the changes as they come.

import type { Send } from "../bridge";
import type { Conflict, Hunk, Review, ReviewFile } from "../protocol";
import { extentOf, pathsOf, touchesFiles, undoActions } from "../transcript/changes";
import { gitOutlook } from "../transcript/git-outlook";
import { confirmButton, el, fill, select, textButton } from "../view/dom";
import { icon } from "../view/icons";
import { lineCounts, sum } from "../view/lines";
import { count } from "../view/text";
import { conflictView } from "./conflict";
import { emptyNote, type Panel } from "./panels";
import type { ReviewComments } from "./review-comments";
import { FileSection, type FileActions, type Listed } from "./review-file";
import type { Scope } from "./review-scopes";

const OPEN_AT_FIRST = 5;
const FILES_AT_ONCE = 100;
/** For more files than this, hunks are fetched as each is opened. */
const FEW_FILES = 20;

export class ReviewPanel implements Panel {
  readonly title = "Review changes";
  readonly icon = "diff";
  readonly #picker = el("div", "review-picker");
  readonly #tally = el("span", "what muted");
  readonly #undoAll = el("span", "change-action");
  readonly #bar = el("div", "review-bar", this.#tally, this.#undoAll);
  readonly #git = el("div");
  readonly #conflict = el("div");
  readonly #list = el("div");
  readonly #ignoredHeading = el("h3", "muted", "Ignored by git, so they need no review");
  readonly #end = el("div");
  readonly element = el("div", {}, this.#picker, this.#bar, this.#git, this.#conflict, this.#list, this.#end);
  readonly #files = new Map<string, Listed>();
  readonly #sections = new Map<string, FileSection>();
  /** By scope and file, the hunks that were sent last, whose lines the comments are on. They outlast a closed review. */
  readonly #numberings = new Map<string, Hunk[]>();
  readonly #actions: FileActions;
  readonly #scopes: () => Scope[];
  readonly #tray: ReviewComments;
  /** The key of the scope that the next `load` shows; by default, the latest turn that changed a file. */
  wanted: string | undefined;
  #scope: Scope | undefined;
  #limit = FILES_AT_ONCE;
  #clashes = new Set<string>();

  constructor(send: Send, relative: (path: string) => string, scopes: () => Scope[], tray: ReviewComments) {
    this.element.append(tray.element);
    this.#scopes = scopes;
    this.#tray = tray;
    this.#actions = {
      send,
      relative,
      comment: (path, lines) => tray.comments.beginOnLines(relative(path), lines),
      fetchHunks: (path) => send({ type: "review", ...this.#scope?.query, paths: [path] }),
      mark: ({ path, changes }, reviewed) =>
        send({ type: "mark_reviewed", ...this.#scope?.query, path, reviewed, shown: changes }),
    };
  }

  load(): void {
    const scopes = this.#scopes();
    const latest = scopes.findLast(({ query, changes }) => query.turn !== undefined && changes.some(touchesFiles)) ?? scopes.at(-1);
    this.#choose(scopes.find(({ key }) => key === this.wanted) ?? latest);
    this.wanted = undefined;
  }

  /** These files have been changed, undone or redone. */
  refresh(paths: string[]): void {
    const scope = this.#scopes().find(({ key }) => key === this.#scope?.key);
    if (!scope) return this.load();
    this.#scope = scope;
    this.#drawBar();
    if (paths.length > FILES_AT_ONCE) return this.#ask(scope);
    this.#actions.send({ type: "review", ...scope.query, paths, ...(paths.length > FEW_FILES && { outline: true }) });
  }

  showGit(): void {
    const scope = this.#scopes().find(({ key }) => key === this.#scope?.key);
    fill(this.#git, gitOutlook(scope?.git));
  }

  showConflict(conflict: Conflict | undefined): void {
    const { send, relative } = this.#actions;
    const view = conflict && el("div", "callout error", icon("error"), conflictView(conflict, relative, send));
    fill(this.#conflict, view);
    view?.scrollIntoView({ block: "nearest" });
    this.#clashes = new Set(conflict?.clashes.map(({ path }) => path));
    for (const [path, section] of this.#sections) section.hasConflict = this.#clashes.has(path);
  }

  show({ turn, changes = [], files, ignored = [], paths = [], outline = false }: Review): void {
    const query = this.#scope?.query;
    if (!query || turn !== (query.turn ?? 0) || changes.join() !== (query.changes ?? []).join()) return;
    const listed = (isIgnored: boolean) => (file: ReviewFile) => ({ ...file, isIgnored, isOutline: outline });
    const sent = [...files.map(listed(false)), ...ignored.map(listed(true))];
    const gone = new Set(paths.length > 0 ? paths : this.#files.keys());
    let isReordered = this.#files.size === 0;
    for (const file of sent) {
      const known = this.#files.get(file.path);
      isReordered ||= known?.isIgnored !== file.isIgnored || known.moved_to !== file.moved_to || known.generated !== file.generated;
      gone.delete(file.path);
      if (!outline) this.#moveComments(file);
      this.#files.set(file.path, file);
      this.#sections.get(file.path)?.update(file);
    }
    for (const path of gone) isReordered = this.#files.delete(path) || isReordered;
    if (isReordered) this.#drawList();
    this.#drawTally();
  }

  #moveComments({ path, hunks }: ReviewFile): void {
    const key = `${this.#scope?.key} ${path}`;
    const earlier = this.#numberings.get(key);
    if (earlier) this.#tray.comments.followFile(this.#actions.relative(path), earlier, hunks);
    this.#numberings.set(key, hunks);
  }

  #choose(scope: Scope | undefined): void {
    this.#scope = scope;
    this.#limit = FILES_AT_ONCE;
    this.#files.clear();
    if (this.#tray.comments.element.hidden) this.#numberings.clear();
    this.showConflict(undefined);
    this.#drawList();
    this.#drawBar();
    fill(this.#tally);
    fill(this.#end, !scope && emptyNote("Nothing has been changed in this conversation."));
    if (scope) this.#ask(scope);
  }

  #ask({ query, changes }: Scope): void {
    // A commit may also hold the changes of other conversations, whose size is not known here.
    const isSmall =
      (query.changes?.length ?? 0) <= changes.length && new Set(changes.flatMap(pathsOf)).size <= FEW_FILES;
    this.#actions.send({ type: "review", ...query, ...(!isSmall && { outline: true }) });
  }

  #drawBar(): void {
    const scope = this.#scope;
    this.showGit();
    this.#bar.hidden = this.#picker.hidden = !scope;
    if (!scope) return;
    const scopes = this.#scopes();
    const known = this.#picker.querySelector("select");
    if (known?.length !== scopes.length || known.value !== scope.key) {
      const picker = select("Changes of", scopes.map(({ key, label }) => [key, label]));
      picker.value = scope.key;
      picker.addEventListener("change", () => this.#choose(this.#scopes().find(({ key }) => key === picker.value)));
      fill(this.#picker, picker);
    }
    const { send } = this.#actions;
    const { undoLabel, query, changes } = scope;
    if (undoLabel === undefined) return fill(this.#undoAll);
    const button = confirmButton(undoLabel, "Undo every file?", () => send({ type: "undo", ...query }));
    fill(this.#undoAll, ...undoActions(extentOf(changes), button, () => send({ type: "redo", ...query })));
  }

  /** The old path of a move is shown with the new one. */
  #shownFiles(): Listed[] {
    return [...this.#files.values()].filter(({ moved_to }) => !moved_to);
  }

  #drawTally(): void {
    const files = this.#shownFiles().filter(({ isIgnored }) => !isIgnored);
    const reviewed = files.filter((file) => file.reviewed).length.toLocaleString("en");
    const words = files.length > 0 && `${reviewed} of ${count(files.length, "file")} reviewed `;
    fill(this.#tally, words, lineCounts(sum(files.map(({ lines }) => lines))));
  }

  #drawList(): void {
    const rank = ({ isIgnored, generated }: Listed) => (isIgnored ? 2 : generated ? 1 : 0);
    const all = this.#shownFiles().sort((a, b) => rank(a) - rank(b) || (a.path < b.path ? -1 : 1));
    const shown = new Map(all.slice(0, this.#limit).map((file) => [file.path, file]));
    for (const [path, section] of this.#sections) {
      if (shown.has(path)) continue;
      section.destroy();
      section.element.remove();
      this.#sections.delete(path);
    }
    const isAllReviewed = all.every(({ reviewed, isIgnored }) => reviewed || isIgnored);
    // In a long review, the list of files comes first.
    let mayOpen = all.length <= FEW_FILES ? OPEN_AT_FIRST : 0;
    const elements: HTMLElement[] = [];
    for (const file of shown.values()) {
      const isOpen = (!file.reviewed || isAllReviewed) && !file.undone && rank(file) === 0 && !isPlainMove(file);
      const section = this.#sections.get(file.path) ?? new FileSection(file, isOpen && mayOpen-- > 0, this.#actions);
      section.hasConflict = this.#clashes.has(file.path);
      this.#sections.set(file.path, section);
      if (file.isIgnored && !elements.includes(this.#ignoredHeading)) elements.push(this.#ignoredHeading);
      elements.push(section.element);
    }
    this.#ignoredHeading.remove();
    // What is in its place stays there, with its focus and its selection.
    for (const [index, element] of elements.entries()) {
      const present = this.#list.children[index];
      if (present !== element) this.#list.insertBefore(element, present ?? null);
    }
    const showMore = () => {
      this.#limit += FILES_AT_ONCE;
      this.#drawList();
    };
    const rest = all.length - shown.size;
    fill(
      this.#end,
      all.length === 0 && emptyNote("Every file is as it was."),
      rest > 0 && el("p", "more-rows", textButton(`Show more (${count(rest, "file")} left)`, showMore)),
    );
  }
}

function isPlainMove({ moved_from, lines }: ReviewFile): boolean {
  return moved_from !== undefined && !lines?.added && !lines?.removed;
}
