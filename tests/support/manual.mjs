// The examples of the docs, and a way to run them as a reader would.
//
// A `sh` block is one script, which must succeed. A `console` block has commands after "$ ", and what they print.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";

import { REPOSITORY } from "./scratch.mjs";

const below = readdirSync(join(REPOSITORY, "docs"), { recursive: true }).filter((name) => name.endsWith(".md"));

/** Each page, by its path in the repository. */
export const PAGES = ["README.md", "SECURITY.md", "CHANGELOG.md", ...below.toSorted().map((name) => `docs/${name}`)];

export const textOf = (page) => readFileSync(join(REPOSITORY, page), "utf8");

export function blocksOf(page, ...languages) {
  const blocks = [...textOf(page).matchAll(/^```(\w*)\n([^]*?)^```$/gm)].map(([, language, text]) => ({ language, text }));
  return blocks.filter(({ language }) => languages.includes(language));
}

/** Each has a `script`, and the `output` that it must print if the page shows one. */
export function examplesOf(page) {
  return blocksOf(page, "sh", "console").flatMap(({ language, text }) => {
    if (language === "sh") return [{ script: text }];
    return text.split(/^\$ /m).slice(1).map((part) => {
      const [script, ...output] = part.split("\n");
      return { script, output: output.join("\n") };
    });
  });
}

/** The hashes of commits and of placeholders differ from one run to the next. */
const withoutHashes = (text) => text.replace(/\b[0-9a-f]{7,10}\b/g, "HASH");

export async function runExample({ script, output }, options) {
  const running = promisify(execFile)("bash", ["-e", "-o", "pipefail", "-c", script], options);
  running.child.stdin.end();
  const { stdout } = await running.catch((error) => assert.fail(`${error.message}${error.stdout}`));
  if (output !== undefined) assert.equal(withoutHashes(stdout), withoutHashes(output), script);
}
