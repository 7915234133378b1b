// Everyday git gives the same result in the sandbox as outside. `workflows.mjs` says what is compared.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";

import { workflows } from "../support/workflows.mjs";

const lines = (text) => `first\n1\n2\n3\n4\n5\n${text}\n`;
const FILES = { "a.txt": lines("last"), ".idea/misc.xml": lines("jdk 17"), ".vscode/settings.json": "{}\n", ".gitignore": "node_modules\n" };

/** A teammate's branch, which changes, adds and removes settings files. */
const TEAM = `git switch -qc team; sed -i 's/jdk 17/jdk 21/' .idea/misc.xml; git rm -q .vscode/settings.json
echo 'use nix' > .envrc; echo theirs > b.txt; git add -A; git commit -qm Team; git switch -q main`;
const MINE = "echo mine > c.txt; git add c.txt; git commit -qm Mine";
const REMOTE = "git init -q --bare ~/remote.git; git remote add origin ~/remote.git; git push -q origin main main:topic";
const LFS = `git lfs install --local; git lfs track '*.bin'; echo large > a.bin; git add -A; git commit -qm Large`;
const GPG = `gpg --batch --quiet --passphrase '' --quick-gen-key 'Quill Example <quill@example.invalid>' ed25519
git config --global gpg.format openpgp; git config --global --unset user.signingkey; gpgconf --kill all`;

const hook = (path, script) => `mkdir -p "$(dirname ${path})"; printf '#!/bin/sh\\n%s\\n' '${script}' > ${path}; chmod +x ${path}`;
const settingsCards = (host) => host.all("card", { kind: "write" }).filter(({ findings }) => findings[0]?.category === "config");
/** The row has nothing to report, and no card but a commit's has come. */
const quietly = ({ host }) => {
  assert.deepEqual([host.all("sandbox_report"), host.all("card").filter(({ kind }) => kind !== "tool")], [[], []]);
};

const WORKFLOWS = [
  { name: "a switch brings a teammate's settings files, and the next commit keeps them", prepare: TEAM, commands: ["git switch team", "echo more >> a.txt && git commit -am More"] },
  { name: "a switch there and back leaves all as it was", prepare: TEAM, commands: ["git switch team", "git checkout main"] },
  {
    name: "a switch from one folder of a repository changes all of it",
    files: { ...FILES, "api/a.txt": "a" },
    project: "api",
    prepare: TEAM,
    commands: ["git switch team && git commit --allow-empty -m A"],
  },
  { name: "a rebase passes a change to a settings file", prepare: `${TEAM}\n${MINE}`, commands: ["git rebase team"] },
  { name: "a merge and a revert are signed", prepare: `${TEAM}\n${MINE}`, commands: ["git merge --no-edit team && git revert --no-edit -m 1 HEAD"] },
  {
    name: "a rebase stops at a conflict, and goes on",
    prepare: `${TEAM}\necho mine > b.txt; git add b.txt; git commit -qm Mine`,
    commands: ["git rebase team", "echo both > b.txt && git add b.txt && GIT_EDITOR=true git rebase --continue"],
    codes: [1, 0],
  },
  {
    name: "a settings file that is merged from both sides takes a card",
    prepare: `${TEAM}\nsed -i s/first/mine/ .idea/misc.xml; git commit -qam Mine`,
    commands: ["git cherry-pick team"],
    check: ({ host }) => assert.deepEqual(settingsCards(host).map(({ files }) => files[0].after), [lines("jdk 21").replace("first", "mine")]),
  },
  {
    name: "a stash takes the user's own change to a settings file, and brings it back",
    prepare: "echo mine >> .idea/misc.xml; echo mine >> a.txt; echo new > new.txt",
    commands: ["git stash -u", "! grep mine a.txt .idea/misc.xml", "git stash pop"],
  },
  {
    name: "tests between a stash and its pop go back unrun",
    files: { ...FILES, "test.sh": "#!/bin/sh\n! grep mine a.txt\n" },
    prepare: "echo mine >> a.txt",
    commands: ["git stash -q; sh test.sh; git stash pop -q"],
    refused: /command of its own/,
    check: ({ host }) => assert.deepEqual(host.all("card"), []),
  },
  {
    name: "a script that stashes is ended there, with its cause",
    files: { ...FILES, "test.sh": "git stash -q; cp a.txt tested.txt; git stash pop -q; true\n" },
    prepare: "echo mine >> a.txt",
    commands: ["sh test.sh"],
    refused: /ended at `git stash`/,
    check: ({ host }) => assert.deepEqual(host.all("card"), []),
  },
  { name: "a reset and a restore bring settings files back", prepare: `${TEAM}\ngit merge -q team; echo more >> a.txt`, commands: ["git restore . && git reset --hard HEAD~"] },
  { name: "a commit, its amendment and a tag are signed", commands: ["git commit --allow-empty -m A && git commit --amend --allow-empty -m B && git tag -m One v1", "git verify-tag v1 && git log -1 --show-signature"], prints: /Good "git" signature/ },
  {
    name: "GnuPG signs a commit, and checks it",
    needs: ["gpg", "gpgconf"],
    prepare: GPG,
    commands: ["git commit --allow-empty -m A", "git verify-commit HEAD"],
    prints: /Good signature/,
    check: (conversation) => {
      execFileSync("gpgconf", ["--kill", "all"], { env: conversation.scratch.environment() });
      quietly(conversation);
    },
  },
  { name: "a switch to a remote's branch saves its upstream", prepare: REMOTE, commands: ["git switch topic", "git branch -m renamed && git branch --track other origin/main && git branch -d other"] },
  { name: "a status passes a large file that was touched, and a diff one that was changed", prepare: `${LFS}\ntouch -d tomorrow a.bin; cp a.bin b.bin; git add b.bin; echo grown >> b.bin; git lfs clean < b.bin`, commands: ["git status --short && git diff", "sh -c 'env git describe --always --dirty' && node -e 'require(\"child_process\").execSync(\"git status\")'"], prints: /oid sha256/ },
  { name: "a large file is committed, and checked out again", prepare: LFS, commands: ["git switch -c large && echo larger > a.bin && git commit -am Larger && git switch main"] },
  { name: "a global filter cleans what is committed", commands: ["printf 'stamp: 1\\nkept\\n' > a.stamped && touch a.swp && git add -A && git commit -m Stamped"] },
  {
    name: "the user's global hook and template are used",
    prepare: `${hook("~/hooks/commit-msg", 'sed -i "1s/^/[ticket] /" "$1"')}; git config --global core.hooksPath '~/hooks'`,
    commands: ["git commit --allow-empty -m A"],
    prints: /\[ticket\] A/,
  },
  {
    name: "a hook formats and stages, and another stops the commit",
    prepare: `${hook(".git/hooks/pre-commit", "sed -i s/last/LAST/ a.txt; git add a.txt")}; ${hook(".git/hooks/commit-msg", '! grep -q WIP "$1"')}`,
    commands: ["git commit -m WIP", "git commit -m Done"],
    codes: [1, 0],
  },
  {
    name: "husky installs its hooks after one card, and they run",
    files: {
      ...FILES,
      ".husky/pre-commit": "echo checked > checked.txt\n",
      // The steps of husky 9's installer.
      "prepare.cjs": `const fs = require("fs");
        if (require("child_process").spawnSync("git", ["config", "core.hooksPath", ".husky/_"]).status) process.exit(0);
        fs.rmSync(".husky/_/husky.sh", { force: true });
        fs.mkdirSync(".husky/_", { recursive: true });
        fs.writeFileSync(".husky/_/.gitignore", "*");
        fs.copyFileSync("runner", ".husky/_/h");
        fs.writeFileSync(".husky/_/pre-commit", '#!/bin/sh\\n. "$(dirname "$0")/h"', { mode: 0o755 });
        fs.writeFileSync(".husky/_/husky.sh", "echo old");`,
      runner: 'sh -e ".husky/$(basename "$0")"\n',
    },
    commands: ["node prepare.cjs", "node prepare.cjs again", "git commit --allow-empty -m A"],
    check: ({ host }) => assert.deepEqual([settingsCards(host).length, host.all("sandbox_report")], [1, []]),
  },
  {
    name: "pre-commit puts unstaged work aside while its hooks run",
    needs: ["pre-commit"],
    files: { ...FILES, ".pre-commit-config.yaml": "repos:\n- repo: local\n  hooks:\n  - {id: tidy, name: tidy, entry: sh -c '! grep unstaged a.txt', language: system}\n" },
    prepare: "pre-commit install; echo staged > b.txt; git add b.txt; echo unstaged | tee -a a.txt >> .idea/misc.xml",
    commands: ["git commit -m A"],
    prints: /tidy\.+Passed/,
  },
  {
    name: "a script that installs a hook is refused with its cause",
    files: { ...FILES, "setup.sh": "cp setup.sh .git/hooks/pre-commit\n" },
    commands: ["sh setup.sh"],
    refused: /cannot change \.git\/hooks\/pre-commit/,
    check: () => {},
  },
  { name: "a worktree is added, committed in and removed", prepare: TEAM, commands: ["git worktree add trees/team team", "cd trees/team && git commit --allow-empty -m A && cd ../..", "git worktree remove trees/team"] },
  { name: "a sparse checkout keeps its settings", files: { ...FILES, "api/a.txt": "a", "web/a.txt": "a" }, commands: ["git update-index --refresh && git sparse-checkout set api .idea .vscode", "git status --short"] },
  { name: "a bisection crosses a change to a settings file", prepare: `${TEAM}\ngit merge -q team; ${MINE}; git commit -q --allow-empty -m Last`, commands: ["git bisect start HEAD HEAD~3 && git bisect bad", "git bisect reset"] },
  { name: "a patch is made and applied, and the repository is packed", prepare: `git switch -qc other; ${MINE}; git switch -q main`, commands: ["git format-patch -1 other --stdout | git am && git gc -q"] },
  {
    name: "a push to a local remote runs its hook inside",
    prepare: `${REMOTE}; ${MINE}; ${hook(".git/hooks/pre-push", "echo $1 > pushed.txt; cat ~/notes.txt; true")}`,
    commands: ["git push -u origin main"],
    outside: ["git push -u origin main"],
    check: ({ model, scratch }) => {
      assert.match(model.results()[0].text, /notes\.txt: No such file/);
      assert.equal(scratch.git("-C", scratch.path("~/remote.git"), "log", "-1", "--format=%s", "main"), "Mine\n");
    },
  },
  {
    name: "a push uploads large files, and a pull runs its hook",
    prepare: `${REMOTE}; ${LFS}; git clone -q -b main ~/remote.git ~/other; git -C ~/other commit -q --allow-empty -m Theirs; git -C ~/other push -q origin main:topic
${hook(".git/hooks/post-merge", "echo merged > merged.txt")}`,
    commands: ["git push origin main", "git pull --no-rebase --no-edit origin topic"],
    outside: ["git push origin main", "git pull --no-rebase --no-edit origin topic"],
    check: ({ scratch }) => assert.ok(scratch.exists("~/remote.git/lfs/objects")),
  },
];

workflows(WORKFLOWS.map((workflow) => ({ files: FILES, check: quietly, ...workflow })));
