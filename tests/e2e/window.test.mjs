// `countersign DIR`: the real window under Xvfb, with the real `claude`.

import assert from "node:assert/strict";
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { test } from "node:test";

import { startModel } from "../model/model.mjs";
import { call, edit, read } from "../model/script.mjs";
import { line, state } from "../page/events.mjs";
import { driveWindow, KEYS, NO_DESKTOP, startDisplay, stop } from "../support/desktop.mjs";
import { eventually } from "../support/journal.mjs";
import { COUNTERSIGN, makeScratch } from "../support/scratch.mjs";

const WINDOW = `${COUNTERSIGN}-window`;
const ON_DESKTOP = { skip: NO_DESKTOP };
/** Stands in for an editor or a browser: writes its arguments beside itself. */
const RECORDER = '#!/bin/sh\nprintf "%s\\n" "$@" >"$0.part" && mv "$0.part" "$0.arguments"\n';

/** `open` drives a window on the project, and `start` only starts one. */
async function setUp(t, { script = () => [], files, editor = ["~/editor", "--line", "{line}", "{path}"] } = {}) {
  const cleanups = [];
  const last = { after: (cleanup) => cleanups.unshift(cleanup) };
  t.after(async () => {
    for (const cleanup of cleanups) await cleanup();
  });
  const scratch = makeScratch({ files: { "~/editor": RECORDER, "~/browser": RECORDER, ...files }, policy: { editor } });
  last.after(() => scratch.remove());
  const model = await startModel(script(scratch));
  last.after(() => model.close());
  const env = { ...scratch.environment(model.port), ...(await startDisplay(last)), BROWSER: scratch.path("~/browser") };
  const start = (program, args) => {
    const child = spawn(program, args, { env, stdio: ["pipe", "pipe", "ignore"] });
    last.after(() => stop(child));
    return child;
  };
  return { scratch, model, env, start, open: () => driveWindow(last, [scratch.project], env) };
}

const prompt = async (window, text) => (await window.find("textarea[data-composer]")).type(text + KEYS.enter);
const shows = (window, text) => window.until((wanted) => document.body.innerText.includes(wanted), text);
const violations = (window) => window.run(() => document.documentElement.dataset.cspViolations);
const recorded = (scratch, name) => eventually(() => scratch.read(`~/${name}.arguments`).trimEnd().split("\n"), `the ${name}`);

/** The processes that have the scratch's home, each with its id and name. */
function processesOf(scratch) {
  const describe = (id) => {
    try {
      const ours = readFileSync(`/proc/${id}/environ`, "utf8").split("\0").includes(`HOME=${scratch.home}`);
      return ours ? [{ id: Number(id), name: readFileSync(`/proc/${id}/cmdline`, "utf8").split("\0")[0].split("/").pop() }] : [];
    } catch {
      return [];
    }
  };
  return readdirSync("/proc").filter((name) => /^\d+$/.test(name)).flatMap(describe);
}

const named = (scratch, wanted) => processesOf(scratch).filter(({ name }) => name === wanted);

test("what is typed into the diff reaches the disk and the model, and a link opens the editor", ON_DESKTOP, async (t) => {
  const { scratch, model, open } = await setUp(t, {
    files: { "src/my count.py": "a = 0\nn = 1" },
    script: (scratch) => [
      read(scratch.path("src/my count.py")),
      edit(scratch.path("src/my count.py"), "n = 1", "n = 2"),
      "Changed [the count](src/my%20count.py#L2).",
    ],
  });
  const window = await open();
  await prompt(window, "Raise the count.");

  const diff = await window.find("[data-card][data-kind=edit] [data-diff]");
  const text = await diff.findInShadow(".cm-content[contenteditable=true]");
  await text.click();
  await text.type(KEYS.control + KEYS.end);
  await text.type(`${KEYS.backspace}3 # typed`);
  assert.equal(scratch.read("src/my count.py"), "a = 0\nn = 1");
  await (await window.find("[data-card] [data-action=allow]:enabled")).click();

  await shows(window, "Changed the count.");
  assert.equal(scratch.read("src/my count.py"), "a = 0\nn = 3 # typed");
  assert.ok(model.told().includes("n = 3 # typed"));

  await (await window.find('a[data-link$="#L2"]')).click();
  assert.deepEqual(await recorded(scratch, "editor"), ["--line", "2", scratch.path("src/my count.py")]);
  assert.equal(await violations(window), "0");

  await window.reload();
  await shows(window, "Changed the count.");
});

test("typed code answers no card and outlasts a reload, and a keyboard alone then accepts it", ON_DESKTOP, async (t) => {
  const { scratch, model, open } = await setUp(t, {
    files: { "a.go": "func a() {\n\tb()" },
    script: (scratch) => [read(scratch.path("a.go")), edit(scratch.path("a.go"), "b()", "c()"), "It is written."],
  });
  const { tab, enter, escape } = KEYS;
  const window = await open();
  const enterDiff = async () => {
    await window.find("[data-card] [data-action=allow]:enabled");
    const text = await (await window.find("[data-diff]")).findInShadow(".cm-content[contenteditable=true]");
    await text.click();
    await text.type(KEYS.control + KEYS.end);
  };
  await prompt(window, "Call c.");
  await enterDiff();
  await window.press(`${enter}d${tab} ${tab}${tab} e${enter}${tab}f`);
  await (await window.find("[data-card] input")).click();
  await window.press(`mind${tab} the${enter} tabs`);
  await window.reload();
  await window.until(() => document.querySelector("[data-card] input")?.value === "mind the tabs");
  assert.equal(scratch.read("a.go"), "func a() {\n\tb()");

  await enterDiff();
  await window.press(escape);
  await eventually(async () => {
    await window.press(tab);
    return window.run(() => document.activeElement.dataset.action === "allow");
  }, "the focus to reach Accept");
  await window.press(" ");
  await shows(window, "It is written.");
  assert.equal(scratch.read("a.go"), "func a() {\n\tc()\n\td\t \t\t e\n\t\tf");
  assert.ok(model.told().includes("mind the tabs"));
  assert.equal(await violations(window), "0");
});

test("links go to the browser or say why not, and the window connects nowhere", ON_DESKTOP, async (t) => {
  let connections = 0;
  const listener = createServer((socket) => (connections++, socket.destroy())).listen(0, "127.0.0.1");
  t.after(() => listener.close());
  await once(listener, "listening");
  const address = `http://127.0.0.1:${listener.address().port}`;
  const { scratch, open } = await setUp(t, {
    files: { "a.txt": "" },
    editor: ["no-such-editor"],
    script: () => [`[web](${address}/page) ![image](${address}/i) <img src="${address}/j"> [gone](gone.txt) a.txt The end.`],
  });
  const window = await open();
  await prompt(window, "Show links.");
  await shows(window, "The end.");
  const click = async (target) => (await window.find(`a[data-link$="${target}"]`)).click();

  await click("/page");
  assert.deepEqual(await recorded(scratch, "browser"), [`${address}/page`]);
  await click("gone.txt");
  await shows(window, "gone.txt does not exist");
  await click("a.txt");
  await shows(window, "The editor no-such-editor");
  assert.equal(await violations(window), "0");

  await window.run((url) => void fetch(url).catch(() => {}), address);
  await window.until(() => document.documentElement.dataset.cspViolations !== "0");
  await window.run(() => void (location.href = "countersign://localhost/elsewhere"));
  await prompt(window, "Still there?");
  await shows(window, "Done.");
  assert.equal(await window.run(() => location.href), "countersign://localhost/");
  assert.equal(connections, 0);
});

test("a known editor on PATH gets a file, but no folder", ON_DESKTOP, async (t) => {
  const { scratch, open } = await setUp(t, {
    files: { "src/a.rs": "", "~/../bin/idea": RECORDER },
    editor: [],
    script: () => ["In src/ is src/a.rs:3. The end."],
  });
  const window = await open();
  await prompt(window, "Where?");
  await shows(window, "The end.");
  await (await window.find('a[data-link="src/"]')).click();
  await shows(window, "is a folder");
  await (await window.find('a[data-link="src/a.rs:3"]')).click();
  assert.deepEqual(await recorded(scratch, "../bin/idea"), ["--line", "3", scratch.path("src/a.rs")]);
});

test("a new conversation gets a window and a claude of its own", ON_DESKTOP, async (t) => {
  const { scratch, open } = await setUp(t);
  const window = await open();
  await (await window.find('[aria-label="New conversation"]')).click();
  await eventually(() => ["countersign-window", "claude"].every((name) => named(scratch, name).length === 2), "two of each");
});

for (const signal of ["SIGINT", "SIGTERM", "SIGKILL"]) {
  test(`${signal} ends the window and claude`, ON_DESKTOP, async (t) => {
    const { scratch, start } = await setUp(t);
    const program = start(COUNTERSIGN, [scratch.project]);
    await eventually(() => named(scratch, "claude").length > 0 && named(scratch, "WebKitWebProcess").length > 0, "the start");
    await stop(program, signal);
    assert.equal(program.exitCode, signal === "SIGKILL" ? null : 0);
    await eventually(() => processesOf(scratch).length === 0, "all processes to end");
  });
}

test("the window alone relays on stdio, outlives a crash of its page, and ends with stdin", ON_DESKTOP, async (t) => {
  const { scratch, start } = await setUp(t);
  const window = start(WINDOW, []);
  let lines = "";
  window.stdout.on("data", (bytes) => (lines += bytes));
  const sync = '{"v":1,"type":"sync"}\n';
  await eventually(() => lines === sync, "the page to connect");
  for (const { id } of named(scratch, "WebKitWebProcess")) process.kill(id, "SIGKILL");
  await eventually(() => lines === sync + sync, "the page to connect again");
  window.stdin.end();
  assert.deepEqual(await once(window, "exit"), [0, null]);
});

test("a turn that ends while the user is elsewhere marks the window and asks for attention, until they come", ON_DESKTOP, async (t) => {
  const { env, start } = await setUp(t);
  const window = start(WINDOW, ["--title", "Harbor"]);
  const x = (program, ...args) => execFileSync(program, args, { env, encoding: "utf8", stdio: "pipe" }).trim();
  await once(window.stdout, "data");
  const id = await eventually(() => x("xdotool", "search", "--onlyvisible", "--name", "Harbor"), "the window");
  // Without a window manager, the focus is wherever the pointer is.
  x("xdotool", "mousemove", "1279", "1023");
  const standing = () => [x("xdotool", "getwindowname", id), /urgency/.test(x("xprop", "-id", id, "WM_HINTS"))].join();
  for (const status of ["working", "idle"]) window.stdin.write(`${line(state({ status }))}\n`);
  await eventually(() => standing() === "● Harbor,true", "the mark");
  x("xdotool", "windowfocus", id);
  await eventually(() => standing() === "Harbor,false", "the mark to go");
});

test("a window that cannot open says why", ON_DESKTOP, async (t) => {
  const { scratch, env } = await setUp(t);
  const alone = join(scratch.root, "bin/countersign");
  copyFileSync(COUNTERSIGN, alone);
  const cases = [
    [COUNTERSIGN, scratch.project, { DISPLAY: "" }, /neither DISPLAY nor WAYLAND_DISPLAY/],
    [COUNTERSIGN, scratch.project, { DISPLAY: "", WAYLAND_DISPLAY: scratch.path("none") }, /cannot connect to a display/],
    [COUNTERSIGN, scratch.path("gone"), {}, /cannot open the project/],
    [COUNTERSIGN, scratch.home, {}, /holds your whole home/],
    [alone, scratch.project, {}, /countersign-window is missing/],
  ];
  for (const [program, project, variables, cause] of cases) {
    const { status, stderr } = spawnSync(program, [project], { env: { ...env, ...variables }, encoding: "utf8" });
    assert.match(stderr, cause);
    assert.equal(status, 1);
  }
});

test("a window starts in the user's defaultMode, then in the mode last picked, and serve in neither", ON_DESKTOP, async (t) => {
  const files = { "~/.claude/settings.json": { permissions: { defaultMode: "acceptEdits" } } };
  const { scratch, model, open } = await setUp(t, { files });
  const first = await open();
  await shows(first, "Accept edits");
  await prompt(first, "/plan");
  await first.until(() => document.querySelector(".picker-box").dataset.value === "plan");
  // A turn opens only once the mode has been saved.
  await prompt(first, "Go.");
  await shows(first, "Done.");

  const second = await open();
  await second.until(() => document.querySelector(".picker-box").dataset.value === "plan");
  const served = spawnSync(COUNTERSIGN, ["serve", "--project", scratch.project], { env: scratch.environment(), encoding: "utf8" });
  assert.equal(JSON.parse(served.stdout.split("\n")[0]).mode, "default");

  model.play(call("ExitPlanMode"), "Begun.");
  await prompt(second, "Begin.");
  await second.until(() => document.querySelector("[data-action=allow][aria-disabled=false]")?.click() ?? /Begun/.test(document.body.innerText));
  const third = await open();
  await shows(third, "Ask first");
});
