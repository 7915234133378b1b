// Nothing is cut off or out of reach, in a narrow, a low or a wide window.

import assert from "node:assert/strict";
import { test } from "node:test";

import axe from "axe-core";

import { card, state, text } from "./events.mjs";
import { LONG_SCENES, TALL_CARD } from "./long-scenes.mjs";
import { outOfReach } from "./reach.mjs";
import { play, SCENES } from "./scenes.mjs";
import { armed, isInView, stage } from "./stage.mjs";

const SIZES = [
  { width: 320, height: 600 },
  { width: 450, height: 550 },
  { width: 1100, height: 800 },
];

const long = Object.entries(LONG_SCENES).map(([name, scene]) => [`${name}, with long content`, scene, true]);

for (const [name, scene, isLong] of [...Object.entries(SCENES), ...long]) {
  test(`${name}: all text can be read and every control reached, at three sizes`, async (t) => {
    const staged = await stage(t);
    const { page } = staged;
    await play(scene, staged);
    // accessibility.test.mjs has the others.
    if (isLong) {
      await page.evaluate(axe.source);
      const found = await page.evaluate(async () => (await window.axe.run({ resultTypes: ["violations"] })).violations);
      assert.deepEqual(found.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html.slice(0, 150)}`)), []);
    }
    const faults = [];
    for (const size of SIZES) {
      await page.setViewportSize(size);
      faults.push(...(await outOfReach(page)).map((fault) => `${size.width} px, ${fault}`));
    }
    assert.deepEqual(faults, []);
  });
}

test("the check finds a line that is cut, and a button that is clipped", async (t) => {
  const { page, emit } = await stage(t, { viewport: SIZES[0] });
  await emit(text(`<p>${"word ".repeat(40)}</p>`), card());
  await page.evaluate(() => {
    document.querySelector(".reply p").style.whiteSpace = "nowrap";
    Object.assign(document.querySelector(".card").style, { overflow: "hidden", height: "60px" });
  });
  const faults = (await outOfReach(page)).join("\n");
  assert.match(faults, /cut off: .*word word/);
  assert.match(faults, /out of reach: .*Allow/);
});

test("of two waiting cards, a tall one shows its buttons without scrolling", async (t) => {
  const { page, emit } = await stage(t);
  await emit(state({ status: "working" }), TALL_CARD, card());
  await armed(page);
  for (const size of SIZES) {
    await page.setViewportSize(size);
    for (const action of ["allow", "deny"]) {
      assert.ok(await isInView(page.locator(`[data-card=tall] [data-action=${action}]`)), `${action} at ${size.width} px`);
    }
  }
});
