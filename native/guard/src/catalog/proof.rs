//! Whether the catalog accounts for all that a command does.

use crate::catalog::{
    Arguments,
    pattern::{self, Reading},
};

/// All that a command does is among its effects. Only the catalog can make one.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Proof(());

/// Why a command has no [`Proof`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Doubt {
    /// The catalog does not say what the program does.
    Unlisted,
    /// It does this, which no list of effects can tell.
    Does(&'static str),
    /// A form would fit but for this option.
    Option(String),
    /// It is named by a path, so it need not be the system's program of that name.
    Path,
    /// This variable is set for it, and can change what it does.
    Setting(String),
    /// A global option can change what git runs.
    GitOption,
    /// Git runs in another repository, whose configuration can name programs.
    Repository,
}

impl Proof {
    /// The build has checked that each form lists its options, unless the program has none that acts.
    pub fn of(args: &Arguments<'_>) -> Result<Self, Doubt> {
        let asks_version =
            matches!(args.from(1), [only] if matches!(only.text.as_str(), "--version" | "--help"));
        if pattern::any(&args.entry.proved, args, Reading::Strict)
            || asks_version && args.entry.tells_version
        {
            return Ok(Self(()));
        }
        let mut forms = args.entry.proved.iter();
        let stray = forms.find_map(|form| pattern::stray_option(form, args));
        Err(stray.map_or_else(|| Doubt::of(args), |flag| Doubt::Option(flag.name.clone())))
    }
}

impl Doubt {
    /// For a command that no form fits.
    pub fn of(args: &Arguments<'_>) -> Self {
        pattern::first(&args.entry.does, args).map_or(Self::Unlisted, |(_, does)| Self::Does(does))
    }
}
