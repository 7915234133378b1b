//! Whatever a sequence of calls does to a tree, undoing them brings back each earlier tree.

use std::{
    fs::{self, Permissions},
    io,
    os::unix::fs::{PermissionsExt, symlink},
    path::Path,
};

use proptest::{
    collection::vec,
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed},
};

use crate::scene::{Scene, of_change};

#[derive(Clone, Debug)]
enum Action {
    Write(String, Vec<u8>),
    Append(String, Vec<u8>),
    Remove(String),
    Folder(String),
    Link(String, String),
    Rename(String, String),
    Chmod(String, u32),
}

#[derive(Clone, Debug)]
enum Call {
    Command(Vec<Action>),
    FileTool(String, Vec<u8>),
}

/// Few names, so that actions meet: files turn into folders and links, and back.
fn path() -> impl Strategy<Value = String> {
    vec(select(&["a", "b", "c d"][..]), 1..=3).prop_map(|names| names.join("/"))
}

fn content() -> impl Strategy<Value = Vec<u8>> {
    let pieces: &[&[u8]] = &[
        b"one\n",
        b"two\r\n",
        b"x",
        b"\xe9",
        b"\0",
        b"\xef\xbb\xbf",
        b"\xff\xfe",
    ];
    vec(select(pieces), 0..5).prop_map(|pieces| pieces.concat())
}

fn action() -> impl Strategy<Value = Action> {
    prop_oneof![
        3 => (path(), content()).prop_map(|(path, content)| Action::Write(path, content)),
        1 => (path(), content()).prop_map(|(path, content)| Action::Append(path, content)),
        2 => path().prop_map(Action::Remove),
        1 => path().prop_map(Action::Folder),
        1 => (path(), path()).prop_map(|(path, target)| Action::Link(path, target)),
        2 => (path(), path()).prop_map(|(from, to)| Action::Rename(from, to)),
        1 => (path(), select(&[0o700, 0o755, 0o1777][..])).prop_map(|(path, mode)| Action::Chmod(path, mode)),
    ]
}

fn call() -> impl Strategy<Value = Call> {
    prop_oneof![
        3 => vec(action(), 1..6).prop_map(Call::Command),
        1 => (path(), content()).prop_map(|(path, content)| Call::FileTool(path, content)),
    ]
}

fn with_folders(path: &Path, then: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
    fs::create_dir_all(path.parent().unwrap()).and_then(|()| then(path))
}

/// An action may fail, as a command may.
fn perform(root: &Path, action: &Action) {
    let _ = match action {
        Action::Write(path, content) => {
            with_folders(&root.join(path), |path| fs::write(path, content))
        }
        Action::Append(path, more) => fs::read(root.join(path))
            .and_then(|old| fs::write(root.join(path), [old, more.clone()].concat())),
        Action::Remove(path) => {
            fs::remove_file(root.join(path)).or_else(|_| fs::remove_dir_all(root.join(path)))
        }
        Action::Folder(path) => fs::create_dir_all(root.join(path)),
        Action::Link(path, target) => with_folders(&root.join(path), |path| symlink(target, path)),
        Action::Rename(from, to) => fs::rename(root.join(from), root.join(to)),
        Action::Chmod(path, mode) => {
            fs::set_permissions(root.join(path), Permissions::from_mode(*mode))
        }
    };
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() })]

    #[test]
    fn undo_restores_every_earlier_tree(start in vec(action(), 0..12), calls in vec(call(), 1..6), at_once: bool) {
        let scene = Scene::new("");
        let root = &scene.project.root;
        start.iter().for_each(|action| perform(root, action));
        let mut history = Vec::new();
        for call in &calls {
            let before = scene.snapshot();
            let (bracket, actions) = match call.clone() {
                Call::Command(actions) => (scene.begin(""), actions),
                Call::FileTool(path, content) => {
                    (scene.checkpoints.before_write(&root.join(&path)), vec![Action::Write(path, content)])
                }
            };
            // A file tool cannot write through a loop of links either.
            let Ok(bracket) = bracket else { continue };
            actions.iter().for_each(|action| perform(root, action));
            let change = scene.finish(bracket);
            prop_assert_eq!(change.is_some(), scene.snapshot() != before);
            history.extend(change.is_some().then(|| (of_change(&change), before)));
        }
        if at_once && !history.is_empty() {
            history = vec![(scene.whole_turn(), history.swap_remove(0).1)];
        }
        for (undo, before) in history.into_iter().rev() {
            scene.checkpoints.undo(&undo).unwrap();
            prop_assert_eq!(scene.snapshot(), before);
        }
    }
}
