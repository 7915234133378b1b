// What the IDE knows, from the zip to the real `claude` and the page. TinyAnalysis.java is the test editor's language.

import assert from "node:assert/strict";
import { test } from "node:test";

import { call, edit, fail, read } from "../model/script.mjs";
import { eventually, PATIENCE } from "../support/journal.mjs";
import { startInChromium } from "./ide.mjs";

const FILES = {
  "src/lexer.rs": "struct Token;\nfn run() { missing_old(); }\nfn scan() {}\n",
  "src/parser.rs": "fn run() {}\n",
  ".env": "TOKEN=dummy-secret\n",
};

test("the selection, diagnostics and symbols reach the model and the page", { timeout: 6 * PATIENCE }, async (t) => {
  const { ide, model, scratch, page } = await startInChromium(t, { files: FILES });
  const lexer = scratch.path("src/lexer.rs");
  const chip = page.locator(".editor-context .chip");
  const turn = async (text, meanwhile) => {
    await page.fill("[data-composer]", text);
    await page.keyboard.press("Enter");
    const { turn } = await ide.shown("user", { text });
    await meanwhile?.();
    await ide.shown("turn_end", { turn });
  };

  await t.test("a chip that is removed, or a secret's selection, sends nothing", async () => {
    ide.act("select", { path: lexer, line: 1, end: 1 });
    await chip.getByRole("button").click();
    await chip.waitFor({ state: "detached" });
    await turn("First.");
    ide.act("select", { path: lexer });
    await chip.waitFor();
    ide.act("select", { path: scratch.path(".env"), line: 1, end: 1 });
    await chip.waitFor({ state: "detached" });
    await turn("Second.");
    assert.doesNotMatch(model.told(), /struct Token|dummy-secret|open in their editor/);
  });

  await t.test("the selection goes with the prompt as it is in the editor, and the turn gets a label", async () => {
    ide.act("type_in_editor", { path: lexer, text: FILES["src/lexer.rs"].replace("scan() {}", "scan() { unsaved }") });
    ide.act("select", { path: lexer, line: 3, end: 3 });
    await chip.getByText("line 3").waitFor();
    await turn("Explain this.");
    assert.match(model.told(), /lines 3-3 selected[^]*fn scan\(\) \{ unsaved \}/);
    assert.doesNotMatch(model.told(), /struct Token/);
    await chip.waitFor({ state: "detached" });
    await ide.seen("label", { text: "Before Claude's turn: Explain this." });
  });

  await t.test("after an edit the model hears of new errors only, and can ask for all", async () => {
    const added = "// moved down\nstruct Token;\nmissing_new(unused_thing);";
    model.add(read(lexer), edit(lexer, "struct Token;", added));
    const accept = async () => ide.post("answer", { card: (await ide.shown("card")).id, decision: "allow" });
    await turn("Edit it.", accept);
    const [news] = model.told().match(/The IDE finds.*(\n- .*)*/);
    assert.equal(news, `The IDE finds new errors in ${lexer} after this edit:\n- line 3, error: Cannot find missing_new`);

    model.add(call("mcp__countersign__diagnostics", { paths: ["src/lexer.rs", "README.md"] }));
    await turn("Check it.");
    assert.match(model.results().at(-1).text, /missing_new\n.*line 4.*missing_old\n.*warning.*unused_thing\n.*README.md: .* no analysis/);
  });

  await t.test("a symbol with one definition is a link to where it is now", async () => {
    model.add("`Token` is made by `run()`, which `parser::run` and `nowhere` call.");
    await turn("Who makes tokens?");
    const token = page.getByRole("link", { name: "Token", exact: true });
    await token.waitFor();
    assert.deepEqual(await page.locator(".reply code a").allTextContents(), ["Token", "parser::run"]);
    scratch.write({ "src/lexer.rs": "\n\n\n\nstruct Token;\n" });
    await token.click();
    await ide.seen("open", { path: lexer, line: 5 });
  });

  await t.test("a console's output and an error go into the prompt, which waits for the user", async () => {
    scratch.write({ "src/lexer.rs": "\nmissing_name();\n" });
    await page.fill("[data-composer]", "See:");
    ide.act("add_console", { text: "FAILED scan\n  at lexer.rs:2\n" });
    ide.act("fix", { path: lexer });
    const prompt = "See:\n```\nFAILED scan\n  at lexer.rs:2\n```\nFix this error in @src/lexer.rs#L2\n```\nCannot find missing_name\n```\n";
    await eventually(async () => (await page.inputValue("[data-composer]")) === prompt, "the prompt");
    assert.doesNotMatch(model.told(), /FAILED scan/);
    await turn(prompt.trim());
    assert.match(model.told(), /missing_name\(\);/);

    ide.act("add_console", { text: "Signing in with dummy-secret\n" });
    await eventually(async () => /^```\nSigning in with HIDDEN-\S+\n```\n$/.test(await page.inputValue("[data-composer]")), "the mask");
  });

  await t.test("a turn that ends or fails out of sight gives a notice and marks the tab, until the user looks", async () => {
    ide.act("hide");
    await turn("Meanwhile.");
    await ide.seen("notice", { title: "Claude has finished" });
    await ide.seen("tab_name", { name: "✓ Tab" });
    model.add(fail(400));
    await turn("Once more.");
    assert.match((await ide.seen("notice", { title: "Claude could not finish" })).text, /400/);
    await ide.seen("tab_name", { name: "✕ Tab" });
    ide.act("show");
    await ide.seen("notice", { title: "none" });
  });
});
