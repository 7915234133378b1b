// What a review can be of: the conversation, a turn, a change of unknown origin, or what a commit would hold.

import type { GitOutlook } from "../protocol";
import type { Changes, Known } from "../transcript/changes";
import { shortened } from "../view/text";

export interface Scope {
  key: string;
  label: string;
  /** How the core is asked for it. */
  query: { turn?: number; changes?: number[] };
  /** Those of this conversation. */
  changes: Known[];
  /** The button that undoes all of it, if there is one. */
  undoLabel?: string;
  /** What that would do in git. */
  git?: GitOutlook | undefined;
}

const NAMES = {
  background: "Changed in the background",
  overlap: "Changed while something else was at work",
  interrupted: "Changed around a call that was cut short",
};

export const keyOf = ({ id, turn, unattributed }: Known): string => (unattributed ? `change ${id}` : `turn ${turn}`);

export const COMMIT = "commit";

/** `prompts` are by turn. `ofCommit` has the changes that a commit's card is about. */
export function scopesOf(known: Changes, prompts: Map<number, string>, ofCommit: number[]): Scope[] {
  const { all } = known;
  const scopes = new Map<string, Scope>();
  for (const change of all) {
    const { id, turn, unattributed } = change;
    const key = keyOf(change);
    const prompt = shortened(prompts.get(turn)?.trim().replace(/\s+/g, " ") || "Work that Claude went on with", 60);
    const scope: Scope = scopes.get(key) ?? {
      key,
      label: unattributed ? NAMES[unattributed] : prompt,
      query: unattributed ? { changes: [id] } : { turn },
      changes: [],
      undoLabel: unattributed ? "Undo all" : "Undo turn",
      git: unattributed ? change.git : known.tallyOf(turn)?.git,
    };
    scope.changes.push(change);
    scopes.set(key, scope);
  }
  const ofTurns = all.filter(({ unattributed }) => !unattributed);
  const whole: Scope = { key: "conversation", label: "The whole conversation", query: {}, changes: ofTurns };
  const commit: Scope = {
    key: COMMIT,
    label: "Unreviewed in the commit",
    query: { changes: ofCommit },
    changes: all.filter(({ id }) => ofCommit.includes(id)),
  };
  return [...(ofCommit.length > 0 ? [commit] : []), ...(ofTurns.length > 0 ? [whole] : []), ...scopes.values()];
}
