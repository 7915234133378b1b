//! Judges what a tool call would do.
//!
//! Reading a call and judging it are two steps. `read` follows its text against the `disk`, with what
//! the `catalog` knows of each program, and gives a `Trace` of effects. `judge` folds that trace, the
//! policy, the mode and the grants into a [`Verdict`]. Neither imports the other.

mod call;
mod catalog;
mod disk;
mod effect;
mod facts;
mod guard;
mod judge;
mod outline;
mod plain;
mod policy;
mod read;
mod scripts;
mod syntax;
mod text;

pub use call::{Call, Conversation, Terms};
pub use catalog::{caller, rules};
pub use facts::{Facts, Kind, SystemFacts};
pub use guard::Guard;
pub use judge::{Confinement, Edits, GitAccess, Grounds, Permit, Placement, Question, Verdict};
pub use outline::{Command, Outline};
pub use plain::Plain;
pub use policy::{Policy, PolicyError, PolicyWatch, grant};
pub use scripts::scripts;
pub use text::{address, imports, mentions};
