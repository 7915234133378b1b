//! The flags of each command that holds a conversation.

use std::path::PathBuf;

use clap::ValueHint;
use countersign_protocol::Mode;
use countersign_session::Options;

#[derive(clap::Args)]
pub struct Flags {
    /// How much passes without a card: default, acceptEdits, plan, bypassPermissions, auto or dontAsk
    #[arg(long, default_value_t)]
    mode: Mode,
    /// The `claude` to run, in place of the one that the policy names or the search finds
    #[arg(long, value_name = "PATH", value_hint = ValueHint::ExecutablePath)]
    claude: Option<PathBuf>,
    /// Labels the conversation as scripted
    #[arg(long, hide = true)]
    demo: bool,
}

impl Flags {
    pub fn options(self, project: PathBuf, supervisor: PathBuf) -> Options {
        let Self { mode, claude, demo } = self;
        Options {
            project,
            mode,
            claude,
            supervisor,
            environment: None,
            demo,
        }
    }
}
