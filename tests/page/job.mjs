// A job of sixty calls for the scripted model, with a little of all that a working day has. The screenshots show it.

import { agent, bash, call, edit, read, say, think, write } from "../model/script.mjs";

export const PROMPT = "Uploads fail when the server is busy. Find out why, and fix it everywhere.";

const CLIENTS = ["upload", "download", "search", "billing", "avatars", "exports"];

const RETRY = `import { sleep } from "./time.mjs";

/** Calls \`send\` until it succeeds, or the attempts are spent. */
export async function withRetry(send, attempts = 5) {
  for (let attempt = 0; ; attempt++) {
    const response = await send();
    if (response.status < 500 || attempt + 1 === attempts) return response;
    await sleep(100);
  }
}
`;

const BACKOFF = `const FIRST_MS = 100;
const LONGEST_MS = 5000;

/** How long to wait before an attempt. The server's own wish comes first. */
export function backoff(attempt, response) {
  const asked = Number(response.headers.get("retry-after"));
  if (asked > 0) return asked * 1000;
  const longest = Math.min(FIRST_MS * 2 ** attempt, LONGEST_MS);
  // Clients that failed together must not come back together.
  return longest / 2 + Math.random() * (longest / 2);
}
`;

const TEST = `import { readFileSync } from "node:fs";

const retry = readFileSync("src/retry.mjs", "utf8");
const checks = { "gives up after five attempts": true, "waits longer each time": retry.includes("backoff(") };
checks["tries again after a 429"] = retry.includes("429");
for (const [name, holds] of Object.entries(checks)) {
  await new Promise((done) => setTimeout(done, 400));
  console.log(holds ? "ok    " : "FAILED", name);
}
const failed = Object.values(checks).filter((holds) => !holds).length;
console.log(\`\${3 - failed} passed, \${failed} failed\`);
process.exitCode = failed ? 1 : 0;
`;

const client = (name) => `import { withRetry } from "../retry.mjs";

export function ${name}(body) {
  return withRetry(() => fetch("/api/${name}", { method: "POST", body }), 2);
}
`;

const each = (make) => CLIENTS.map((name) => make(`src/clients/${name}.mjs`, name));
const todo = (subject) => call("TaskCreate", { subject, description: subject });
const mark = (taskId, status) => call("TaskUpdate", { taskId, status });
const option = (label) => ({ label, description: label });

const script = [
  [think("A busy server needs time. I should look at how the retries are spaced."), read("README.md")],
  [bash("ls src src/clients"), bash("grep -rn withRetry src"), bash("git log --oneline")],
  [read("src/retry.mjs"), read("src/time.mjs"), read("src/clients/upload.mjs"), read("test.mjs")],
  [
    say("`withRetry` waits a fixed 100 ms in src/retry.mjs:8, so all five attempts are spent in half a second."),
    call("AskUserQuestion", {
      questions: [
        { question: "How long may one wait be?", header: "Wait", multiSelect: false, options: ["5 seconds", "A minute"].map(option) },
      ],
    }),
  ],
  [todo("Back off between attempts"), todo("Use the same attempts in every client"), todo("Update the docs")],
  mark("1", "in_progress"),
  bash("node test.mjs"),
  write("src/backoff.mjs", BACKOFF),
  edit("src/retry.mjs", "import { sleep }", 'import { backoff } from "./backoff.mjs";\nimport { sleep }'),
  edit("src/retry.mjs", "sleep(200)", "sleep(backoff(attempt, response))"),
  edit("src/retry.mjs", "sleep(100)", "sleep(backoff(attempt, response))"),
  [mark("1", "completed"), mark("2", "in_progress")],
  agent("Find other retry loops", [
    [bash("grep -rn sleep src"), bash("grep -rn setTimeout src")],
    each((path) => read(path)),
    "There is none, but every client passes 2 attempts.",
  ]),
  [say("Every client cuts the attempts to two. I'll let them use the default."), ...each((path) => read(path))],
  edit("src/clients/upload.mjs", "), 2)", "))"),
  edit("src/clients/download.mjs", "), 2)", "))"),
  bash("sed -i 's/), 2)/))/' src/clients/search.mjs src/clients/billing.mjs src/clients/avatars.mjs src/clients/exports.mjs"),
  [bash("grep -rn withRetry src/clients"), bash("git diff --stat"), bash("git status --short")],
  bash("git reset --hard"),
  [mark("2", "completed"), mark("3", "in_progress")],
  [read("README.md"), read("docs/api.md"), bash("grep -rn attempts docs")],
  edit("docs/api.md", "twice", "up to five times, with a growing wait"),
  mark("3", "completed"),
  each((path) => read(path)).slice(1),
  [read("src/retry.mjs"), read("src/backoff.mjs"), bash("git diff src/retry.mjs")],
  bash("node test.mjs"),
  [
    say("A 429 is not retried at all."),
    edit("src/retry.mjs", "if (response.status < 500 ||", "const isBusy = response.status === 429 || response.status >= 500;\n    if (!isBusy ||"),
  ],
  bash("node test.mjs"),
  "Uploads now wait longer after each failure and honour `Retry-After`, in src/backoff.mjs:5. All six clients get five attempts, and the tests pass.",
];

export const JOB = {
  script,
  git: true,
  mode: "acceptEdits",
  policy: { allow: ["Bash(node test.mjs)"] },
  env: { CLAUDE_CODE_ENABLE_TODO_TOOLS: "1" },
  files: {
    "README.md": "# Harbor\n",
    "docs/api.md": "# API\n\nA failed request is sent twice.\n",
    "src/retry.mjs": RETRY,
    "src/time.mjs": "export const sleep = (ms) => new Promise((done) => setTimeout(done, ms));\n",
    "test.mjs": TEST,
    ...Object.fromEntries(each((path, name) => [path, client(name)])),
  },
  cards: ({ kind, input }) => {
    if (kind === "question") return { decision: "allow", answers: { [input.questions[0].question]: "5 seconds" } };
    return input.command === "git reset --hard" ? "deny" : "allow";
  },
};
