// The demo behind `./dev run`: the real `claude` and a scripted model, in a scratch project. It needs no account.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { homedir } from "node:os";
import { join } from "node:path";

import { startModel } from "../model/model.mjs";
import { COUNTERSIGN, makeScratch } from "../support/scratch.mjs";
import { FIXTURE, PROMPT, script } from "./scene.mjs";
import { playInTerminal } from "./terminal.mjs";

/** What the window needs to reach the desktop, and a link to reach an editor. */
const DESKTOP = ["DISPLAY", "WAYLAND_DISPLAY", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS", "GTK_THEME", "PATH"];

async function playInWindow(scratch, port) {
  const inherited = Object.fromEntries(DESKTOP.filter((name) => process.env[name]).map((name) => [name, process.env[name]]));
  const XAUTHORITY = process.env.XAUTHORITY ?? join(homedir(), ".Xauthority");
  const env = { ...scratch.environment(port), ...inherited, XAUTHORITY, COUNTERSIGN_DEMO_PROMPT: PROMPT };
  const window = spawn(COUNTERSIGN, ["--demo", scratch.project], { env, stdio: "inherit" });
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => window.kill(signal));
  const [code] = await once(window, "exit");
  return code === 0;
}

const scratch = makeScratch(FIXTURE);
const model = await startModel(script(scratch));
try {
  console.log("Demo: the real claude with a scripted model, in a scratch project. No account is used.");
  const hasDisplay = process.platform !== "linux" || process.env.DISPLAY || process.env.WAYLAND_DISPLAY;
  if (!hasDisplay) console.log("There is no display, so the demo plays in the terminal.\n");
  process.exitCode = (await (hasDisplay ? playInWindow : playInTerminal)(scratch, model.port)) ? 0 : 1;
} finally {
  await model.close();
  scratch.remove();
}
