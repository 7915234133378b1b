// The one cell that an edit changes in a notebook. The core deals in the notebook's JSON, which nobody can read.

import { fieldsOf, itemsOf, textOf } from "../view/input";

type Fields = ReturnType<typeof fieldsOf>;

export interface CellEdit {
  kind: "Add" | "Edit" | "Delete";
  /** From 1. */
  number: number;
  before: string;
  after: string;
  /** That of a file in the cell's language, such as `.py`. */
  extension: string;
  /** What changes besides the source. */
  remarks: string[];
  /** The proposed notebook, with this source in the cell. */
  notebookWith(source: string): string;
  /** The cell's source in another version of the proposed notebook. */
  sourceIn(notebook: string): string | undefined;
}

function parse(text: string): Fields {
  try {
    return fieldsOf(JSON.parse(text));
  } catch {
    return {};
  }
}

const cellsOf = (notebook: Fields): Fields[] => itemsOf(notebook.cells).map(fieldsOf);
const sourceOf = (cell: Fields | undefined): string => textOf(cell?.source) ?? itemsOf(cell?.source).map(textOf).join("");
const same = (one: unknown, other: unknown): boolean => JSON.stringify(one) === JSON.stringify(other);

/** Nothing, unless one cell is all that differs. */
export function cellEdit(before: string, after: string): CellEdit | undefined {
  const [earlier, later] = [parse(before), parse(after)];
  const [oldCells, newCells] = [cellsOf(earlier), cellsOf(later)];
  const growth = newCells.length - oldCells.length;
  const index = (growth > 0 ? newCells : oldCells).findIndex((_, at) => !same(oldCells[at], newCells[at]));
  if (index < 0) return undefined;
  const [was, is] = [growth > 0 ? undefined : oldCells[index], growth < 0 ? undefined : newCells[index]];
  const rest = (notebook: Fields, cell: Fields | undefined) => ({
    ...notebook,
    cells: cellsOf(notebook).filter((_, at) => !cell || at !== index),
  });
  if (!same(rest(earlier, was), rest(later, is))) return undefined;

  const type = textOf((is ?? was)?.cell_type) ?? "raw";
  const language = textOf(fieldsOf(fieldsOf(later.metadata).language_info).file_extension) ?? ".py";
  const remarks = [
    is && is.cell_type !== was?.cell_type && `It ${was ? "becomes" : "is"} a ${type} cell.`,
    itemsOf(was?.outputs).length > 0 && "Its saved output is removed.",
    Object.keys(fieldsOf(was?.attachments)).length > 0 && !is?.attachments && "Its attachments are removed.",
  ];
  return {
    kind: was && is ? "Edit" : is ? "Add" : "Delete",
    number: index + 1,
    before: sourceOf(was),
    after: sourceOf(is),
    extension: type === "code" ? language : type === "markdown" ? ".md" : ".txt",
    remarks: remarks.filter((remark) => typeof remark === "string"),
    notebookWith(source) {
      const cells = newCells.map((cell) => (cell === is ? { ...cell, source } : cell));
      return JSON.stringify({ ...later, cells }, undefined, 1) + (after.endsWith("\n") ? "\n" : "");
    },
    sourceIn(notebook) {
      const cell = is && cellsOf(parse(notebook))[index];
      return cell && sourceOf(cell);
    },
  };
}
