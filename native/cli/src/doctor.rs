//! `countersign doctor`.

use std::{
    env,
    path::{Path, PathBuf},
    process::{Command, ExitCode},
};

use anstyle::AnsiColor;
use countersign_paths::{canonical, process_environment};
use countersign_session::{Diagnosis, diagnose};

#[derive(clap::Args)]
pub struct Args {
    /// The claude to check, in place of the one that is found
    #[arg(long, value_name = "PATH")]
    claude: Option<PathBuf>,
}

pub fn run(args: Args) -> crate::Exit {
    let executable = canonical(&env::current_exe()?)?;
    let mut sound = true;
    let mut report = |name: &str, diagnosis: Diagnosis| {
        sound &= diagnosis.is_ok();
        let (mark, colour) = if diagnosis.is_ok() {
            ("ok", AnsiColor::Green)
        } else {
            ("FAIL", AnsiColor::Red)
        };
        let style = colour.on_default().bold();
        anstream::println!(
            "{style}{mark:<4}{style:#} {name:<8} {}",
            diagnosis.unwrap_or_else(|fault| fault)
        );
    };
    report(
        "version",
        Ok(format!("countersign {}", env!("CARGO_PKG_VERSION"))),
    );
    report(
        "webview",
        webview(&crate::window::program_beside(&executable)),
    );
    diagnose(
        args.claude.as_deref(),
        &executable,
        &process_environment(),
        report,
    )?;
    Ok(if sound {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

fn webview(window: &Path) -> Diagnosis {
    let output = Command::new(window).arg("--version").output();
    let output = output.map_err(|error| format!("cannot run {}: {error}", window.display()))?;
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim().to_owned();
    if output.status.success() {
        Ok(text(&output.stdout))
    } else {
        Err(text(&output.stderr))
    }
}
