// The card of a notebook's edit, on the real core and the real `claude`.

import assert from "node:assert/strict";
import { test } from "node:test";

import { call, read } from "../model/script.mjs";
import { live, prompt } from "./live.mjs";
import { armed, sharedBrowser } from "./stage.mjs";

test("a notebook's card shows the cell's source, and writes what the user makes of it", async (t) => {
  const code = (id, source, outputs = []) => ({ id, cell_type: "code", source, metadata: {}, outputs, execution_count: null });
  const cells = [code("a", ["import os"]), code("b", ["x = 1\n", "y = 2"], [{ output_type: "stream", name: "stdout", text: "2" }])];
  const files = { "n.ipynb": { cells, metadata: {}, nbformat: 4, nbformat_minor: 5 } };
  const script = (scratch) => [
    read("n.ipynb"),
    ...[
      { cell_id: "b", new_source: "x = 1\ny = 3" },
      { cell_id: "a", new_source: "# Sums", edit_mode: "insert", cell_type: "markdown" },
      { cell_id: "a", new_source: "", edit_mode: "delete" },
    ].map((input) => call("NotebookEdit", { notebook_path: scratch.path("n.ipynb"), ...input })),
  ];
  const { page, host, scratch } = await live(t, await sharedBrowser(), { files, script }, { viewport: { width: 450, height: 760 } });
  const card = (title) => page.locator(".card", { hasText: `${title} of n.ipynb` });
  const accept = async () => {
    await armed(page);
    await page.click("[data-action=allow]");
  };
  await prompt(page, "Go.");

  await card("Edit cell 2").getByText("Its saved output is removed.").waitFor();
  await page.locator(".card .cm-line", { hasText: "y = 3" }).click();
  await page.keyboard.press("End");
  await page.keyboard.type("0");
  await card("Edit cell 2").getByRole("button", { name: "Discard my edits" }).waitFor();
  assert.deepEqual(await page.locator(".card .cm-line").allTextContents(), ["x = 1", "y = 30"]);
  await accept();

  await card("Add cell 2").getByText("It is a markdown cell.").waitFor();
  await card("Add cell 2").locator(".cm-line", { hasText: "# Sums" }).waitFor();
  await accept();

  await card("Delete cell 1").locator(".cm-deletedChunk", { hasText: "import os" }).waitFor();
  assert.ok(await card("Delete cell 1").getByText("Editable").isHidden());
  await accept();
  await host.next("turn_end");
  const sources = JSON.parse(scratch.read("n.ipynb")).cells.map(({ source }) => [source].flat().join(""));
  assert.deepEqual(sources, ["# Sums", "x = 1\ny = 30"]);
});
