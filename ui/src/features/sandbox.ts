// The sandbox: its switch beside the mode, its introduction, and its reports.

import type { Page } from "../page";
import type { MessageOf, OpenSandbox } from "../protocol";
import { closedEntry, MadeEntry, openedWords } from "../transcript/sandbox";
import { IntroductionEntry } from "../transcript/sandbox-introduction";
import { button, el, fill } from "../view/dom";
import { icon } from "../view/icons";
import { revealed } from "../view/text";

const ON = "Commands run in the sandbox, without asking. They cannot read your home or your secrets.";
const OFF = "Run commands in a sandbox, where they need not ask.";

export function sandbox(page: Page): void {
  const turn = (on: boolean) => page.send({ type: "set_sandbox", on });
  const toggle = button("", () => turn(!page.state?.sandbox), { class: "picker sandbox-switch", role: "switch", hidden: true });
  toggle.append(icon("box"), el("span", {}, "Sandbox"));
  toggle.setAttribute("aria-label", "Sandbox");
  page.composer.pickers.firstElementChild?.after(toggle);
  page.on("state", ({ sandbox: isOn = false, sandbox_fault: fault }) => {
    toggle.hidden = false;
    toggle.setAttribute("aria-checked", String(isOn));
    toggle.title = fault ?? (isOn ? ON : OFF);
  });
  page.commands.push({
    name: "sandbox",
    description: "Turn the sandbox for commands on or off",
    run: (rest) => turn(rest === "on" || (rest !== "off" && !page.state?.sandbox)),
  });
  introduction(page);
  reports(page);
}

function introduction(page: Page): void {
  let entry: IntroductionEntry | undefined;
  page.on("sandbox_introduction", ({ choices }) => {
    entry = new IntroductionEntry(choices, page.send);
    page.report(entry.element, entry.words);
    if (choices.length > 0) page.send({ type: "list_grants" });
  });
  page.on("grants", ({ grants }) => entry?.granted(grants));
}

function reports(page: Page): void {
  const { transcript, send, relative } = page;
  const made: MadeEntry[] = [];
  const changes = new Map<string | undefined, MessageOf<"change">>();
  const shown = new Map<string, HTMLElement>();
  const opened = new Map<string, OpenSandbox>();
  const drawOpenings = () => {
    for (const [call, opening] of opened) {
      const waiting = page.state?.openings?.filter((one) => one.call === call) ?? [];
      const line = shown.get(call)?.querySelector<HTMLElement>("[data-opened]");
      const words = openedWords(opening, waiting, relative);
      if (line && line.dataset.opened !== words) fill(line, revealed((line.dataset.opened = words)));
    }
  };
  page.afterBatch(drawOpenings);
  page.on("reset", () => {
    made.length = 0;
    shown.clear();
    opened.clear();
    changes.clear();
  });
  page.on("sandbox_report", (report) => {
    if (report.closed ?? report.opened) {
      const [earlier, entry] = [shown.get(report.call), closedEntry(report, send, relative)];
      const hadFocus = earlier?.contains(document.activeElement);
      if (earlier) earlier.replaceWith(entry);
      else transcript.attach(entry, report.call);
      if (hadFocus) entry.querySelector<HTMLElement>("[data-opened]")?.focus();
      shown.set(report.call, entry);
      if (report.opened) opened.set(report.call, report.opened);
    }
    if (!report.made) return;
    const entry = new MadeEntry(report.made, send, relative);
    const change = changes.get(report.call);
    if (change) entry.changed(change);
    made.push(entry);
    page.report(entry.element, entry.words);
  });
  page.on("change", (change) => {
    changes.set(change.call, change);
    for (const entry of made) entry.changed(change);
  });
  page.on("undone", (undone) => {
    for (const entry of made) entry.undone(undone);
  });
}
