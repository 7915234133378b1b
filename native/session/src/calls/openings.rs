//! What the user has opened for once. It holds for the rerun that their next prompt asks for, and no other.

use countersign_protocol::Opening;

use super::{Call, Calls, Command, ToolUse};

impl Calls {
    /// The rerun of a command gets all that its last run had, and `more`.
    pub fn open(&mut self, command: &Command, more: Option<Opening>) {
        for mut opening in command.openings.iter().cloned().chain(more) {
            opening.call.clone_from(&command.name);
            self.openings.retain(|(known, _)| *known != opening);
            self.openings.push((opening, false));
        }
    }

    /// The model gets a prompt of the user's.
    pub fn prompted(&mut self) {
        for (_, was_prompted) in &mut self.openings {
            *was_prompted = true;
        }
    }

    pub fn close_openings(&mut self) {
        self.openings.clear();
    }

    /// Those whose rerun has not started.
    pub fn openings(&self) -> impl Iterator<Item = &Opening> {
        let pending = self.records.values().filter(|call| call.is_pending());
        let waiting = self.openings.iter().map(|(opening, _)| opening);
        waiting.chain(pending.flat_map(|call| &call.openings))
    }

    /// From here on they end with the call, so a refusal uses them up too.
    pub(super) fn claim_openings(&mut self, call: &mut Call, asked: &ToolUse) {
        let is_for_it = |opening: &Opening| {
            asked.tool.is_launched() && asked.command() == Some(&opening.command)
        };
        call.openings.retain(is_for_it);
        let claimed = (self.openings).extract_if(.., |(opening, _)| is_for_it(opening));
        call.openings.extend(claimed.map(|(opening, _)| opening));
    }
}
