// One feature's styles cannot reach another's elements, because each class has one owner.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { test } from "node:test";

const STYLES = new URL("../../ui/src/styles/", import.meta.url);
const { transformSync } = createRequire(STYLES)("esbuild");

/** Every selector of a sheet, with its nesting resolved. */
function selectorsOf(css) {
  const { code } = transformSync(css, { loader: "css", supported: { nesting: false } });
  const flat = code.replace(/\/\*[^]*?\*\/|@keyframes[^]*?\n\}|"[^"]*"/g, "");
  // The printer gives each selector of a list a line of its own.
  return [...flat.matchAll(/([^{};]+)\{/g)].flatMap(([, list]) => list.trim().split(/,\n\s*/)).filter((each) => !each.startsWith("@"));
}

const classesOf = (selector) => selector.match(/\.[a-z][\w-]*/g) ?? [];

/** A sheet owns the first class of each of its selectors. Both arguments are `{ name: css }`. */
function trespasses(shared, features) {
  const owners = new Map();
  const sheets = Object.entries({ ...shared, ...features }).map(([name, css]) => [name, selectorsOf(css)]);
  for (const [name, selectors] of sheets) {
    for (const [first] of selectors.map(classesOf)) if (!owners.has(first)) owners.set(first, name);
  }
  return sheets.flatMap(([name, selectors]) =>
    selectors.flatMap((selector) => {
      const classes = classesOf(selector);
      const foreign = classes.find((each) => owners.get(each) in features && owners.get(each) !== name);
      if (foreign) return `${name}: “${selector}” names ${foreign}, which is of ${owners.get(foreign)}`;
      const isRooted = name in shared || (classes.length > 0 && owners.get(classes[0]) === name);
      return isRooted ? [] : `${name}: “${selector}” does not start with a class of its own`;
    }),
  );
}

function sheetsIn(folder) {
  const names = readdirSync(new URL(`${folder}.`, STYLES)).filter((name) => /^(?!page\.)[\w-]+\.css$/.test(name));
  return Object.fromEntries(names.map((name) => [folder + name, readFileSync(new URL(folder + name, STYLES), "utf8")]));
}

test("each selector of a feature starts with a class that no other sheet names", () => {
  assert.deepEqual(trespasses(sheetsIn("shared/"), sheetsIn("")), []);
});

test("a class with two owners, a bare element and a restyled shared class are all found", () => {
  const shared = { prose: ".task { color: red }" };
  const features = {
    tasks: ".strip { & .task { color: red } } .task { color: red } li { color: red }",
    rows: ".row { &:has(.strip), & b { color: red } }",
  };
  assert.deepEqual(trespasses(shared, features), [
    "tasks: “.task” does not start with a class of its own",
    "tasks: “li” does not start with a class of its own",
    "rows: “.row:has(.strip)” names .strip, which is of tasks",
  ]);
});
