// One file of a review: its name and counts, its mark, and when it is opened its hunks.

import type { Send } from "../bridge";
import type { DiffView, Lines } from "../code/diff-view";
import { firstChangedLine, hunkDiff } from "../code/hunk";
import type { ChangeKind, Hunk, ReviewFile } from "../protocol";
import { undoActions } from "../transcript/changes";
import { button, confirmButton, el, fill, textButton } from "../view/dom";
import { icon } from "../view/icons";
import { lineCounts } from "../view/lines";
import { fileLink } from "../view/links";
import { count, revealed } from "../view/text";

const KINDS: Record<ChangeKind, string | undefined> = { created: "New", modified: undefined, deleted: "Deleted" };
/** Each hunk is an editor of its own, so a large file is drawn bit by bit. */
const HUNKS_AT_ONCE = 20;

export interface Listed extends ReviewFile {
  /** Its hunks have not been sent. */
  isOutline: boolean;
  isIgnored: boolean;
}

/** What a file asks of the review that it is in. */
export interface FileActions {
  send: Send;
  relative: (path: string) => string;
  fetchHunks(path: string): void;
  comment(path: string, lines: Lines): void;
  mark(file: ReviewFile, reviewed: boolean): void;
}

const contentOf = ({ changes, lines, extent }: ReviewFile) => JSON.stringify([changes, lines, extent]);

export class FileSection {
  readonly element = el("div", "review-file");
  readonly #name = el("div", "review-name");
  readonly #body = el("div");
  readonly #toggle = button("", () => this.#setOpen(!this.#isOpen), { class: "icon-button" });
  readonly #reviewed = el("input", { type: "checkbox" });
  readonly #undo = el("span", "change-action");
  readonly #actions: FileActions;
  #file: Listed;
  #diffs: DiffView[] = [];
  #isOpen = false;
  #hunksShown = HUNKS_AT_ONCE;
  /** It has changed again while the review was open. */
  #isUpdated = false;
  #hasConflict = false;

  constructor(file: Listed, isOpen: boolean, actions: FileActions) {
    const name = actions.relative(file.path);
    this.#file = file;
    this.#actions = actions;
    this.element.dataset.file = name;
    this.#toggle.append(icon("chevron"));
    this.#toggle.setAttribute("aria-label", `Changes of ${name}`);
    this.#reviewed.addEventListener("change", () => {
      this.#isUpdated = false;
      actions.mark(this.#file, this.#reviewed.checked);
      this.#setOpen(!this.#reviewed.checked);
    });
    const mark = !file.isIgnored && el("label", "choice", this.#reviewed, "Reviewed");
    const head = el("div", "review-head", this.#toggle, this.#name, el("div", "review-actions", this.#undo, mark));
    this.element.append(head, this.#body);
    this.#drawHead();
    this.#setOpen(isOpen);
  }

  set hasConflict(hasConflict: boolean) {
    if (hasConflict === this.#hasConflict) return;
    this.#hasConflict = hasConflict;
    this.#drawHead();
  }

  update(file: Listed): void {
    const earlier = this.#file;
    const isSame = contentOf(file) === contentOf(earlier);
    const hasGrown = file.changes.length > earlier.changes.length && !file.reviewed;
    this.#file = isSame && file.isOutline ? { ...earlier, reviewed: file.reviewed } : file;
    this.#isUpdated ||= hasGrown;
    this.#drawHead();
    const isRedrawn = !isSame || JSON.stringify(this.#file.hunks) !== JSON.stringify(earlier.hunks);
    if (isRedrawn || earlier.isOutline !== this.#file.isOutline) this.#setOpen(this.#isOpen || (hasGrown && earlier.reviewed));
  }

  destroy(): void {
    for (const diff of this.#diffs.splice(0)) diff.destroy();
  }

  #drawHead(): void {
    const { path, kind, moved_from, lines, changes, reviewed, extent, generated } = this.#file;
    const { send, relative } = this.#actions;
    const label = moved_from !== undefined && kind !== "deleted" ? "Moved" : KINDS[kind];
    fill(
      this.#name,
      moved_from !== undefined && el("span", "path muted", revealed(relative(moved_from)), " → "),
      kind === "deleted" ? el("span", "path", revealed(relative(path))) : fileLink(path, relative(path)),
      " ",
      label && el("span", `tag ${label === "Moved" ? "" : kind}`, label),
      generated && el("span", "tag", "Generated"),
      this.#isUpdated && el("span", "tag warning", "Changed again"),
      this.#hasConflict && el("span", "tag warning", "Conflict"),
      lineCounts(lines),
    );
    this.#reviewed.checked = reviewed;
    const undo = confirmButton("Undo file", "Undo this file?", () => send({ type: "undo", changes, path }));
    const hadFocus = this.#undo.contains(document.activeElement);
    fill(this.#undo, ...undoActions(extent, undo, () => send({ type: "redo", changes, path })));
    if (hadFocus) this.#toggle.focus();
  }

  #setOpen(isOpen: boolean): void {
    const hadFocus = this.#body.contains(document.activeElement);
    this.#isOpen = isOpen;
    this.#toggle.setAttribute("aria-expanded", String(isOpen));
    this.destroy();
    if (hadFocus) this.#toggle.focus();
    const { path, hunks, summary, isOutline } = this.#file;
    if (isOpen && isOutline) this.#actions.fetchHunks(path);
    if (!isOpen || isOutline) return fill(this.#body);

    const showMore = () => {
      this.#hunksShown += HUNKS_AT_ONCE;
      this.#setOpen(true);
    };
    const rest = hunks.length - this.#hunksShown;
    fill(
      this.#body,
      summary !== undefined && el("p", "hunk-head", revealed(summary)),
      ...hunks.slice(0, this.#hunksShown).map((hunk) => this.#hunk(hunk)),
      rest > 0 && el("p", "hunk-head", textButton(`Show more (${count(rest, "part")} left)`, showMore)),
    );
  }

  #hunk(hunk: Hunk): HTMLElement {
    const { path, changes, undone } = this.#file;
    const reverse = (type: "undo" | "redo") => () => this.#actions.send({ type, changes, path, hunk: hunk.id });
    const isUndone = hunk.undone || undone;
    const action = isUndone
      ? el("span", "change-action", el("span", "tag", "Undone"), textButton("Redo this part", reverse("redo")))
      : textButton("Undo this part", reverse("undo"));
    const head = el("p", "hunk-head", `Line ${firstChangedLine(hunk)}`, action);
    const element = el("div", { "data-hunk": hunk.id }, head);
    if (isUndone) return element;
    const diff = hunkDiff(path, hunk, (lines) => this.#actions.comment(path, lines));
    action.before(textButton("Comment", () => diff.comment(), { class: "text-button comment-on-hunk" }));
    this.#diffs.push(diff);
    element.append(diff.element);
    return element;
  }
}
