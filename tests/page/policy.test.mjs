// The core's sanitizer is bypassed here: the tests hand the page markup that no rendering would produce.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:net";
import { test } from "node:test";

import { card, text, user } from "./events.mjs";
import { stage } from "./stage.mjs";

/** A listener on loopback. `count()` has the page's browser call a second one, to be sure that it can connect at all. */
async function listener(t, page) {
  const listen = async (onConnection) => {
    const server = createServer((socket) => onConnection(socket.destroy())).listen(0, "127.0.0.1");
    t.after(() => server.close());
    await once(server, "listening");
    return [server, `http://127.0.0.1:${server.address().port}/`];
  };
  let connections = 0;
  const [, url] = await listen(() => connections++);
  const count = async () => {
    const [control, controlUrl] = await listen(() => {});
    const other = await page.context().browser().newPage();
    await Promise.all([once(control, "connection"), other.goto(controlUrl).catch(() => {})]);
    await other.close();
    return connections;
  };
  return { url, count };
}

const RUN = "window.ran = true";
const scripts = `<script>${RUN}</script><img src="x" onerror="${RUN}"><svg onload="${RUN}"></svg>
  <a href="javascript:${RUN}">script link</a><button onclick="${RUN}">button</button>
  <details open ontoggle="${RUN}"></details>`;
const loads = (url) => `<img src="${url}"><script src="${url}"></script><link rel="stylesheet" href="${url}">
  <style>p { background: url(${url}) }</style><p style="background: url(${url})">styled</p>
  <video src="${url}" poster="${url}"></video><object data="${url}"></object><base href="${url}">`;
const beyondThePolicy = (
  url,
) => `<link rel="preconnect" href="${url}"><meta http-equiv="refresh" content="0;url=${url}">
  <iframe src="${url}"></iframe><a href="${url}" ping="${url}" target="_blank">plain link</a>
  <svg><a href="${url}"><text>drawn link</text></a></svg><template><img src="${url}"></template>
  <form action="${url}"><input name="replaceWith"><input name="localName"><input name="textContent"><button>send</button></form>`;

test("hostile markup runs nothing and connects nowhere, drawn or clicked", async (t) => {
  // Parsing a style attribute counts as a violation even in an inert template.
  const { page, emit, next } = await stage(t, { violations: "some" });
  const { url, count } = await listener(t, page);
  const html = `${scripts}${loads(url)}${beyondThePolicy(url)}<p><a data-link="${url}" data-host="h" href="${url}">ours</a></p>`;
  const address = page.url();
  await emit(text(html), text("", { tail: html, done: false }), card({ kind: "plan", html }));
  for (const link of await page.locator(".prose a").all()) {
    await link.click();
    await link.click({ button: "middle" });
  }
  assert.deepEqual(await next("open_link"), { target: url });

  // The page itself gives each part of a plan a class, and a button for comments.
  const names = await page.locator(".prose :not(.comment-on, .comment-on *)").evaluateAll((all) =>
    all.flatMap((each) => {
      const given = each.getAttributeNames().filter((name) => name !== "class" || each.className !== "commentable");
      return [each.localName, ...given];
    }),
  );
  assert.deepEqual([...new Set(names)].sort(), ["a", "data-host", "data-link", "p", "role", "tabindex", "title"]);
  assert.equal(await count(), 0);
  assert.equal(await page.evaluate(() => window.ran), undefined);
  assert.equal(page.url(), address);
});

test("with the page's own filter bypassed too, the policy stops script and every load", async (t) => {
  const stealPolicy = () => {
    const create = window.trustedTypes.createPolicy.bind(window.trustedTypes);
    window.trustedTypes.createPolicy = (...given) => (window.stolen = create(...given));
  };
  const { page } = await stage(t, { violations: "some", prepare: (blank) => blank.addInitScript(stealPolicy) });
  const { url, count } = await listener(t, page);
  await page.evaluate(
    (html) => {
      window.blocked = new Set();
      addEventListener("securitypolicyviolation", ({ effectiveDirective }) => window.blocked.add(effectiveDirective));
      // Unlike `innerHTML`, this would run a script element.
      document
        .querySelector(".entries")
        .append(document.createRange().createContextualFragment(window.stolen.createHTML(html)));
    },
    scripts + loads(url),
  );
  await page.click("text=script link");
  await page.click(".entries button");
  await page.evaluate((to) => fetch(to).catch(() => {}), url);

  const expected = [
    "script-src-elem",
    "script-src-attr",
    "img-src",
    "style-src-elem",
    "style-src-attr",
    "media-src",
    "connect-src",
  ];
  await page.waitForFunction((directives) => directives.every((name) => window.blocked.has(name)), expected);
  assert.equal(await count(), 0);
  assert.equal(await page.evaluate(() => window.ran), undefined);
});

test("no other code can set HTML, or make a policy of its own", async (t) => {
  const { page } = await stage(t, { violations: "some" });
  await assert.rejects(
    page.evaluate(() => (document.body.innerHTML = "<p>")),
    /TrustedHTML/,
  );
  for (const name of ["sanitized", "default"]) {
    await assert.rejects(
      page.evaluate((wanted) => void window.trustedTypes.createPolicy(wanted, {}), name),
      /TypeError/,
    );
  }
});

test("a reply cannot imitate a card, and plain fields are never markup", async (t) => {
  const { page, emit } = await stage(t);
  const fake =
    '<div class="card" data-card="x"><p class="card" data-card="x"><button data-action="allow">Allow</button></p></div>';
  await emit(text(`${fake}<p class="card" id="a" data-card="x">Run?</p>`), user(fake), {
    type: "notice",
    code: "info",
    message: fake,
  });
  assert.equal(await page.locator(".card, [data-card], [data-action]").count(), 0);
  assert.equal(await page.textContent(".prompt p"), fake);
});
