//! The user's folders, as an environment names them.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use crate::{canonical, git};

/// Environment variables. A host may pass the login shell's instead of its own.
pub type Environment = BTreeMap<String, String>;

/// This process's variables, without those that are not Unicode.
pub fn process_environment() -> Environment {
    std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .collect()
}

/// A variable's value. Windows ignores the case of names, and spells some as `Path` or `SystemRoot`.
pub fn variable<'a>(environment: &'a Environment, name: &str) -> Option<&'a String> {
    if cfg!(windows) {
        let is_it = |(found, _): &(&String, _)| found.eq_ignore_ascii_case(name);
        environment.iter().find(is_it).map(|(_, value)| value)
    } else {
        environment.get(name)
    }
}

#[derive(Debug, thiserror::Error)]
#[error("cannot tell the home directory: set HOME to an absolute path")]
pub struct PlacesError;

/// Canonical folders. None of them has to exist.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Places {
    pub home: PathBuf,
    /// Countersign's data directory.
    pub data: PathBuf,
    pub temp: PathBuf,
    /// The user-level folder of `claude`.
    pub claude: PathBuf,
    /// Where git and the user's settings for it are.
    pub git: git::Variables,
}

impl Places {
    pub fn from_environment(environment: &Environment) -> Result<Self, PlacesError> {
        let named = |name: &str| {
            variable(environment, name)
                .filter(|value| !value.is_empty())
                .map(PathBuf::from)
        };
        let absolute = |name: &str| named(name).filter(|path| path.is_absolute());
        let home =
            absolute(if cfg!(windows) { "USERPROFILE" } else { "HOME" }).ok_or(PlacesError)?;
        let platform_data = if cfg!(windows) {
            absolute("LOCALAPPDATA").unwrap_or_else(|| home.join("AppData").join("Local"))
        } else if cfg!(target_os = "macos") {
            home.join("Library/Application Support")
        } else {
            absolute("XDG_DATA_HOME").unwrap_or_else(|| home.join(".local/share"))
        };
        let temp = if cfg!(windows) {
            absolute("TEMP").unwrap_or_else(std::env::temp_dir)
        } else {
            absolute("TMPDIR").unwrap_or_else(|| "/tmp".into())
        };
        let real = |path: PathBuf| canonical(&path).unwrap_or(path);
        Ok(Self {
            data: real(
                named("COUNTERSIGN_HOME").unwrap_or_else(|| platform_data.join("countersign")),
            ),
            claude: real(named("CLAUDE_CONFIG_DIR").unwrap_or_else(|| home.join(".claude"))),
            temp: real(temp),
            home: real(home),
            git: git::Variables::of(environment),
        })
    }

    pub fn policy_file(&self) -> PathBuf {
        self.data.join("policy.toml")
    }

    /// Creates the data directory, for its owner alone.
    pub fn create_data(&self) -> std::io::Result<()> {
        std::fs::create_dir_all(&self.data)?;
        #[cfg(unix)]
        std::fs::set_permissions(
            &self.data,
            std::os::unix::fs::PermissionsExt::from_mode(0o700),
        )?;
        Ok(())
    }

    /// Expands a leading `~`, and joins a relative path to `base`.
    pub fn resolve(&self, written: &str, base: &Path) -> PathBuf {
        match Path::new(written).strip_prefix("~") {
            Ok(rest) => self.home.join(rest),
            Err(_) => base.join(written),
        }
    }
}
