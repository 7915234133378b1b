// The renderer against marked with DOMPurify in Chromium, and the cost of streaming a reply ten times as long.

/* global marked, DOMPurify */

import { execFileSync } from "node:child_process";
import { join } from "node:path";

import { launch } from "../support/browser.mjs";
import { median, report } from "../support/figures.mjs";
import { makeScratch, REPOSITORY, TARGET } from "../support/scratch.mjs";

const ROUNDS = 15;
/** About four tokens. */
const DELTA = 16;

const times = (count, part) => Array.from({ length: count }, (_, index) => part(index)).join("");

const section = (n) => `## Step ${n}: retry the upload

The failure comes from \`Client::send\` in src/client.rs:${n + 40}. It treats **every** error as final, so one dropped
connection loses the whole batch. The [retry guide](https://docs.example/retry#${n}) suggests a delay that doubles, and
the existing \`Backoff\` type already does *most* of that. I kept the public signature, so callers need no change.

1. Wrap the call in a loop, at most ${n + 2} times.
2. Keep the first error, since later ones are usually ~~timeouts~~ its echo.
   - \`Vec<Error>\` is not needed
   - see [the test](tests/upload.rs#L${n + 1}-L${n + 9})

\`\`\`rust
for attempt in 0..${n + 2} {
    match self.send(&batch).await {
        Err(error) if error.is_transient() => backoff.wait(attempt).await,
        result => return result,
    }
}
\`\`\`

| Case | Before | After |
|---|--:|--:|
| Connection reset | fails | ${n + 1} ms |
| Status 503 | fails | ${n + 2} ms |

> A request that is not idempotent is still sent only once.

`;

/** Each takes a scale; 1 is about 4 KB. */
const REPLIES = {
  "mixed reply": (scale) => times(4 * scale, section),
  "one code block": (scale) => `\`\`\`rust\n${times(100 * scale, (n) => `let value_${n % 10} = compute(&input, ${n % 7}) + 1000;\n`)}\`\`\`\n`,
  "one list": (scale) => times(80 * scale, (n) => `- Item ${n % 10} changes \`send\` and **keeps** the rest\n`),
  "one paragraph": (scale) => times(80 * scale, (n) => `Sentence ${n % 10} says that the call is *retried* again. `),
};

const scratch = makeScratch({ files: { "src/client.rs": "", "tests/upload.rs": "" } });
const browser = await launch();

function ours(markdown, repeats, ...delta) {
  scratch.write({ "~/reply.md": markdown });
  const args = [scratch.project, scratch.path("~/reply.md"), repeats, ...delta].map(String);
  return Number(execFileSync(join(TARGET, "release/examples/measure"), args, { env: scratch.environment() }));
}

function theirs([markdown, repeats]) {
  const start = performance.now();
  for (let round = 0; round < repeats; round++) DOMPurify.sanitize(marked.parse(markdown));
  return (performance.now() - start) / repeats;
}

/** The medians of two measures that take turns, so that load falls on both. */
async function compare(first, second) {
  const pairs = [];
  for (let round = 0; round < ROUNDS; round++) pairs.push([await first(), await second()]);
  return [0, 1].map((side) => median(pairs.map((pair) => pair[side])));
}

const size = (markdown) => `${(markdown.length / 1000).toFixed(0)} KB`;

try {
  const page = await browser.newPage();
  for (const script of ["marked/lib/marked.umd.js", "dompurify/dist/purify.min.js"]) {
    await page.addScriptTag({ path: join(REPOSITORY, "node_modules", script) });
  }
  for (const [scale, repeats] of [[1, 100], [10, 10]]) {
    const markdown = REPLIES["mixed reply"](scale);
    const peer = () => page.evaluate(theirs, [markdown, repeats]);
    await peer();
    const medians = await compare(peer, () => ours(markdown, repeats * 5));
    report(`marked with DOMPurify / ours, ${size(markdown)}`, medians, { least: 5 });
  }
  for (const [name, reply] of Object.entries(REPLIES)) {
    const [long, short] = [reply(10), reply(1)];
    const medians = await compare(() => ours(long, 3, DELTA), () => ours(short, 30, DELTA));
    report(`streaming ${name}, ${size(long)} / ${size(short)}`, medians, { most: 12 });
  }
} finally {
  await browser.close();
  scratch.remove();
}
