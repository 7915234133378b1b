//! The names that may be looked up before anyone is asked about them.
//!
//! A look-up carries its name out, so a name that a command has made up waits for its card. One that
//! was written down before the conversation carries nothing, and its card can say where it leads.

use std::{
    collections::{BTreeSet, HashMap},
    fs,
    net::IpAddr,
    sync::Mutex,
    time::Duration,
};

use countersign_paths::{Project, git::Git};

use crate::{Reach, layout::is_public_registry, locked};

const PATIENCE: Duration = Duration::from_secs(2);
const MOST_REMEMBERED: usize = 1024;
/// No stranger's name server answers for these.
const LOCAL_ENDS: [&str; 5] = [".internal", ".local", ".lan", ".corp", ".home.arpa"];
/// Where a project names its registries.
const BUILD_FILES: &str =
    "*.npmrc *.yarnrc* *pom.xml *.gradle *.gradle.kts *.properties *.toml *requirements*.txt";

pub struct Names {
    project: Project,
    /// The project's, as the conversation began.
    commit: Option<String>,
    /// Those in the settings of the user's tools.
    users: BTreeSet<String>,
    /// A name keeps its first address, or an answer about it could be turned to another.
    found: Mutex<HashMap<String, Option<(IpAddr, Reach)>>>,
}

impl Names {
    pub fn new(project: &Project, users: BTreeSet<String>) -> Self {
        let git = Git::new(project, &project.root).patience(PATIENCE);
        let commit = git.query(&["rev-parse", "--verify", "--quiet", "HEAD"]);
        Self {
            project: project.clone(),
            commit: commit.map(|commit| commit.trim().to_owned()),
            users,
            found: Mutex::default(),
        }
    }

    /// Whether other projects will want this host too.
    pub fn is_registry(&self, host: &str) -> bool {
        is_public_registry(host) || self.users.contains(host)
    }

    /// The address in the user's machine or network that a known name leads to, by `look_up`.
    pub fn inner_address(
        &self,
        host: &str,
        look_up: impl FnOnce() -> Option<(IpAddr, Reach)>,
    ) -> Option<(IpAddr, Reach)> {
        if let Some(found) = locked(&self.found).get(host) {
            return *found;
        }
        let found = match () {
            () if is_public_registry(host) => None,
            () if self.is_users(host) => look_up(),
            // The project is not trusted to name the user's own machine.
            () if self.is_committed(host) => look_up().filter(|(_, to)| *to == Reach::Private),
            () => None,
        };
        let mut known = locked(&self.found);
        (known.len() < MOST_REMEMBERED).then(|| *known.entry(host.to_owned()).or_insert(found))?
    }

    fn is_users(&self, host: &str) -> bool {
        let listed = fs::read_to_string("/etc/hosts").unwrap_or_default();
        let mut lines = listed.lines().filter_map(|line| line.split('#').next());
        self.users.contains(host)
            || !host.contains('.')
            || LOCAL_ENDS.iter().any(|end| host.ends_with(end))
            || lines.any(|line| line.split_whitespace().any(|name| name == host))
    }

    fn is_committed(&self, host: &str) -> bool {
        let Some(commit) = &self.commit else {
            return false;
        };
        let address = format!("//{host}");
        let search = ["grep", "-qiwF", "-e", &address, commit, "--"].into_iter();
        let git = Git::new(&self.project, &self.project.root).patience(PATIENCE);
        let words = Vec::from_iter(search.chain(BUILD_FILES.split(' ')));
        git.query(&words).is_some()
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;
    use crate::layout::scene::Scene;

    #[test]
    fn only_a_name_from_before_the_conversation_is_looked_up_unasked() {
        let scene = Scene::new(&[]);
        let commit = |text: &str| {
            scene.write("app/pom.xml", text);
            let script = "git init -q; git add -A; git -c user.name=A -c user.email=a commit -qm A";
            let mut shell = Command::new("sh");
            shell.args(["-ec", script]).current_dir(scene.path(""));
            assert!(
                shell
                    .envs(&scene.setup.environment)
                    .status()
                    .unwrap()
                    .success()
            );
        };
        commit("<url>https://nexus.a.example/</url><url>https://near.a.example/</url>");
        let names = Names::new(&scene.setup.project, ["mine.example".to_owned()].into());
        commit("<url>https://later.example/</url>");
        let address = IpAddr::from([10, 0, 0, 1]);
        let leads = |host, reach| names.inner_address(host, || Some((address, reach)));
        for (host, reach, expected) in [
            ("mine.example", Reach::Loopback, true),
            ("nexus.corp", Reach::Private, true),
            ("nexus.a.example", Reach::Private, true),
            ("near.a.example", Reach::Loopback, false),
        ] {
            assert_eq!(leads(host, reach).is_some(), expected, "{host}");
        }
        for host in ["later.example", "data.nexus.a.example", "a.example"] {
            assert_eq!(names.inner_address(host, || unreachable!("{host}")), None);
        }
        let first = Some((address, Reach::Private));
        assert_eq!(leads("nexus.corp", Reach::Loopback), first);
    }
}
