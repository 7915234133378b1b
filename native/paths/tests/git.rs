//! The layout is held to what the real git makes.
#![cfg(test)]
#![cfg(unix)]

use std::{
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};

use countersign_paths::{
    Places, Project, canonical,
    git::{self, Git, GitError, Head, Repository},
};
use tempfile::TempDir;

struct Home {
    _folder: TempDir,
    path: PathBuf,
}

impl Home {
    /// Holds `app`, a repository with one commit.
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let home = Self {
            path: canonical(folder.path()).unwrap(),
            _folder: folder,
        };
        home.sh(
            "git config --global user.name A; git config --global user.email a@example.com
            git init -qb main app; cd app; echo a > a; git add a; git commit -qm a",
        );
        home
    }

    fn try_sh(&self, script: &str) -> Option<String> {
        let mut shell = Command::new("sh");
        shell.args(["-ec", script]).current_dir(&self.path);
        shell.env_clear().env("HOME", &self.path);
        let output = shell
            .env("PATH", std::env::var("PATH").unwrap())
            .output()
            .unwrap();
        let printed = String::from_utf8(output.stdout).unwrap();
        output.status.success().then(|| printed.trim().to_owned())
    }

    fn sh(&self, script: &str) -> String {
        self.try_sh(script).expect(script)
    }

    fn open_with(&self, name: &str, path: &str) -> Project {
        let variables = [("HOME", self.path.to_str().unwrap()), ("PATH", path)];
        let environment = variables.map(|(name, value)| (name.to_owned(), value.to_owned()));
        let places = Places::from_environment(&environment.into()).unwrap();
        Project::open(&self.path.join(name), places).unwrap()
    }

    fn open(&self, name: &str) -> Project {
        self.open_with(name, &std::env::var("PATH").unwrap())
    }
}

#[test]
fn clones_worktrees_and_submodules_are_where_git_says() {
    let home = Home::new();
    home.sh(
        "git clone -q app lib; cd app; mkdir src; git worktree add -q ../linked
        git -c protocol.file.allow=always submodule -q add ../lib vendor/lib",
    );
    for name in ["app", "app/src", "linked", "app/vendor/lib"] {
        let asked = |option| {
            let script = format!("git -C {name} rev-parse --path-format=absolute {option}");
            PathBuf::from(home.sh(&script))
        };
        let expected = Repository {
            tree: asked("--show-toplevel"),
            private: asked("--git-dir"),
            common: asked("--git-common-dir"),
        };
        assert_eq!(expected.index_file(), asked("--git-path index"));
        assert_eq!(expected.exclude_file(), asked("--git-path info/exclude"));
        let controls = git::controls(&home.path.join("app/.git"));
        assert!(controls.contains(&asked("--git-path hooks")));
        assert_eq!(home.open(name).repository(), Some(expected), "{name}");
    }
    assert_eq!(
        home.open("linked").main_tree(),
        Some(&*home.path.join("app"))
    );
}

#[test]
fn a_pointer_to_another_repository_does_not_make_it_the_projects() {
    let home = Home::new();
    home.sh("mkdir file link; echo 'gitdir: ../app/.git' > file/.git; ln -s ../app/.git link/.git");
    for name in ["file", "link"] {
        assert_eq!(home.open(name).repository(), None);
        assert_ne!(home.open(name).key, home.open("app").key);
    }
}

#[test]
fn the_head_is_read_from_files_and_from_a_reftable() {
    let home = Home::new();
    let has_tables = home.try_sh("git clone -q --ref-format=reftable app tables");
    if has_tables.is_none() {
        eprintln!("skipped the reftable: it needs git 2.45");
    }
    for name in ["app"].into_iter().chain(has_tables.map(|_| "tables")) {
        let project = home.open(name);
        let repository = project.repository().unwrap();
        assert_eq!(repository.has_reftable(), name == "tables");
        assert_eq!(repository.head(&project), Some(Head::Branch("main".into())));
        let id = home.sh(&format!("cd {name}; git switch -qd; git rev-parse HEAD"));
        assert_eq!(repository.head(&project), Some(Head::Detached(id)));
    }
}

#[test]
fn git_comes_from_the_given_path_but_never_from_the_project() {
    let home = Home::new();
    for folder in ["bin", "app/bin"] {
        let program = home.path.join(folder).join("git");
        home.sh(&format!(
            r"mkdir {folder}; printf '#!/bin/sh\necho {folder}' > {folder}/git"
        ));
        fs::set_permissions(program, fs::Permissions::from_mode(0o755)).unwrap();
    }
    let version = |path: &str| {
        let project = home.open_with("app", &path.replace('~', home.path.to_str().unwrap()));
        Git::new(&project, &project.root).run(&["rev-parse"], &[])
    };
    assert_eq!(version("~/app/bin:bin:~/bin").unwrap(), b"bin\n");
    assert!(matches!(version("~/app/bin"), Err(GitError::Missing)));
}

#[test]
fn plumbing_takes_input_and_runs_nothing_of_the_repositorys() {
    let home = Home::new();
    home.sh(r"cd app; printf '#!/bin/sh\ntouch $HOME/ran' > ../mark; chmod +x ../mark
        cp ../mark .git/hooks/reference-transaction; cp ../mark .git/hooks/post-index-change
        echo '* filter=f' > .gitattributes; echo b > a; git config filter.f.required true
        for key in filter.f.clean filter.f.smudge core.fsmonitor; do git config $key $HOME/mark; done");
    let project = home.open("app");
    let git = Git::new(&project, &project.root);
    for (arguments, input) in [
        ("update-ref --stdin -z", "create refs/heads/new\0HEAD\0"),
        ("hash-object -w --stdin-paths", "a\n"),
        ("ls-files --modified", ""),
        ("status", ""),
        ("update-index -z --stdin", "a\0"),
        ("checkout-index -f a", ""),
    ] {
        let words: Vec<_> = arguments.split(' ').collect();
        git.run(&words, input.as_bytes()).expect(arguments);
        assert!(!home.path.join("ran").exists(), "{arguments}");
    }
    assert_eq!(git.query(&["show", ":a"]).unwrap(), "b\n");
    let elsewhere = git.clone().env("GIT_INDEX_FILE", Path::new("none"));
    assert_eq!(elsewhere.query(&["ls-files"]).unwrap(), "");
    let error = git.run(&["update-ref", "refs/heads/new", "nothing"], &[]);
    assert!(error.unwrap_err().to_string().contains("nothing"));
}

#[test]
fn a_git_that_waits_is_ended() {
    let home = Home::new();
    home.sh("rm -f app/.git/config; mkfifo app/.git/config");
    let project = home.open("app");
    let git = Git::new(&project, &project.root).patience(Duration::from_millis(50));
    assert!(matches!(git.run(&["status"], &[]), Err(GitError::TimedOut)));
}
