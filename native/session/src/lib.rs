//! One conversation: the broker, its driver and the child process.
//!
//! A host opens a [`Conversation`], and carries lines to and from it. Every decision is made here.

mod backend;
mod brief;
mod broker;
mod child;
mod conversation;
mod doctor;
mod editor;
mod engine;
mod history;
mod logging;
mod outbox;
mod outcome;
mod prompt;
mod request;
mod rewind;
mod runaway;
mod scheduled;
mod settings;
mod skills;
mod speech;
mod supervise;
mod tasks;
mod trust;
mod turns;
mod viewer;
mod wire;

pub use backend::sandbox_choice;
pub use conversation::{Conversation, OpenError, Options, Received};
pub use doctor::{Diagnosis, diagnose};
pub use settings::{read_policy, write_policy};
pub use supervise::{on_termination, supervise};
pub use trust::project_policy;
