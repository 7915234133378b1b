//! The messages that cross Countersign's boundaries: to and from a host, and to and from `claude`.
//!
//! This crate holds types only.

mod account;
mod answer;
mod card;
pub mod claude;
mod editor;
mod event;
mod outcome;
mod page;
mod request;
mod review;
mod sandbox;
mod settings;
mod task;
mod tool;
mod verdict;

pub use account::*;
pub use answer::*;
pub use card::*;
pub use editor::*;
pub use event::*;
pub use outcome::*;
pub use page::*;
pub use request::*;
pub use review::*;
pub use sandbox::*;
pub use settings::*;
pub use task::*;
pub use tool::*;
pub use verdict::*;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The `v` of every host message.
pub const VERSION: u64 = 1;
/// The longest host message, in bytes.
pub const MAX_HOST_MESSAGE: usize = 32 << 20;
/// The longest frame from `claude`, in bytes.
pub const MAX_CHILD_FRAME: usize = 128 << 20;

/// A host message with its protocol version.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Envelope<T> {
    #[schemars(extend("const" = 1))]
    pub v: u64,
    #[serde(flatten)]
    pub message: T,
}

impl<T> Envelope<T> {
    pub fn new(message: T) -> Self {
        Self {
            v: VERSION,
            message,
        }
    }
}
