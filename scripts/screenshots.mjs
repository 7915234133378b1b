// Makes docs/images/*.png:  cargo build && tests/support/isolate node scripts/screenshots.mjs [NAME…]
//
// panel.png, job-*.png and first-*.png are of real conversations with the scripted model. The others are scenes of the page's tests.
// The fonts are Inter and JetBrains Mono if they are installed (Debian: fonts-inter, fonts-jetbrains-mono).

import { fileURLToPath } from "node:url";

import { bash, edit, read, say, think } from "../tests/model/script.mjs";
import { line, state } from "../tests/page/events.mjs";
import { followFirstSession } from "../tests/page/first-session.mjs";
import { JOB, PROMPT } from "../tests/page/job.mjs";
import { live, prompt } from "../tests/page/live.mjs";
import { BEFORE, play, SCENES } from "../tests/page/scenes.mjs";
import { launch, openPage } from "../tests/support/browser.mjs";

const SHOTS = [
  ["comments", "light", 480, 760],
  ["question", "light", 320, 760],
  ["review", "light", 1100, 720],
];

/** What a real conversation's state has, and the scenes leave out. */
const REPORTED = {
  branch: "main",
  sandbox: true,
  model_in_use: "claude-opus-5-6",
  effort: "medium",
  efforts: ["low", "medium", "high"],
  context: { used: 48_200, max: 400_000 },
};
const reported = (event) => (event.type === "state" ? { ...REPORTED, ...event } : event);

/** A new user's policy, which leaves the sandbox on. */
const DEFAULTS = { sandbox: undefined };

const look = (colorScheme, width, height) => ({ colorScheme, viewport: { width, height }, deviceScaleFactor: 1.5 });

const endings = [];
/** Stands in for a test, whose end takes a conversation down. */
const atEnd = { after: (end) => endings.push(end) };

async function shoot(page, name) {
  await page.mouse.move(0, 0);
  await page.screenshot({ path: fileURLToPath(new URL(`../docs/images/${name}.png`, import.meta.url)) });
}

async function shootConversation(browser) {
  const script = [
    [think("A busy server needs time. I should look at how the retries are spaced."), read("src/retry.rs")],
    bash("grep -rn with_retry src"),
    [
      say("`with_retry` waits a fixed 100 ms in src/retry.rs:14, so all five attempts are spent in half a second. "),
      edit("src/retry.rs", "from_millis(100)", "from_millis(100 << attempt)"),
    ],
  ];
  const fixture = { script, files: { "src/retry.rs": BEFORE }, git: true, policy: DEFAULTS };
  const { page } = await live(atEnd, browser, fixture, look("dark", 1100, 724));
  await prompt(page, "Uploads fail when the server is busy. Find out why, and fix it.");
  await page.waitForSelector("[data-kind=edit]");
  await play({ events: [] }, { page, emit() {} });
  await shoot(page, "panel");
}

/** The job in the dark while a card waits, and in the light at its end. */
async function shootJob(browser) {
  const cards = (card) => (card.findings.length > 0 ? undefined : JOB.cards(card));
  const { page } = await live(atEnd, browser, { ...JOB, cards, policy: DEFAULTS }, look("dark", 450, 860));
  page.setDefaultTimeout(300_000);
  await prompt(page, PROMPT);
  await page.waitForSelector("[data-card]:has-text('git reset') [data-action=allow][aria-disabled=false]");
  await prompt(page, "Keep the edits, and do not commit yet.");
  await page.waitForSelector(".queue li");
  await play({ events: [] }, { page, emit() {} });
  await shoot(page, "job-dark");
  await page.click("[data-action=deny]");
  await page.emulateMedia({ colorScheme: "light" });
  await page.waitForSelector("body[data-status=idle] [data-turn]");
  await page.getByRole("meter").waitFor();
  await shoot(page, "job-light");
}

async function shootFirstSession(browser) {
  await followFirstSession(atEnd, browser, { picture: shoot, ...look("light", 450, 560) });
}

const names = process.argv.slice(2);
const isWanted = (name) => names.length === 0 || names.includes(name);

const browser = await launch();
try {
  for (const [name, ...how] of SHOTS.filter(([each]) => isWanted(each))) {
    const { page, receive } = await openPage(browser, { post() {}, ...look(...how) });
    const emit = (...events) => receive(events.flat().map(reported).map(line));
    await emit(state());
    await play(SCENES[name], { page, emit });
    await shoot(page, name);
    await page.close();
  }
  if (isWanted("panel")) await shootConversation(browser);
  if (isWanted("first")) await shootFirstSession(browser);
  if (isWanted("job")) await shootJob(browser);
} finally {
  for (const end of endings) await end();
  await browser.close();
}
