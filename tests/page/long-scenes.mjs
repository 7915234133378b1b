// Every kind of row, card and view again, each with more to show than fits. See scenes.mjs for the form.

import { card, changedFile, closed, decision, editCard, finishedCall, PROJECT, result, span, state, text, toolCall, user } from "./events.mjs";

const WORDS = "Make every client wait longer after each failure, and honour the server's own wish where it names one";
const NAME = "averyLongIdentifierWithoutAnyBreakInIt".repeat(3);
const PATH = `${PROJECT}/packages/server/src/integrations/storage/providers/${NAME}.ts`;
const COMMAND = `cd packages/server && npm run test -- --reporter verbose ${NAME} && git reset --hard\n${"echo more\n".repeat(12)}`;
const OUTPUT = `${`${WORDS} ${NAME}\n`.repeat(30)}2 failed`;

const several = (length, make) => Array.from({ length }, (_, index) => make(index));
const paths = several(9, (index) => PATH.replace(".ts", `${index}.ts`));
const finding = { category: "destructive", rule: "git.reset", message: `${WORDS}: ${PATH}`, span: span(COMMAND, "git reset --hard") };
const task = (id) => ({ id, call: id, kind: "agent", description: WORDS, activity: PATH, since: Date.now() - 4_000_000 });
const setting = { path: PATH, label: `MCP server ${NAME}`, detail: COMMAND, meaning: WORDS };

const busy = (fields) =>
  state({
    status: "working",
    mode: "bypassPermissions",
    title: WORDS,
    branch: `feature/${NAME}`,
    trust: "untrusted",
    model_in_use: "claude-sonnet-5-6",
    effort: "xhigh",
    efforts: ["low", "xhigh"],
    context: { used: 340_000, max: 400_000 },
    usage: { input_tokens: 4_821_000, output_tokens: 163_000, cost_usd: 118.4 },
    ...fields,
  });

export const TALL_CARD = card({
  id: "tall",
  input: { command: COMMAND, description: WORDS },
  findings: [finding],
  at_risk: paths,
  unrecoverable: paths,
  command_editable: true,
  no_offer: "This kind of call asks every time.",
});

const options = several(5, (index) => ({ label: `${index} ${WORDS}`, description: WORDS, preview: NAME }));
const CARDS = [
  TALL_CARD,
  card({ id: "mcp", tool: `mcp__${NAME}__${NAME}`, server: NAME, agent: NAME, task: WORDS, reason: WORDS, input: { [NAME]: OUTPUT } }),
  editCard(...changedFile(60, 6), { id: "edit", path: PATH, notes: [WORDS] }),
  card({ id: "question", kind: "question", input: { questions: [false, true].map((multiSelect) => ({ question: WORDS + multiSelect, header: NAME, options, multiSelect })) } }),
  card({ id: "plan", kind: "plan", html: `<ol>${`<li>${WORDS} <code>${NAME}</code></li>`.repeat(8)}</ol>` }),
  card({ id: "trust", kind: "trust", settings: [setting, setting] }),
  card({
    id: "write",
    kind: "write",
    input: { command: COMMAND },
    findings: [{ category: "config", rule: "config.by-command", message: WORDS }],
    files: [{ path: NAME, before: `${WORDS}\n`, after: `${COMMAND}\n`, remark: "Made executable" }, { path: `${NAME}/${NAME}`, remark: "Not shown" }],
  }),
  card({ id: "write", kind: "write", input: { command: COMMAND }, files: [{ path: PATH, before: WORDS, after: NAME }, { path: paths[0], remark: WORDS }] }),
  card({ id: "network", kind: "network", input: { host: `${NAME}.example.org`, port: 443, command: COMMAND } }),
  card({
    id: "form",
    kind: "elicitation",
    server: NAME,
    input: { message: WORDS, requested_schema: { properties: { [NAME]: { type: "string", description: WORDS }, team: { enum: [WORDS] } } } },
  }),
];

const view = (command, ...answers) => ({
  events: [busy({ status: "idle" }), user(WORDS), user(NAME), { type: "tasks", tasks: [task("a")] }],
  async act({ page, emit }) {
    await page.fill("[data-composer]", command);
    await page.keyboard.press("Enter");
    await emit(answers);
  },
});

export const LONG_SCENES = {
  rows: {
    events: [
      busy(),
      user(`${WORDS} ${NAME}\n`.repeat(12), { images: 2 }),
      text(`<p>${WORDS} ${NAME}</p>`, { thinking: true }),
      text(`<ul><li class="task">${WORDS}</li></ul><pre><code>${OUTPUT}</code></pre><table><tbody><tr><td>${NAME}</td></tr></tbody></table>`),
      paths.slice(0, 3).flatMap((path) => finishedCall(path, "Read", path, "guard", OUTPUT)),
      toolCall("todo", "TodoWrite", "", { input: { todos: ["completed", "in_progress"].map((status) => ({ content: WORDS, status })) } }),
      result("todo", ""),
      finishedCall("done", "Bash", COMMAND, "grant", WORDS),
      finishedCall("mcp", `mcp__${NAME}__${NAME}`, WORDS, "user", OUTPUT),
      toolCall("failed", "Bash", COMMAND),
      decision({ call: "failed", by: "user", findings: [finding], sandboxed: false }),
      result("failed", OUTPUT, { failed: true, exit_code: 101, millis: 4_000_000 }),
      { type: "sandbox_report", call: "failed", rules: ["Unconfined(npm test)"], closed: [{ message: WORDS, read: PATH, stand_in: true }, { message: WORDS, connect: { host: NAME, port: 443 } }] },
      { type: "change", id: 1, turn: 1, call: "failed", paths, ignored: paths, git: { deeds: [WORDS], stays: [WORDS] } },
      { type: "change", id: 2, turn: 1, paths, unattributed: "background" },
      { type: "sandbox_introduction", choices: [{ label: WORDS, message: `${WORDS} ${PATH}`, rules: [] }] },
      toolCall("refused", "Read", PATH),
      decision({ call: "refused", outcome: "deny", findings: [finding], relaxable: ["foreign"] }),
      toolCall("rejected", "Edit", PATH),
      result("rejected", WORDS, { failed: true, end: "rejected" }),
      toolCall("edit", "Edit", PATH),
      result("edit", "", { patch: { created: false, added: 1200, removed: 1, omitted: 40, hunks: [{ line: 12_345, lines: [` ${WORDS}`, `-${NAME}`, `+${OUTPUT}`] }] } }),
      toolCall("question", "AskUserQuestion", WORDS),
      result("question", "", { answers: [{ question: WORDS, answer: NAME }] }),
      toolCall("agent", "Agent", WORDS),
      toolCall("running", "Bash", COMMAND, { parent: "agent" }),
      { type: "output", call: "running", text: OUTPUT },
      { type: "task_ended", task: task("ended"), end: "failed" },
      card({ input: { command: COMMAND } }),
      closed("c1", "expired"),
      { type: "notice", code: "mcp_failed", message: `${WORDS} ${PATH}`, withheld: [NAME] },
      { type: "error", code: "context_full", message: WORDS },
      { type: "error", code: "claude_missing", message: `${WORDS} ${PATH}` },
    ].flat(),
  },

  footer: {
    events: [
      busy({
        queue: several(3, (index) => ({ id: `q${index}`, text: WORDS, images: 2, steer: index === 0, held: index === 2 })),
        limit: { standing: "near", name: "weekly Opus limit", percent: 93, resets: 1_800_000_000 },
        editor_context: { path: PATH, line: 1200, end_line: 1300 },
      }),
      { type: "tasks", tasks: ["a", "b"].map(task) },
      TALL_CARD,
    ],
    act: ({ page }) => page.fill("[data-composer]", `${WORDS}\n`.repeat(4)),
  },

  cards: {
    events: [busy(), ...CARDS],
    async act({ page }) {
      await page.getByLabel("Comment on this line").click();
      await page.keyboard.insertText(`${WORDS} ${WORDS}`);
    },
  },
  ...Object.fromEntries(CARDS.slice(0, 3).map((each) => [`${each.id} card alone`, { events: [busy(), each] }])),

  completion: {
    events: [busy({ commands: several(20, (index) => ({ value: `co${index}-${NAME}`, label: "", description: WORDS })) })],
    act: ({ page }) => page.fill("[data-composer]", "/co"),
  },
  modes: { events: [busy()], act: ({ page }) => page.getByRole("combobox", { name: "Mode", exact: true }).click() },
  rewind: view("/rewind"),
  grants: view("/permissions", { type: "grants", grants: [{ rule: `Edit(/${PATH})`, scope: "project", words: [{ kind: "text", text: WORDS }, { kind: "name", text: PATH }] }] }),
  help: view("/help"),
  tasks: view("/tasks", { type: "output", call: "a", text: OUTPUT }),
  history: view("/resume", { type: "conversations", conversations: several(3, (index) => ({ session: `s${index}`, title: WORDS, excerpt: WORDS + NAME, modified: 0, open_elsewhere: index === 1 })), query: "wait" }),
  servers: view("/mcp", { type: "servers", servers: [{ name: NAME, status: "signed_out", scope: "user", tools: [], cause: WORDS, withheld: [NAME] }] }),
  trust: view("/trust", { type: "settings", settings: [setting], rules: [{ decision: "deny", rule: `Read(${PATH})`, source: PATH }], warnings: [WORDS] }),
};
