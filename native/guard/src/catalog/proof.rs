//! Whether the catalog accounts for all that a command does.

use super::{
    Arguments, knows,
    pattern::{self, Reading},
};
use crate::text::among;

/// All that a command does is among its effects. Only the catalog can make one.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Proof(());

/// Why a command has no [`Proof`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Doubt {
    /// No form of the catalog fits it.
    Form,
    /// It is named by a path, so it need not be the system's program of that name.
    Path,
    /// A variable is set for it that can change what it does.
    Setting,
    /// Git runs in another repository, whose configuration can name programs.
    Repository,
}

impl Proof {
    pub fn of(args: &Arguments<'_>) -> Result<Self, Doubt> {
        let name = args.program.as_str();
        let asks_version =
            matches!(args.from(1), [only] if only.text == "--version") && knows(name);
        // Wrappers of build tools run the project's code to learn their own version.
        let starts_project_code = among(name, "gradlew mvnw mvn gradle yarn pnpm npx bunx");
        if Self::is_listed(args) || asks_version && !starts_project_code {
            Ok(Self(()))
        } else {
            Err(Doubt::Form)
        }
    }

    pub fn is_listed(args: &Arguments<'_>) -> bool {
        pattern::any(args.entry.read_only, args, Reading::Strict)
    }
}
