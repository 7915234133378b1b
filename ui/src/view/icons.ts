// Line icons on a grid of 16, drawn in the colour of the text.

const PATHS = {
  add: "M8 2.5v11M2.5 8h11",
  agent: "M5.5 5a2.5 2.5 0 1 0 5 0 2.5 2.5 0 0 0-5 0M3 13.5c0-2.4 2.2-4 5-4s5 1.6 5 4",
  blocked: "M1.5 8a6.5 6.5 0 1 0 13 0 6.5 6.5 0 0 0-13 0M3.5 3.5l9 9",
  box: "M8 1.8l5.5 3v6.4l-5.5 3-5.5-3V4.8zM2.5 4.8l5.5 3 5.5-3M8 7.8v6.4",
  branch: "M4.5 1.5v9M3 12a1.5 1.5 0 1 0 3 0 1.5 1.5 0 0 0-3 0M10 4a1.5 1.5 0 1 0 3 0 1.5 1.5 0 0 0-3 0M11.5 5.5c0 3-7 1.5-7 5",
  check: "M3 8.5l3.2 3.2L13 4.5",
  chevron: "M6 3.5 10.5 8 6 12.5",
  close: "M3.5 3.5l9 9M12.5 3.5l-9 9",
  comment: "M2 2.5h12v8.5H7.5l-3 2.8V11H2zM8 4.8v4M6 6.8h4",
  copy: "M5.5 5.5h8v8h-8zM3.5 10.5h-1v-8h8v1",
  diff: "M3.5 1.5h6l3 3v10h-9zM8 4.5v4M6 6.5h4M6 11.5h4",
  down: "M8 2.5v11M3.5 9 8 13.5 12.5 9",
  edit: "M2.5 13.5v-2.8l8.2-8.2 2.8 2.8-8.2 8.2zM9 4.2 11.8 7",
  error: "M1.5 8a6.5 6.5 0 1 0 13 0 6.5 6.5 0 0 0-13 0M8 4.5v4.2M8 11v.4",
  external: "M6.5 3.5h-4v10h10v-4M9.5 2.5h4v4M13.5 2.5 7.5 8.5",
  file: "M3.5 1.5h6l3 3v10h-9zM6 7.5h4M6 10.5h4",
  history: "M1.5 8a6.5 6.5 0 1 0 13 0 6.5 6.5 0 0 0-13 0M8 4.5V8l2.5 1.5",
  info: "M1.5 8a6.5 6.5 0 1 0 13 0 6.5 6.5 0 0 0-13 0M8 7.3v4.2M8 4.6V5",
  key: "M2 10.5a3 3 0 1 0 6 0 3 3 0 0 0-6 0M7.2 8.3 13 2.5M11 4.5l2 2",
  list: "M6 4h7.5M6 8h7.5M6 12h7.5M2.5 4H3M2.5 8H3M2.5 12H3",
  more: "M7.4 3a.6.6 0 1 0 1.2 0 .6.6 0 0 0-1.2 0M7.4 8a.6.6 0 1 0 1.2 0 .6.6 0 0 0-1.2 0M7.4 13a.6.6 0 1 0 1.2 0 .6.6 0 0 0-1.2 0",
  plug: "M6 1.5v3M10 1.5v3M3.5 4.5h9V7a4.5 4.5 0 0 1-9 0zM8 11.5v3",
  question: "M1.5 8a6.5 6.5 0 1 0 13 0 6.5 6.5 0 0 0-13 0M6 6.3c0-2.4 4-2.4 4 0C10 7.8 8 7.7 8 9.2M8 11.2v.4",
  queue: "M2.5 3.5h11M2.5 7.5h6M2.5 11.5h4M11.5 8.5v6M8.5 11.5h6",
  search: "M2 7a5 5 0 1 0 10 0A5 5 0 0 0 2 7M10.7 10.7 14 14",
  shield: "M8 1.5l5.5 2V8c0 3.2-2.3 5.3-5.5 6.5C4.8 13.3 2.5 11.2 2.5 8V3.5zM5.6 8l1.7 1.7 3.2-3.4",
  stop: "M4 4h8v8H4z",
  terminal: "M1.5 2.5h13v11h-13zM4.5 6l2 2-2 2M8.5 10.5h3",
  thought: "M6 14.5h4M6 12v-1.3a4.6 4.6 0 1 1 4 0V12z",
  undo: "M5.5 2.5l-3 3 3 3M2.5 5.5h7a4 4 0 0 1 0 8H6",
  unfold: "M5 5l3-3 3 3M5 11l3 3 3-3M2.5 8h11",
  up: "M8 13.5v-11M3.5 7 8 2.5 12.5 7",
  warning: "M8 2l6.5 11.5h-13zM8 6.5v3.2M8 11.4v.3",
  web: "M1.5 8a6.5 6.5 0 1 0 13 0 6.5 6.5 0 0 0-13 0M1.5 8h13M8 1.5c-3.6 3.5-3.6 9.5 0 13 3.6-3.5 3.6-9.5 0-13",
} as const;

export type IconName = keyof typeof PATHS;

const SVG = "http://www.w3.org/2000/svg";

export function icon(name: IconName): SVGElement {
  const svg = document.createElementNS(SVG, "svg");
  svg.setAttribute("viewBox", "0 0 16 16");
  svg.setAttribute("class", `icon icon-${name}`);
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(document.createElementNS(SVG, "path")).setAttribute("d", PATHS[name]);
  return svg;
}

const TOOL_ICONS: [RegExp, IconName][] = [
  [/^(Bash|PowerShell|Monitor)$/, "terminal"],
  [/^(Edit|Write|NotebookEdit|SandboxWrite)$/, "edit"],
  [/^Read$/, "file"],
  [/^(Grep|Glob|ToolSearch)$/, "search"],
  [/^Web(Fetch|Search)$/, "web"],
  [/^(Agent|Task|SendMessage)$/, "agent"],
  [/^AskUserQuestion$/, "question"],
  [/^(TodoWrite|Task[A-Z]\w+|\w+PlanMode)$/, "list"],
];

export function toolIcon(tool: string): SVGElement {
  return icon(TOOL_ICONS.find(([pattern]) => pattern.test(tool))?.[1] ?? "plug");
}
