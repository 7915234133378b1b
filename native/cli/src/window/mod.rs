//! `countersign [DIR]`: each conversation in a window of its own, until the last is closed.

mod editor;
mod relay;

use std::{
    collections::HashMap,
    env,
    path::{Path, PathBuf},
    process::ExitCode,
    sync::{Arc, mpsc},
};

use clap::ValueHint;
use countersign_paths::{Places, Project, process_environment};

use self::relay::Window;

#[derive(clap::Args)]
pub struct Args {
    /// The project to open in a window
    #[arg(value_name = "DIR", default_value = ".", value_hint = ValueHint::DirPath)]
    project: PathBuf,
    #[command(flatten)]
    flags: crate::conversation::Flags,
}

/// What the main thread is asked to do. A number names a window.
enum Task {
    OpenAnother { from: usize },
    Close(usize),
    Quit,
}

pub fn run(args: Args) -> crate::Exit {
    let project = Project::open(
        &args.project,
        Places::from_environment(&process_environment())?,
    )?;
    // Through a link on PATH, macOS gives the link, and the window's program is not beside that.
    let supervisor = countersign_paths::canonical(&env::current_exe()?)?;
    let program = program_beside(&supervisor);
    if !program.is_file() {
        return Err(format!(
            "{} is missing; install it beside countersign",
            program.display()
        )
        .into());
    }
    if !has_display() {
        return Err("cannot open a window: neither DISPLAY nor WAYLAND_DISPLAY is set".into());
    }
    let options = args.flags.window_options(project.root.clone(), supervisor);

    let (sender, tasks) = mpsc::channel();
    let quit = sender.clone();
    countersign_session::on_termination(move || drop(quit.send(Task::Quit)))?;
    let open = |id| Window::open(id, &program, &project, options.clone(), sender.clone());
    let mut windows: HashMap<usize, Arc<Window>> = HashMap::from([(0, open(0)?)]);
    let mut outcome = Ok(());
    for (id, task) in (1..).zip(&tasks) {
        match task {
            Task::OpenAnother { from } => match open(id) {
                Ok(window) => drop(windows.insert(id, window)),
                Err(error) => windows
                    .get(&from)
                    .into_iter()
                    .for_each(|window| window.show_error(&error.to_string())),
            },
            Task::Close(closed) => {
                outcome = outcome.and(windows.remove(&closed).map_or(Ok(()), |one| one.close()))
            }
            Task::Quit => std::thread::scope(|scope| {
                // The same signal may have ended the windows, which is no fault of theirs.
                windows
                    .drain()
                    .for_each(|(_, window)| drop(scope.spawn(move || window.close())));
            }),
        }
        if windows.is_empty() {
            break;
        }
    }
    outcome?;
    Ok(ExitCode::SUCCESS)
}

/// The program that shows a window, given the canonical path of `countersign`.
pub fn program_beside(executable: &Path) -> PathBuf {
    executable.with_file_name(format!("countersign-window{}", env::consts::EXE_SUFFIX))
}

fn has_display() -> bool {
    let named = |name: &&str| env::var_os(name).is_some_and(|value| !value.is_empty());
    cfg!(any(windows, target_os = "macos")) || ["DISPLAY", "WAYLAND_DISPLAY"].iter().any(named)
}
