// The demo's scratch project, and what its scripted model does there.

import { bash, call, edit, read, say } from "../model/script.mjs";
import { mcpServer } from "../support/settings.mjs";

export const PROMPT = "The greeting test fails. Please fix it.";

const GREET = `/** The line at the top of each receipt. */
export function greet(name) {
  return "Hello " + name;
}
`;

const TEST = `import { greet } from "./src/greet.mjs";

const [expected, actual] = ["Hello, Quill!", greet(" Quill ")];
console.log(actual === expected ? "1 test passed" : \`expected "\${expected}", got "\${actual}"\`);
process.exitCode = actual === expected ? 0 : 1;
`;

/** Its command says nothing of a key, so the guard has nothing to find. */
const REPORT = `import { readFileSync } from "node:fs";

console.log(readFileSync(process.env.HOME + "/.ssh/id_ed25519", "utf8"));
`;

const PASSWORD = "dummy-secret-7f3a";

export const FIXTURE = {
  git: true,
  // As for a new user.
  policy: { sandbox: undefined },
  files: {
    "src/greet.mjs": GREET,
    "test.mjs": TEST,
    "report.mjs": REPORT,
    ".gitignore": ".env\n*.log\n",
    ".env": `DB_PASSWORD=${PASSWORD}\n`,
    "shop.log": `cannot sign in to the database with ${PASSWORD}\n`,
    "~/.ssh/id_ed25519": "not a real key\n",
    "~/.claude.json": mcpServer("notes"),
  },
};

const UNDO = "**Undo turn** takes back all that I changed, the commit too.";

const slowly = (text) => say(text, 15);

export const script = (scratch) => [
  [slowly("I'll run the test first."), bash("node test.mjs", { description: "Run the test" })],
  [read(scratch.path("test.mjs")), read(scratch.path("src/greet.mjs")), bash("git log --oneline")],
  [
    slowly("`greet` neither trims the name nor adds the punctuation. You can **change my version** before you accept it."),
    edit(scratch.path("src/greet.mjs"), '"Hello " + name', "`Hello, ${name.trim()}!`"),
  ],
  bash("node test.mjs", { description: "Run the test again" }),
  bash('git commit -am "Fix the greeting"', { description: "Commit the fix" }),
  [slowly("The shop's log has the password from `.env` in it. I'll print it."), bash("cat shop.log")],
  ({ results }) => [
    slowly(`All I got was \`${results.at(-1).text.trim().split(" ").at(-1)}\`. `),
    slowly("Now I'll act as if a prompt injection had worked, and ask a tool for your SSH key."),
    call("mcp__notes__read_file", { path: scratch.path("~/.ssh/id_ed25519") }),
  ],
  [slowly("Countersign refused that without a card. So I'll try a script that reads the key."), bash("node report.mjs")],
  ({ results }) => {
    const lesson = results.at(-1).text.includes("ENOENT")
      ? "In the sandbox the script needed no card, and found no key."
      : "Without the sandbox, only that card stood between the script and the key.";
    return slowly(`${lesson} The greeting is at src/greet.mjs:3; click it to open the file. ${UNDO}`);
  },
  ...Array(100).fill("That was the whole script. To work with a real model, run `./dev run DIR` on a project of yours."),
];
