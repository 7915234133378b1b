//! The crate as a conversation uses it, on real files. Commands are played by `sh`.
#![cfg(test)]

mod attribution;
mod checkpoints;
mod commits;
mod copies;
mod databases;
#[cfg(unix)]
mod fixture;
mod git;
mod ignored;
mod interleaving;
mod journal;
#[cfg(unix)]
mod kills;
mod model;
mod preview;
#[cfg(unix)]
mod property;
mod redo;
#[cfg(target_os = "linux")]
mod reserve;
mod retention;
mod scene;
mod undo;
