// A display of the test's own, and the real window on it, driven by WebKitWebDriver.
//
//   const display = await startDisplay(t);                 variables that put a program on it
//   const window = await driveWindow(t, [project], { ...scratch.environment(port), ...display });
//   const button = await window.find("[data-action=allow]:enabled");     waits until there is one
//   await button.click(), .type(text), .findInShadow(selector)
//   await window.run(() => document.title), .until(() => …), .press(keys), .screenshot(file), .reload(), .close()

import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:net";

import { eventually, PATIENCE } from "./journal.mjs";
import { COUNTERSIGN } from "./scratch.mjs";

/** A reason to skip, where there is no X server to start. */
export const NO_DESKTOP = process.platform !== "linux" && "skipped: the window is tested under Xvfb, on Linux only";

export const KEYS = { enter: "\ue007", end: "\ue010", control: "\ue009", backspace: "\ue003", tab: "\ue004", escape: "\ue00c" };

const ELEMENT = "element-6066-11e4-a52e-4f735466cecf";

/** Ends a child of the test, unless it has ended. */
export async function stop(child, signal = "SIGTERM") {
  if (child.exitCode === null && child.signalCode === null && child.kill(signal)) await once(child, "exit");
}

export async function startDisplay(t) {
  // Only the abstract socket, which belongs to the test's network namespace.
  const flags = ["-displayfd", "1", "-screen", "0", "1280x1024x24", "-nolisten", "tcp", "-nolisten", "unix", "-noreset"];
  const server = spawn("Xvfb", flags, { stdio: ["ignore", "pipe", "ignore"] });
  t.after(() => stop(server));
  const failed = once(server, "exit").then(() => Promise.reject(new Error("Xvfb ended before it had a display")));
  const [number] = await Promise.race([once(server.stdout, "data"), failed]);
  // Without these, GTK starts a session bus that outlives the test.
  return { DISPLAY: `:${String(number).trim()}`, DBUS_SESSION_BUS_ADDRESS: "disabled:", NO_AT_BRIDGE: "1" };
}

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** Only a debug build of the window can be driven. */
export async function driveWindow(t, args, env) {
  const port = await freePort();
  const driver = spawn("WebKitWebDriver", [`--port=${port}`], { env, detached: true, stdio: ["ignore", "ignore", "pipe"] });
  let stderr = "";
  driver.stderr.on("data", (bytes) => (stderr += bytes));
  // The window's processes hold the driver's stderr, so it closes when all have ended.
  const ended = once(driver, "close");
  let closing;
  const close = () => (closing ??= (process.kill(-driver.pid, "SIGTERM"), ended));
  t.after(close);

  const ask = async (path, body) => {
    const request = { method: body ? "POST" : "GET", body: JSON.stringify(body), signal: AbortSignal.timeout(PATIENCE) };
    const response = await fetch(`http://127.0.0.1:${port}${path}`, request);
    const { value } = await response.json();
    if (!response.ok) throw new Error(`${path}: ${value.error} ${value.message}\n${stderr}`);
    return value;
  };
  await eventually(() => ask("/status"), "WebKitWebDriver");
  const options = { "webkitgtk:browserOptions": { binary: COUNTERSIGN, args } };
  const { sessionId } = await ask("/session", { capabilities: { alwaysMatch: options } });
  const command = (path, body) => ask(`/session/${sessionId}${path}`, body);

  const run = (script, ...values) => command("/execute/sync", { script: `return (${script})(...arguments)`, args: values });
  const until = (script, ...values) => eventually(() => run(script, ...values), `${script} ${JSON.stringify(values)}`);
  const element = (reference) => ({
    click: () => command(`/element/${reference[ELEMENT]}/click`, {}),
    type: (text) => command(`/element/${reference[ELEMENT]}/value`, { text }),
    findInShadow: (selector) => until((host, wanted) => host.shadowRoot.querySelector(wanted), reference, selector).then(element),
  });
  return {
    run,
    until,
    close,
    find: (selector) => until((wanted) => globalThis.document.querySelector(wanted), selector).then(element),
    /** Presses each key wherever the focus is. */
    press: (keys) => {
      const actions = [...keys].flatMap((value) => ["keyDown", "keyUp"].map((type) => ({ type, value })));
      return command("/actions", { actions: [{ type: "key", id: "keyboard", actions }] });
    },
    reload: () => command("/refresh", {}),
    screenshot: async (file) => writeFileSync(file, await command("/screenshot"), "base64"),
  };
}
