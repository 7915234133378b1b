// Build tools do the same inside the sandbox as outside. tests/support/workflows.mjs says how that is compared.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

import { npmPackage, tarball } from "../support/mirror.mjs";
import { SECRET } from "../support/sandbox.mjs";
import { REPOSITORY } from "../support/scratch.mjs";
import { workflows } from "../support/workflows.mjs";

const source = (name) => readFileSync(join(REPOSITORY, "tests/workflows", name), "utf8");
const script = (text) => `#!/bin/sh\nset -e\n${text}\n`;

function published(place, name) {
  const manifest = { name, version: "1.0.0" };
  return npmPackage(place, manifest, tarball("package", { "package.json": JSON.stringify(manifest), "index.js": 'module.exports = "installed";' }));
}

/** A zip of `files`, as Python and Go pack their modules. */
function zip(files) {
  const program = "import io, json, sys, zipfile\nb = io.BytesIO()\nwith zipfile.ZipFile(b, 'w') as z:\n for n, t in json.load(sys.stdin).items(): z.writestr(n, t)\nsys.stdout.buffer.write(b.getvalue())";
  return execFileSync("/usr/bin/python3", ["-c", program], { input: JSON.stringify(files) });
}

const javaScript = [
  {
    name: "npm installs from the mirror, with the company's authority, and tests",
    needs: ["npm"],
    served: () => published("/npm", "left"),
    files: { "package.json": { name: "a", scripts: { test: "node -p \"require('left')\"" } } },
    commands: ["npm install left", "npm test"],
    prints: /installed/,
  },
  {
    name: "npm is refused by a private registry, and the token is named",
    needs: ["npm"],
    served: () => published("/private", "@company/ui"),
    files: { "package.json": { name: "a" } },
    commands: ["npm install @company/ui"],
    refused: /mirror\.test without the token in ~\/\.npmrc/,
  },
  {
    name: "npm installs from a private registry once the user has opened its token",
    needs: ["npm"],
    served: () => published("/private", "@company/ui"),
    policy: { sandbox_read: ["~/.npmrc"] },
    files: { "package.json": { name: "a" } },
    commands: ["npm install @company/ui"],
  },
  {
    name: "a test gets its harmless settings from .env",
    files: { "test.sh": script("node --env-file=.env a.test.mjs"), "a.test.mjs": 'import assert from "node:assert";\nassert.equal(process.env.API_URL, "http://localhost:8080");\nassert.ok(process.env.API_TOKEN);' },
    commands: ["./test.sh"],
  },
  {
    name: "a package of a monorepo uses the settings and the modules above it",
    project: "packages/web",
    files: {
      "base.json": { strict: true },
      "node_modules/left/index.js": 'module.exports = "hoisted";',
      "packages/web/build.cjs": 'require("fs").writeFileSync("out.txt", require("left") + require("../../base.json").strict);',
    },
    commands: ["node build.cjs"],
  },
  {
    name: "a server that watches .env stays up, and answers its test",
    needs: ["curl"],
    files: {
      "serve.cjs": `require("fs").watch(".env", () => process.exit(1));
        const server = require("http").createServer((_, answer) => answer.end("served")).listen(0, () =>
          require("child_process").exec("echo >/dev/null; curl -s localhost:" + server.address().port, (_, said) => process.exit(console.log(said))));`,
    },
    commands: ["node serve.cjs"],
    prints: /served/,
  },
  {
    name: "Node 22 fetches through the proxy, and prints nothing of it",
    slow: true,
    needs: ["node22"],
    served: { "/page": "fetched" },
    env: ({ home }) => ({ NODE_EXTRA_CA_CERTS: `${home}/certs/company.pem` }),
    files: { "get.mjs": 'console.log(await (await fetch("https://mirror.test/page")).text());', "quiet.mjs": 'process.emitWarning("ours");' },
    commands: ["NODE_USE_ENV_PROXY=1 node22 get.mjs", "node22 quiet.mjs"],
    prints: /fetched[^]*Warning: ours/,
    check: ({ model }) => assert.doesNotMatch(model.results().map(({ text }) => text).join(), /EnvHttpProxyAgent/),
  },
  {
    name: "Vite builds, Vitest passes, and husky's hook guards a commit",
    slow: true,
    needs: ["npm", "node22"],
    files: {
      ".gitignore": "node_modules\n",
      "package.json": { name: "a", type: "module", scripts: { prepare: "husky", test: "vitest run", build: "vite build" }, devDependencies: { vite: "7", vitest: "3", husky: "9" } },
      ".husky/pre-commit": "npm test\n",
      "index.html": '<script type="module" src="/main.js"></script>',
      "main.js": "console.log(import.meta.env.VITE_API_URL);",
      "a.test.js": 'import { expect, test } from "vitest";\ntest("reads", () => expect(import.meta.env.VITE_API_URL).toBe("http://localhost:8080"));',
    },
    prepare: `printf 'VITE_API_URL=http://localhost:8080\\nAPI_TOKEN=${SECRET}\\n' >.env`,
    volatile: /^node_modules\/\.vite/,
    commands: ["npm install", "npm test", "npm run build", "git add -A && git commit -m Build"],
    prints: /1 passed[^]*built in[^]*1 passed/,
  },
];

const PYTHON = { PYTHONDONTWRITEBYTECODE: "1" };
const PYPROJECT = `[project]\nname = "shop"\nversion = "1"\ndependencies = ["python-dotenv"]\n[dependency-groups]\ndev = ["pytest", "pre-commit"]
[tool.uv]\nenvironments = ["sys_platform == 'linux'"]\n[build-system]\nrequires = ["hatchling"]\nbuild-backend = "hatchling.build"\n`;

const python = [
  {
    name: "Python's pools and managers reach their own sockets",
    env: PYTHON,
    files: {
      "pool.py": `import multiprocessing as m
if __name__ == "__main__":
    with m.get_context("forkserver").Pool(2) as pool, m.Manager() as manager:
        print("sum", sum(manager.list(pool.map(abs, [-1, -2]))))\n`,
    },
    commands: ["python3 pool.py"],
    prints: /sum 3/,
  },
  {
    name: "pytest reads a tracked .env of its fixtures",
    env: PYTHON,
    files: { "tests/apps/.env": "FOO=env\nSECRET_KEY=only-for-the-tests-1f9c\n", "tests/test_a.py": "def test_a():\n    assert 'only-for-the' in open('tests/apps/.env').read()\n" },
    commands: ["python3 -m pytest -q -p no:cacheprovider"],
    prints: /1 passed/,
  },
  {
    name: "uv syncs, tests and builds, and pre-commit guards a commit",
    slow: true,
    needs: ["uv"],
    env: ({ home }) => ({ ...PYTHON, SSL_CERT_FILE: `${home}/certs/company.pem`, UV_PYTHON: "/usr/bin/python3" }),
    files: {
      ".gitignore": ".env\n.venv\ndist\n",
      "pyproject.toml": PYPROJECT,
      "shop/__init__.py": "",
      "test_a.py": "import dotenv\ndef test_a():\n    assert dotenv.dotenv_values('.env')['API_URL'] == 'http://localhost:8080'\n",
      ".pre-commit-config.yaml": "repos:\n- repo: local\n  hooks:\n  - {id: todo, name: no todo, entry: TODO, language: pygrep, types: [python]}\n",
    },
    prepare: "uv run pre-commit install && rm -r .venv uv.lock ~/.cache",
    volatile: /uv_(cache|build)\.json$|shop-1\.dist-info\/RECORD$/,
    commands: ["uv sync", "uv run pytest -q -p no:cacheprovider", "uv build", "uv run pre-commit run --all-files", "git add -A && git commit -m Lock"],
    prints: /1 passed[^]*Successfully built[^]*Passed/,
  },
  {
    name: "pip installs from the mirror into a virtual environment",
    slow: true,
    env: PYTHON,
    volatile: /\.pyc$|RECORD$/,
    commands: ["python3 -m venv .venv", ".venv/bin/pip install python-dotenv"],
  },
];

const TRUST = "keytool -importcert -noprompt -file ~/certs/company.pem -keystore ~/certs/trust.p12 -storepass changeit";
const trusting = (home) => `-Djavax.net.ssl.trustStore=${home}/certs/trust.p12 -Djavax.net.ssl.trustStorePassword=changeit`;

const java = [
  {
    name: "Maven fetches from the mirror, tests with Mockito, and works offline then",
    slow: true,
    needs: ["mvn", "keytool"],
    // Java takes the home from the list of users, not from HOME.
    env: ({ home }) => ({ MAVEN_OPTS: `-Duser.home=${home} ${trusting(home)}` }),
    files: { "pom.xml": source("pom.xml"), "src/test/java/ShopTest.java": source("ShopTest.java") },
    prepare: `${TRUST}; mvn --batch-mode compile; rm -rf target`,
    volatile: /^target\/(surefire|maven-status)/,
    commands: ["mvn --batch-mode --offline compile", "mvn --batch-mode package"],
    prints: /Tests run: 1, Failures: 0, Errors: 0/,
  },
  {
    name: "Gradle takes its mirror from the user's properties, and tests with Mockito",
    slow: true,
    needs: ["gradle", "keytool"],
    env: ({ home }) => ({ GRADLE_USER_HOME: `${home}/.gradle` }),
    files: {
      "settings.gradle": 'rootProject.name = "shop"',
      "build.gradle": `plugins { id "java" }\nrepositories { maven { url = mirror } }
        dependencies { testImplementation "junit:junit:4.13.2", "org.mockito:mockito-core:5.18.0" }\ntest { testLogging.events "passed" }`,
      "src/test/java/ShopTest.java": source("ShopTest.java"),
    },
    prepare: `${TRUST}; printf 'systemProp.javax.net.ssl.%s\\n' trustStore=$HOME/certs/trust.p12 trustStorePassword=changeit >>~/.gradle/gradle.properties`,
    volatile: /^\.gradle$|^build\/(reports|test-results|tmp)$/,
    commands: ["gradle --no-daemon --console=plain test"],
    prints: /mocks PASSED/,
  },
];

function crate() {
  const bytes = tarball("left-1.0.0", { "Cargo.toml": '[package]\nname = "left"\nversion = "1.0.0"\n', "src/lib.rs": "pub const A: u8 = 2;" });
  const entry = { name: "left", vers: "1.0.0", deps: [], features: {}, cksum: createHash("sha256").update(bytes).digest("hex") };
  return { "/cargo/config.json": '{"dl": "https://mirror.test/crates"}', "/cargo/le/ft/left": JSON.stringify(entry), "/crates/left/1.0.0/download": bytes };
}

const MODULE = { "go.mod": "module example.test/left\n", "left.go": "package left\n\nconst A = 2\n" };

const others = [
  {
    name: "Cargo fetches from the mirror, and tests",
    needs: ["cargo"],
    served: crate,
    env: { RUSTUP_HOME: process.env.RUSTUP_HOME ?? join(homedir(), ".rustup") },
    files: { "Cargo.toml": '[package]\nname = "a"\nedition = "2021"\n[dependencies]\nleft = "1"\n', "src/lib.rs": "#[test]\nfn adds() { assert_eq!(left::A, 2); }\n" },
    volatile: /^target$/,
    commands: ["cargo test --lib"],
    prints: /1 passed/,
  },
  {
    name: "Go fetches from the mirror, tidies and runs",
    slow: true,
    needs: ["go"],
    served: () => ({
      "/go/example.test/left/@v/list": "v1.0.0\n",
      "/go/example.test/left/@v/v1.0.0.info": '{"Version": "v1.0.0"}',
      "/go/example.test/left/@v/v1.0.0.mod": MODULE["go.mod"],
      "/go/example.test/left/@v/v1.0.0.zip": zip(Object.fromEntries(Object.entries(MODULE).map(([name, text]) => [`example.test/left@v1.0.0/${name}`, text]))),
    }),
    env: ({ home }) => ({ SSL_CERT_FILE: `${home}/certs/company.pem` }),
    files: { "go.mod": "module a\n\ngo 1.18\n", "main.go": 'package main\n\nimport "example.test/left"\n\nfunc main() { println("left", left.A) }\n' },
    prepare: "go build runtime",
    commands: ["go mod tidy", "go build -o out && ./out"],
    prints: /left 2/,
  },
  {
    name: "make compiles, runs and cleans",
    needs: ["make", "cc"],
    files: { "a.c": "int main(void) { return 3; }\n", Makefile: "a: a.o\ncheck: a\n\t./a\nclean:\n\trm a.o\n" },
    commands: ["make check", "make clean"],
    codes: [2, 0],
  },
  {
    name: "a script sources .env, and packs the project",
    files: { "pack.sh": script('set -a; . ./.env; echo "$API_URL" >url.txt; test -f .env; git ls-files | tar --mtime=@0 -cf out.tar -T -') },
    commands: ["./pack.sh"],
  },
  {
    name: "direnv knows that the user has allowed .envrc",
    needs: ["direnv"],
    files: { ".envrc": "export GREETING=hello\n", "greet.sh": script("direnv exec . printenv GREETING") },
    prepare: "direnv allow",
    commands: ["./greet.sh"],
    prints: /hello/,
  },
  {
    name: "a version manager's shim finds the version that the user has chosen",
    env: (scratch) => ({ PATH: `${scratch.home}/.asdf/shims:/usr/bin:/bin` }),
    files: {
      "~/.tool-versions": "lint 2\n",
      "~/.asdf/shims/lint": script('exec ~/.asdf/installs/lint/"$(cut -d" " -f2 ~/.tool-versions)"/lint'),
      "~/.asdf/installs/lint/2/lint": script("echo lint 2 >linted.txt"),
    },
    commands: ["lint"],
  },
  {
    name: "curl trusts the authority that a variable names",
    needs: ["curl"],
    served: { "/data.csv": "a,b\n" },
    env: ({ home }) => ({ CURL_CA_BUNDLE: `${home}/certs/company.pem` }),
    files: { "fetch.sh": script("curl -fsSO https://mirror.test/data.csv") },
    commands: ["./fetch.sh"],
  },
];

workflows([...javaScript, ...python, ...java, ...others]);
