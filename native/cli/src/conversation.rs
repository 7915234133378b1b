//! The flags of each command that holds a conversation.

use std::path::PathBuf;

use clap::ValueHint;
use countersign_protocol::Mode;
use countersign_session::Options;

#[derive(clap::Args)]
pub struct Flags {
    /// How much passes without a card: default, acceptEdits, plan, bypassPermissions, auto or dontAsk.
    /// Without it, `serve` starts in default, and the window in the mode last picked for the project
    #[arg(long)]
    mode: Option<Mode>,
    /// The `claude` to run, in place of the one that the policy names or the search finds
    #[arg(long, value_name = "PATH", value_hint = ValueHint::ExecutablePath)]
    claude: Option<PathBuf>,
    /// Confine shell commands even where you have turned the sandbox off (Linux)
    #[arg(long)]
    sandbox: bool,
    /// Labels the conversation as scripted
    #[arg(long, hide = true)]
    demo: bool,
}

impl Flags {
    /// As `options`, for a host with a mode picker.
    pub fn window_options(self, project: PathBuf, supervisor: PathBuf) -> Options {
        Options {
            remember_mode: self.mode.is_none(),
            ..self.options(project, supervisor)
        }
    }

    pub fn options(self, project: PathBuf, supervisor: PathBuf) -> Options {
        let Self {
            mode,
            claude,
            sandbox,
            demo,
        } = self;
        Options {
            project,
            mode: mode.unwrap_or_default(),
            remember_mode: false,
            claude,
            supervisor,
            environment: None,
            sandbox,
            demo,
        }
    }
}
