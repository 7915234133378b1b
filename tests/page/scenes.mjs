// Every view of the page, as events and the clicks that reach it. The accessibility test and the screenshots use them.

import {
  card,
  closed,
  decision,
  editCard,
  finishedCall,
  PROJECT,
  result,
  span,
  state,
  text,
  toolCall,
  user,
} from "./events.mjs";

/** The core's words for a grant. */
const said = (...parts) => parts.flatMap(Object.entries).map(([kind, text]) => ({ kind, text }));
const ANY_TEST = said({ name: "cargo test", text: " with any arguments" });

const RETRY = `${PROJECT}/src/retry.rs`;
const usage = { input_tokens: 48_210, output_tokens: 1630, cost_usd: 0.184 };
const working = state({ status: "working", usage });

const hidden = (...keys) => keys.map((key) => ({ key, placeholder: `HIDDEN-${key}-3fa9c1d2e4` }));

export const BEFORE = `use std::{thread, time::Duration};

use crate::client::{Client, Error, Response};

/// How often a request is tried before its error is returned.
const ATTEMPTS: u32 = 5;

/// Sends a request, and sends it again while the server is busy.
pub fn with_retry(client: &Client, path: &str) -> Result<Response, Error> {
    let mut attempt = 0;
    loop {
        match client.get(path) {
            Err(Error::Busy) if attempt < ATTEMPTS => {
                thread::sleep(Duration::from_millis(100));
                attempt += 1;
            }
            outcome => return outcome,
        }
    }
}

#[cfg(test)]
mod tests;
`;

export const AFTER = BEFORE.replace(
  "thread::sleep(Duration::from_millis(100));",
  "// Doubles each time: 100 ms, 200 ms, 400 ms.\n                thread::sleep(Duration::from_millis(100 << attempt));",
);

const opening = [
  user("Uploads fail when the server is busy. Find out why, and fix it."),
  text("<p>A busy server needs time. I should look at how the retries are spaced.</p>", { thinking: true }),
  finishedCall("read", "Read", RETRY, "guard", BEFORE),
  finishedCall(
    "test",
    "Bash",
    "cargo test retry",
    "grant",
    "test retry::tests::gives_up ... ok\ntest result: ok. 4 passed",
  ),
  text(
    `<p><code>with_retry</code> waits a fixed 100 ms in <a data-link="${RETRY}:14">src/retry.rs:14</a>, ` +
      "so all five attempts are spent in half a second. I will make the wait grow.</p>",
  ),
];

const summary = `<h2>What changed</h2>
<p>The wait now <strong>doubles</strong>, as <a data-link="https://example.org/backoff" data-host="example.org">this guide</a> advises:</p>
<pre><code class="language-rust">// 100 ms, 200 ms, 400 ms
let wait = Duration::from_millis(100 &lt;&lt; attempt);
log::debug!("busy, waiting {wait:?}");
</code></pre>
<table><thead><tr><th>Version</th><th class="right">Attempts</th><th class="right">Total wait</th></tr></thead>
<tbody><tr><td>Before</td><td class="right">5</td><td class="right">0.5 s</td></tr>
<tr><td>After</td><td class="right">5</td><td class="right">3.1 s</td></tr></tbody></table>
<ul><li class="task done">Back off between attempts</li><li class="task">Add jitter</li></ul>`;

const edited = [
  finishedCall("edit", "Edit", RETRY, "user", "The file was updated."),
  { type: "change", id: 1, turn: 1, call: "edit", paths: [RETRY] },
];

const IN_GIT = { deeds: ["take back the commit 3f9c2ab", "switch to the branch main", "delete the branch retry-backoff"], stays: [] };
const TALLY = { files: 1, ignored: 0, lines: { added: 2, removed: 1 }, extent: "nothing", standing: 1, names: [RETRY], git: IN_GIT };

const hunk = (id, at, before, after) => ({ id, before_line: at, after_line: at, before, after, undone: false });
const lines = (source, from, to) =>
  `${source
    .split("\n")
    .slice(from - 1, to)
    .join("\n")}\n`;
const reviewed = (name, kind, fields) => {
  return { path: `${PROJECT}/${name}`, kind, reviewed: false, undone: false, extent: "nothing", changes: [1], hunks: [], ...fields };
};

const RESET = "git fetch origin && git reset --hard origin/main";
const discards = span(RESET, "git reset --hard origin/main");

const PROBE = `cd bench && python3 - <<'EOF'
waits = [100 << attempt for attempt in range(5)]
print(f"{sum(waits)} ms in all")
EOF`;

const option = (label, description) => ({ label, description });

/** Each scene has `events`, and may have `act({ page, emit })` for what the user does then. */
export const SCENES = {
  welcome: { events: [state({ demo: true }), { type: "progress", done: 12_400, total: 50_000, finished: false }] },

  conversation: {
    events: [state({ usage }), ...opening, ...edited, text(summary), { type: "turn_end", turn: 1 }],
  },

  rows: {
    events: [
      state({
        status: "working",
        usage,
        title: "Uploads fail when the server is busy",
        branch: "fix/retry-with-backoff",
        model_in_use: "claude-opus-5-6",
        effort: "xhigh",
        efforts: ["low", "xhigh"],
        context: { used: 340_000, max: 400_000 },
        subscription: "Claude Max",
        limit: { standing: "near", name: "5-hour limit", percent: 93, resets: 1_800_000_000 },
        retrying: { cause: "The model's service answered 529.", attempt: 2, attempts: 10, at: Date.now() + 90_000 },
      }),
      user("A long prompt.\n".repeat(20)),
      ["a", "b"].flatMap((name) => finishedCall(name, "Read", `${PROJECT}/src/${name}.rs`, "guard", "")),
      toolCall("todo", "TodoWrite", "", { input: { todos: [{ content: "Back off", status: "in_progress" }] } }),
      result("todo", ""),
      toolCall("test", "Bash", "cargo test"),
      decision({ call: "test", by: "grant", summary: "cargo test" }),
      result("test", "Exit code 101\n1 failed", { failed: true, exit_code: 101, millis: 64_000 }),
      toolCall("edit", "Edit", RETRY),
      result("edit", "", {
        patch: { created: false, added: 1, removed: 1, omitted: 0, hunks: [{ line: 13, lines: [" loop {", "-  wait(100);", "+  wait(100 << n);"] }] },
      }),
      { type: "change", id: 1, turn: 1, call: "edit", paths: [RETRY] },
    ].flat(),
  },
  secrets: {
    events: [
      working,
      user("Why does @config/application-local.properties not connect?"),
      { type: "hidden", secrets: hidden("spring.datasource.password") },
      toolCall("env", "Bash", "docker compose config"),
      result("env", "", { hidden: hidden("DB_PASSWORD", "JWT_SECRET", "SENTRY_DSN", "STRIPE_KEY") }),
      toolCall("test", "Bash", "npm test"),
      result("test", "Exit code 1\ncannot connect with HIDDEN-DB_PASSWORD-3fa9c1d2e4", {
        failed: true,
        exit_code: 1,
        hidden: hidden("DB_PASSWORD", "services.billing.integrations.storage.clientSecret"),
      }),
      card({
        tool: "Read",
        input: { file_path: `${PROJECT}/.env` },
        reason: "",
        findings: [{ category: "credential", rule: "credential.env", message: "Reads or changes a file of secret settings: .env" }],
        can_hide_secrets: true,
      }),
    ],
  },

  servers: {
    events: [
      {
        type: "servers",
        servers: [
          { name: "notes", status: "connected", scope: "user", tools: ["echo"] },
          { name: "database", status: "failed", scope: "project", tools: [], cause: "Connection closed", withheld: ["DB_TOKEN"] },
          { name: "tracker", status: "signed_out", scope: "user", tools: [], sign_in_url: "https://auth.example.org/a" },
        ],
      },
    ],
    async act({ page }) {
      await page.getByRole("combobox", { name: "More" }).click();
      await page.getByRole("option", { name: "MCP servers" }).click();
    },
  },

  signIn: {
    events: [{ type: "sign_in", progress: { step: "waiting", url: "https://example.org/a", code_url: "https://example.org/b" } }],
    async act({ page }) {
      await page.fill("[data-composer]", "/login");
      await page.keyboard.press("Enter");
    },
  },

  edit: {
    events: [
      working,
      { type: "host", diff_viewer: true },
      ...opening,
      toolCall("edit", "Edit", RETRY),
      editCard(BEFORE, AFTER, { call: "edit", reason: "Edits ask in this mode." }),
    ],
  },

  command: {
    events: [
      working,
      user("Get my branch back in line with main."),
      finishedCall("status", "Bash", "git status --short", "guard", " M src/retry.rs\n M README.md"),
      toolCall("mount", "Read", "/home/kim/notes.md"),
      decision({
        call: "mount",
        outcome: "deny",
        findings: [{ category: "foreign", rule: "foreign.home", message: "Reads in another user's home." }],
        relaxable: ["foreign"],
      }),
      toolCall("reset", "Bash", RESET),
      card({
        call: "reset",
        input: { command: RESET, description: "Sync with main" },
        marks: [discards],
        findings: [
          { category: "destructive", rule: "git.reset", message: "Discards uncommitted changes.", span: discards },
        ],
        at_risk: [RETRY, `${PROJECT}/README.md`],
        unrecoverable: [`${PROJECT}/.npmrc`],
        command_editable: true,
        no_offer: "This kind of call asks every time.",
      }),
    ],
  },

  rewriting: {
    events: [
      working,
      card({
        input: { command: PROBE, description: "Measure the waits", timeout: 300_000 },
        marks: [span(PROBE, "python3 -")],
        reason: "python3 runs code that Countersign cannot see.",
        command_editable: true,
      }),
      card({
        id: "c2",
        input: { command: "cargo test", description: "Run the tests" },
        command_editable: true,
        offer: { rules: ["Bash(cargo test *)"], words: ANY_TEST, widest: "project" },
      }),
    ],
    async act({ page }) {
      await page.click("[data-card=c2] [aria-label='Edit the command']");
      await page.keyboard.type(" retry");
    },
  },

  comments: {
    events: [
      working,
      ...opening,
      editCard(BEFORE, AFTER, { offer: { rules: [`Edit(/${PROJECT}/src/**)`], words: said({ text: "edits in ", path: `${PROJECT}/src/` }), widest: "project" } }),
    ],
    async act({ page }) {
      await page.locator(".cm-merge-b .cm-gutterElement:text-is('15')").click();
      await page.keyboard.type("Cap this at two seconds.");
    },
  },

  calls: {
    events: [
      state({ status: "working", usage, queue: [{ id: "q1", text: "Then update the changelog." }] }),
      user("Who else calls this?", { images: 1 }),
      toolCall("agent", "Agent", "Find the callers", { input: { prompt: "List every caller of with_retry." } }),
      decision({ call: "agent" }),
      finishedCall("grep", "Grep", "with_retry", "guard", "src/upload.rs:31\nsrc/sync.rs:88", { parent: "agent" }),
      text("<p>Two callers so far. Checking the database next.</p>", { parent: "agent" }),
      card({
        tool: "mcp__db__query",
        server: "db",
        agent: "Explore",
        task: "Find the callers",
        reason: "No approval covers this tool.",
        input: { sql: "select count(*) from uploads where state = 'failed'", timeout: 30 },
        offer: { rules: ["mcp__db__query"], words: said({ text: "any use of ", name: "query" }, { text: " from ", name: "db" }), widest: "project" },
      }),
    ],
    act: ({ page }) => page.click("summary:has-text('Grep')"),
  },

  question: {
    events: [
      working,
      ...opening,
      card({
        kind: "question",
        tool: "AskUserQuestion",
        input: {
          questions: [
            {
              header: "Back-off",
              question: "How should the wait grow?",
              options: [option("Doubling", "Gives up after 3.1 s"), option("Linear", "Gives up after 1.5 s")],
            },
          ],
        },
      }),
    ],
  },

  forms: {
    events: [
      working,
      card({
        id: "plan",
        kind: "plan",
        tool: "ExitPlanMode",
        html: "<ol><li>Double the wait.</li><li>Test it.</li></ol>",
      }),
      card({
        id: "trust",
        kind: "trust",
        settings: [
          { path: `${PROJECT}/.claude/settings.json`, label: "SessionStart hook", detail: "./scripts/setup.sh" },
        ],
      }),
      card({
        id: "form",
        kind: "elicitation",
        server: "tracker",
        input: {
          message: "Where should the ticket go?",
          requested_schema: {
            required: ["title"],
            properties: { title: { type: "string" }, team: { enum: ["core", "web"] }, urgent: { type: "boolean" } },
          },
        },
      }),
    ],
  },

  "undo in git": {
    events: [
      state({ usage }),
      ...opening,
      ...edited,
      ...finishedCall("commit", "Bash", "git switch -c retry-backoff && git commit -am 'Back off'", "user", ""),
      { type: "change", id: 2, turn: 1, call: "commit", paths: [], git: IN_GIT },
      { type: "change", id: 3, turn: 1, paths: [`${PROJECT}/notes.md`], unattributed: "overlap" },
      { type: "turn_end", turn: 1 },
      { type: "tally", turn: 1, tally: TALLY },
      { type: "conflict", rewind: "p1", others: 2, clashes: [{ path: RETRY, reason: "the same lines were edited afterwards", hunks: [] }] },
      { type: "rewound", undo: 1, changes: [9] },
    ],
  },

  rewind: {
    events: [state({ usage }), ...opening, ...edited, { type: "turn_end", turn: 1 }],
    async act({ page, emit, next }) {
      await page.getByRole("button", { name: "Rewind or fork from here" }).first().dispatchEvent("click");
      let asked;
      while (!asked?.prompt) asked = await next("tally");
      await emit({ type: "tally", prompt: asked.prompt, tally: TALLY });
    },
  },

  review: {
    events: [state({ usage }), ...opening, ...edited, { type: "turn_end", turn: 1 }],
    async act({ page, emit }) {
      await page.click("[data-turn] >> text=Review");
      const files = [
        reviewed("src/retry.rs", "modified", { hunks: [hunk(0, 11, lines(BEFORE, 11, 17), lines(AFTER, 11, 18))] }),
        reviewed("retry.toml", "created", { hunks: [hunk(0, 1, "", '[retry]\nattempts = 5\ngrowth = "double"\n')] }),
        reviewed("Cargo.lock", "modified", { generated: true }),
        reviewed("docs/timing.png", "deleted", { summary: "A binary file of 18 KiB." }),
      ];
      await emit({ type: "review", turn: 1, files });
    },
  },

  faults: {
    events: [
      state({ status: "stopped" }),
      card({ input: { command: "npm install" } }),
      closed("c1", "expired"),
      { type: "notice", code: "info", message: "The conversation was compacted." },
      { type: "notice", code: "repetition", message: "Claude's thinking is repeating itself." },
      toolCall("make", "Bash", "make"),
      result("make", "No rule to make target", { failed: true }),
      { type: "error", code: "signed_out", message: "Not logged in.", withheld: ["ANTHROPIC_API_KEY"] },
    ],
  },

  grants: {
    events: [],
    async act({ page, emit }) {
      await page.click("[aria-label='Saved approvals']");
      const grants = [
        { rule: "Bash(cargo test *)", scope: "project", words: ANY_TEST },
        { rule: "WebFetch(domain:docs.rs)", scope: "conversation", words: said({ text: "fetching from ", name: "docs.rs" }) },
      ];
      await emit({ type: "grants", grants }, { type: "link_refused", reason: "docs/plan.md does not exist." });
    },
  },

  history: {
    events: [],
    async act({ page, emit }) {
      await page.click("[aria-label='Earlier conversations']");
      const conversations = [{ session: "s1", title: "Retry uploads", modified: Math.floor(Date.now() / 1000) - 7200 }];
      await emit({ type: "conversations", conversations });
      await page.click("[role=combobox][aria-label=Mode]");
    },
  },

  completion: { events: opening, act: ({ page }) => page.fill("[data-composer]", "/co") },
};

/** Plays a scene, and waits until it has settled. */
export async function play({ events, act }, { page, emit, next }) {
  await emit(...events);
  await act?.({ page, emit, next });
  await page.waitForFunction(() => !document.querySelector("[data-action]:disabled, .diff:not([data-layout])"));
  await page.evaluate(() =>
    Promise.all(document.getAnimations().flatMap((each) => (each.transitionProperty ? each.finished : []))),
  );
}
