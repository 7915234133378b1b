import { FEATURES } from "./app";
import { openBridge } from "./bridge";
import { codeSheet } from "./code/sheet";
import { Page } from "./page";
import { followSystemTheme } from "./theme";

// Counted where a test in any host can read it.
const { dataset } = document.documentElement;
addEventListener("securitypolicyviolation", () => (dataset.cspViolations = String(Number(dataset.cspViolations) + 1)));

document.adoptedStyleSheets = [codeSheet];
followSystemTheme();

const page: Page = new Page(openBridge((messages) => page.receive(messages)));
for (const feature of FEATURES) feature(page);
page.mount(document.body);
