//! How much of a step is undone, as the marks of undos and redos add up to.

use std::collections::BTreeSet;

use countersign_protocol::Extent;
use serde::{Deserialize, Serialize};

/// Some of a step. A text's edits are numbered from its top. Its JSON is part of the store's schema.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    Edits(BTreeSet<usize>),
    /// The other edits, and all that is no edit: a file's mode, or that it exists.
    AllBut(BTreeSet<usize>),
}

impl Part {
    pub const NOTHING: Self = Self::Edits(BTreeSet::new());
    pub const ALL: Self = Self::AllBut(BTreeSet::new());

    pub fn has(&self, edit: usize) -> bool {
        match self {
            Self::Edits(edits) => edits.contains(&edit),
            Self::AllBut(edits) => !edits.contains(&edit),
        }
    }

    pub fn extent(&self) -> Extent {
        match self {
            Self::Edits(edits) if edits.is_empty() => Extent::Nothing,
            Self::AllBut(edits) if edits.is_empty() => Extent::All,
            _ => Extent::Part,
        }
    }

    #[must_use]
    pub fn rest(self) -> Self {
        match self {
            Self::Edits(edits) => Self::AllBut(edits),
            Self::AllBut(edits) => Self::Edits(edits),
        }
    }

    #[must_use]
    pub fn with(self, other: &Self) -> Self {
        match (self, other) {
            (Self::Edits(mut edits), Self::Edits(more)) => {
                edits.extend(more);
                Self::Edits(edits)
            }
            (Self::AllBut(mut missing), other) => {
                missing.retain(|edit| !other.has(*edit));
                Self::AllBut(missing)
            }
            (Self::Edits(edits), Self::AllBut(missing)) => Self::AllBut(missing - &edits),
        }
    }

    #[must_use]
    pub fn without(self, other: &Self) -> Self {
        self.rest().with(other).rest()
    }
}

/// What an undo or a redo did to a step. Its JSON is part of the store's schema.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    Undone(Part),
    Redone(Part),
    /// An undo had to leave it, and took the rest.
    Passed,
}

/// What one undo took of a step.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Taken {
    /// None for an undo of format 1.
    pub undo: Option<u64>,
    /// What no redo has brought back since.
    pub part: Part,
    /// That is all that it took.
    pub is_intact: bool,
}

/// A call's step, with what has become of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Recorded<T = crate::Step> {
    pub id: i64,
    pub change: u64,
    pub step: T,
    pub reviewed: bool,
    pub undone: Part,
    /// Oldest first.
    pub undos: Vec<Taken>,
    pub passed: bool,
}

impl<T> Recorded<T> {
    pub fn extent(&self) -> Extent {
        self.undone.extent()
    }

    /// The latest undo of it that a redo can take back.
    pub fn latest_undo(&self) -> Option<u64> {
        let mut standing = self.undos.iter().filter(|one| one.part != Part::NOTHING);
        standing.next_back()?.undo
    }

    /// Marks must come in the order of the log.
    pub(crate) fn apply(&mut self, operation: Option<u64>, effect: Effect) {
        let undone = std::mem::replace(&mut self.undone, Part::NOTHING);
        self.undone = match effect {
            Effect::Undone(part) => {
                let part = part.without(&undone);
                let undone = undone.with(&part);
                self.undos.push(Taken {
                    undo: operation,
                    part,
                    is_intact: true,
                });
                undone
            }
            Effect::Redone(part) => {
                for taken in &mut self.undos {
                    let rest = taken.part.clone().without(&part);
                    taken.is_intact &= rest == taken.part;
                    taken.part = rest;
                }
                undone.without(&part)
            }
            Effect::Passed => {
                self.passed = true;
                undone
            }
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_combine_as_sets_do() {
        let sets = [&[][..], &[0], &[1], &[0, 1]].map(|edits| BTreeSet::from_iter(edits.to_vec()));
        let parts = [sets.clone().map(Part::Edits), sets.map(Part::AllBut)].concat();
        for (one, other) in parts
            .iter()
            .flat_map(|one| parts.iter().map(move |other| (one, other)))
        {
            for edit in 0..3 {
                let (in_one, in_other) = (one.has(edit), other.has(edit));
                assert_eq!(one.clone().with(other).has(edit), in_one || in_other);
                assert_eq!(one.clone().without(other).has(edit), in_one && !in_other);
            }
        }
    }
}
