//! The crate as a conversation uses it, on real files. Commands are played by `sh`.
#![cfg(test)]
#![cfg(unix)]

mod attribution;
mod checkpoints;
mod commits;
mod fixture;
mod ignored;
mod interleaving;
mod kills;
mod preview;
mod property;
mod redo;
mod retention;
mod scene;
mod undo;
