// Finds text that is cut off with no way to read it, and controls that cannot be brought under the pointer.

/** Runs in the page. It scrolls only what a user can scroll. */
function inspect() {
  const CONTROLS = "button, input, select, textarea, summary, a[data-link], [role=option]";
  const parentOf = (node) => node.parentElement ?? node.getRootNode().host;
  const lineage = (element) => (element ? [element, ...lineage(parentOf(element))] : []);
  const all = (root) => [...root.querySelectorAll("*")].flatMap((each) => [each, ...(each.shadowRoot ? all(each.shadowRoot) : [])]);
  const flat = (text) => text.replace(/\s+/g, " ").trim();
  const named = (element) => `<${element.localName} class="${element.className}"> ${flat(element.ariaLabel ?? element.textContent).slice(0, 50)}`;
  /** The space at the end of a wrapped line may hang over the edge. */
  const SLACK = 8;
  const AXES = [
    ["overflowX", "left", "right", "scrollLeft"],
    ["overflowY", "top", "bottom", "scrollTop"],
  ];

  /** Whether a box that cannot be scrolled hides a part of the rectangle. */
  const isClipped = (rect, element) =>
    AXES.some(([overflow, start, end]) => {
      let inner = rect;
      for (const box of lineage(element)) {
        const style = getComputedStyle(box);
        const outer = box.getBoundingClientRect();
        if (/auto|scroll/.test(style[overflow])) inner = outer;
        else if (style[overflow] !== "visible" && (inner[start] < outer[start] - 2 || inner[end] > outer[end] + SLACK)) return true;
      }
      return false;
    });

  const shown = all(document.body).filter((element) => {
    const isSeen = element.checkVisibility({ visibilityProperty: true }) && element.getClientRects().length > 0;
    return isSeen && !lineage(element).some((each) => each.matches("[inert], .spoken, .cm-announced, .cm-gutters"));
  });
  const faults = [];
  for (const element of shown) {
    for (const node of element.childNodes) {
      if (!(node instanceof Text) || !flat(node.data) || element.matches("textarea, option")) continue;
      const range = new Range();
      range.setStart(node, node.data.search(/\S/));
      range.setEnd(node, node.data.trimEnd().length);
      // A control's own label must be legible. Other text may go on in a tooltip.
      const isInTooltip = !element.closest(".picker, .button") && lineage(element).some(({ title }) => flat(title).includes(flat(node.data)));
      if (isClipped(range.getBoundingClientRect(), element) && !isInTooltip) faults.push(`cut off: ${named(element)}`);
    }
  }

  const popUp = shown.find((element) => element.matches(".listbox"));
  for (const control of shown.filter((element) => element.matches(CONTROLS) && (popUp?.contains(element) ?? true))) {
    const isHit = (block) => {
      control.scrollIntoView({ block, inline: "nearest" });
      for (const box of lineage(parentOf(control))) {
        for (const [overflow, , , position] of AXES) if (getComputedStyle(box)[overflow] === "hidden") box[position] = 0;
      }
      return [...control.getClientRects()].some(({ x, y, width, height }) => {
        const isAt = (share) => control.contains(control.getRootNode().elementFromPoint(x + width * share, y + height / 2));
        return width >= 6 && [0.5, 0.25].some(isAt);
      });
    };
    if (!["center", "start", "end"].some(isHit)) faults.push(`out of reach: ${named(control)}`);
  }
  return [...new Set(faults)];
}

const frames = (page) =>
  page.evaluate(async () => {
    for (let frame = 0; frame < 3; frame++) await new Promise(requestAnimationFrame);
  });

/** Opens what a user can open, and gives what is still out of their reach. */
export async function outOfReach(page) {
  await page.evaluate(() => {
    for (const opener of document.querySelectorAll("details:not([open]) > summary, .folded + .more, .toast button")) opener.click();
    // Entries far from view are not laid out, and so could not be measured.
    for (const entry of document.querySelectorAll(".entries > *")) entry.style.contentVisibility = "visible";
  });
  await frames(page);
  return page.evaluate(inspect);
}
