// The main job from a JVM: the core through JNI, the real `claude`, and the page in a real browser engine.

import assert from "node:assert/strict";
import { test } from "node:test";
import { pathToFileURL } from "node:url";

import { chromium } from "playwright-core";

import { call, edit, read } from "../model/script.mjs";
import { eventually, PATIENCE } from "../support/journal.mjs";
import { JCEF_JARS, startIde, startInChromium } from "./ide.mjs";

const NO_JCEF = !JCEF_JARS.some((jar) => jar.includes("jcef-natives")) && "JCEF is set up for Linux on x86-64 only";
/** Playwright's `evaluate` has no time limit of its own. */
const timeout = 4 * PATIENCE;

/** Each starts an IDE, and gives it with Playwright's handle on the page. */
const ENGINES = {
  async JCEF(t, fixture) {
    const started = await startIde(t, { ...fixture, page: "jcef" });
    await started.ide.posted("sync");
    const announced = `${started.scratch.root}/tmp/jcef/DevToolsActivePort`;
    const port = await eventually(() => started.scratch.exists(announced) && parseInt(started.scratch.read(announced)));
    const browser = await chromium.connectOverCDP(`http://127.0.0.1:${port}`, { timeout: PATIENCE });
    const page = await eventually(() => browser.contexts()[0].pages()[0]);
    page.setDefaultTimeout(PATIENCE);
    return { ...started, page };
  },

  Chromium: startInChromium,
};

const violations = (page) => page.evaluate(() => Number(document.documentElement.dataset.cspViolations));

for (const [engine, start] of Object.entries(ENGINES)) {
  const skip = engine === "JCEF" && NO_JCEF;
  test(`in ${engine}, what is typed into the diff is on disk and in what the model is told`, { skip, timeout }, async (t) => {
    const { ide, model, scratch, page } = await start(t, {
      files: { "src/a.rs": "// 設計 🚀 '\\\nlet n = 1;\n" },
      script: ({ project }) => [read(`${project}/src/a.rs`), edit(`${project}/src/a.rs`, "n = 1", "n = 2"), "See src/a.rs:2."],
    });
    await page.locator("textarea[data-composer]").fill("Raise n.");
    await page.keyboard.press("Enter");

    const card = page.locator("[data-card][data-kind=edit]");
    await card.locator("[data-needs=diff-viewer]").click();
    await ide.seen("diff");
    await card.locator(".cm-content[contenteditable=true]").click();
    await page.keyboard.press("ControlOrMeta+End");
    await page.keyboard.type("let mine = 3; // é 👩‍💻");
    await ide.seen("diff_shows", ({ text }) => text.endsWith("é 👩‍💻"));
    await card.locator("[data-action=allow]").click();
    await ide.shown("turn_end");

    assert.equal(scratch.read("src/a.rs"), "// 設計 🚀 '\\\nlet n = 2;\nlet mine = 3; // é 👩‍💻");
    assert.ok(model.told().includes("let mine = 3; // é 👩‍💻"));
    await page.locator("a[data-link]", { hasText: "src/a.rs:2" }).click();
    await ide.seen("open", { path: scratch.path("src/a.rs"), line: 2 });
    assert.equal(await violations(page), 0);
  });
}

test("in JCEF, the policy holds, the page cannot be left, and a reload loses nothing", { skip: NO_JCEF, timeout }, async (t) => {
  const big = `${"let n = 0; // 🚀 and some more to fill the line\n".repeat(40_000)}let n = 1;\n`;
  const { ide, scratch, page } = await ENGINES.JCEF(t, {
    files: { "a.rs": big, "other.html": "<p>Another document" },
    script: ({ project }) => [
      call("Read", { file_path: `${project}/a.rs`, limit: 5 }),
      edit(`${project}/a.rs`, "n = 1", "n = 2"),
    ],
  });

  await page.evaluate(() => document.body.append(Object.assign(document.createElement("style"), { textContent: "a{}" })));
  await eventually(async () => (await violations(page)) === 1, "a style that is not in the bundle to be refused");

  ide.post("prompt", { text: "Raise n." });
  const { id } = await ide.shown("card", { kind: "edit" });
  await page.locator("[data-card]").waitFor();

  ide.act("theme", { text: "#102030" });
  ide.post("show_diff", { card: id, text: big });
  await ide.seen("diff");
  const text = `${big}// from the IDE's diff\n`;
  ide.act("type_in_diff", { text });
  await ide.shown("diff_text");
  await ide.posted("pong");
  await page.reload();
  await page.waitForFunction(() => getComputedStyle(document.body).backgroundColor === "rgb(16, 32, 48)");
  await page.getByRole("button", { name: "Send", exact: true }).hover();
  await page.locator(".tooltip").waitFor();
  await page.locator("[data-card] [data-action=allow]").click();
  await ide.shown("turn_end");
  assert.ok(scratch.read("a.rs") === text);
  assert.equal(await violations(page), 0);

  assert.equal(await page.evaluate(() => window.open("about:blank")), null);
  const devTools = await page.context().newCDPSession(page);
  const { errorText } = await devTools.send("Page.navigate", { url: pathToFileURL(scratch.path("other.html")).href });
  assert.equal(errorText, "net::ERR_ABORTED");
});
