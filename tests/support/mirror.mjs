// A company's network, on loopback: a mirror of the registries under its own authority, and a proxy that leads to it.
//
//   const mirror = await startMirror(t, { "/npm/left": "…" });   // by path; the rest comes from FETCHED/mirror
//   mirror.url     https://mirror.test, which only the proxy can reach
//   mirror.direct  the same server, by its address
//   mirror.proxy, mirror.authority (a certificate, as PEM), mirror.requests
//
// What lies under /private takes the bearer TOKEN.

import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

import { listening } from "./sandbox.mjs";
import { TARGET } from "./scratch.mjs";

/** What `scripts/install-workflows` has fetched. */
export const FETCHED = join(TARGET, "workflows");
export const TOKEN = "dummy-registry-token-7f3a91c4";

let issued;

/** An authority's certificate, and the key and certificate that it has issued to mirror.test and 127.0.0.1. */
export function certificates() {
  if (issued) return issued;
  const folder = mkdtempSync(join(tmpdir(), "countersign-"));
  const make = (name, ...more) => {
    const key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", `${name}.key`];
    execFileSync("openssl", ["req", "-x509", ...key, "-subj", `/CN=${name}`, "-out", `${name}.pem`, ...more], { cwd: folder, stdio: "pipe" });
  };
  make("authority", "-addext", "keyUsage=critical,keyCertSign");
  const names = ["-addext", "subjectAltName=DNS:mirror.test,IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"];
  make("server", "-CA", "authority.pem", "-CAkey", "authority.key", ...names);
  const read = (name) => readFileSync(join(folder, name), "utf8");
  issued = { authority: read("authority.pem"), key: read("server.key"), cert: read("server.pem") };
  rmSync(folder, { recursive: true });
  return issued;
}

export async function startMirror(t, served = {}) {
  const { authority, key, cert } = certificates();
  const requests = [];
  const server = https.createServer({ key, cert }, ({ url, headers }, answer) => {
    const path = decodeURIComponent(new URL(url, "https://mirror.test").pathname);
    requests.push(path);
    if (path.startsWith("/private/") && headers.authorization !== `Bearer ${TOKEN}`) return answer.writeHead(401).end();
    const file = join(FETCHED, "mirror", path, path.endsWith("/") ? "index.html" : "");
    const body = served[path] ?? (statSync(file, { throwIfNoEntry: false })?.isFile() ? readFileSync(file) : undefined);
    answer.writeHead(body === undefined ? 404 : 200, path.endsWith("/") ? { "content-type": "text/html" } : {}).end(body);
  });
  const { port } = await listening(t, server);
  const proxy = http.createServer().on("connect", ({ url }, client) => {
    if (url !== "mirror.test:443") return client.end("HTTP/1.1 502 No such host\r\n\r\n");
    client.write("HTTP/1.1 200 OK\r\n\r\n");
    client.pipe(connect(port, "127.0.0.1").on("error", () => client.destroy())).pipe(client);
  });
  const { port: proxyPort } = await listening(t, proxy);
  return { url: "https://mirror.test", direct: `https://127.0.0.1:${port}`, proxy: `http://127.0.0.1:${proxyPort}`, authority, requests };
}

/** A gzipped tar of `files`, all in one folder. */
export function tarball(folder, files) {
  const root = mkdtempSync(join(tmpdir(), "countersign-"));
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, folder, name)), { recursive: true });
    writeFileSync(join(root, folder, name), text);
  }
  const bytes = execFileSync("tar", ["-cz", "-C", root, folder]);
  rmSync(root, { recursive: true });
  return bytes;
}

/** What an npm registry at `place` serves for one package. */
export function npmPackage(place, manifest, bytes) {
  const file = `${place}/${manifest.name}-${manifest.version}.tgz`;
  const versions = { [manifest.version]: { ...manifest, dist: { tarball: `https://mirror.test${file}` } } };
  return { [`${place}/${manifest.name}`]: JSON.stringify({ name: manifest.name, "dist-tags": { latest: manifest.version }, versions }), [file]: bytes };
}
