// A JVM that has loaded the plugin zip, with `TestIde` for an editor. `tests/jvm/build` builds what it needs.
//
//   const { ide, model, scratch } = await startIde(t, { page: "stdio" | "window" | "jcef", script, files });
//   ide.act(type, fields)         does what a user would in the editor; see TestIde.java
//   ide.post(type, fields)        sends a message as the page would
//   await ide.seen(type, match)   a call to the editor or the tab, past or to come
//   await ide.shown(type, match)  a message to the page;  await ide.posted(type, match), one from it

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { inspect, isDeepStrictEqual } from "node:util";

import { startModel } from "../model/model.mjs";
import { launch, openPage } from "../support/browser.mjs";
import { startDisplay } from "../support/desktop.mjs";
import { Journal, PATIENCE } from "../support/journal.mjs";
import { makeScratch, REPOSITORY } from "../support/scratch.mjs";

const BRIDGE = join(REPOSITORY, "plugin-bridge");
const JCEF = join(BRIDGE, "test-ide/target/jcef");
const JAVA = process.env.JAVA_HOME ? join(process.env.JAVA_HOME, "bin/java") : "java";
/** Upstream's JCEF paints an off-screen page with JOGL, which needs these. */
const FOR_OFF_SCREEN = ["java.base/java.lang", "java.desktop/sun.awt", "java.desktop/sun.java2d"].map(
  (name) => `--add-exports=${name}=ALL-UNNAMED`,
);

export const TESTED = join(BRIDGE, "target/tested");
export const PLUGIN = join(TESTED, "countersign");
export const DECLARATIONS = join(BRIDGE, "intellij-api/target/countersign-intellij-api.jar");
/** The real classes of the platform's core. */
export const PLATFORM = join(BRIDGE, "test-ide/target/platform.jar");
export const JCEF_JARS = readdirSync(JCEF).map((name) => join(JCEF, name));

/** The command that runs `Launcher` on the unpacked zip, with `platform` for the IDE's own jars. */
export function launcher(platform, ...args) {
  const classes = join(BRIDGE, "test-ide/target/classes");
  const main = "dev.countersign.testide.Launcher";
  return [JAVA, ["-cp", classes, main, PLUGIN, platform.join(delimiter) || join(TESTED, "no-platform"), ...args]];
}

export async function startIde(t, { page = "stdio", script, ...fixture } = {}) {
  const scratch = makeScratch(fixture);
  const model = await startModel(typeof script === "function" ? script(scratch) : script);
  // The display must outlast the JVM, and a test's own hooks run in the order that they were added.
  let stopDisplay;
  const display = page === "stdio" ? {} : await startDisplay({ after: (stop) => (stopDisplay = stop) });
  const ide = new Ide(page, scratch, { ...scratch.environment(model.port), ...display });
  t.after(async () => {
    await ide.quit();
    await Promise.all([model.close(), stopDisplay?.()]);
    scratch.remove();
    assert.doesNotMatch(ide.noise, /WARNING|FATAL ERROR/);
  });
  return { ide, model, scratch };
}

/** As `startIde`, with the page in Chromium. Adds Playwright's `page`. */
export async function startInChromium(t, fixture) {
  const started = await startIde(t, fixture);
  const { html } = await started.ide.seen("loaded");
  const browser = await launch();
  t.after(() => browser.close());
  const { page, receive } = await openPage(browser, { html, post: (text) => started.ide.act("post", { text }) });
  started.ide.onLine = (line) => void receive([line]);
  await started.ide.shown("host");
  return { ...started, page };
}

class Ide {
  #journal = new Journal("event", (event) => JSON.stringify(event).slice(0, 400));
  #exited;
  /** What the JVM itself printed, which is where -Xcheck:jni complains. */
  noise = "";
  /** Takes each line for the page. */
  onLine = () => {};

  constructor(page, scratch, env) {
    const [java, args] = launcher(page === "jcef" ? JCEF_JARS : [], page, scratch.project, `${JCEF}-unpacked`);
    // JCEF's own native code is not ours to check.
    args.unshift(...(page === "jcef" ? FOR_OFF_SCREEN : ["-Xcheck:jni"]));
    this.process = spawn(java, args, { cwd: scratch.root, env });
    let errors = "";
    this.process.stdin.on("error", (error) => (errors += `${error.message}\n`));
    this.process.stderr.on("data", (bytes) => (errors += bytes));
    createInterface({ input: this.process.stdout }).on("line", (line) => this.#hear(line));
    this.#exited = once(this.process, "exit").then(([code, signal]) => {
      this.#journal.end(`the JVM ended with ${signal ?? code}: ${this.noise}${errors}`);
    });
  }

  #hear(line) {
    if (!line.startsWith("{")) return void (this.noise += `${line}\n`);
    const event = JSON.parse(line);
    this.#journal.add(event.message ? { via: event.type, ...JSON.parse(event.message) } : { via: "editor", ...event });
    if (event.type === "to_page") this.onLine(event.message);
  }

  #find(via, type, match = {}) {
    const fits = (event) => Object.entries(match).every(([key, value]) => isDeepStrictEqual(event[key], value));
    const test = typeof match === "function" ? match : fits;
    return this.#journal.find((event) => event.via === via && event.type === type && test(event), `${type} ${inspect(match)}`);
  }

  seen(type, match) {
    return this.#find("editor", type, match);
  }

  shown(type, match) {
    return this.#find("to_page", type, match);
  }

  posted(type, match) {
    return this.#find("from_page", type, match);
  }

  act(type, fields) {
    this.process.stdin.write(`${JSON.stringify({ type, ...fields })}\n`);
  }

  post(type, fields) {
    this.act("post", { text: JSON.stringify({ v: 1, type, ...fields }) });
  }

  async quit() {
    const timer = setTimeout(() => this.process.kill("SIGKILL"), PATIENCE);
    this.process.stdin.end();
    await this.#exited;
    clearTimeout(timer);
  }
}
