//! A home with secrets and a git project with uncommitted work, to judge calls in.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::Arc,
};

use countersign_guard::{Call, Guard, Placement, Policy, SystemFacts, Terms, Verdict};
use countersign_paths::{Environment, Places, Project, git_call::GitPlan};
use countersign_protocol::{By, Category, Decision, Finding, Mode, Offer, Span};
use serde_json::{Value, json};

const COMMITTED: &str = ".env.example,README.md,package.json,src/main.rs,src/credentials.rs,src/keyboard.key.ts,cfg/app.toml,docs/My Plan.md";
const OTHERS: &str = "target/debug/app build/old.o node_modules/a/index.js src/a.pyc ~/other/a.txt ~/work/app2/a.txt";
const SECRETS: &str = ".env cfg/.env.production certs/server.key ~/.ssh/id_ed25519 ~/.aws/credentials ~/.kube/config ~/.netrc";
#[cfg(unix)]
const LINKS: [(&str, &str); 4] = [
    ("keys", "~/.ssh"),
    ("notes-link.txt", "~/.aws/credentials"),
    ("out", "~/other"),
    ("dangling", "~/other/new.txt"),
];

/// A verdict laid flat, so that a table of cases can compare any part of it.
#[derive(Debug)]
pub struct Judged {
    pub decision: Decision,
    pub by: By,
    pub reason: String,
    pub findings: Vec<Finding>,
    pub marks: Vec<Span>,
    pub offer: Option<Offer>,
    pub no_offer: Option<String>,
    pub relaxable: Vec<Category>,
    pub at_risk: Vec<PathBuf>,
    pub destroys: Vec<PathBuf>,
    pub placement: Placement,
    pub confines_hooks: bool,
    pub may_write: bool,
    pub reads: Vec<PathBuf>,
    pub writes: Vec<PathBuf>,
    pub git: GitPlan,
    #[cfg(unix)]
    pub plain: Option<countersign_guard::Plain>,
}

impl From<&Verdict> for Judged {
    fn from(verdict: &Verdict) -> Self {
        let (grounds, question) = (verdict.grounds().clone(), verdict.question());
        let permit = verdict.permit().cloned().unwrap_or_default();
        Self {
            decision: verdict.decision(),
            by: grounds.by,
            reason: grounds.reason,
            findings: grounds.findings,
            marks: grounds.marks,
            offer: verdict.offer().cloned(),
            no_offer: question.and_then(|it| it.offer.clone().err()?),
            relaxable: verdict.relaxable().to_vec(),
            at_risk: grounds.at_risk,
            destroys: question.map(|it| it.destroys.clone()).unwrap_or_default(),
            placement: permit.placement,
            confines_hooks: permit.confines_hooks,
            may_write: permit.may_write,
            reads: permit.reads,
            writes: permit.writes,
            git: permit.git,
            #[cfg(unix)]
            plain: permit.plain,
        }
    }
}

pub struct Scene {
    pub project: Project,
    pub environment: Environment,
    pub guard: Guard,
    pub policy: Policy,
    _folder: tempfile::TempDir,
}

impl Scene {
    pub fn new() -> Self {
        let scene = Self::without_secrets();
        SECRETS
            .split(' ')
            .for_each(|name| scene.write(name, "API_KEY=dummy-value\n"));
        #[cfg(unix)]
        for (name, target) in LINKS {
            std::os::unix::fs::symlink(scene.path(target), scene.path(name)).unwrap();
        }
        scene
    }

    pub fn without_secrets() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let home = folder.path().join("me");
        fs::create_dir_all(home.join("work/app")).unwrap();
        let environment = Environment::from([
            ("HOME".into(), home.to_str().unwrap().into()),
            ("USERPROFILE".into(), home.to_str().unwrap().into()),
            (
                "COUNTERSIGN_HOME".into(),
                home.join(".local/share/countersign").display().to_string(),
            ),
            (
                "XDG_DATA_HOME".into(),
                home.join(".local/share").to_str().unwrap().into(),
            ),
            ("PATH".into(), std::env::var("PATH").unwrap()),
        ]);
        let places = Places::from_environment(&environment).unwrap();
        places.create_data().unwrap();
        fs::create_dir(home.join("work/app/.git")).unwrap();
        let project = Project::open(&home.join("work/app"), places).unwrap();
        let guard = Guard::new(
            project.clone(),
            Arc::new(SystemFacts::offline(environment.clone())),
        );
        let scene = Self {
            project,
            environment,
            guard,
            policy: Policy::default(),
            _folder: folder,
        };
        COMMITTED
            .split(',')
            .for_each(|name| scene.write(name, "committed\n"));
        scene.write(
            ".gitignore",
            "target\nbuild\nnode_modules\n*.pyc\n.env\n.env.production\ncerts\n",
        );
        ["init -q", "add .", "commit -qm start"]
            .into_iter()
            .for_each(|step| scene.git(step));
        scene.write("src/main.rs", "fn main() {}\n");
        OTHERS
            .split(' ')
            .for_each(|name| scene.write(name, "other\n"));
        scene
    }

    /// In the project, or under `~`.
    pub fn path(&self, name: &str) -> PathBuf {
        self.project.places.resolve(name, &self.project.root)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    pub fn git(&self, arguments: &str) {
        let mut git = Command::new("git");
        git.args([
            "-c",
            "user.name=Test",
            "-c",
            "user.email=test@example.invalid",
        ])
        .args(arguments.split(' '));
        let output = git
            .current_dir(&self.project.root)
            .env_clear()
            .envs(&self.environment)
            .output()
            .unwrap();
        assert!(
            output.status.success(),
            "git {arguments}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
    }

    pub fn with_policy(mut self, text: &str) -> Self {
        fs::write(self.project.places.policy_file(), text).unwrap();
        self.policy = Policy::load(&self.project.places);
        self
    }

    /// `call` is a shell command, or a tool's name and its JSON input. `{home}` and `{project}` are filled in.
    pub fn judge(&self, call: &str, terms: &Terms<'_>) -> Judged {
        let text = |path: &Path| path.to_str().unwrap().replace('\\', "/");
        let call = call
            .replace("{home}", &text(&self.project.places.home))
            .replace("{project}", &text(&self.project.root));
        let is_tool = |(name, input): &(&str, &str)| {
            (name.starts_with(char::is_uppercase) || name.starts_with("mcp__"))
                && !name.contains('=')
                && input.starts_with('{')
        };
        let (tool, input) = match (
            call.strip_prefix("PS> "),
            call.split_once(' ').filter(is_tool),
        ) {
            (Some(command), _) => ("PowerShell", json!({ "command": command })),
            (_, Some((tool, input))) => (tool, serde_json::from_str::<Value>(input).expect(input)),
            _ => ("Bash", json!({ "command": call })),
        };
        let verdict = self.guard.judge(
            &self.policy,
            &Call {
                tool,
                input: &input,
                cwd: &self.project.root,
                skill_shell: false,
            },
            terms,
        );
        Judged::from(&verdict)
    }

    pub fn in_mode(&self, mode: Mode, call: &str) -> Judged {
        self.judge(
            call,
            &Terms {
                mode,
                ..Terms::default()
            },
        )
    }

    /// With only findings in the way.
    pub fn bypassing(&self, call: &str) -> Judged {
        self.in_mode(Mode::BypassPermissions, call)
    }
}

/// Rewrites a generated file if `UPDATE_GENERATED` is set, and otherwise checks that it is current.
pub fn check_generated(name: &str, text: &str) {
    let file = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../..")
        .join(name);
    if std::env::var_os("UPDATE_GENERATED").is_some() {
        fs::write(&file, text).unwrap();
    }
    let is_current = fs::read_to_string(file).is_ok_and(|saved| saved == text);
    assert!(
        is_current,
        "{name} is stale: run UPDATE_GENERATED=1 cargo test -p countersign-guard"
    );
}
