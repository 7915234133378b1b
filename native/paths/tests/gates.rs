#![cfg(test)]

use std::{
    fs,
    path::{Path, PathBuf},
};

use countersign_paths::{Places, Project, ProjectError, canonical, normalize};
use tempfile::TempDir;

/// Holds `home/project` and `outside`.
struct Tree {
    _folder: TempDir,
    root: PathBuf,
}

impl Tree {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let tree = Self {
            root: canonical(folder.path()).unwrap(),
            _folder: folder,
        };
        tree.write("home/project/a.txt", "");
        tree.write("outside/deep/b.txt", "");
        tree
    }

    fn at(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.at(name).parent().unwrap()).unwrap();
        fs::write(self.at(name), text).unwrap();
    }

    #[cfg(unix)]
    fn link(&self, name: &str, target: &str) {
        std::os::unix::fs::symlink(target, self.at(name)).unwrap();
    }

    fn open(&self, name: &str) -> Result<Project, ProjectError> {
        let environment = ["HOME", "USERPROFILE"]
            .map(|name| (name.to_owned(), self.at("home").display().to_string()));
        Project::open(
            &self.at(name),
            Places::from_environment(&environment.into()).unwrap(),
        )
    }

    /// The files by which `git worktree add` ties `tree` to the project.
    fn add_worktree(&self, tree: &str) {
        let private = "home/project/.git/worktrees/w";
        self.write(&format!("{private}/commondir"), "../..\n");
        self.write(
            &format!("{private}/gitdir"),
            &format!("{}/.git\n", self.at(tree).display()),
        );
        self.write(
            &format!("{tree}/.git"),
            &format!("gitdir: {}\n", self.at(private).display()),
        );
    }
}

#[test]
fn normalizing_reads_only_the_text() {
    for (written, normal) in [
        ("/a/./b/../c", "/a/c"),
        ("/../a", "/a"),
        ("a/../../b", "../b"),
        ("../../a", "../../a"),
    ] {
        assert_eq!(normalize(Path::new(written)), Path::new(normal));
    }
}

#[cfg(unix)]
#[test]
fn a_canonical_path_is_where_a_write_would_land() {
    let tree = Tree::new();
    tree.link("home/project/out", "../../outside/deep");
    tree.link("home/project/dangling", "out/new/c.txt");
    tree.link(
        "home/project/absolute",
        tree.at("outside/none").to_str().unwrap(),
    );
    let cases = [
        ("new/folder/c.txt", "home/project/new/folder/c.txt"),
        ("out/b.txt", "outside/deep/b.txt"),
        ("out/../c.txt", "outside/c.txt"),
        ("new/../out/c.txt", "outside/deep/c.txt"),
        ("dangling", "outside/deep/new/c.txt"),
        ("absolute/c.txt", "outside/none/c.txt"),
    ];
    for (written, real) in cases {
        assert_eq!(
            canonical(&tree.at("home/project").join(written)).unwrap(),
            tree.at(real),
            "{written}"
        );
    }
}

#[cfg(unix)]
#[test]
fn a_loop_of_links_passes_no_gate() {
    let tree = Tree::new();
    tree.link("home/project/one", "two");
    tree.link("home/project/two", "one");
    let project = tree.open("home/project").unwrap();
    assert!(matches!(
        project.write_gate(Path::new("one/a")),
        Err(countersign_paths::GateError::Unresolved { .. })
    ));
    assert!(matches!(
        project.open_gate(Path::new("one")),
        Err(countersign_paths::GateError::Unresolved { .. })
    ));
}

#[cfg(unix)]
#[test]
fn the_write_gate_is_the_project_and_the_open_gate_adds_the_home() {
    let tree = Tree::new();
    tree.link("home/project/out", "../../outside");
    tree.link("outside/in", "../home/project");
    let project = tree.open("home/project").unwrap();
    let cases = [
        ("a.txt", true, true),
        ("new/c.txt", true, true),
        ("out/in/a.txt", true, true),
        ("../notes.md", false, true),
        ("../project2/a.txt", false, true),
        ("../../home2/a.txt", false, false),
        ("out/deep/b.txt", false, false),
        ("out/new.txt", false, false),
    ];
    for (written, writes, opens) in cases {
        let path = Path::new(written);
        assert_eq!(
            (
                project.write_gate(path).is_ok(),
                project.open_gate(path).is_ok()
            ),
            (writes, opens),
            "{written}"
        );
    }
}

#[test]
fn a_project_is_a_folder_that_does_not_hold_the_home() {
    let tree = Tree::new();
    #[cfg(unix)]
    tree.link("outside/home", "../home");
    let linked = cfg!(unix).then_some("outside/home");
    for name in ["home", ""].into_iter().chain(linked) {
        assert!(
            matches!(tree.open(name), Err(ProjectError::HoldsHome(_))),
            "{name}"
        );
    }
    assert!(matches!(
        tree.open("home/project/a.txt"),
        Err(ProjectError::NotDirectory(_))
    ));
    assert!(matches!(
        tree.open("home/none"),
        Err(ProjectError::Unreadable { .. })
    ));
}

#[test]
fn worktrees_share_a_key_and_a_write_gate() {
    let tree = Tree::new();
    tree.add_worktree("outside/tree");
    let (main, linked) = (
        tree.open("home/project").unwrap(),
        tree.open("outside/tree").unwrap(),
    );
    assert_eq!(main.key, linked.key);
    assert!(main.write_gate(&tree.at("outside/tree/a")).is_ok());
    assert!(linked.write_gate(&tree.at("home/project/a")).is_ok());
}

#[test]
fn a_worktree_counts_only_if_both_sides_say_so() {
    let tree = Tree::new();
    tree.add_worktree("outside/tree");
    fs::copy(tree.at("outside/tree/.git"), tree.at("outside/deep/.git")).unwrap();
    let project = tree.open("home/project").unwrap();
    assert_ne!(tree.open("outside/deep").unwrap().key, project.key);

    fs::remove_file(tree.at("outside/tree/.git")).unwrap();
    assert!(project.write_gate(&tree.at("outside/tree/a")).is_err());
}

#[cfg(windows)]
#[test]
fn the_gates_hold_in_any_case_and_for_what_does_not_exist_yet() {
    let tree = Tree::new();
    let project = tree.open("home/project").unwrap();
    for (written, real) in [
        (r"..\PROJECT\A.TXT", Some("a.txt")),
        (r"..\PROJECT\new\c.txt", Some(r"new\c.txt")),
        (r"..\project2\a.txt", None),
        (r"\a.txt", None),
    ] {
        let gated = project.write_gate(Path::new(written)).ok();
        assert_eq!(gated, real.map(|name| project.root.join(name)), "{written}");
    }
}

#[test]
fn only_windows_ignores_the_case_of_a_variables_name() {
    let environment = [("SystemRoot".to_owned(), "a".to_owned())].into();
    let found = |name| countersign_paths::variable(&environment, name).is_some();
    assert!(found("SystemRoot"));
    assert_eq!(found("SYSTEMROOT"), cfg!(windows));
}
