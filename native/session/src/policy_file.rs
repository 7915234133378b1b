//! The text of `policy.toml`, for a host's settings page.

use std::{error::Error, fs, io::ErrorKind};

use countersign_guard::Policy;
use countersign_paths::{Environment, Places};

type Failure = Box<dyn Error + Send + Sync>;

/// Empty if there is no file yet.
pub fn read_policy(environment: &Environment) -> Result<String, Failure> {
    let path = Places::from_environment(environment)?.policy_file();
    match fs::read_to_string(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(String::new()),
        read => Ok(read.map_err(|error| format!("cannot read {}: {error}", path.display()))?),
    }
}

/// Replaces the file in one step. Text that is no sound policy is refused, with its line.
pub fn write_policy(environment: &Environment, text: &str) -> Result<(), Failure> {
    let places = Places::from_environment(environment)?;
    Ok(Policy::save_text(&places, text)?)
}
