// Managed settings for one program, in a mount namespace of its own. The machine's /etc is not written.

import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

import { CLAUDE, COUNTERSIGN } from "./scratch.mjs";

const UNSHARE = process.getuid?.() === 0 ? "unshare --mount" : "unshare --map-root-user --mount";

/** Runs its arguments with `folder` laid over /etc. */
const overlaid = (folder) => `${UNSHARE} sh -c 'mount -t overlay overlay -o "lowerdir=$0:/etc" /etc && exec "$@"' '${folder}'`;

function canMount() {
  const folder = mkdtempSync(join(tmpdir(), "countersign-"));
  const { status } = spawnSync("sh", ["-c", `${overlaid(folder)} true`]);
  rmSync(folder, { recursive: true });
  return status === 0;
}

/** A reason to skip, where no such namespace can be made. */
export const NO_MANAGED = !canMount() && "skipped: managed settings need a mount namespace with an overlay, on Linux";

/** The path of a `countersign`, or with `only` = "claude" of a `claude`, that finds these managed settings. */
export function underManaged(scratch, settings, only) {
  const [name, program] = only === "claude" ? ["managed-claude", CLAUDE] : ["managed-countersign", COUNTERSIGN];
  scratch.write({
    [join(scratch.root, "etc/claude-code/managed-settings.json")]: settings,
    [join(scratch.root, name)]: `#!/bin/sh\nexec ${overlaid(join(scratch.root, "etc"))} '${program}' "$@"\n`,
  });
  return join(scratch.root, name);
}
