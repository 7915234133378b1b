//! From a trace, the policy, the mode and the grants to a verdict. It never imports `read`.

mod copies;
mod decide;
mod files;
mod fold;
mod git_calls;
mod offer;
mod references;
mod routine;
mod ruled;
mod sandbox;
mod verdict;
mod wording;

use std::path::Path;

use countersign_protocol::Decision;
pub(crate) use files::{credential_rule, is_config, is_guarded};
use fold::Tally;

use crate::{
    call::{Call, Terms},
    disk::{Disk, Zone},
    effect::Trace,
    plain::Plain,
    policy::{Policy, rulebook::Rulebook},
};

pub use sandbox::{Confinement, Edits, GitAccess, Placement};
pub(crate) use verdict::Draft;
pub use verdict::{Grounds, Permit, Question, Verdict};

/// A call that has been read, with all that it is judged by.
pub(crate) struct Case<'a> {
    pub trace: &'a Trace,
    pub disk: &'a Disk<'a>,
    pub policy: &'a Policy,
    pub rulebook: &'a Rulebook<'a>,
    pub call: &'a Call<'a>,
    pub terms: &'a Terms<'a>,
}

impl Case<'_> {
    /// The zone of a real path, with the notes in a memory folder that settings have moved.
    fn zone(&self, real: &Path) -> Zone {
        match self.disk.zone(real) {
            Zone::Outside | Zone::Temp if self.policy.is_memory_note(real, self.disk.project) => {
                Zone::Memory
            }
            zone => zone,
        }
    }

    pub fn verdict(&self) -> (Draft, Permit) {
        let mut tally = Tally::of(self);
        let mut plain = decide::verdict(self, &tally);
        // A lookup tells the name's owner about the call, so only a fetch that would go ahead gets one.
        if plain.decision == Decision::Allow && !tally.fetched_names.is_empty() {
            tally.resolve_names(self);
            plain = decide::verdict(self, &tally);
        }
        let mut permit = Permit {
            placement: Placement::Unplaced,
            confines_hooks: false,
            may_write: tally.may_write(),
            reads: tally.reads.iter().cloned().collect(),
            writes: tally.writes.iter().cloned().collect(),
            git: git_calls::plan(self),
            plain: None,
        };
        let draft = sandbox::verdict(self, tally, plain, &mut permit);
        if draft.decision == Decision::Allow && matches!(self.call.tool, "Bash" | "Monitor") {
            permit.plain = Plain::of(self.trace);
        }
        (draft, permit)
    }
}
