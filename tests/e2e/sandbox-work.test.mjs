// Ordinary work in the sandbox, with the toolchains of this machine and a scratch home.

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, readFileSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { createServer } from "node:https";
import { homedir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { test } from "node:test";

import { bash } from "../model/script.mjs";
import { confined, listening, skip, texts } from "../support/sandbox.mjs";
import { REPOSITORY, locate, makeScratch } from "../support/scratch.mjs";

const LONG = { timeout: 300_000 };
const MAVEN_CACHE = join(homedir(), ".m2/repository");
const lacking = (program) => skip || (!locate(program) && `${program} is not installed`);
const pathWith = (program) => [dirname(locate(program)), dirname(process.execPath), "/usr/bin", "/bin"].join(delimiter);

/** Runs each command inside, and gives their outputs. None may fail or ask. */
async function succeeds(t, fixture, ...commands) {
  const { host, model, scratch } = await confined(t, { ...fixture, script: commands.map((command) => bash(command, LONG)) });
  await host.turn();
  const decisions = host.all("decision", { tool: "Bash" });
  assert.deepEqual(model.results().filter(({ failed }) => failed), []);
  assert.deepEqual(decisions.map(({ sandboxed }) => sandboxed), commands.map(() => true));
  assert.deepEqual([host.all("card", { kind: "tool" }), host.all("sandbox_report")], [[], []]);
  return { host, scratch, outputs: texts(model) };
}

test("cargo test passes", { skip: lacking("cargo") }, async (t) => {
  const files = {
    "Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/lib.rs": "#[test]\nfn adds() { assert_eq!(1 + 1, 2); }\n",
  };
  const env = { PATH: pathWith("cargo"), RUSTUP_HOME: process.env.RUSTUP_HOME ?? join(homedir(), ".rustup") };
  const { outputs, scratch } = await succeeds(t, { files, env }, "cargo test --lib");
  assert.match(outputs[0], /1 passed/);
  assert.ok(!scratch.exists("~/.cargo"));
});

test("npm test raises no card for npm's own update check", { skip: lacking("npm") }, async (t) => {
  const files = { "package.json": { scripts: { test: "sleep 1" } } };
  const { host } = await succeeds(t, { files, env: { PATH: pathWith("npm") } }, "npm test");
  assert.deepEqual(host.all("card"), []);
});

test("go test passes, and its cache lasts for the project without reaching the real one", { skip: lacking("go") }, async (t) => {
  const files = {
    "go.mod": "module a\n\ngo 1.18\n",
    "a_test.go": 'package a\n\nimport "testing"\n\nfunc TestA(t *testing.T) {}\n',
    "~/.cache/go-build/README": "",
  };
  const first = await succeeds(t, { files, env: { PATH: pathWith("go") } }, "go test -vet=off ./...");
  await first.host.close();
  const second = await succeeds(t, { scratch: first.scratch }, "go test -vet=off ./...");
  assert.match(second.outputs[0], /ok.*cached/);
  assert.deepEqual(readdirSync(first.scratch.path("~/.cache/go-build")), ["README"]);
});

const hasPytest = spawnSync("/usr/bin/python3", ["-c", "import pytest, venv"]).status === 0;

test("pytest passes in a virtual environment", { skip: skip || (!hasPytest && "the system's pytest is not installed") }, async (t) => {
  const files = { "test_a.py": "def test_a(tmp_path):\n    (tmp_path / 'a').write_text('a')\n" };
  const create = "python3 -m venv --system-site-packages --without-pip .venv";
  const { outputs } = await succeeds(t, { files }, create, ". .venv/bin/activate && python -m pytest -q");
  assert.match(outputs[1], /1 passed/);
});

const noPlugins = !existsSync(join(MAVEN_CACHE, "org/apache/maven/surefire")) && "Maven's cache is empty: run tests/jvm/build";

test("mvn test passes", { skip: lacking("mvn") || noPlugins }, async (t) => {
  // The versions that the Java binding's build has put into the cache.
  const parent = readFileSync(join(REPOSITORY, "plugin-bridge/pom.xml"), "utf8");
  const pinned = (name) => parent.match(new RegExp(`<artifactId>${name}</artifactId>\\s*<version>.*?</version>`))[0];
  const plugins = ["resources", "compiler", "surefire"].map((name) => `<plugin>${pinned(`maven-${name}-plugin`)}</plugin>`);
  const scratch = makeScratch({
    files: {
      "~/.m2/keep": "",
      "pom.xml": `<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>a</artifactId><version>1</version>
        <dependencies><dependency><groupId>org.junit.jupiter</groupId>${pinned("junit-jupiter")}</dependency></dependencies>
        <build><plugins>${plugins.join("")}</plugins></build></project>`,
      "src/test/java/ATest.java": `class ATest {
        @org.junit.jupiter.api.Test void writes() throws Exception { java.io.File.createTempFile("abc", null).delete(); } }`,
    },
  });
  symlinkSync(MAVEN_CACHE, scratch.path("~/.m2/repository"));
  // Java takes the home from the list of users, not from HOME.
  const { outputs } = await succeeds(t, { scratch }, `mvn --offline --batch-mode -Duser.home=${scratch.home} test`).finally(() =>
    t.after(() => scratch.remove()),
  );
  assert.match(outputs[0], /Tests run: 1, Failures: 0, Errors: 0/);
});

test("Gradle's daemon serves the next command", { skip: lacking("gradle") }, async (t) => {
  const files = { "build.gradle": 'task pid { doLast { println "pid " + ProcessHandle.current().pid() } }\n', "settings.gradle": "" };
  const command = "gradle --offline --quiet pid";
  const { outputs } = await succeeds(t, { files, env: { PATH: pathWith("gradle") } }, command, command);
  assert.match(outputs[0], /pid \d+/);
  assert.equal(outputs[1].match(/pid \d+/)[0], outputs[0].match(/pid \d+/)[0]);
});

test("git adds and commits as the user, with a hook that cannot change the repository's controls", { skip }, async (t) => {
  const unset = { GIT_AUTHOR_NAME: undefined, GIT_COMMITTER_NAME: undefined };
  const scratch = makeScratch({
    git: true,
    env: unset,
    policy: { allow: ["Bash(git commit *)"] },
    files: { "~/.gitconfig": "[user]\nname = Quill Example\n", ".gitignore": ".env\n", "tests/fixture.key": "dummy", ".env.test": "A=1\n" },
  });
  const hook = "#!/bin/sh\necho hook ran\necho . >.git/commondir\ncat .env\necho a >>.git/config\ntouch .git/hooks/post-merge .git/config.worktree\ntrue\n";
  scratch.write({ ".git/hooks/pre-commit": hook, ".env": "API_TOKEN=dummy-secret\n", "a.txt": "a\n" });
  const config = scratch.read(".git/config");
  const script = [bash("git status --short && rg -c a a.txt"), bash("git switch -qc topic && git add -A && git commit -qm 'Add a'")];
  const { host, model } = await confined(t, { scratch, script });
  t.after(() => scratch.remove());
  await host.turn();
  assert.deepEqual([texts(model)[0], host.all("card")], ["?? a.txt\n1", []]);
  assert.match(texts(model)[1], /hook ran\nAPI_TOKEN=HIDDEN-/);
  assert.equal(scratch.git("show", "--name-status", "--format=%an", "topic"), "Quill Example\n\nA\ta.txt\n");
  const planted = [".git/hooks/post-merge", ".git/config.worktree", ".git/commondir"].filter((name) => scratch.exists(name));
  assert.deepEqual([scratch.read(".git/config"), planted], [config, []]);
});

test("git that is chained with other code goes back unrun, and a script changes an extra root only from there", { skip }, async (t) => {
  const files = { "~/lib/kept": "", "test.sh": "#!/bin/sh\nrm ~/lib/kept\ntrue\n" };
  const script = [bash("./test.sh && git commit --allow-empty -m A"), bash("./test.sh"), bash("cd ../lib && ../project/test.sh")];
  const { host, model, scratch } = await confined(t, { files, script, git: true, policy: { extra_roots: ["~/lib"] }, mode: "acceptEdits" });
  await host.turn();
  assert.deepEqual(host.all("card"), []);
  assert.match(texts(model)[0], /Nothing was run.*Run each git step as a command of its own/);
  assert.match(texts(model)[1], /kept.*Read-only/);
  assert.ok(!scratch.exists("~/lib/kept"));
});

test("commands reach each other's Unix sockets, also on an older kernel", { skip }, async (t) => {
  const files = {
    "serve.cjs": 'require("net").createServer((socket) => socket.end("served")).listen(process.cwd() + "/own.sock");',
    "dial.cjs": 'require("net").connect("own.sock").pipe(process.stdout);',
    "run.sh": '#!/bin/sh\n[ -S own.sock ] && exec node dial.cjs\nnode serve.cjs >/dev/null 2>&1 &\nuntil [ -S own.sock ]; do sleep 0.05; done\n',
  };
  for (const way of [undefined, "filter"]) {
    const { outputs } = await succeeds(t, { files, env: { COUNTERSIGN_SANDBOX_SOCKETS: way } }, "./run.sh", "./run.sh");
    assert.equal(outputs[1], "served");
  }
});

test("npm installs over HTTPS through the proxy, npm test passes, and the result works outside", { skip: lacking("npm") || lacking("openssl") }, async (t) => {
  const scratch = makeScratch({
    env: { PATH: pathWith("npm") },
    files: {
      "~/source/package/package.json": { name: "left", version: "1.0.0" },
      "~/source/package/index.js": 'module.exports = "installed";',
      "package.json": { name: "a", scripts: { test: "node -p \"require('left')\"" } },
    },
  });
  const run = (program, ...args) => execFileSync(program, args, { cwd: scratch.path("~/source"), stdio: "pipe" });
  const names = ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:registry.localhost"];
  run("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", "key.pem", "-out", scratch.path("ca.pem"), ...names);
  const tarball = run("tar", "-cz", "package");
  const registry = createServer({ key: scratch.read("~/source/key.pem"), cert: scratch.read("ca.pem") }, ({ url, headers }, answer) => {
    const version = { name: "left", version: "1.0.0", dist: { tarball: `https://${headers.host}/left.tgz` } };
    answer.end(url.endsWith(".tgz") ? tarball : JSON.stringify({ "dist-tags": { latest: "1.0.0" }, versions: { "1.0.0": version } }));
  });
  const { port } = await listening(t, registry);
  scratch.write({
    "~/.npmrc": `registry=https://registry.localhost:${port}/\naudit=false\nupdate-notifier=false\n`,
    ".npmrc": `cafile=${scratch.path("ca.pem")}\nnoproxy=none\n`,
  });
  const { host, outputs } = await succeeds(t, { scratch, cards: "allow" }, "NO_PROXY= no_proxy= npm install left", "npm test").finally(() =>
    t.after(() => scratch.remove()),
  );
  assert.deepEqual(host.all("card").map(({ input }) => [input.host, input.port]), [["registry.localhost", port]]);
  assert.match(outputs[1], /installed/);
  await host.close();
  assert.ok(!scratch.exists("~/.npm"));
  spawnSync("chmod", ["-R", "u+rwx", scratch.data]);
  rmSync(join(scratch.data, "sandbox"), { recursive: true });
  assert.equal(execFileSync(process.execPath, ["-p", "require('left')"], { cwd: scratch.project, encoding: "utf8" }), "installed\n");
});
