//! The `countersign` command.

mod check;
mod completions;
mod conversation;
mod doctor;
mod grants;
mod hook;
mod log;
mod mask;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod pow;
mod records;
mod redo;
mod render;
mod serve;
mod supervise;
mod undo;
mod window;

use std::{
    io::{self, Write},
    process::ExitCode,
};

use clap::{CommandFactory, Parser, Subcommand};

/// What a command ends with. An error is printed as one line, with exit status 1.
type Exit = Result<ExitCode, Box<dyn std::error::Error>>;

/// Run Claude Code and stay in charge.
#[derive(Parser)]
#[command(name = "countersign", version, args_conflicts_with_subcommands = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    window: window::Args,
}

#[derive(Subcommand)]
enum Command {
    /// Run one conversation for another program, as JSON lines on stdin and stdout
    Serve(serve::Args),
    #[command(hide = true)]
    Supervise(supervise::Args),
    /// Say whether a command or a tool call would pass, ask or be refused, without running it
    Check(check::Args),
    /// Check the calls of `claude` in a terminal, as its PreToolUse hook
    Hook(hook::Args),
    /// Turn markdown on stdin into the sanitized HTML that the page would show
    Render(render::Args),
    /// Copy stdin to stdout as the model would get it, with secrets hidden
    Mask(mask::Args),
    /// Show the decisions and changes of a project's conversations
    Log(log::Args),
    /// Take back a change, a turn or one file of either, keeping later edits
    Undo(undo::Args),
    /// Take back an undo, keeping later edits
    Redo(redo::Args),
    /// List or revoke a project's saved approvals
    Grants(grants::Args),
    /// Check claude, its sign-in, the webview, policy.toml, the saved history, and that every call is checked
    Doctor(doctor::Args),
    /// Print a shell's completion script
    Completions(completions::Args),
}

fn run(cli: Cli) -> Exit {
    match cli.command {
        None => window::run(cli.window),
        Some(command) => match command {
            Command::Serve(args) => serve::run(args),
            Command::Supervise(args) => supervise::run(args),
            Command::Check(args) => check::run(args),
            Command::Hook(args) => hook::run(args),
            Command::Render(args) => render::run(args),
            Command::Mask(args) => mask::run(args),
            Command::Log(args) => log::run(args),
            Command::Undo(args) => undo::run(args),
            Command::Redo(args) => redo::run(args),
            Command::Grants(args) => grants::run(args),
            Command::Doctor(args) => doctor::run(args),
            Command::Completions(args) => completions::run(args),
        },
    }
}

/// Ends a command with its output.
fn output(bytes: &[u8]) -> Exit {
    ended(io::stdout().write_all(bytes))
}

/// A reader that stops early, such as `head`, is no error.
fn ended(written: io::Result<()>) -> Exit {
    match written {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(ExitCode::SUCCESS),
    }
}

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let is_own = |word: &str| word == "help" || Cli::command().find_subcommand(word).is_some();
    let role = countersign_launcher::play_role(&arguments, is_own);
    if let Some(status) = role.or_else(|| countersign_sandbox::play_role(&arguments)) {
        return status;
    }
    // It runs before each tool call, and building the parser is a good part of its time.
    let exit = match arguments == ["hook"] {
        true => hook::run(hook::Args::default()),
        false => run(Cli::parse()),
    };
    exit.unwrap_or_else(|error| {
        eprintln!("countersign: {error}");
        ExitCode::FAILURE
    })
}
