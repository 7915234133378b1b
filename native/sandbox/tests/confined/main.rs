//! Real commands in a real sandbox, without `claude`.
#![cfg(test)]
#![cfg(target_os = "linux")]

mod git;
mod journal;
mod scene;
mod sockets;
mod stand_ins;
