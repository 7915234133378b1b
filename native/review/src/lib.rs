//! What you reviewed is what lands, and what landed can be undone.
//!
//! A [`Proposal`] is a file tool's call worked out against the disk; approving it binds the call to
//! the file as it was shown. [`Checkpoints`] brackets each call that may write, records what it
//! changed, and takes that back. Nothing is written in the project but by an undo.

mod checkpoint;
mod copy_store;
mod digest;
mod disk;
mod git;
mod history;
mod lines;
mod open_files;
mod preview;

pub use checkpoint::{
    Bracket, CheckpointError, Checkpoints, CommandTerms, GitUse, IsCredential, Journal, Origin,
    Reach, Retention,
};
pub use countersign_paths::copies::MAX_KEPT;
pub use countersign_store::{Direction, Report, Selection};
pub use disk::located;
pub use history::{UndoError, Unreviewed, extent_of, listed, remains};
pub use preview::{Approval, ApprovalError, Proposal, ProposalError};

/// The largest file that is shown or merged as text, in bytes.
pub const MAX_TEXT: u64 = 8 << 20;
