// Lays out the packages that scripts/install-workflows has fetched as npm and pip ask for them.

import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, readdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

import { FETCHED, npmPackage } from "../support/mirror.mjs";

const read = (...path) => JSON.parse(readFileSync(join(FETCHED, "npm", ...path), "utf8"));
const served = {};
for (const folder of Object.keys(read("node_modules/.package-lock.json").packages)) {
  const manifest = read(folder, "package.json");
  const words = ["-cz", "--hard-dereference", "--exclude=./node_modules", "--transform=s,^\\.,package,", "."];
  const bytes = execFileSync("tar", words, { cwd: join(FETCHED, "npm", folder), maxBuffer: Infinity });
  const [name, published] = [`/npm/${manifest.name}`, npmPackage("/npm", manifest, bytes)];
  // Two versions of one package share a list.
  const list = JSON.parse(published[name]);
  Object.assign(list.versions, JSON.parse(served[name] ?? "{}").versions);
  Object.assign(served, published, { [name]: JSON.stringify(list) });
}
for (const [path, body] of Object.entries(served)) {
  mkdirSync(dirname(join(FETCHED, "mirror", path)), { recursive: true });
  writeFileSync(join(FETCHED, "mirror", path), body);
}

const index = join(FETCHED, "mirror/pypi");
for (const wheel of readdirSync(index).filter((name) => name.endsWith(".whl"))) {
  const folder = join(index, wheel.split("-")[0].toLowerCase().replace(/[_.]+/g, "-"));
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "index.html"), `<a href="../${wheel}">${wheel}</a>\n`);
}
