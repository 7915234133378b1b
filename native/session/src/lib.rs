//! One conversation: its calls, its turns, the child process, and the loop that drives them.
//!
//! A host opens a [`Conversation`], and carries lines to and from it. Every decision is made here.

mod account;
mod branch;
mod brief;
mod call_end;
mod calls;
mod changes;
mod child;
mod compose;
mod conversation;
mod doctor;
mod editor;
mod engine;
mod failures;
mod history;
mod jobs;
mod logging;
mod mentions;
mod outbox;
mod policy_file;
mod prompt;
mod prompts;
mod request;
mod rewind;
mod runaway;
mod sandbox;
mod scheduled;
mod secrets;
mod session;
mod settings;
mod skills;
mod speech;
mod supervise;
mod transcript;
mod trust;
mod turns;
mod view;
mod watch;
mod wire;

pub use conversation::{Conversation, OpenError, Options, Received};
pub use doctor::{Diagnosis, diagnose};
pub use policy_file::{read_policy, write_policy};
pub use sandbox::is_sandbox_expected;
pub use supervise::{on_termination, supervise};
pub use trust::project_policy;
