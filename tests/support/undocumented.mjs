// The real `claude`, as a release that no longer knows some requests.

import { CLAUDE } from "./scratch.mjs";

/** For the `claude` of a fixture. It renames these subtypes on their way, so the refusal is `claude`'s own. */
export const claudeWithout =
  (...subtypes) =>
  (scratch) => {
    const renames = subtypes.map((name) => `s/"subtype":"${name}"/"subtype":"gone_${name}"/`).join(";");
    scratch.write({ "~/claude-without": `#!/bin/bash\nexec '${CLAUDE}' "$@" < <(sed -u '${renames}')\n` });
    return scratch.path("~/claude-without");
  };
