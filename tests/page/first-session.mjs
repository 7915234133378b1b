// Follows docs/first-session.md, with that page's own commands, prompts and button names. Its pictures are taken here too.

import assert from "node:assert/strict";
import { symlinkSync } from "node:fs";
import { join } from "node:path";

import { bash, edit, read, say } from "../model/script.mjs";
import { examplesOf, runExample, textOf } from "../support/manual.mjs";
import { COUNTERSIGN, makeScratch } from "../support/scratch.mjs";
import { live, prompt } from "./live.mjs";

const PAGE = "docs/first-session.md";

const script = [
  read("greet.sh"),
  [say("“Helo” should be “Hello”."), edit("greet.sh", "Helo", "Hello")],
  "The typo is fixed, and it now greets the team, as you wrote.",
  bash("git reset --hard", { description: "Discard the local changes" }),
  "You refused that, so your edit is still there.",
  bash('git commit -am "Fix the greeting"', { description: "Commit the fix" }),
  "It is committed.",
  read(".env"),
  "It has one key, `DB_PASSWORD`. Its value is hidden from me.",
];

/** `picture(page, name)` is called where the page has one. Gives the scratch, whose project is the practice project. */
export async function followFirstSession(t, browser, { picture = () => {}, ...look } = {}) {
  const scratch = makeScratch({ policy: { sandbox: undefined } });
  symlinkSync(COUNTERSIGN, join(scratch.root, "bin/countersign"));
  const text = textOf(PAGE);
  const examples = examplesOf(PAGE);
  const prompts = [...text.matchAll(/^> (.*)/gm)].map(([, words]) => words);
  const runNext = (cwd = scratch.project) => runExample(examples.shift(), { cwd, env: scratch.environment() });

  await runNext(scratch.home);
  scratch.project = join(scratch.home, "practice");
  assert.equal(examples.shift().script, "countersign\n", "the page on `serve` stands in for the window");
  const { page, host, model } = await live(t, browser, { scratch, script }, look).finally(() => t.after(() => scratch.remove()));

  const button = (name) => {
    assert.ok(text.includes(`**${name}**`), `${PAGE} does not name the button ${name}`);
    return page.getByRole("button", { name, exact: true }).last();
  };
  /** Sends the next prompt, and answers its card. */
  const turn = async (answer, beforeAnswering = () => {}) => {
    await prompt(page, prompts.shift());
    await page.waitForSelector("[data-card] [data-action=allow][aria-disabled=false]");
    await beforeAnswering();
    await button(answer).click();
    await host.next("turn_end");
    await page.waitForSelector("body[data-status=idle]");
  };

  await turn("Accept", async () => {
    await picture(page, "first-edit");
    await page.click("[data-diff] .cm-content[contenteditable=true] .cm-line >> text=Hello");
    await page.keyboard.press("End");
    await page.keyboard.press("ArrowLeft");
    await page.keyboard.press("Control+Shift+ArrowLeft");
    await page.keyboard.type("team");
  });
  const edited = 'echo "Hello, team"\n';
  assert.equal(scratch.read("greet.sh"), edited);
  assert.match(host.all("decision", { tool: "Edit" })[0].reason, /their own version/);

  await turn("Refuse", async () => {
    assert.match(await page.innerText("[data-card]"), /Uncommitted work[^]*greet\.sh/);
    await picture(page, "first-refusal");
  });

  await turn("Allow");
  assert.equal(scratch.git("show", "HEAD:greet.sh"), edited);
  await page.waitForSelector("[data-turn] >> text=will take back the commit");
  await picture(page, "first-undo");
  await button("Undo turn").click();
  await button("Undo this whole turn?").click();
  await host.next("undone");
  while (examples.length > 1) await runNext();
  assert.equal(scratch.read("greet.sh"), edited);

  await turn("Allow, values hidden");
  await page.waitForSelector(".hidden-secrets >> text=DB_PASSWORD");
  await picture(page, "first-secret");
  await runNext();
  assert.ok(!model.told().includes(scratch.read(".env").split("=")[1].trim()));
  assert.deepEqual(prompts, []);
  await host.close();
  return scratch;
}
