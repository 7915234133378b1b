// The line above the composer: what Claude is doing, how full its context is, and what it costs.

import type { Page } from "../page";
import type { Context, Limit, State } from "../protocol";
import { el, fill, textButton, type Child } from "../view/dom";
import { icon } from "../view/icons";
import { duration, moment, ticking } from "../view/time";

/** From here on `claude` may soon compact the conversation. */
const NEARLY_FULL = 80;

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

/** Fills `element` only when `key` changes, so that a button keeps its focus and nothing is read out twice. */
function redrawn(element: HTMLElement): (key: unknown, content: () => Child[]) => void {
  let shown: string | undefined;
  return (key, content) => {
    const wanted = JSON.stringify(key);
    if (wanted !== shown) fill(element, ...content());
    shown = wanted;
  };
}

export function status(page: Page): void {
  const limit = el("div", { class: "limit", role: "status" });
  const progress = el("div", "progress");
  const doing = el("div", { class: "doing", role: "status" });
  const meter = el("span", "context");
  const usage = el("span", "usage");
  const [drawLimit, drawDoing, drawMeter] = [redrawn(limit), redrawn(doing), redrawn(meter)];
  page.slots.footer.append(el("div", "activity", limit, progress, el("div", "status-line", doing, meter, usage)));

  const show = () => {
    const { state } = page;
    if (!state) return;
    const isAsking = page.deck.size > 0;
    drawDoing([isAsking, state.status, state.retrying, state.compacting, state.can_retry], () => activity(page, state, isAsking));
    drawLimit([state.limit], () => (state.limit ? limitLine(state.limit) : []));
    drawMeter([state.context], () => (state.context ? [contextMeter(state.context)] : []));
    usage.textContent = usageText(state);
    usage.title = `This conversation: ${tokens(state)}`;
  };
  for (const type of ["reset", "state", "card", "card_closed"] as const) page.on(type, show);
  page.on("progress", ({ done, total, finished }) => {
    if (finished) return fill(progress);
    const label = "Copying files for undo";
    const figures = total > 0 && el("span", {}, `${done.toLocaleString("en")} of ${total.toLocaleString("en")} files`);
    const bar = el("progress", { "aria-label": label, max: total || undefined, value: total > 0 && done });
    fill(progress, el("span", {}, label), bar, figures);
  });
}

function activity(page: Page, { status, retrying, compacting, can_retry: canRetry }: State, isAsking: boolean): Child[] {
  const spinner = el("span", "spinner");
  if (isAsking) return [el("span", "dot"), "Waiting for you"];
  if (retrying) {
    const { cause, attempt, attempts, at } = retrying;
    const when = ticking(() => (at - Date.now() >= 500 ? `in ${duration(at - Date.now())}` : "now"));
    return [spinner, el("span", "caution", `${cause} Trying again `, when, ` (${attempt} of ${attempts}).`)];
  }
  switch (status) {
    case "starting":
      return [spinner, "Starting Claude…"];
    case "working":
      return [spinner, compacting ? "Compacting the conversation…" : "Working…"];
    case "stopped":
      // The error's Retry starts it as well.
      return ["Claude is not running.", !canRetry && textButton("Resume", () => page.send({ type: "resume" }))];
    case "idle":
      return [];
  }
}

function limitLine({ standing, name, percent, resets }: Limit): Child[] {
  const sentences = {
    near: percent === undefined ? `You are near your ${name}.` : `You have used ${percent}% of your ${name}.`,
    reached: `You have reached your ${name}.`,
    overage: `You are past your ${name}, and now pay for extra usage.`,
  };
  const until = resets === undefined ? "" : ` It resets ${moment(resets)}.`;
  return [icon("warning"), el("span", {}, sentences[standing] + until)];
}

function contextMeter({ used, max }: Context): HTMLElement {
  const percent = Math.min(100, Math.round((100 * used) / max));
  const figures = `${compact.format(used)} of ${compact.format(max)} tokens`;
  const ring = el("span", "ring");
  ring.style.setProperty("--filled", `${percent}%`);
  const attributes = {
    role: "meter",
    class: percent >= NEARLY_FULL && "caution",
    "aria-label": "Context",
    "aria-valuenow": percent,
    "aria-valuetext": figures,
    title: `Context: ${figures}. /compact makes room.`,
  };
  return el("span", attributes, ring, `${percent}% context`);
}

function tokens({ usage }: State): string {
  return `${compact.format(usage.input_tokens)} in · ${compact.format(usage.output_tokens)} out`;
}

/** Tokens say little beside the meter, and a subscriber does not pay by the token. */
function usageText(state: State): string {
  const { input_tokens: input, output_tokens: output, cost_usd: cost } = state.usage;
  if (input + output === 0) return "";
  const dollars = cost > 0 && cost < 0.005 ? "<$0.01" : `$${cost.toFixed(2)}`;
  return [!state.context && tokens(state), state.subscription === undefined && dollars].filter(Boolean).join(" · ");
}
