// The card of an MCP server's request: a form from its flat JSON Schema, or an address to visit.

import type { Card } from "../protocol";
import { el, select } from "../view/dom";
import { icon } from "../view/icons";
import { fieldsOf, itemsOf, textOf } from "../view/input";
import { asLink } from "../view/links";
import { revealed } from "../view/text";
import { choice, subjectBox, type CardContent } from "./content";

type Schema = Record<string, unknown>;

interface Field {
  element: HTMLElement;
  /** `undefined` for a field that was left empty. */
  value: () => unknown;
}

const INPUT_TYPES = new Map([
  ["email", "email"],
  ["uri", "url"],
  ["date", "date"],
  ["date-time", "datetime-local"],
]);

const numberOf = (value: unknown) => (typeof value === "number" ? value : undefined);

/** The values that a schema lists, in any of the forms that MCP allows. */
function optionsOf(schema: Schema): { value: unknown; label: string }[] {
  const titled = itemsOf(schema.oneOf ?? schema.anyOf).map(fieldsOf);
  const values = titled.length > 0 ? titled.map((option) => option.const) : itemsOf(schema.enum);
  return values.map((value, index) => {
    return { value, label: textOf(titled[index]?.title ?? itemsOf(schema.enumNames)[index]) ?? String(value) };
  });
}

function checkbox(checked: boolean): HTMLInputElement {
  return el("input", { type: "checkbox", checked });
}

function severalOf(schema: Schema, title: string, required: boolean): Field {
  const options = optionsOf(fieldsOf(schema.items)).map((option) => {
    return { ...option, box: checkbox(itemsOf(schema.default).includes(option.value)) };
  });
  const [least, most] = [numberOf(schema.minItems) ?? 0, numberOf(schema.maxItems) ?? options.length];
  return {
    element: el(
      "fieldset",
      {},
      el("legend", {}, revealed(title)),
      ...options.map(({ box, label }) => choice(box, label)),
    ),
    value() {
      const chosen = options.flatMap(({ box, value }) => (box.checked ? [value] : []));
      const isLeftOut = chosen.length === 0 && !required;
      const fits = isLeftOut || (chosen.length >= least && chosen.length <= most);
      options[0]?.box.setCustomValidity(fits ? "" : `Choose ${least} to ${most} of these.`);
      return isLeftOut ? undefined : chosen;
    },
  };
}

function oneOf(schema: Schema, title: string): Field {
  const options = optionsOf(schema);
  const element = select(title, [
    ["", ""],
    ...options.map(({ label }, index): [string, string] => [String(index), label]),
  ]);
  element.selectedIndex = options.findIndex(({ value }) => value === schema.default) + 1;
  return { element, value: () => options[element.selectedIndex - 1]?.value };
}

function typed(schema: Schema): Field {
  const isNumber = schema.type === "number" || schema.type === "integer";
  const element = el("input", {
    type: isNumber ? "number" : (INPUT_TYPES.get(textOf(schema.format) ?? "") ?? "text"),
    step: schema.type === "number" && "any",
    min: numberOf(schema.minimum),
    max: numberOf(schema.maximum),
    minlength: numberOf(schema.minLength),
    maxlength: numberOf(schema.maxLength),
    value: textOf(schema.default) ?? numberOf(schema.default),
  });
  const value = () => {
    if (element.value === "") return undefined;
    if (element.type === "datetime-local") return new Date(element.value).toISOString();
    return isNumber ? element.valueAsNumber : element.value;
  };
  return { element, value };
}

function field(name: string, schema: Schema, required: boolean): Field {
  const title = textOf(schema.title) ?? name;
  const description = textOf(schema.description);
  if (schema.type === "array") return severalOf(schema, title, required);
  if (schema.type === "boolean") {
    const box = checkbox(schema.default === true);
    return { element: choice(box, title, description), value: () => box.checked };
  }
  const { element, value } = optionsOf(schema).length > 0 ? oneOf(schema, title) : typed(schema);
  element.toggleAttribute("required", required);
  const caption = el("span", {}, revealed(title), !required && el("span", "muted", " (optional)"));
  return {
    element: el("label", "field", caption, element, !!description && el("small", {}, revealed(description))),
    value,
  };
}

function address(url: string): HTMLElement {
  let host: string | undefined;
  try {
    host = new URL(url).host;
  } catch {
    // The core says why it cannot be opened, at the click.
  }
  return el("p", "prose", asLink(el("a", { "data-link": url, "data-host": host }, revealed(url))));
}

export function elicitationContent(card: Card): CardContent {
  const input = fieldsOf(card.input);
  const schema = fieldsOf(input.requested_schema);
  const url = textOf(input.url);
  const fields = Object.entries(fieldsOf(schema.properties)).map(([name, property]) => {
    return { name, ...field(name, fieldsOf(property), itemsOf(schema.required).includes(name)) };
  });
  const subject = subjectBox(
    el("p", {}, revealed(textOf(input.message) ?? "")),
    url !== undefined && address(url),
    ...fields.map(({ element }) => element),
  );
  return {
    icon: icon("plug"),
    title: url === undefined ? "A server asks for information" : "A server asks you to visit a page",
    subject,
    allowLabel: url === undefined ? "Send" : "Done",
    refuseLabel: "Decline",
    takesNoNote: true,
    approval() {
      const content = Object.fromEntries(fields.map(({ name, value }) => [name, value()]));
      const controls = [...subject.querySelectorAll<HTMLInputElement | HTMLSelectElement>("input, select")];
      if (!controls.every((control) => control.reportValidity())) return undefined;
      return url === undefined ? { content } : {};
    },
  };
}
