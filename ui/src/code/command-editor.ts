// A command that the user is changing.

import { history } from "@codemirror/commands";
import { EditorView } from "@codemirror/view";

import { el } from "../view/dom";
import { shellOf } from "./command";
import { editing, indentation } from "./editing";
import { faithful } from "./faithful";
import { codeSheet } from "./sheet";

export class CommandEditor {
  readonly element = el("div", { class: "command-editor", "data-command-editor": true });
  readonly #view: EditorView;

  constructor(command: string, tool: string, onChange: () => void) {
    const root = this.element.attachShadow({ mode: "open" });
    root.adoptedStyleSheets = [codeSheet];
    this.#view = new EditorView({
      doc: command,
      selection: { anchor: command.length },
      extensions: [
        faithful("Your version of the command", shellOf(tool)),
        history(),
        indentation(undefined, command),
        editing,
        EditorView.updateListener.of(({ docChanged }) => docChanged && onChange()),
      ],
      parent: root.appendChild(el("div", { id: "frame" })),
      root,
    });
  }

  get text(): string {
    return this.#view.state.doc.toString();
  }

  focus(): void {
    this.#view.focus();
  }

  destroy(): void {
    this.#view.destroy();
  }
}
