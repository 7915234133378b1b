// Makes docs/images/*.png:  cargo build && tests/support/isolate node scripts/screenshots.mjs
//
// panel.png is of a real conversation with the scripted model. The others are scenes of the page's tests.
// The fonts are Inter and JetBrains Mono if they are installed (Debian: fonts-inter, fonts-jetbrains-mono).

import { fileURLToPath } from "node:url";

import { bash, edit, read, say, think } from "../tests/model/script.mjs";
import { line, state } from "../tests/page/events.mjs";
import { live, prompt } from "../tests/page/live.mjs";
import { BEFORE, play, SCENES } from "../tests/page/scenes.mjs";
import { launch, openPage } from "../tests/support/browser.mjs";

const SHOTS = [
  ["conversation", "light", 480, 760],
  ["command", "dark", 480, 760],
  ["comments", "light", 480, 760],
  ["question", "light", 320, 760],
  ["review", "light", 1100, 720],
];

const look = (colorScheme, width, height) => ({ colorScheme, viewport: { width, height }, deviceScaleFactor: 1.5 });
const shoot = (page, name) =>
  page.screenshot({ path: fileURLToPath(new URL(`../docs/images/${name}.png`, import.meta.url)) });

async function shootConversation(browser) {
  const script = [
    [think("A busy server needs time. I should look at how the retries are spaced."), read("src/retry.rs")],
    bash("grep -rn with_retry src"),
    [
      say("`with_retry` waits a fixed 100 ms in src/retry.rs:14, so all five attempts are spent in half a second. "),
      edit("src/retry.rs", "from_millis(100)", "from_millis(100 << attempt)"),
    ],
  ];
  const endings = [];
  try {
    const fixture = { script, files: { "src/retry.rs": BEFORE }, git: true };
    const { page } = await live({ after: (end) => endings.push(end) }, browser, fixture, look("dark", 1100, 724));
    await prompt(page, "Uploads fail when the server is busy. Find out why, and fix it.");
    await page.waitForSelector("[data-kind=edit]");
    await play({ events: [] }, { page, emit() {} });
    await shoot(page, "panel");
  } finally {
    for (const end of endings) await end();
  }
}

const browser = await launch();
try {
  for (const [name, ...how] of SHOTS) {
    const { page, receive } = await openPage(browser, { post() {}, ...look(...how) });
    const emit = (...events) => receive(events.flat().map(line));
    await emit(state());
    await play(SCENES[name], { page, emit });
    await shoot(page, name);
    await page.close();
  }
  await shootConversation(browser);
} finally {
  await browser.close();
}
