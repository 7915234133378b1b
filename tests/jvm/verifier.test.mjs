// JetBrains' Plugin Verifier on the zip. The IDE is made of the platform's real core classes, upstream's JCEF,
// and our declarations for the rest.

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";

import { makeScratch, REPOSITORY } from "../support/scratch.mjs";
import { DECLARATIONS, JCEF_JARS, PLATFORM, PLUGIN, TESTED } from "./ide.mjs";

const ZIP = join(TESTED, readdirSync(TESTED).find((name) => name.endsWith(".zip")));
const MODULES = ["platform", "jcef", "os.linux", "os.mac"].map((name) => `<module value="com.intellij.modules.${name}"/>`);
const SOURCES = join(REPOSITORY, "plugin-bridge/intellij-api/src/main/java");

const run = (command, ...args) => execFileSync(command, args, { encoding: "utf8", maxBuffer: Infinity });
const classesOf = (jar) => run("unzip", "-Z1", jar, "com/intellij/*.class").trim().split("\n");
const real = new Set(classesOf(PLATFORM));
let scratch;

before(() => {
  scratch = makeScratch({
    files: {
      "ide/build.txt": "IC-251.1",
      "ide/lib/README": "",
      "core/META-INF/plugin.xml": `<idea-plugin><id>com.intellij</id><name>Core</name>${MODULES.join("")}</idea-plugin>`,
    },
  });
  run("unzip", "-q", DECLARATIONS, "com/*", "-d", scratch.path("core"));
  for (const name of classesOf(DECLARATIONS)) if (real.has(name)) rmSync(scratch.path(`core/${name}`));
  run("jar", "--create", "--file", scratch.path("ide/lib/app.jar"), "-C", scratch.path("core"), ".");
  symlinkSync(PLATFORM, scratch.path("ide/lib/platform.jar"));
  symlinkSync(JCEF_JARS.find((jar) => jar.includes("jcef-api")), scratch.path("ide/lib/jcef.jar"));
});
after(() => scratch.remove());

const verify = (zip) => spawnSync(join(REPOSITORY, "scripts/verify-plugin"), [zip, scratch.path("ide")], { encoding: "utf8" });

/** Verifies the plugin with one change in its descriptor, and without the natives, which the verifier does not read. */
function verifyChanged(name, from, to) {
  const plugin = scratch.path(`${name}/countersign`);
  cpSync(PLUGIN, plugin, { recursive: true, filter: (file) => !file.endsWith("natives.jar") });
  const jar = join(plugin, "lib/countersign-plugin.jar");
  const descriptor = run("unzip", "-p", jar, "META-INF/plugin.xml");
  assert.ok(descriptor.includes(from));
  scratch.write({ "changed/META-INF/plugin.xml": descriptor.replace(from, to) });
  run("jar", "--update", "--file", jar, "-C", scratch.path("changed"), "META-INF/plugin.xml");
  return verify(plugin);
}

test("the verdict on the zip is Compatible", () => {
  const { status, stdout, stderr } = verify(ZIP);
  assert.equal(status, 0, stderr);
  assert.match(stdout, /^verify-plugin: Compatible/);
});

test("a descriptor that is malformed, or needs a module that is not there, fails", () => {
  const malformed = verifyChanged("malformed", 'since-build="251"', 'since-build="soon"');
  assert.equal(malformed.status, 1);
  assert.match(malformed.stderr, /since-build/);
  const misnamed = verifyChanged("misnamed", "modules.platform", "modules.plateau");
  assert.equal(misnamed.status, 1);
  assert.match(misnamed.stderr, /missing mandatory dependency/i);
});

test("each declaration has a real class to be verified against, or says where it was checked", () => {
  const sources = readdirSync(SOURCES, { recursive: true }).filter((name) => name.endsWith(".java"));
  const unverified = sources.filter((name) => !real.has(name.replace(/java$/, "class")));
  console.log(`${sources.length - unverified.length} of ${sources.length} declared types have a real class`);
  assert.ok(unverified.length < sources.length);
  for (const name of unverified) assert.match(readFileSync(join(SOURCES, name), "utf8"), /platform\/\S+ at [0-9a-f]{12}\n/, name);
});
