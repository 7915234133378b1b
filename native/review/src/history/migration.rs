//! The part of the step to format 3 that needs the files' content.

use std::collections::BTreeSet;

use countersign_store::{Effect, FormerHunk, Part, StoreError};

use super::{
    run::Run,
    scope::{keeps_mode, numbers},
    weave::Weave,
};
use crate::checkpoint::Context;

impl Context {
    /// Makes marks of the hunks that formats 1 and 2 undid.
    pub fn migrate_hunks(&self) -> Result<(), StoreError> {
        if self.migrated.get().is_none() {
            for hunk in self.store.former_hunks(&self.project.root)? {
                let marks = self.marks_of(&hunk).unwrap_or_default();
                self.store.replace_former_hunk(&hunk, &marks)?;
            }
            self.migrated.get_or_init(|| ());
        }
        Ok(())
    }

    /// Those formats numbered the hunks of one diff, from before a run to after it.
    fn marks_of(&self, hunk: &FormerHunk) -> Option<Vec<(i64, Effect)>> {
        let steps = Vec::from_iter(&hunk.steps);
        let run = Run::of(&steps)?;
        let diff = Weave::of(&self.copy_store, [run.before(), run.after()].into_iter()).ok()??;
        let (old, weave) = (
            &diff.regions.get(hunk.hunk)?.old,
            run.weave(&self.copy_store).ok()??,
        );
        let regions = weave.regions.iter().filter(|region| region.meets(old));
        let edits: BTreeSet<_> = regions.flat_map(|region| weave.edits_in(region)).collect();
        let marks =
            steps
                .iter()
                .zip(&weave.edits)
                .enumerate()
                .filter_map(|(index, (one, count))| {
                    let own = Some(numbers(&edits, index)).filter(|own| !own.is_empty())?;
                    let part = if own.len() == *count && keeps_mode(one) {
                        Part::ALL
                    } else {
                        Part::Edits(own)
                    };
                    Some((one.id, Effect::Undone(part)))
                });
        Some(marks.collect())
    }
}
