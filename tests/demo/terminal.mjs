// Plays the demo as text. At a terminal the cards ask; elsewhere they are allowed.

import { execFileSync } from "node:child_process";
import { createInterface } from "node:readline/promises";

import { Host } from "../support/host.mjs";
import { COUNTERSIGN } from "../support/scratch.mjs";
import { PROMPT } from "./scene.mjs";

const ENTITIES = { lt: "<", gt: ">", amp: "&", quot: '"' };
const plain = (html) => html.replace(/<[^>]+>/g, "").replace(/&(\w+);/g, (whole, name) => ENTITIES[name] ?? whole).trim();
const gist = (output) => output.match(/^Error: .*/m)?.[0] ?? output.trimEnd().split("\n").at(-1);

function describe({ kind, input, path, before, after, reason }) {
  if (kind !== "edit") return `  Card: run \`${input.command}\`? ${reason}`;
  const only = (text, other, mark) => text.split("\n").filter((line) => !other.includes(line)).map((line) => `    ${mark} ${line}`);
  return [`  Card: edit ${path}?`, ...only(before, after, "-"), ...only(after, before, "+")].join("\n");
}

async function decide(card) {
  console.log(describe(card));
  if (!process.stdin.isTTY) return "allow";
  const terminal = createInterface({ input: process.stdin, output: process.stdout });
  const answer = await terminal.question("  Allow? [Y/n] ");
  terminal.close();
  return /^n/i.test(answer) ? "deny" : "allow";
}

function undoTurn(scratch) {
  const inProject = { cwd: scratch.project, env: scratch.environment(), encoding: "utf8" };
  console.log(`\n$ countersign undo --turn\n${execFileSync(COUNTERSIGN, ["undo", "--turn"], inProject)}`);
  console.log(`$ git log --format=%s\n${scratch.git("log", "--format=%s").trimEnd()}`);
}

/** Resolves to whether the demo ran to its end. */
export async function playInTerminal(scratch, port) {
  let text = "";
  const commands = new Set();
  let link;
  let sound = true;
  let hasChanged = false;
  const show = {
    user: (event) => console.log(`You: ${event.text}`),
    text: ({ replace, html, done }) => {
      text = (replace ? "" : text) + html;
      if (!done) return;
      console.log(`Claude: ${plain(text)}`);
      link = text.match(/data-link="([^"]+:\d+)"/)?.[1] ?? link;
      text = "";
    },
    decision: ({ tool, summary, outcome, by, reason }) =>
      console.log(`  ${tool} ${summary}: ${outcome === "allow" ? "allowed" : "refused"} by the ${by}. ${reason}`),
    tool_call: ({ id, tool }) => tool === "Bash" && commands.add(id),
    tool_result: (event) => commands.has(event.id) && console.log(`    ${gist(event.text)}`),
    sandbox_report: ({ closed = [] }) => closed.forEach(({ message }) => console.log(`  Sandbox: ${message}`)),
    notice: ({ message }) => console.log(message),
    change: ({ id, paths }) => {
      hasChanged = true;
      console.log(`  Change ${id}, which can be undone: ${paths.join(", ") || "the git repository"}`);
    },
    turn_end: () => (link ? host.send("open_link", { target: link }) : host.close()),
    open: ({ path, line }) => {
      console.log(`The link ${link} opens ${path} at line ${line}.`);
      host.close();
    },
    error: ({ message }) => {
      console.error(`Error: ${message}`);
      sound = false;
      host.close();
    },
  };
  show.link_refused = ({ reason }) => show.error({ message: reason });
  const host = new Host({ scratch, port, flags: ["--demo"], cards: decide, onEvent: (event) => show[event.type]?.(event) });
  host.prompt(PROMPT);
  const { code } = await host.exited;
  process.stderr.write(host.stderr);
  if (hasChanged) undoTurn(scratch);
  return sound && code === 0;
}
