// A reporter for `node --test` that prints one line for each skipped test or suite, with the reason.

export default async function* skipped(events) {
  for await (const { type, data } of events) {
    if (type === "test:pass" && data.skip) yield `${data.name}: ${String(data.skip).replace(/^skipped: /, "")}\n`;
  }
}
