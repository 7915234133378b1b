// Seeded conversations with the real `claude`: the page's transcript is the same live, after a reload and after a resume.
//
//   SEEDS=1,2,3 tests/support/isolate node --test tests/page/sameness.test.mjs

import assert from "node:assert/strict";
import { test } from "node:test";

import { agent, bash, edit, fail, hold, read, think, write } from "../model/script.mjs";
import { eventually } from "../support/journal.mjs";
import { skip as noSandbox } from "../support/sandbox.mjs";
import { live } from "./live.mjs";
import { sharedBrowser } from "./stage.mjs";

const SEEDS = (process.env.SEEDS ?? "1,2").split(",").map(Number);
const until = (file) => `until [ -e "$TMPDIR"/${file} ]; do sleep 0.1; done`;
const background = (command, description) => bash(command, { run_in_background: true, description });

/** Each plays one or more turns. `name` is unique in its conversation. */
const SCENES = {
  reply: ({ play }) => play([think("A short thought."), "Some **text**."]),
  reads: ({ play }) => play([read("one.txt"), read("two.txt")], read("missing.txt"), "Read."),
  edits: ({ play, name }) => play(write(`${name}.txt`, "a\n"), edit(`${name}.txt`, "a", "b"), "Edited."),
  refusal: ({ play }) => play(write("refused.txt", "x\n"), "Then not."),
  failure: ({ play }) => play(bash("echo broken; exit 3"), "It fails."),
  subagent: ({ play, name }) => play(agent(`Work ${name}`, [write(`${name}.md`, "x\n"), "Written."]), "Delegated."),
  async undo({ play, host, name }) {
    host.send("undo", { turn: (await play(write(`${name}.txt`, "a\n"), "Written.")).at(-1).turn });
    await host.next("undone");
  },
  async rewind({ play, host, name }) {
    await play(write(`${name}.txt`, "a\n"), "Written.");
    host.send("rewind", { prompt: host.all("user").at(-1).id });
    await host.next("returned");
  },
  async retry({ play, host }) {
    await play(fail(500, { times: 1 }), "At last.");
    host.send("retry");
    await host.next("turn_end");
  },
  async stop({ play, host, name }) {
    const turn = play(bash(`echo ${name}; sleep 291`));
    await host.seen("output", { text: `${name}\n` });
    host.send("interrupt");
    await turn;
  },
  async steering({ play, host, model, name }) {
    const turn = play([hold(name), read("one.txt")], "Steered.");
    await model.heard(({ text }) => text.includes(name));
    host.prompt("Mind this too", { steer: true });
    await eventually(() => host.state.queue.length > 0);
    model.release(name);
    await turn;
  },
  async failingTask({ play, host, scratch, name }) {
    await play(background(`${until(name)}; echo broken; exit 3`, `Tests ${name}`), "Started.", "They failed.");
    scratch.write({ [`${scratch.root}/tmp/${name}`]: "" });
    await host.next("turn_end");
  },
  async stoppedTask({ play, host, name }) {
    await play(background(`echo ${name}; sleep 290`, `Server ${name}`), "Started.");
    await host.seen("output", { text: `${name}\n` });
    host.send("stop_task", { id: host.all("tasks").at(-1).tasks.at(-1).id });
    await host.seen("task_ended", ({ task }) => task.description.includes(name));
  },
  async report({ play, host, name }) {
    if (noSandbox) return;
    const command = bash(`./look.sh ${name}`);
    await play(command, "It cannot.");
    host.send("open_sandbox", { call: host.all("sandbox_report").at(-1).call });
    await play(command, "Now it can.");
    await play(bash(`./look.sh again ${name}`), "It cannot.");
  },
};

function shuffled(items, seed) {
  const random = () => (seed = (seed * 48271) % 2147483647);
  return items.map((item) => [random(), item]).sort(([one], [other]) => one - other).map(([, item]) => item);
}

/** The transcript as lines of text, once the page has drawn its last reply. Times are left out, and what is said once in a project. */
async function transcript({ page }) {
  await page.waitForSelector("body[data-status=idle] .reply >> text=That is all.");
  return page.evaluate(async () => {
    await new Promise(requestAnimationFrame);
    const feed = document.querySelector(".entries").cloneNode(true);
    for (const node of feed.querySelectorAll(".took, [hidden], .sandbox-introduction")) node.remove();
    return [...feed.children].map((entry) => `${entry.dataset.standing ?? ""} ${entry.textContent}`.trim());
  });
}

for (const [index, seed] of SEEDS.entries()) {
  test(`conversation ${seed} is the same live, after a reload and after a resume`, async (t) => {
    const files = { "one.txt": "1\n", "two.txt": "2\n", "look.sh": "#!/bin/sh\necho a >>~/notes.txt\n", "~/notes.txt": "" };
    const fixture = {
      flags: noSandbox ? [] : ["--sandbox"],
      cards: ({ path }) => (path?.endsWith("refused.txt") ? { decision: "deny", message: "Not that." } : "allow"),
    };
    const first = await live(t, await sharedBrowser(), { files, ...fixture });
    const { host, model, page, scratch } = first;
    // Each two seeds in a row play every scene between them.
    const scenes = shuffled(Object.entries(SCENES), SEEDS[index - (index % 2)] * 7919).filter((_, at) => at % 2 === index % 2);
    for (const [at, [title, scene]] of scenes.entries()) {
      const name = `${title}${at}`;
      const play = (...turns) => (model.play(...turns), host.turn(`Do ${name}`));
      await scene({ host, model, scratch, name, play });
      await eventually(() => host.state.status === "idle");
    }
    model.play("That is all.");
    await host.turn("Finish");
    const shown = await transcript(first);

    await page.reload();
    assert.deepEqual(await transcript(first), shown, "after a reload");

    await host.close();
    const later = await live(t, await sharedBrowser(), { scratch, ...fixture });
    later.host.send("list_conversations");
    const [{ session }] = (await later.host.next("conversations")).conversations;
    later.host.send("resume", { session });
    await later.host.seen("user", { text: "Finish" });
    assert.deepEqual(await transcript(later), shown, "after a resume");
  });
}
