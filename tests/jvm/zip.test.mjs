// What is in the plugin zip, and how the script that writes it takes its input.

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { makeScratch, REPOSITORY } from "../support/scratch.mjs";
import { DECLARATIONS, JCEF_JARS, launcher, PLUGIN } from "./ide.mjs";

const run = (command, args) => execFileSync(command, args, { encoding: "utf8" });
const entries = (archive) => run("unzip", ["-Z1", archive]).trim().split("\n");
const descriptorOf = (plugin) => run("unzip", ["-p", join(plugin, "lib/countersign-plugin.jar"), "META-INF/plugin.xml"]);
const DESCRIPTOR = descriptorOf(PLUGIN);

const PLATFORMS = {
  "natives/macos-aarch64/libcountersign_jni.dylib": "a",
  "natives/macos-aarch64/countersign": "b",
  "natives/macos-aarch64/countersign-window": "c",
  "natives/windows-x86_64/countersign_jni.dll": "d",
  "natives/windows-x86_64/countersign.exe": "e",
  "natives/windows-x86_64/countersign-window.exe": "f",
};

function packagePlugin(t, files, ...flags) {
  const scratch = makeScratch({ files: { "notices.txt": "Notices.", ...files } });
  t.after(() => scratch.remove());
  const args = ["--natives", "natives", "--notices", "notices.txt", "--out", "out", ...flags];
  const result = spawnSync(join(REPOSITORY, "scripts/package-plugin"), args, { cwd: scratch.project, encoding: "utf8" });
  return { scratch, ...result };
}

test("each class that plugin.xml names loads, with or without JCEF, and so does each file", () => {
  const named = [...DESCRIPTOR.matchAll(/[">](dev\.countersign\.\w+\.[A-Z][\w$]+)["<]/g)].map(([, name]) => name);
  assert.equal(named.length, 10);
  for (const platform of [[DECLARATIONS, ...JCEF_JARS], [DECLARATIONS]]) {
    assert.deepEqual(run(...launcher(platform, "classes")).trim().split("\n"), named);
  }
  const files = entries(join(PLUGIN, "lib/countersign-plugin.jar"));
  assert.ok(files.includes(`META-INF/${DESCRIPTOR.match(/config-file="(.+?)"/)[1]}`));
  assert.ok(files.includes("intentionDescriptions/FixWithClaude/description.html"));
  const icon = DESCRIPTOR.match(/icon="\/(.+?)\.svg"/)[1];
  for (const name of [icon, `${icon}_dark`, `${icon}@20x20`, `${icon}@20x20_dark`, "META-INF/pluginIcon"]) {
    assert.ok(files.includes(`${name}.svg`), name);
  }
});

test("the zip holds our classes, Gson's, the natives and the notices, and no declaration", () => {
  assert.deepEqual(readdirSync(PLUGIN).sort(), ["LICENSE", "THIRD-PARTY-NOTICES.txt", "lib"]);
  assert.match(readFileSync(join(PLUGIN, "THIRD-PARTY-NOTICES.txt"), "utf8"), /notices of the natives[^]*Gson[^]*Apache/);
  const packaged = readdirSync(join(PLUGIN, "lib")).flatMap((jar) => entries(join(PLUGIN, "lib", jar)));
  const ours = /^(dev\/countersign\/(host\/|intellij\/)?[^/]+|com\/google\/gson\/.*|META-INF\/.*module-info\.class)$/;
  assert.deepEqual(packaged.filter((name) => name.endsWith(".class") && !ours.test(name)), []);
  assert.equal(packaged.filter((name) => /^dev\/countersign\/natives\/.+\/.+/.test(name)).length, 4);
});

test("the plugin has the version of the core", () => {
  const [, version] = readFileSync(join(REPOSITORY, "Cargo.toml"), "utf8").match(/^version = "(.+)"/m);
  assert.ok(DESCRIPTOR.includes(`<version>${version}</version>`));
});

test("several platforms go into one zip, compiled against the jars of --ide", (t) => {
  const files = { ...PLATFORMS, "My IDE/lib/app.jar": readFileSync(DECLARATIONS) };
  const { scratch, status, stdout, stderr } = packagePlugin(t, files, "--ide", "My IDE");
  assert.equal(status, 0, stderr);
  run("unzip", ["-q", stdout.trim(), "-d", scratch.project]);
  const natives = entries(scratch.path("countersign/lib/countersign-natives.jar"));
  for (const name of Object.keys(PLATFORMS)) assert.ok(natives.includes(`dev/countersign/${name}`), name);
  const contents = (plugin) => entries(join(plugin, "lib/countersign-plugin.jar")).sort();
  assert.deepEqual(contents(scratch.path("countersign")), contents(PLUGIN));
  assert.doesNotMatch(descriptorOf(scratch.path("countersign")), /modules\.(os|arch)/);
});

test("a zip for one platform names its system, and for the Marketplace its processor too", (t) => {
  assert.match(DESCRIPTOR, /modules\.os\.(linux|mac)</);
  assert.doesNotMatch(DESCRIPTOR, /modules\.arch/);
  const forMac = Object.fromEntries(Object.entries(PLATFORMS).filter(([name]) => name.includes("macos")));
  const { scratch, status, stdout, stderr } = packagePlugin(t, forMac, "--marketplace");
  assert.equal(status, 0, stderr);
  run("unzip", ["-q", stdout.trim(), "-d", scratch.project]);
  assert.match(descriptorOf(scratch.path("countersign")), /-macos-aarch64<\/version>[^]*"261"[^]*os\.mac<.*arch\.arm64</);
});

test("--ide checks the bridge against the IDE's own JCEF", (t) => {
  const source = "package org.cef.handler; public abstract class CefLifeSpanHandlerAdapter {}";
  const jcef = makeScratch({ files: { "CefLifeSpanHandlerAdapter.java": source } });
  t.after(() => jcef.remove());
  run("javac", ["-d", jcef.path("classes"), jcef.path("CefLifeSpanHandlerAdapter.java")]);
  run("jar", ["--create", "--file", jcef.path("jcef.jar"), "-C", jcef.path("classes"), "."]);
  const ide = { "ide/lib/app.jar": readFileSync(DECLARATIONS), "ide/plugins/jcef/lib/a.jar": jcef.read("jcef.jar", null) };
  const { status, stderr } = packagePlugin(t, { ...PLATFORMS, ...ide }, "--ide", "ide");
  assert.equal(status, 1);
  assert.match(stderr, /CefBridge.java.*error/);
});

test("an IDE without the API, a missing file and an unknown platform are each named, and no zip is written", (t) => {
  const cases = [
    [{ ...PLATFORMS, "ide/lib/app.jar": readFileSync(join(PLUGIN, "lib/gson.jar")) }, ["--ide", "ide"], /does not compile/],
    [PLATFORMS, ["--ide", "natives"], /natives is not an IDE/],
    [PLATFORMS, ["--marketplace"], /takes one platform/],
    [{ "natives/linux-x86_64/countersign": "a" }, [], /libcountersign_jni.so is missing/],
    [{ "natives/release/countersign": "a" }, [], /release is not a platform's name/],
  ];
  for (const [files, flags, complaint] of cases) {
    const { scratch, status, stderr } = packagePlugin(t, files, ...flags);
    assert.equal(status, 1);
    assert.match(stderr, complaint);
    assert.ok(!scratch.exists("out"));
  }
});
