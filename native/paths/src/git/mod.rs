//! Where git keeps things, and how the core runs it. No other module knows either.

mod layout;
mod run;

pub use layout::{
    DOT_GIT, Head, Repository, controls, is_hook_or_config, is_internal, is_top, may_be_bare, top,
};
pub use run::{Git, GitError, Variables};
