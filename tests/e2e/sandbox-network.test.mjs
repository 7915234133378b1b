// The sandbox on the user's network: their own proxies, and the ports of their servers.

import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import net from "node:net";
import { test } from "node:test";

import { bash } from "../model/script.mjs";
import { certificates } from "../support/mirror.mjs";
import { confined, listening, service, skip, texts } from "../support/sandbox.mjs";
import { makeScratch } from "../support/scratch.mjs";

const PAGE = "HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\npage";
const SIGN_IN = `Basic ${btoa("me:dummy")}`;

/** Runs the commands in one turn, and gives their outputs. */
async function outputs(t, { env, files }, ...commands) {
  const scratch = makeScratch({ files: { "~/company.pem": certificates().authority, ...files }, env });
  Object.assign(env, { no_proxy: "127.0.0.1", CURL_CA_BUNDLE: scratch.path("~/company.pem") });
  const { host, model } = await confined(t, { scratch, cards: "allow", script: commands.map((command) => bash(command)) });
  t.after(() => scratch.remove());
  await host.turn();
  return texts(model);
}

test("an https:// proxy gets plain HTTP as one request, and all else as a tunnel", { skip }, async (t) => {
  const seen = [];
  const proxy = https.createServer(certificates(), async (request, answer) => {
    const body = (await request.toArray()).join("");
    seen.push([request.method, request.url, request.headers["proxy-authorization"], body.length]);
    answer.end("page");
  });
  proxy.on("connect", ({ url, headers }, socket) => {
    seen.push(["CONNECT", url, headers["proxy-authorization"]]);
    socket.end(`HTTP/1.1 200 OK\r\n\r\n${PAGE}`);
  });
  const { port } = await listening(t, proxy);
  const files = {
    "post.sh": "#!/bin/sh\nhead -c 300000 /dev/zero | curl -s -H Expect: -T - http://a.test/upload\n",
    "two.cjs": `const get = (host) => "GET http://" + host + "/ HTTP/1.1\\r\\nHost: " + host + "\\r\\n\\r\\n";
      const socket = require("net").connect(new URL(process.env.http_proxy).port, "127.0.0.1");
      socket.write(get("a.test") + get("never-asked.test"));
      socket.pipe(process.stdout);`,
  };
  const env = { https_proxy: `https://me:dummy@127.0.0.1:${port}` };
  const said = await outputs(t, { env, files }, "./post.sh", "curl -sp http://a.test:81/", "node two.cjs");
  assert.deepEqual(said.map((text) => text.slice(-4)), ["page", "page", "page"]);
  assert.deepEqual(seen, [
    ["PUT", "http://a.test/upload", SIGN_IN, 300_000],
    ["CONNECT", "a.test:81", SIGN_IN],
    ["GET", "http://a.test/", SIGN_IN, 0],
  ]);
});

test("a SOCKS proxy is signed in to, and looks up the name", { skip }, async (t) => {
  const seen = [];
  const proxy = net.createServer(async (socket) => {
    for (const answer of [[5, 2], [1, 0], [5, 0, 0, 1, 0, 0, 0, 0, 0, 0], PAGE]) {
      seen.push((await once(socket, "data"))[0].toString("latin1"));
      socket.write(Buffer.from(answer));
    }
    socket.end();
  });
  const { port } = await listening(t, proxy);
  assert.deepEqual(await outputs(t, { env: { ALL_PROXY: `socks5h://me:dummy@127.0.0.1:${port}` } }, "curl -s http://a.test/x"), ["page"]);
  assert.deepEqual(seen.slice(1, 3), ["\x01\x02me\x05dummy", "\x05\x01\x00\x03\x06a.test\x00\x50"]);
  assert.match(seen[3], /^GET \/x HTTP/);
});

test("a proxy that cannot be used is named, and never passed by", { skip }, async (t) => {
  const { port } = await listening(t, http.createServer());
  const env = { http_proxy: `gopher://127.0.0.1:${port}`, https_proxy: `https://127.0.0.1:${port}` };
  const [said] = await outputs(t, { env }, "curl -s http://a.test/; curl -sSp http://a.test/");
  assert.match(said, /own proxy in http_proxy: gopher:\/\/ is not supported.*502/s);
});

test("a port that the user's server has is taken on every address", { skip }, async (t) => {
  const { port } = await service(t);
  const files = {
    "serve.cjs": `for (const host of ["127.0.0.1", "::1", "0.0.0.0", "::"]) {
      require("net").createServer().on("error", ({ code }) => console.log(code)).listen(${port}, host, () => console.log("started on", host)).unref();
    }`,
  };
  const [said] = await outputs(t, { env: {}, files }, "node serve.cjs");
  assert.doesNotMatch(said, /started/);
  assert.match(said, /EADDRINUSE/);
});

const ownName = readFileSync("/etc/hosts", "utf8").match(/^127\.\S+\s+(?!localhost\b)(\S+)/m)?.[1];

test("a name of the user's own that leads inward takes one card", { skip: skip || (!ownName && "/etc/hosts has no other name for this machine") }, async (t) => {
  const { port } = await listening(t, http.createServer((_, answer) => answer.end("page")), { host: ownName, port: 0 });
  const { host, model } = await confined(t, { cards: "allow", script: [bash(`curl -s http://${ownName}:${port}/`)] });
  await host.turn();
  const cards = host.all("card", { kind: "network" });
  assert.deepEqual([texts(model), cards.map(({ input }) => input.host)], [["page"], [ownName.toLowerCase()]]);
  assert.match(`${cards[0].reason} ${cards[0].notes}`, /on your own machine\. Its address is 127\./);
});
