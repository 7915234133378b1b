//! Bundles `ui/` into `OUT_DIR`. It works on a copy, with an npm cache of its own, so the checkout may be read-only.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
    process::{Command, ExitCode},
};

const LOCK: &str = "package-lock.json";
const INPUTS: [&str; 5] = ["src", "build.mjs", "tsconfig.json", "package.json", LOCK];
const NPM: &str = if cfg!(windows) { "npm.cmd" } else { "npm" };

fn main() -> ExitCode {
    match bundle() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("could not bundle the page: {error}");
            ExitCode::FAILURE
        }
    }
}

fn bundle() -> io::Result<()> {
    let out = PathBuf::from(
        env::var_os("OUT_DIR").ok_or_else(|| io::Error::other("OUT_DIR is not set"))?,
    );
    let (source, copy) = (Path::new("../../ui"), out.join("ui"));

    if copy.join("src").exists() {
        fs::remove_dir_all(copy.join("src"))?;
    }
    fs::create_dir_all(&copy)?;
    for input in INPUTS {
        println!("cargo::rerun-if-changed={}", source.join(input).display());
        copy_tree(&source.join(input), &copy.join(input))?;
    }

    install(&copy, &out.join("npm-cache"))?;
    run(Command::new("node")
        .arg("build.mjs")
        .arg(&out)
        .current_dir(&copy))
}

/// Only a changed lock file needs the network again.
fn install(package: &Path, cache: &Path) -> io::Result<()> {
    let lock = fs::read(package.join(LOCK))?;
    let installed = package.join("node_modules").join(".installed-lock");
    if fs::read(&installed).is_ok_and(|earlier| earlier == lock) {
        return Ok(());
    }
    run(Command::new(NPM)
        .args([
            "ci",
            "--omit=dev",
            "--include=optional",
            "--ignore-scripts",
            "--no-audit",
            "--no-fund",
            "--cache",
        ])
        .arg(cache)
        .current_dir(package))?;
    fs::write(installed, lock)
}

/// Writes new files rather than copying, which would carry a read-only mode over.
fn copy_tree(from: &Path, to: &Path) -> io::Result<()> {
    if !from.is_dir() {
        let bytes = fs::read(from)
            .map_err(|error| io::Error::other(format!("{}: {error}", from.display())))?;
        return fs::write(to, bytes);
    }
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        copy_tree(&entry.path(), &to.join(entry.file_name()))?;
    }
    Ok(())
}

fn run(command: &mut Command) -> io::Result<()> {
    let program = command.get_program().display().to_string();
    // Cargo reads this script's standard output as instructions.
    let status = command.stdout(io::stderr()).status().map_err(|error| {
        io::Error::other(format!(
            "`{program}` did not start ({error}); install Node.js 20 or later, with npm"
        ))
    })?;
    if status.success() {
        Ok(())
    } else {
        Err(io::Error::other(format!("`{program}` ended with {status}")))
    }
}
