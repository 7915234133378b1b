//! A scratch home with a project and its sandbox, and a core that notes what it is told.

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::{Arc, Condvar, Mutex},
    time::Duration,
};

use countersign_paths::{Environment, Places, Project};
use countersign_sandbox::{
    Act, Connection, GitUse, Journal, Obstacle, Order, Overseer, Reach, Report, Sandbox,
    Sensitivity, SettingsChange, Setup, Terms, Write,
};
use tempfile::TempDir;

const PATIENCE: Duration = Duration::from_secs(60);
pub const CALL: &str = "call";

/// What the sandbox has told the core, and what the core is to answer.
#[derive(Default)]
pub struct Notes {
    /// With what the file held at that moment.
    pub writes: Vec<(Write, Option<String>)>,
    /// Whether each journal was whole.
    pub ends: Vec<bool>,
    /// Changes to the source wait for `answer`.
    pub holds: bool,
    pub asked: Vec<Write>,
    pub answer: Option<bool>,
    pub proposed: Vec<SettingsChange>,
    pub approves: bool,
    pub made: Vec<PathBuf>,
}

#[derive(Clone, Default)]
pub struct Core(Arc<(Mutex<Notes>, Condvar)>);

impl Core {
    pub fn with<T>(&self, act: impl FnOnce(&mut Notes) -> T) -> T {
        let result = act(&mut self.0.0.lock().unwrap());
        self.0.1.notify_all();
        result
    }

    pub fn wait(&self, until: impl Fn(&Notes) -> bool) {
        let (notes, changed) = &*self.0;
        let waited = changed.wait_timeout_while(notes.lock().unwrap(), PATIENCE, |it| !until(it));
        assert!(!waited.unwrap().1.timed_out());
    }
}

impl Journal for Core {
    fn before(&self, write: &Write) {
        let is_file = write.path.is_file();
        let text = is_file.then(|| fs::read_to_string(&write.path).ok());
        self.with(|notes| notes.writes.push((write.clone(), text.flatten())));
    }

    fn end(&self, is_whole: bool) {
        self.with(|notes| notes.ends.push(is_whole));
    }
}

impl Overseer for Core {
    fn sensitivity(&self, path: &Path) -> Option<Sensitivity> {
        let is_settings = |part| {
            [".envrc", ".idea", ".husky"]
                .iter()
                .any(|name| part == *name)
        };
        let is_secret = |end| ["env", "key", "vault"].iter().any(|it| end == *it);
        if path.ends_with(".env")
            || path.extension().is_some_and(is_secret)
            || path.iter().any(|part| part == ".ssh")
        {
            Some(Sensitivity::Credential)
        } else {
            path.iter().any(is_settings).then_some(Sensitivity::Config)
        }
    }

    fn denies(&self, path: &Path) -> bool {
        path.extension().is_some_and(|end| end == "vault")
    }

    fn reach(&self, _: &str) -> Reach {
        Reach::Public
    }

    fn admits(&self, _: &Connection) -> bool {
        false
    }

    fn journal(&self, _: &str) -> Option<Arc<dyn Journal>> {
        Some(Arc::new(self.clone()))
    }

    fn approves(&self, _: &str, change: &SettingsChange) -> bool {
        self.with(|notes| notes.proposed.push(change.clone()));
        self.with(|notes| notes.approves)
    }

    fn made(&self, _: &str, files: Vec<PathBuf>) {
        self.with(|notes| notes.made.extend(files));
    }

    fn permits(&self, _: &str, write: &Write) -> bool {
        self.with(|notes| notes.asked.push(write.clone()));
        self.wait(|notes| notes.answer.is_some());
        self.with(|notes| notes.answer.unwrap())
    }
}

pub struct Scene {
    pub sandbox: Sandbox,
    pub core: Core,
    pub setup: Setup,
    _root: TempDir,
}

#[derive(Debug)]
pub struct Ran {
    pub succeeded: bool,
    pub output: String,
    pub obstacles: Vec<Obstacle>,
}

/// Whether bubblewrap works here. It does not ask the product, whose faults must fail the tests.
fn can_confine() -> bool {
    let options = "--unshare-user --unshare-pid --dev-bind / / --proc /proc true";
    let tried = Command::new("bwrap").args(options.split(' ')).output();
    tried.is_ok_and(|tried| tried.status.success())
}

fn shell(program: impl AsRef<Path>, folder: &Path, environment: &Environment) -> Command {
    let mut command = Command::new(program.as_ref());
    command.env_clear().envs(environment).current_dir(folder);
    command.stdin(Stdio::null());
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

fn outside(folder: &Path, environment: &Environment, script: &str) -> String {
    let mut shell = shell("sh", folder, environment);
    let ran = shell.args(["-ec", script]).output().unwrap();
    let errors = String::from_utf8_lossy(&ran.stderr);
    assert!(ran.status.success(), "{script}: {errors}");
    String::from_utf8_lossy(&ran.stdout).trim_end().to_owned()
}

impl Scene {
    /// The user runs `script` in the project first. `None` where nothing can be confined.
    pub fn new(script: &str) -> Option<Self> {
        Self::with(&[], script)
    }

    pub fn with(variables: &[(&str, &str)], script: &str) -> Option<Self> {
        if !can_confine() {
            eprintln!("skipped: bubblewrap is absent, or cannot make namespaces here");
            return None;
        }
        let root = tempfile::tempdir().unwrap();
        let home = fs::canonicalize(root.path()).unwrap().join("home");
        let project = home.join("project");
        fs::create_dir_all(&project).unwrap();
        let usual = [
            ("HOME", home.to_str().unwrap()),
            ("PATH", "/usr/bin:/bin"),
            ("SHELL", "/bin/sh"),
            ("GIT_EDITOR", "true"),
        ];
        let environment: Environment = (usual.iter().chain(variables))
            .map(|(name, value)| ((*name).to_owned(), (*value).to_owned()))
            .collect();
        outside(&project, &environment, script);
        let places = Places::from_environment(&environment).unwrap();
        let setup = Setup {
            project: Project::open(&project, places).unwrap(),
            environment,
            launcher: env!("CARGO_BIN_EXE_test_launcher").into(),
        };
        let core = Core::default();
        Some(Self {
            sandbox: Sandbox::start(&setup, Arc::new(core.clone())).unwrap(),
            core,
            setup,
            _root: root,
        })
    }

    /// In the project, or under `~/`.
    pub fn path(&self, name: &str) -> PathBuf {
        let project = &self.setup.project;
        project.places.resolve(name, &project.root)
    }

    /// Runs a script as the user, and gives what it prints.
    pub fn user(&self, script: &str) -> String {
        outside(&self.setup.project.root, &self.setup.environment, script)
    }

    /// Starts a command that may write the project.
    pub fn start(&self, command: &str) -> Child {
        self.launch(command, Terms::default())
    }

    pub fn launch(&self, command: &str, terms: Terms) -> Child {
        let terms = Terms {
            writes_project: true,
            holds_edits: self.core.with(|notes| notes.holds),
            ..terms
        };
        self.order(command, Some(terms))
    }

    /// Runs a command that the guard has found to be plain git.
    pub fn git(&self, command: &str) -> Ran {
        let terms = Terms {
            git: GitUse::Writes,
            ..Terms::default()
        };
        self.finish(self.launch(command, terms))
    }

    /// Without terms it runs outside, as one that needs the user's sign-in.
    pub fn order(&self, command: &str, terms: Option<Terms>) -> Child {
        let script = self.sandbox.issue(Order {
            call: CALL.to_owned(),
            command: command.to_owned(),
            terms,
        });
        self.sandbox.confine_hooks(CALL);
        let (launcher, role) = (
            self.setup.launcher.to_str().unwrap(),
            self.sandbox.argument(),
        );
        let mut launcher = shell(launcher, &self.setup.project.root, &self.setup.environment);
        launcher.arg(role).arg(script.unwrap()).spawn().unwrap()
    }

    pub fn finish(&self, launcher: Child) -> Ran {
        let ran = launcher.wait_with_output().unwrap();
        let output = String::from_utf8_lossy(&[ran.stdout, ran.stderr].concat()).into_owned();
        let succeeded = ran.status.success();
        let Report::Inside(obstacles) = self.sandbox.report(CALL, &output, !succeeded) else {
            panic!("it did not run inside: {output}");
        };
        Ran {
            succeeded,
            output,
            obstacles,
        }
    }

    pub fn run(&self, command: &str) -> Ran {
        self.finish(self.start(command))
    }

    /// What the journal has been told of the project since the last look.
    pub fn heard(&self) -> Vec<(Act, String)> {
        let writes = self.core.with(|notes| std::mem::take(&mut notes.writes));
        let shown = |(write, _): (Write, _)| {
            let name = write.path.strip_prefix(&self.setup.project.root).ok()?;
            Some((write.act, name.to_string_lossy().into_owned()))
        };
        writes.into_iter().filter_map(shown).collect()
    }
}
