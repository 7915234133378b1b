// The pickers of the mode, the model and the effort, and the keys that the terminal has taught: Shift+Tab and Esc.

import { Picker } from "../composer/pickers";
import type { Page } from "../page";
import type { Choice, Mode, State } from "../protocol";

const MODES: Record<Mode, [label: string, description: string]> = {
  default: ["Ask first", "Reads pass. Edits and commands ask."],
  acceptEdits: ["Accept edits", "Edits in the project pass too."],
  plan: ["Plan", "Claude explores and proposes, and edits nothing."],
  bypassPermissions: ["Ask only if risky", "Edits and commands pass, unless they look risky."],
  dontAsk: ["Refuse, don’t ask", "Reads and saved approvals pass. The rest is refused."],
  auto: ["Auto", "The same as Accept edits."],
};

const IN_SANDBOX: Partial<Record<Mode, string>> = {
  default: "Reads pass, and commands in the sandbox. A change to your files asks.",
  acceptEdits: "Edits in the project pass too, also those of commands.",
};

/** A slip of the hand must not reach the most lenient mode. */
const CYCLE: Mode[] = ["default", "acceptEdits", "plan"];

/** `auto` adds nothing, so it is listed only while it is in force. */
function modeChoices({ mode, sandbox, forbidden_modes: forbidden = [] }: State): Choice[] {
  return (Object.keys(MODES) as Mode[])
    .filter((each) => each === mode || (each !== "auto" && !forbidden.includes(each)))
    .map((value) => ({ value, label: MODES[value][0], description: (sandbox ? IN_SANDBOX[value] : undefined) ?? MODES[value][1] }));
}

const capitalized = (word: string) => word.charAt(0).toUpperCase() + word.slice(1);

function effortChoices({ efforts = [] }: State): Choice[] {
  const label = (value: string) => (value === "xhigh" ? "Extra high" : capitalized(value));
  const levels = efforts.map((value) => ({ value, label: label(value), description: "" }));
  return levels.length > 0 ? [{ value: "", label: "Default effort", description: "" }, ...levels] : [];
}

/** "Opus 5.6" for `claude-opus-5-6`. */
function modelName(id = ""): string | undefined {
  const [, family, major, minor] = /^claude-([a-z]+)-(\d+)(?:-(\d\d?))?\b/.exec(id) ?? [];
  return family && `${capitalized(family)} ${[major, minor].filter(Boolean).join(".")}`;
}

export function settings(page: Page): void {
  const { send } = page;
  const mode = new Picker("Mode", (value) => send({ type: "set_mode", mode: value as Mode }));
  const model = new Picker("Model", (value) => send({ type: "set_model", model: value }));
  const effort = new Picker("Effort", (value) => send({ type: "set_effort", effort: value || undefined }));
  page.composer.pickers.append(mode.element, model.element, effort.element);
  page.on("state", (state) => {
    mode.set(modeChoices(state), state.mode);
    model.set(state.models, state.model, modelName(state.model_in_use));
    effort.set(effortChoices(state), state.effort ?? "", state.effort ? undefined : "Effort");
  });
  page.commands.push(
    {
      name: "plan",
      description: "Enter plan mode, and plan what follows",
      run(text) {
        send({ type: "set_mode", mode: "plan" });
        if (text) page.composer.sendPrompt(text);
        page.backToConversation();
      },
    },
    { name: "model", description: "Choose the model", onlyBare: true, run: () => model.open() },
    { name: "effort", description: "Choose how hard the model thinks", onlyBare: true, run: () => effort.open() },
  );
  cycleModes(page);
  stopOnEscape(page);
}

const isComposer = (target: EventTarget | null) => target instanceof Element && target.matches("[data-composer]");
const isModified = (event: KeyboardEvent) => event.ctrlKey || event.metaKey || event.altKey || event.isComposing;

/** Shift+Tab moves the focus as usual while a card waits, and right after Tab or Esc: the keyboard is never trapped. */
function cycleModes(page: Page): void {
  let isPassing = false;
  /** Quick presses go on from the mode last asked for, which the core has yet to report. */
  let asked: Mode | undefined;
  page.on("state", ({ mode }) => (asked = asked === mode ? undefined : asked));
  page.on("error", () => (asked = undefined));
  document.addEventListener("pointerdown", () => (isPassing = false));
  document.addEventListener("input", () => (isPassing = false));
  document.addEventListener("keydown", (event) => {
    const { key, shiftKey, target } = event;
    const mayCycle = isComposer(target) && !isPassing && page.deck.size === 0;
    if (key === "Tab" && shiftKey && mayCycle && !isModified(event) && page.state) {
      event.preventDefault();
      if (event.repeat) return;
      asked = CYCLE[(CYCLE.indexOf(asked ?? page.state.mode) + 1) % CYCLE.length] ?? "default";
      page.send({ type: "set_mode", mode: asked });
      page.announcer.say(`Mode: ${MODES[asked][0]}`);
    } else if (key !== "Shift") {
      isPassing = !event.defaultPrevented && (key === "Tab" || key === "Escape");
    }
  });
}

/** Esc first closes what is open. In a card it belongs to the card's fields. */
function stopOnEscape(page: Page): void {
  document.addEventListener("keydown", (event) => {
    if (event.key !== "Escape" || event.defaultPrevented || event.repeat || isModified(event)) return;
    if (event.composedPath().includes(page.deck.element)) return;
    if (page.panels.current) page.panels.close();
    else if (page.isBusy) page.send({ type: "interrupt" });
  });
}
