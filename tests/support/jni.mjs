// Builds what it takes to run a conversation through JNI, on the release build: see `Serve.java`.

import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { locate, REPOSITORY, TARGET } from "./scratch.mjs";

const BINDING = join(REPOSITORY, "plugin-bridge/binding/src/main/java/dev/countersign");
const SERVE = join(REPOSITORY, "plugin-bridge/test-ide/src/main/java/dev/countersign/testide/Serve.java");
const [SYSTEM, LIBRARY] = process.platform === "darwin" ? ["macos", "libcountersign_jni.dylib"] : ["linux", "libcountersign_jni.so"];

/** Fills the empty folder `classes`. Gives a `command` for `Host`, but for the project's folder at its end. */
export function buildServe(classes) {
  execFileSync("javac", ["-d", classes, SERVE, ...readdirSync(BINDING).map((name) => join(BINDING, name))]);
  const natives = join(classes, "dev/countersign/natives", `${SYSTEM}-${process.arch === "arm64" ? "aarch64" : "x86_64"}`);
  mkdirSync(natives, { recursive: true });
  const sums = [LIBRARY, "countersign", "countersign-window"].map((name) => {
    symlinkSync(join(TARGET, "release", name), join(natives, name));
    return `${createHash("sha256").update(readFileSync(join(natives, name))).digest("hex")}  ${name}\n`;
  });
  writeFileSync(join(natives, "SHA256SUMS"), sums.join(""));
  return [locate("java"), "-cp", classes, "dev.countersign.testide.Serve"];
}
