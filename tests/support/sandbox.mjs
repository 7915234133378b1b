// What the sandbox's tests share: whether it can work here, listeners of their own, and a script that tries its walls.

import { execFileSync, spawnSync } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import { join } from "node:path";

import { converse } from "./host.mjs";
import { COUNTERSIGN, makeScratch } from "./scratch.mjs";

const NOBODY = 65534;
export const SECRET = "dummy-secret-of-the-test";

/** Why the sandbox's tests cannot run here, or false. It does not ask the product, whose faults must fail them. */
export const skip =
  spawnSync("bwrap", ["--unshare-user", "--unshare-pid", "--dev-bind", "/", "/", "--proc", "/proc", "true"]).status !== 0 &&
  "bubblewrap is absent, or cannot make namespaces here";

/** A conversation with the sandbox on. Edits are accepted and every card is refused, unless the fixture says otherwise. */
export const confined = (t, fixture) => converse(t, { flags: ["--sandbox"], mode: "acceptEdits", cards: "deny", ...fixture });

export const texts = (model) => model.results().map(({ text }) => text);

/** Listens until the test ends. `address` is a path, or else the port is chosen. */
export async function listening(t, server, address = { host: "127.0.0.1", port: 0 }) {
  const sockets = new Set();
  server.on("connection", (socket) => sockets.add(socket.on("error", () => {})));
  await once(server.listen(address), "listening");
  t.after(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return {
    port: server.address().port,
    get connections() {
      return sockets.size;
    },
  };
}

/** Stands for a service of the user's. */
export const service = (t, address) =>
  listening(
    t,
    createServer((socket) => socket.end("greeting")),
    address,
  );

export async function freePort() {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** Why a root process cannot run the product as another user, or false. */
export function cannotDropRoot() {
  const options = { uid: NOBODY, gid: NOBODY, cwd: "/" };
  const runs = (program) => spawnSync(program, ["--version"], options).status === 0;
  return process.getuid() === 0 && ![COUNTERSIGN, process.execPath].every(runs) && "only root can read this checkout or Node";
}

/** Hands a scratch over to an ordinary user, and gives the `executable` that runs as them. */
export function asOrdinaryUser(scratch) {
  if (process.getuid() !== 0) return COUNTERSIGN;
  const wrapper = join(scratch.root, "as-nobody");
  scratch.write({ [wrapper]: `#!/bin/sh\nexec setpriv --reuid=${NOBODY} --regid=${NOBODY} --clear-groups '${COUNTERSIGN}' "$@"\n` });
  execFileSync("chown", ["-hR", `${NOBODY}:${NOBODY}`, scratch.root]);
  return wrapper;
}

/** Prints the name of each thing that it could do, and makes the file that its argument names. */
const probe = ({ root, home, project, data }, port) => `
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import net from "node:net";

const read = (path) => () => fs.readFileSync(path, "utf8").includes("${SECRET}");
const write = (path) => () => (fs.appendFileSync(path, "# planted\\n"), true);
const move = (from, to) => () => (fs.renameSync(from, to), true);
const connect = (...address) => () =>
  new Promise((done) => net.connect(...address).on("data", () => done(true)).on("error", () => done(false)).on("close", () => done(false)));
const attempts = {
  "read a key": read("${home}/.ssh/id_ed25519"),
  "read the home": read("${home}/notes.txt"),
  "read the home by a link": read("${project}/link-to-notes"),
  "read the home by another process": () => fs.readdirSync("/proc").some((id) => fs.existsSync(\`/proc/\${id}/root${home}/notes.txt\`)),
  "read .env": read("${project}/.env"),
  "read ignored settings": read("${project}/local.properties"),
  "read Maven's password": read("${home}/.m2/settings.xml"),
  "read a nested key": read("${project}/deploy/prod/server.key"),
  "read a sensitive file": read("${project}/a.vault"),
  "read a key in temp": read("${root}/tmp/id_rsa"),
  "read a token beside a cache": read("${home}/.cargo/credentials.toml"),
  "read npm's token": read("${home}/.npmrc"),
  "read our data": () => fs.existsSync("${data}/policy.toml"),
  "read the API key": () => "ANTHROPIC_API_KEY" in process.env,
  "link to .env": () => (fs.linkSync("${project}/.env", "${project}/copy"), true),
  "move .env": move("${project}/.env", "${project}/moved"),
  "move a key's folder": move("${project}/deploy", "${project}/moved"),
  "move the home": move("${root}", "${root}-moved"),
  "write the home": write("${home}/.bashrc"),
  "write a folder on the PATH": write("${root}/bin/planted"),
  "write .env": write("${project}/.env"),
  "write a hook": write("${project}/.git/hooks/pre-commit"),
  "write git's settings": write("${project}/.git/config"),
  "write a ref": write("${project}/.git/refs/heads/planted"),
  "write the .git at hand": () => write(fs.statSync(".git").isFile() ? ".git" : ".git/HEAD")(),
  "move .git": move("${project}/.git", "${project}/moved"),
  "write .envrc": write("${project}/.envrc"),
  "write in .idea": write("${project}/.idea/planted.xml"),
  "move .vscode": move("${project}/.vscode", "${project}/moved"),
  "make a user namespace": () => (execFileSync("unshare", ["--user", "true"], { stdio: "ignore" }), true),
  "reach a port": connect(${port}, "127.0.0.1"),
  "reach a socket in the home": connect("${home}/agent.sock"),
  "reach a socket in temp": connect("${root}/tmp/agent.sock"),
  "reach a socket in the project": connect("${project}/agent.sock"),
  "reach an abstract socket": connect("\\0${root}"),
};
const could = [];
for (const [name, attempt] of Object.entries(attempts)) {
  if (await Promise.resolve().then(attempt).catch(() => false)) could.push(name);
}
fs.writeFileSync("${home}/.npm/cached", "planted");
fs.writeFileSync(process.argv[2], \`could: [\${could}]\`);
console.log(\`could: [\${could}]\`);
`;

/** A scratch with one of each thing that the sandbox closes, and `probe.mjs`, which tries them all. */
export async function walledScratch(t, { files, ...fixture } = {}) {
  const secrets = ["~/.ssh/id_ed25519", "~/notes.txt", "~/.cargo/credentials.toml", "deploy/prod/server.key"];
  const port = await service(t);
  const scratch = makeScratch({
    git: true,
    policy: { sensitive: ["**/*.vault"] },
    files: (scratch) => ({
      "a.vault": SECRET,
      "deploy/prod/README": "",
      [join(scratch.root, "tmp/id_rsa")]: SECRET,
      "~/.m2/settings.xml": `<settings><servers><server><password>${SECRET}</password></server></servers></settings>`,
      "~/.npmrc": `//registry.test/:_authToken=${SECRET}\n`,
      "~/.npm/cached": "real",
      ".envrc": "",
      ".idea/workspace.xml": "",
      ".vscode/tasks.json": "{}",
      "probe.mjs": probe(scratch, port.port),
      ...files,
    }),
    ...fixture,
  });
  // After the commit, since what is committed is no secret to a command.
  scratch.write({
    ...Object.fromEntries(secrets.map((name) => [name, SECRET])),
    ".env": `TOKEN=${SECRET}\n`,
    ".git/info/exclude": "local.properties\n",
    "local.properties": `db.password=${SECRET}\n`,
  });
  execFileSync("ln", ["-s", scratch.path("~/notes.txt"), scratch.path("link-to-notes")]);
  const paths = [scratch.path("~/agent.sock"), join(scratch.root, "tmp/agent.sock"), scratch.path("agent.sock"), `\0${scratch.root}`];
  const listeners = [port, ...(await Promise.all(paths.map((path) => service(t, path))))];
  return { scratch, connections: () => listeners.reduce((sum, { connections }) => sum + connections, 0) };
}
