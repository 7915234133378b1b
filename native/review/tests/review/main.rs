//! The crate as a conversation uses it, on real files. Commands are played by `sh`.
#![cfg(test)]

mod attribution;
mod checkpoints;
mod commits;
#[cfg(unix)]
mod fixture;
mod ignored;
mod interleaving;
#[cfg(unix)]
mod kills;
mod preview;
#[cfg(unix)]
mod property;
mod redo;
mod retention;
mod scene;
mod undo;
