// The sandbox's differential test. A workflow runs twice from the same lived-in home: in a plain shell, and then
// confined, through the real `claude`. Both runs must give the same exit codes, files and repository.
//
//   workflows([{ name: "a commit is signed", files: { "a.txt": "a" }, commands: ["git commit --allow-empty -m A"] }]);
//
// The home signs commits with an SSH key, and has LFS, a global filter (`*.stamped` loses its "stamp:" lines), a
// global ignore file, and settings that lead each package manager through a proxy to a mirror under its own authority.
// The project is a repository with an ignored `.env`. A workflow has `name` and `commands`, and may have:
//   files, env, policy   as for `makeScratch`, or a function of the scratch and the mirror. The files are committed
//   prepare     a function of the scratch and the mirror, or a shell script, that runs before both runs
//   served      for `startMirror`, or a function that gives it
//   project     the folder of the repository that is opened as the project
//   needs       programs without which it is skipped; their folders go on the PATH
//   slow        it runs only with COUNTERSIGN_WORKFLOWS=all, after scripts/install-workflows
//   codes       the exit codes, where not all are 0, so that no workflow passes by failing twice
//   prints      a pattern that the output of both runs must match
//   volatile    a pattern for the files that differ from run to run. Only that there are some is compared
//   outside     the commands that are meant to run outside the sandbox, such as a push
//   refused     a pattern for the cause. The last command must then fail inside, and have changed nothing
//   cards, mode as for `converse`. By default every card is allowed, and the mode accepts edits
//   check       a function of the conversation, for what else must hold after the confined run
//
// Workflows take turns at the two ways of closing sockets. With COUNTERSIGN_WORKFLOWS=all each runs with both.

import assert from "node:assert/strict";
import { execFile, execFileSync, spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readFileSync, readdirSync, readlinkSync, statSync } from "node:fs";
import { delimiter, dirname, join, relative } from "node:path";
import { test } from "node:test";

import { bash } from "../model/script.mjs";
import { FETCHED, TOKEN, startMirror } from "./mirror.mjs";
import { SECRET, confined, skip } from "./sandbox.mjs";
import { locate, makeScratch } from "./scratch.mjs";

const ALL = process.env.COUNTERSIGN_WORKFLOWS === "all";
const WAYS = [undefined, "filter"];
const DATE = "2026-01-01T00:00:00Z";
const LONGEST = 300_000;

const find = (program) => [join(FETCHED, "bin", program)].find(existsSync) ?? locate(program);

export function workflows(list) {
  for (const [index, workflow] of list.entries()) {
    const missing = ["git-lfs", "ssh-keygen", "openssl", ...(workflow.needs ?? [])].find((program) => !find(program));
    const why =
      skip ||
      (workflow.slow && !ALL && "it is slow: run scripts/install-workflows, and set COUNTERSIGN_WORKFLOWS=all") ||
      (missing !== undefined && `${missing} is not installed`);
    for (const way of ALL ? WAYS : [WAYS[index % WAYS.length]]) {
      test(`${workflow.name}${way ? ", as on an older kernel" : ""}`, { skip: why }, (t) => compare(t, workflow, way));
    }
  }
}

const homeFiles = ({ home }, { url, direct, authority }) => ({
  "~/certs/company.pem": authority,
  "~/.gitconfig": `[user]\nname = Quill Example\nemail = quill@example.invalid\nsigningkey = ~/.ssh/id_ed25519
[commit]\ngpgsign = true\n[tag]\ngpgsign = true\n[gpg]\nformat = ssh\n[gpg "ssh"]\nallowedSignersFile = ~/.ssh/allowed_signers
[filter "lfs"]\nclean = git-lfs clean -- %f\nsmudge = git-lfs smudge -- %f\nprocess = git-lfs filter-process\nrequired = true
[filter "unstamp"]\nclean = sed /^stamp:/d\nsmudge = cat\n[http]\nsslCAInfo = ~/certs/company.pem\n[init]\ndefaultBranch = main\n`,
  "~/.config/git/attributes": "*.stamped filter=unstamp\n",
  "~/.config/git/ignore": "*.swp\n",
  "~/.npmrc": `registry=${url}/npm/\ncafile=${home}/certs/company.pem\naudit=false\nfund=false\nfetch-retries=0\nupdate-notifier=false
@company:registry=${url}/private/\n//mirror.test/private/:_authToken=${TOKEN}\n`,
  "~/.config/pip/pip.conf": `[global]\nindex-url = ${url}/pypi/\ncert = ${home}/certs/company.pem\ndisable-pip-version-check = true\n`,
  "~/.config/uv/uv.toml": `index-url = "${url}/pypi/"\n`,
  "~/.config/go/env": `GOPROXY=${url}/go\nGOSUMDB=off\nGOTOOLCHAIN=local\n`,
  "~/.cargo/config.toml": `[source.crates-io]\nreplace-with = "company"\n[source.company]\nregistry = "sparse+${url}/cargo/"
[http]\ncainfo = "${home}/certs/company.pem"\n`,
  "~/.m2/settings.xml": `<settings>\n<mirrors><mirror><id>company</id><mirrorOf>*</mirrorOf><url>${direct}/maven</url></mirror></mirrors>
<servers><server><id>releases</id><username>quill</username><password>${TOKEN}</password></server></servers>\n</settings>\n`,
  "~/.gradle/gradle.properties": `mirror=${direct}/maven\nreleasePassword=${TOKEN}\n`,
  "~/notes.txt": SECRET,
});

function livedIn(workflow, mirror, way) {
  const folders = (workflow.needs ?? []).map((program) => dirname(find(program)));
  const env = { COUNTERSIGN_SANDBOX_SOCKETS: way, https_proxy: mirror.proxy, no_proxy: "localhost,127.0.0.1" };
  const scratch = makeScratch({ env });
  const given = (value) => (typeof value === "function" ? value(scratch, mirror) : value);
  const PATH = [...new Set([...folders, ...scratch.environment().PATH.split(delimiter)])].join(delimiter);
  const names = ["AUTHOR_NAME", "AUTHOR_EMAIL", "COMMITTER_NAME", "COMMITTER_EMAIL"].map((name) => [`GIT_${name}`, undefined]);
  Object.assign(env, Object.fromEntries(names), { PATH, GIT_AUTHOR_DATE: DATE, GIT_COMMITTER_DATE: DATE }, given(workflow.env));
  scratch.writePolicy(given(workflow.policy));
  scratch.write({ ...homeFiles(scratch, mirror), "~/.ssh/allowed_signers": "", ".git/info/exclude": "/.env\n", ...given(workflow.files) });
  execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", scratch.path("~/.ssh/id_ed25519")]);
  scratch.write({ "~/.ssh/allowed_signers": `quill@example.invalid ${scratch.read("~/.ssh/id_ed25519.pub")}` });
  scratch.git("init", "--quiet");
  scratch.git("add", "--all");
  scratch.git("commit", "--quiet", "--allow-empty", "--message=Start the project");
  if (!scratch.exists(".env")) scratch.write({ ".env": `API_URL=http://localhost:8080\nAPI_TOKEN=${SECRET}\n` });
  return scratch;
}

/** Not synchronous, since the mirror answers in this process. */
const shell = (command, cwd, env) =>
  new Promise((done) => {
    const ended = (error, stdout, stderr) => done({ code: error ? (error.code ?? error.signal) : 0, text: stdout + stderr });
    execFile("bash", ["-c", command], { cwd, env, timeout: LONGEST, maxBuffer: Infinity }, ended).stdin.end();
  });

function files(root, volatile) {
  const found = {};
  const walk = (folder) => {
    for (const entry of readdirSync(folder, { withFileTypes: true }).filter(({ name }) => name !== ".git")) {
      const [path, name] = [join(folder, entry.name), relative(root, join(folder, entry.name))];
      if (volatile?.test(name)) found[volatile.source] = "some";
      else if (entry.isDirectory()) walk(path);
      else if (entry.isSymbolicLink()) found[name] = `link to ${readlinkSync(path)}`;
      else if (!entry.isFile()) found[name] = "special";
      else found[name] = `${(statSync(path).mode & 0o777).toString(8)} ${brief(readFileSync(path))}`;
    }
  };
  walk(root);
  return found;
}

const brief = (bytes) => (bytes.length < 200 ? bytes.toString("latin1") : createHash("sha256").update(bytes).digest("hex"));

/** By content, since a signature can hold the time. */
const REPOSITORY = `git log --all --reflog --topo-order --format='%D | %T %s | %an %cn | signed: %G?' | sort
git for-each-ref --format='%(refname) %(objecttype) %(upstream) %(if)%(contents:signature)%(then)signed%(end)'
git stash list --format=%gs; git ls-files --stage; git --no-optional-locks status --porcelain --branch; git config --local --list | sort
cd "$(git rev-parse --git-dir)"; ls -d MERGE_HEAD CHERRY_PICK_HEAD REVERT_HEAD BISECT_LOG rebase-* *.lock worktrees/* 2>/dev/null
find hooks lfs/objects -type f ! -name '*.sample' 2>/dev/null | sort`;

async function stateOf(scratch, { volatile }) {
  const { text } = await shell(REPOSITORY, scratch.project, scratch.environment());
  return { files: files(scratch.project, volatile), repository: text.split("\n") };
}

function discard(folder) {
  // Go's module cache and the kernel's work folders shut out their own owner.
  spawnSync("sh", ["-c", 'chmod -R u+rwx "$0"; rm -rf "$0"', folder]);
}

async function compare(t, workflow, way) {
  const { commands, codes = commands.map(() => 0), prints, refused, outside = [], prepare } = workflow;
  const mirror = await startMirror(t, typeof workflow.served === "function" ? workflow.served() : workflow.served);
  const scratch = livedIn(workflow, mirror, way);
  const [project, env, saved] = [scratch.path(workflow.project ?? "."), scratch.environment(), join(scratch.root, "saved")];
  const hosts = [];
  t.after(() => Promise.all(hosts.map((host) => host.close())).finally(() => discard(scratch.root)));
  if (typeof prepare === "function") await prepare(scratch, mirror);
  if (typeof prepare === "string") {
    const prepared = await shell(`set -e\n${prepare}`, scratch.project, env);
    assert.equal(prepared.code, 0, prepared.text);
  }
  execFileSync("cp", ["-a", scratch.home, saved]);

  const plain = [];
  let expected;
  for (const [index, command] of commands.entries()) {
    if (refused && index === commands.length - 1) expected = await stateOf(scratch, workflow);
    plain.push(await shell(command, project, env));
  }
  expected ??= await stateOf(scratch, workflow);
  const said = (results) => results.map(({ text }) => text).join("\n");
  assert.deepEqual(plain.map(({ code }) => code), codes, `outside the sandbox:\n${said(plain)}`);
  if (prints) assert.match(said(plain), prints);
  discard(scratch.home);
  execFileSync("mv", [saved, scratch.home]);
  discard(join(scratch.root, "tmp"));
  scratch.write({ [join(scratch.root, "tmp/.keep")]: "" });

  const opened = Object.assign(Object.create(scratch), { project, environment: (port) => scratch.environment(port) });
  const { mode = "acceptEdits", cards = "allow" } = workflow;
  const conversation = await confined(t, { scratch: opened, mode, cards });
  const { host, model } = conversation;
  hosts.push(host);
  // A turn for each, since the wait for a turn's end is limited.
  for (const command of commands) {
    model.play(bash(command, { timeout: LONGEST }));
    await host.turn();
  }
  const inside = model.results().map(({ failed, text }) => ({ code: failed ? Number(text.match(/^Exit code (\d+)/)?.[1] ?? -1) : 0, text }));
  const reports = host.all("sandbox_report").flatMap(({ closed = [] }) => closed.map(({ message }) => message));
  const account = `in the sandbox:\n${said(inside)}\n${reports.join("\n")}`;
  if (refused) {
    assert.deepEqual(inside.slice(0, -1).map(({ code }) => code), codes.slice(0, -1), account);
    assert.notEqual(inside.at(-1).code, 0, account);
    assert.match([inside.at(-1).text, ...reports].join("\n"), refused);
  } else {
    assert.deepEqual(inside.map(({ code }) => code), codes, account);
    if (prints) assert.match(said(inside), prints);
    const placements = host.all("decision", { tool: "Bash", outcome: "allow" }).map(({ sandboxed }) => sandboxed);
    assert.deepEqual(placements, commands.map((command) => !outside.includes(command)), "where each command ran");
  }
  await workflow.check?.({ ...conversation, scratch, mirror });
  await host.close();
  assert.deepEqual(await stateOf(scratch, workflow), expected);
}
