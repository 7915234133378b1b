import assert from "node:assert/strict";
import { test } from "node:test";

import axe from "axe-core";

import { card, text } from "./events.mjs";
import { play, SCENES } from "./scenes.mjs";
import { stage } from "./stage.mjs";

const LOOKS = [
  ["light", 320],
  ["dark", 320],
  ["dark", 1100],
  ["light", 1100],
];

async function violations(page) {
  const found = await page.evaluate(async () => (await window.axe.run({ resultTypes: ["violations"] })).violations);
  return found.flatMap(({ id, nodes }) =>
    nodes.map(({ html, failureSummary }) => `${id}: ${html.slice(0, 150)} ${failureSummary}`),
  );
}

/** Parts of the page that reach past the window's edge, other than inside a box that scrolls or clips them. */
function overflowing(page) {
  return page.evaluate(() => {
    const boxes = document.querySelectorAll("body, header, .scroller, .panel-body, .deck-list, .card, .footer");
    return [...boxes].filter((box) => box.scrollWidth > box.clientWidth).map((box) => box.className || box.localName);
  });
}

for (const [name, scene] of Object.entries(SCENES)) {
  test(`${name}: axe-core finds nothing and nothing overflows, light or dark, narrow or wide`, async (t) => {
    const staged = await stage(t);
    const { page } = staged;
    await play(scene, staged);
    await page.evaluate(axe.source);
    for (const [colorScheme, width] of LOOKS) {
      await page.emulateMedia({ colorScheme });
      await page.setViewportSize({ width, height: 900 });
      await page.waitForSelector(`html[data-theme=${colorScheme}]`);
      assert.deepEqual(await violations(page), [], `${colorScheme}, ${width} px`);
      assert.deepEqual(await overflowing(page), [], `${width} px`);
    }
  });
}

test("a screen reader hears a finished reply once, and each card", async (t) => {
  const { page, emit } = await stage(t);
  const spoken = () => page.locator("[aria-live=polite] p").allTextContents();
  await emit(text("<p>All</p>", { id: "r", done: false }));
  assert.deepEqual(await spoken(), []);
  await emit(text("<p> done.</p>", { id: "r" }), { type: "turn_end", turn: 1 }, card({ reason: "It is new." }));
  assert.deepEqual(await spoken(), ["All done.", "A card is waiting: Run a command. It is new."]);
});
