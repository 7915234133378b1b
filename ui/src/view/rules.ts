// Says a grant in words. A rule of any other form is shown as it is written.

import { el, type Child } from "./dom";
import { revealed } from "./text";

const named = (text: string) => el("samp", {}, revealed(text));

function commands(pattern: string): Child[] | undefined {
  const start = pattern.replace(/[ :]\*$/, "");
  if (start.includes("*")) return undefined;
  return start === pattern ? ["exactly ", named(start)] : [named(start), " with any arguments"];
}

function files(pattern: string, [one, all]: [string, string], relative: (path: string) => string): Child[] | undefined {
  const path = pattern.slice(1).replace(/\*\*$/, "");
  if (!pattern.startsWith("//") || /[*?[]/.test(path)) return undefined;
  const name = relative(path);
  if (name === "") return [all, "the project"];
  return [pattern.endsWith("/**") ? all : one, named(name)];
}

function wordsOf(tool: string, detail: string | undefined, relative: (path: string) => string): Child[] | undefined {
  if (detail === undefined) {
    const [, server, name] = /^mcp__(.+?)__([^*]+)$/.exec(tool) ?? [];
    if (server !== undefined && name !== undefined) return ["any use of ", named(name), " from ", named(server)];
    return tool.includes("*") ? undefined : ["any use of ", named(tool)];
  }
  switch (tool) {
    case "Bash":
    case "PowerShell":
      return commands(detail);
    case "Unconfined":
      return commands(detail)?.concat(", outside the sandbox");
    case "SandboxRead":
      return ["commands in the sandbox may read ", named(relative(detail.slice(1)))];
    case "Edit":
      return files(detail, ["edits to ", "edits in "], relative);
    case "Read":
      return files(detail, ["reading ", "reading in "], relative);
    case "WebFetch":
      return detail.startsWith("domain:") ? ["fetching from ", named(detail.slice("domain:".length))] : undefined;
    case "Network":
      return ["connections to ", named(detail)];
    case "Repeat":
      return ["repeated calls of ", named(detail)];
    case "Skill":
      return ["the skill ", named(detail)];
    default:
      return undefined;
  }
}

/** Such as "edits in src/". */
export function ruleInWords(rule: string, relative: (path: string) => string): HTMLElement {
  const [, tool, detail] = /^([^()]+)(?:\((.*)\))?$/s.exec(rule) ?? [];
  const words = tool === undefined ? undefined : wordsOf(tool, detail, relative);
  return el("span", "rule-words", ...(words ?? [named(rule)]));
}
