// One card: its content in a frame, with the buttons that answer it.

import type { Answer, Card, CardDraft } from "../protocol";
import { shortcutName } from "../shortcuts";
import { Comments } from "../view/comments";
import { button, el, uniqueId } from "../view/dom";
import { findingList } from "../view/findings";
import { revealed, shortened, withCode, withinProject } from "../view/text";
import type { CardContent, CardContext, Surroundings } from "./content";
import { editContent } from "./edit";
import { elicitationContent } from "./elicitation";
import { Entries } from "./entries";
import { networkContent } from "./network";
import { OfferLine } from "./offer";
import { planContent } from "./plan";
import { questionContent } from "./question";
import { losesWork, stakeList } from "./stakes";
import { toolContent } from "./tool";
import { trustContent } from "./trust";
import { writeContent } from "./write";

export type Action = "hide" | "allow" | "grant" | "deny";

const CONTENTS: Record<Card["kind"], (card: Card, context: CardContext) => CardContent> = {
  tool: toolContent,
  edit: editContent,
  question: questionContent,
  plan: planContent,
  elicitation: elicitationContent,
  trust: trustContent,
  network: networkContent,
  write: writeContent,
};

const DRAFT_MS = 150;

/** Whether the card's reason only repeats its title, its path or a finding. */
function isSaidElsewhere({ kind, reason, path, findings, again }: Card, relative: (path: string) => string): boolean {
  if (kind === "edit" && reason.endsWith(` ${relative(path)}`)) return true;
  const shown = [path ?? [], again ?? [], findings.map(({ message }) => message)].flat();
  return ["question", "plan", "elicitation"].includes(kind) || shown.some((words) => reason.includes(words));
}

export class CardView {
  readonly element: HTMLElement;
  readonly content: CardContent;
  readonly entries: Entries;
  readonly #around: Surroundings;
  readonly #buttons = new Map<Action, HTMLButtonElement>();
  readonly #note = el("input", { type: "text", placeholder: "Note for Claude", "aria-label": "Note for Claude" });
  readonly #noteHint = el("p", { class: "note-hint muted", role: "status" });
  readonly #comments = new Comments(() => this.#changed());
  readonly #offer: OfferLine;
  #armed = false;
  #answered = false;
  /** An answer to the card that this one replaces had a note, which an empty one now takes back. */
  #hadMessage = false;
  #textFromHost: string | undefined;
  #lastDraft = "";
  #draftTimer: number | undefined;

  constructor(
    readonly card: Card,
    around: Surroundings,
  ) {
    this.#around = around;
    this.content = CONTENTS[card.kind](card, { ...around, comments: this.#comments, changed: () => this.#changed() });
    this.#offer = new OfferLine(card, around);

    const titleId = uniqueId();
    this.element = el(
      "div",
      { role: "group", tabindex: -1, "aria-labelledby": titleId, "data-card": card.id, "data-kind": card.kind },
      this.#head(titleId),
      this.content.subject,
      this.#remarks(),
      this.#comments.element,
      this.#footer(),
    );
    this.element.className = "card";
    this.entries = new Entries(this.element, this.#note, this.#comments, this.content.editable);
    this.#lastDraft = JSON.stringify(this.entries.save());
    this.element.addEventListener("input", () => this.#changed());
    // Some controls take no focus when they are clicked, and the shortcuts go by the focus.
    this.element.addEventListener("pointerdown", () => this.hasFocus || this.element.focus({ preventScroll: true }));
    this.#note.addEventListener("keydown", ({ key, isComposing }) => {
      if (key === "Enter" && !isComposing) this.#noteHint.textContent = "The note goes with the button that you choose.";
    });
    this.#refresh();
  }

  get isAnswered(): boolean {
    return this.#answered;
  }

  /** It has a finding, or would lose work. The user's own command gets another card if it does. */
  get isRisky(): boolean {
    return (this.card.findings.length > 0 || losesWork(this.card)) && !this.#isRewritten;
  }

  /** The findings and the offer are then about a command that will not run. */
  get #isRewritten(): boolean {
    const { editable } = this.content;
    return editable?.field === "command" && editable.get() !== undefined;
  }

  /** The approval that the card leads with, which is also the shortcut's. */
  get firstApproval(): Action {
    return this.card.kind === "tool" && this.card.can_hide_secrets ? "hide" : "allow";
  }

  get hasFocus(): boolean {
    return this.element.contains(document.activeElement);
  }

  set armed(armed: boolean) {
    this.#armed = armed;
    this.#refresh();
  }

  answer(action: Action): void {
    if (!this.#armed || this.#answered) return;
    const details = action === "deny" ? {} : this.#approval(action);
    if (!details) return;
    const message = this.entries.message || (this.#hadMessage ? "" : undefined);
    this.saveDraft();
    this.#answered = true;
    this.#refresh();
    const decision = action === "deny" ? "deny" : "allow";
    this.#around.send({ type: "answer", card: this.card.id, decision, message, ...details });
  }

  /** Lets the user answer again, when the core may not have taken their answer. */
  reopen(): void {
    this.#answered = false;
    this.#refresh();
  }

  /** What is on the card now is newer than any draft that the core kept. */
  restore(draft: Omit<CardDraft, "card">): void {
    const { text, fields = {} } = this.entries.save();
    if (text !== undefined || Object.values(fields).some((value) => value !== undefined)) return;
    this.entries.restore(draft);
    this.#changed();
  }

  /** Takes over the note, the comments and the choices of the card that this one replaces. */
  succeed(earlier: CardView): void {
    const { note, comments, controls } = earlier.entries.save().fields ?? {};
    this.#hadMessage = earlier.#hadMessage || earlier.entries.message !== "";
    this.restore({ fields: { note, comments, controls } });
  }

  /** The user has typed in the host's own diff viewer. */
  takeText(text: string): void {
    this.#textFromHost = text;
    if (this.content.editable?.field === "text") this.content.editable.set(text);
  }

  saveDraft(): void {
    const draft = this.entries.save();
    const written = JSON.stringify(draft);
    if (written === this.#lastDraft) return;
    this.#lastDraft = written;
    const echo = (draft.text ?? this.card.after) === this.#textFromHost && this.#textFromHost !== undefined;
    if (!echo) this.#textFromHost = undefined;
    this.#around.send({ type: "card_draft", card: this.card.id, ...draft, echo: echo || undefined });
  }

  close(): void {
    clearTimeout(this.#draftTimer);
    this.#armed = false;
    this.element.remove();
    this.content.destroy?.();
  }

  #approval(action: Action): Partial<Answer> | undefined {
    const { editable } = this.content;
    const approval = this.content.approval ? this.content.approval() : {};
    if (!approval) return undefined;
    const edited = editable && { [editable.field]: editable.get() };
    return { ...approval, ...edited, ...(action === "hide" && { hide_secrets: true }), ...(action === "grant" && { grant: true, scope: this.#offer.scope }) };
  }

  /** The first change is sent at once: the core leaves a card alone that the user is working on. */
  #changed(): void {
    this.#refresh();
    if (this.#draftTimer !== undefined) return;
    this.saveDraft();
    this.#draftTimer = setTimeout(() => {
      this.#draftTimer = undefined;
      this.saveDraft();
    }, DRAFT_MS);
  }

  #head(titleId: string): HTMLElement {
    const { server, agent, task, reason, again } = this.card;
    const { icon, title, purpose } = this.content;
    const isNews = !!reason && !isSaidElsewhere(this.card, this.#around.relative);
    const asker = task ? ["Subagent: ", shortened(task, 80)] : agent && ["Subagent ", agent];
    return el(
      "div",
      "card-head",
      icon,
      el("h2", { id: titleId }, revealed(title)),
      server !== undefined && el("span", "tag", "MCP server ", revealed(server)),
      !!asker && el("span", { class: "tag", title: agent }, revealed(asker.join(""))),
      !!purpose && el("p", { class: "purpose", title: `Claude says: ${purpose}` }, el("span", "muted", "Claude says: "), revealed(purpose)),
      isNews && el("p", "why muted", ...withCode(this.#withinProject(reason))),
      !!again && el("p", "again caution", revealed(again)),
    );
  }

  #remarks(): HTMLElement {
    const { card } = this;
    const notes = (card.notes ?? []).filter((note) => note !== card.again);
    const findings = card.findings.map((finding) => ({ ...finding, message: this.#withinProject(finding.message) }));
    return el(
      "div",
      { class: "remarks", tabindex: 0 },
      stakeList(card, "unrecoverable", this.#around),
      findingList(findings, this.content.quotable),
      stakeList(card, "at_risk", this.#around),
      stakeList(card, "unreviewed", this.#around),
      ...notes.map((note) => el("p", "card-note", revealed(this.#withinProject(note)))),
      ...(this.content.remarks ?? []),
    );
  }

  #withinProject(sentence: string): string {
    return withinProject(sentence, this.#around.relative);
  }

  #footer(): HTMLElement {
    const takesNote = !this.content.takesNoNote;
    return el(
      "div",
      "card-foot",
      this.#offer.element,
      // Refuse is always second, so that a click from habit never meets a button that gives more away.
      this.#button(this.firstApproval),
      this.#button("deny"),
      this.firstApproval === "hide" && this.#button("allow"),
      !!this.card.offer && this.#button("grant"),
      takesNote && this.#note,
      takesNote && this.#noteHint,
    );
  }

  #button(action: Action): HTMLButtonElement {
    const click = (event: MouseEvent) => {
      // The second click of a double click was aimed at whatever was here before.
      if (event.detail > 1) return;
      this.answer(action);
    };
    const element = button("", click, {
      "data-action": action,
      title: action === "deny" ? shortcutName("deny") : action === this.firstApproval && shortcutName("allow"),
    });
    this.#buttons.set(action, element);
    return element;
  }

  #refresh(): void {
    const { allowLabel, refuseLabel } = this.content;
    const [isRewritten, isRisky] = [this.#isRewritten, this.isRisky];
    const labels = {
      hide: "Allow, values hidden",
      allow: isRewritten ? "Run my version" : this.#buttons.has("hide") ? "Allow, values shown" : allowLabel,
      grant: "Always",
      deny: this.#comments.written.length > 0 ? "Request changes" : refuseLabel,
    };
    this.element.classList.toggle("rewritten", isRewritten);
    this.element.classList.toggle("risky", isRisky);
    const isLive = this.#armed && !this.#answered;
    for (const [action, element] of this.#buttons) {
      if (element.textContent !== labels[action]) element.textContent = labels[action];
      element.classList.toggle("primary", action === (isRisky && this.firstApproval === "allow" ? "deny" : this.firstApproval));
      element.hidden = action === "grant" && isRewritten;
      // Disabling the focused button would drop a keyboard user's place.
      element.disabled = !isLive && element !== document.activeElement;
      element.setAttribute("aria-disabled", String(!isLive));
    }
  }
}
