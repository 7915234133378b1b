//! Git queries. The repository is untrusted, so it must not be able to choose the program, have it
//! run another, or keep it waiting.

use std::{
    io::Read,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::mpsc,
    thread,
    time::Duration,
};

use crate::{Environment, Project, variable};

const MAX_OUTPUT: u64 = 64 << 20;
const PASSED_ON: [&str; 5] = [
    "HOME",
    "USERPROFILE",
    "XDG_CONFIG_HOME",
    "SYSTEMROOT",
    "GIT_CONFIG_GLOBAL",
];

pub struct Git<'a> {
    program: PathBuf,
    environment: &'a Environment,
    /// Git waits for ever on an ignore file that is a pipe.
    patience: Duration,
}

impl<'a> Git<'a> {
    /// The first `git` that the project cannot have put on the `PATH`.
    pub fn find(
        project: &Project,
        environment: &'a Environment,
        patience: Duration,
    ) -> Option<Self> {
        let path = variable(environment, "PATH");
        Some(Self {
            program: project.git_program(path.map(AsRef::as_ref))?,
            environment,
            patience,
        })
    }

    /// What a query prints in `folder`, if it succeeds in time.
    pub fn query(&self, folder: &Path, arguments: &[&str]) -> Option<String> {
        let mut settings = vec![
            ("core.fsmonitor".to_owned(), "false"),
            ("core.hooksPath".to_owned(), "/dev/null"),
            // `git diff` would write the index.
            ("diff.autoRefreshIndex".to_owned(), "false"),
        ];
        // Comparing a file with the index runs its filter, and git has no switch for all filters at once.
        if arguments
            .iter()
            .any(|word| matches!(*word, "status" | "diff" | "-m" | "--modified"))
        {
            let names = self.run(
                folder,
                &settings,
                &["config", "--list", "--name-only", "-z"],
            )?;
            let filters = names.split('\0').filter(|name| name.starts_with("filter."));
            settings.extend(filters.map(|name| (name.to_owned(), "")));
        }
        self.run(folder, &settings, arguments)
    }

    fn run(
        &self,
        folder: &Path,
        settings: &[(String, &str)],
        arguments: &[&str],
    ) -> Option<String> {
        let passed_on = PASSED_ON
            .into_iter()
            .filter_map(|name| Some((name, variable(self.environment, name)?)));
        let mut command = Command::new(&self.program);
        command
            .args(["--no-optional-locks", "--no-pager"])
            .args(arguments)
            .current_dir(folder)
            .env_clear()
            .envs(passed_on)
            // A partial clone fetches what it lacks, through a transport that its configuration names.
            .env("GIT_NO_LAZY_FETCH", "1")
            .env("GIT_ALLOW_PROTOCOL", "none")
            .env("GIT_CONFIG_COUNT", settings.len().to_string());
        for (index, (name, value)) in settings.iter().enumerate() {
            command
                .env(format!("GIT_CONFIG_KEY_{index}"), name)
                .env(format!("GIT_CONFIG_VALUE_{index}"), value);
        }
        let mut child = command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .ok()?;
        let output = child.stdout.take().and_then(|pipe| self.read(pipe));
        if output.is_none() {
            drop(child.kill());
        }
        child.wait().ok().filter(|status| status.success())?;
        output.map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
    }

    fn read(&self, pipe: impl Read + Send + 'static) -> Option<Vec<u8>> {
        let (sender, receiver) = mpsc::channel();
        let read = move || {
            let mut bytes = Vec::new();
            let size = pipe.take(MAX_OUTPUT).read_to_end(&mut bytes);
            if size.is_ok_and(|size| (size as u64) < MAX_OUTPUT) {
                drop(sender.send(bytes));
            }
        };
        thread::Builder::new().spawn(read).ok()?;
        receiver.recv_timeout(self.patience).ok()
    }
}
