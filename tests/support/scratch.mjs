// A throwaway home, project and cleared environment, in which the real `claude` meets nothing of the user's.
//
//   const scratch = makeScratch({
//     files: { "src/a.rs": "…", "~/.claude/settings.json": { … } },   // in the project, or under ~; objects become JSON
//     policy: { allow: ["Bash(make *)"] },                             // keys of policy.toml
//     env: { FOO: "1" },                                               // undefined takes a variable away
//     git: true,                                                       // commits the files
//   });
//   scratch.root, .home, .project (~/project), .data (COUNTERSIGN_HOME), .policyFile
//   scratch.environment(model.port)   for `claude` or `countersign`
//   scratch.path(name), .read(name), .exists(name), .write(files), .writePolicy(keys), .git(...arguments), .remove()
//
// A file that starts with "#!" is executable. `files` and `policy` may be functions of the scratch.

import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

export const REPOSITORY = fileURLToPath(new URL("../..", import.meta.url));

/** Where cargo builds. */
export const TARGET = resolve(REPOSITORY, process.env.CARGO_TARGET_DIR ?? "target");

/** The `countersign` under test. */
export const COUNTERSIGN = process.env.COUNTERSIGN_BIN ?? join(TARGET, "debug", "countersign");

/** The pinned `claude` from npm, or another release from there that `scripts/test-claude` names. */
export const CLAUDE =
  process.env.COUNTERSIGN_TEST_CLAUDE ??
  join(REPOSITORY, `node_modules/@anthropic-ai/claude-code-${process.platform}-${process.arch}/claude`);

/** Where a program is on our own `PATH`, which a scratch environment does not have. Empty if it is not. */
export const locate = (program) => spawnSync("sh", ["-c", 'command -v "$0"', program], { encoding: "utf8" }).stdout.trim();

export function makeScratch(fixture = {}) {
  return new Scratch(fixture);
}

class Scratch {
  #env;

  constructor({ files = {}, policy = {}, env = {}, git = false }) {
    const given = (value) => (typeof value === "function" ? value(this) : value);
    this.#env = env;
    this.root = realpathSync(mkdtempSync(join(tmpdir(), "countersign-")));
    this.home = join(this.root, "home");
    this.project = join(this.home, "project");
    this.data = join(this.home, ".local/share/countersign");
    this.policyFile = join(this.data, "policy.toml");
    for (const folder of [this.project, this.data, join(this.root, "tmp"), join(this.root, "bin")]) {
      mkdirSync(folder, { recursive: true, mode: 0o700 });
    }
    symlinkSync(process.execPath, join(this.root, "bin/node"));
    this.writePolicy(given(policy));
    this.write(given(files));
    if (git) {
      this.git("init", "--quiet", "--initial-branch=main");
      this.git("add", "--all");
      // After a large commit, git would go on packing in the background.
      this.git("-c", "gc.auto=0", "-c", "maintenance.auto=false", "commit", "--quiet", "--allow-empty", "--message=Start the project");
    }
  }

  /** Without a port, `claude` is pointed at one on loopback where nothing listens. */
  environment(port = 1) {
    const variables = {
      HOME: this.home,
      PATH: [join(this.root, "bin"), "/usr/bin", "/bin"].join(delimiter),
      SHELL: "/bin/bash",
      // As from a terminal, so that the machine's own start-up files stay out.
      TERM: "xterm",
      LANG: "C.UTF-8",
      TMPDIR: join(this.root, "tmp"),
      CLAUDE_CODE_TMPDIR: join(this.root, "tmp"),
      COUNTERSIGN_HOME: this.data,
      ANTHROPIC_API_KEY: "dummy-key-for-the-scripted-model",
      ANTHROPIC_BASE_URL: `http://127.0.0.1:${port}`,
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      CLAUDE_CODE_MAX_RETRIES: "0",
      DISABLE_AUTOUPDATER: "1",
      GIT_CONFIG_NOSYSTEM: "1",
      GIT_AUTHOR_NAME: "Scratch",
      GIT_AUTHOR_EMAIL: "scratch@example.invalid",
      GIT_COMMITTER_NAME: "Scratch",
      GIT_COMMITTER_EMAIL: "scratch@example.invalid",
      ...this.#env,
    };
    return Object.fromEntries(Object.entries(variables).filter(([, value]) => value !== undefined));
  }

  path(name) {
    return name.startsWith("~/") ? join(this.home, name.slice(2)) : resolve(this.project, name);
  }

  exists(name) {
    return existsSync(this.path(name));
  }

  read(name, encoding = "utf8") {
    return readFileSync(this.path(name), encoding);
  }

  write(files) {
    for (const [name, content] of Object.entries(files)) {
      const bytes = typeof content === "string" || content instanceof Uint8Array ? content : JSON.stringify(content, null, 2);
      const executable = typeof content === "string" && content.startsWith("#!");
      mkdirSync(dirname(this.path(name)), { recursive: true });
      writeFileSync(this.path(name), bytes, { mode: executable ? 0o755 : 0o644 });
    }
  }

  /** Unless `keys` says otherwise, the policy names the pinned `claude`, spares the dummy key, and has the sandbox off. */
  writePolicy(keys) {
    const all = Object.entries({ claude: CLAUDE, keep_env: ["ANTHROPIC_API_KEY"], sandbox: false, ...keys });
    // TOML writes strings and lists of strings as JSON does.
    const lines = all.filter(([, value]) => value !== undefined).map(([key, value]) => `${key} = ${JSON.stringify(value)}\n`);
    writeFileSync(this.policyFile, lines.join(""));
  }

  git(...args) {
    return execFileSync("git", args, { cwd: this.project, env: this.environment(), encoding: "utf8", stdio: "pipe" });
  }

  remove() {
    rmSync(this.root, { recursive: true, force: true, maxRetries: 10 });
  }
}
