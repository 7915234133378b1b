//! Confines the shell commands of `claude`.
//!
//! `claude` starts every command through our launcher. The core puts a one-time [`ticket`] into each
//! command that it allows; the launcher redeems it, and gets the plan for that one call. `layout`
//! makes the plan, `network` decides what leaves, and `platform` has the operating system enforce both.

// Where there is no platform yet, nothing reads a plan.
#![cfg_attr(not(target_os = "linux"), allow(dead_code, unused_imports))]

mod explain;
mod git;
mod journal;
mod layers;
mod layout;
#[cfg(target_os = "linux")]
mod network;
#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(not(target_os = "linux"), path = "unsupported.rs")]
mod platform;
mod sandbox;
mod terms;
pub mod ticket;

pub use explain::Obstacle;
pub use git::{Content, FileChange, SettingsChange};
pub use journal::{Act, Journal, Write};
pub use layers::prune;
pub use platform::{play_role, self_test};
pub use sandbox::{Report, Sandbox, Setup};
pub use terms::*;

fn locked<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex
        .lock()
        .unwrap_or_else(std::sync::PoisonError::into_inner)
}
