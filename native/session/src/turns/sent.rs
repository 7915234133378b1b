//! The prompts that have been written to `claude`, until it takes them in or drops them.

use std::sync::Arc;

use super::{Role, Written};
use crate::prompt::Prompt;

#[derive(Debug)]
pub struct Outgoing {
    pub prompt: Arc<Prompt>,
    pub role: Role,
}

#[derive(Debug)]
pub struct Sent {
    pub written: Written,
    /// `None` once it is recalled: it must not reach the model any more.
    pub wanted: Option<Outgoing>,
    /// `claude` has begun a turn with it, so the next hook is for it.
    pub started: bool,
}

impl Sent {
    pub fn enters(&self, role: Role) -> bool {
        self.wanted
            .as_ref()
            .is_some_and(|outgoing| outgoing.role == role)
    }
}

/// The uuids of the prompts that a hook is for. It names them only by their text, and `claude` joins
/// those that begin a turn together.
pub fn named_by_hook(sent: &[Sent], text: &str) -> Vec<String> {
    let mut named: Vec<_> = sent.iter().filter(|sent| sent.started).collect();
    if named.is_empty() {
        named.extend(sent.iter().find(|sent| is_all_of(text, [*sent])));
    }
    named.iter().map(|sent| sent.written.uuid.clone()).collect()
}

/// Whether a hook's text holds these prompts and nothing else.
pub fn is_all_of<'a>(text: &str, prompts: impl IntoIterator<Item = &'a Sent>) -> bool {
    prompts
        .into_iter()
        .flat_map(|sent| sent.written.text.split_whitespace())
        .eq(text.split_whitespace())
}
