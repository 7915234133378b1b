import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";

import { PAGES, textOf } from "./support/manual.mjs";
import { REPOSITORY } from "./support/scratch.mjs";

const read = (file) => readFileSync(file, "utf8");
const prose = (file) => read(file).replace(/```[^]*?```|`[^`\n]*`/g, "");

function links(file, text = prose(file)) {
  return [...text.matchAll(/\[([^\]]*)\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].map(([, label, target, anchor]) => {
    return { label, anchor, path: target ? join(dirname(file), target) : file };
  });
}

test("every link in the docs leads somewhere", () => {
  for (const page of PAGES) {
    for (const [, picture] of textOf(page).matchAll(/<img src="(.*?)"/g)) {
      assert.ok(existsSync(join(REPOSITORY, dirname(page), picture)), `${page} shows ${picture}`);
    }
    for (const { path, anchor } of links(join(REPOSITORY, page))) {
      assert.ok(existsSync(path), `${page} links to ${path}`);
      if (!anchor) continue;
      const slug = ([, title]) => title.toLowerCase().replace(/[^\w -]/g, "").replaceAll(" ", "-");
      assert.ok([...read(path).matchAll(/^#+ (.*)/gm)].map(slug).includes(anchor), `${page} links to #${anchor}`);
    }
  }
});

test("each claim of the threat model names a test that exists", () => {
  const file = join(REPOSITORY, "docs/reference/threat-model.md");
  const claims = [...read(file).matchAll(/\| Claim \| Test \|\n.*\n((?:\|.*\n)+)/g)].flatMap(([, rows]) => rows.trim().split("\n"));
  assert.ok(claims.length > 0);
  for (const claim of claims) {
    const tests = links(file, claim.split(" | ").at(-1));
    assert.ok(tests.length > 0, claim);
    for (const { label, path } of tests) assert.ok(read(path).includes(label), `${path} has no "${label}"`);
  }
});
