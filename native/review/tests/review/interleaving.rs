//! Commands, background writers, a second conversation, the user, full disks, undos and redos, in any order.

use std::{collections::BTreeMap, fs, path::PathBuf};

use countersign_protocol::{Redo, Undo};
use countersign_review::{Bracket, Retention, Selection};
use fastrand::Rng;

use crate::scene::{Full, Scene, Snapshot};

const SEEDS: u64 = 16;
const STEPS: usize = 70;
/// Everybody writes these. Each also has a folder of their own.
const SHARED: [&str; 5] = ["a", "b", "d/a", "d/b", "data/rows"];

struct Conversation {
    scene: Scene,
    name: &'static str,
    command: Option<Bracket>,
    background: Option<Bracket>,
    turns: Vec<u64>,
}

struct World {
    conversations: [Conversation; 2],
    random: Rng,
    writes: usize,
    changes: Vec<u64>,
    /// By undo and path, the content that it replaced.
    replaced: BTreeMap<(u64, PathBuf), Vec<u8>>,
    done: BTreeMap<&'static str, usize>,
}

impl World {
    fn new(seed: u64) -> Self {
        let first =
            Scene::new("echo data > .gitignore; mkdir d data; seq 40 | tee a b d/a > data/rows");
        let second = Scene::at(&first.project.places.home);
        let conversation = |scene: Scene, name| Conversation {
            turns: vec![scene.turn],
            scene,
            name,
            command: None,
            background: None,
        };
        Self {
            // The first owns the scratch folder, and so is dropped last.
            conversations: [conversation(second, "second"), conversation(first, "first")],
            random: Rng::with_seed(seed),
            writes: 0,
            changes: Vec::new(),
            replaced: BTreeMap::new(),
            done: BTreeMap::new(),
        }
    }

    fn view(&self) -> &Scene {
        &self.conversations[0].scene
    }

    fn name(&mut self, owner: &str) -> String {
        match self.random.bool() {
            true => format!("{owner}/{}", self.random.u8(..2)),
            false => self.random.choice(SHARED).unwrap().to_owned(),
        }
    }

    /// No two writes leave the same content.
    fn write(&mut self, name: &str) {
        self.writes += 1;
        let path = self.view().path(name);
        let text = fs::read_to_string(&path).unwrap_or_default();
        let mut lines: Vec<_> = text.lines().map(str::to_owned).collect();
        lines.insert(
            self.random.usize(..=lines.len()),
            format!("write {}", self.writes),
        );
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, lines.join("\n") + "\n").unwrap();
    }

    fn disturb(&mut self, owner: &str) {
        let (name, other) = (self.name(owner), self.name(owner));
        let [path, other] = [&name, &other].map(|name| self.view().path(name));
        match self.random.u8(..8) {
            0 => drop(fs::remove_file(path)),
            1 => drop(fs::rename(path, other)),
            2 => drop(fs::remove_dir_all(self.view().path("d"))),
            _ => self.write(&name),
        }
    }

    fn finish(&mut self, who: usize, bracket: Bracket) {
        let scene = &self.conversations[who].scene;
        let change = scene.checkpoints.finish(bracket, scene.origin());
        let changes = change
            .ok()
            .flatten()
            .into_iter()
            .chain(scene.checkpoints.take_unseen());
        self.changes.extend(changes.map(|change| change.id));
    }

    fn step(&mut self) {
        let who = self.random.usize(..2);
        let is_quiet = self.conversations.iter().all(|one| one.command.is_none());
        let Conversation {
            scene,
            name,
            command,
            background,
            turns,
        } = &mut self.conversations[who];
        let name = *name;
        match self.random.u8(..20) {
            0..=5 => match command.take() {
                Some(bracket) => {
                    self.disturb(name);
                    self.disturb(name);
                    self.finish(who, bracket);
                }
                None => *command = scene.begin("./script").ok(),
            },
            6 | 7 => {
                let file = self.name(name);
                let scene = &self.conversations[who].scene;
                if let Ok(bracket) = scene.checkpoints.before_write(&scene.path(&file)) {
                    self.write(&file);
                    self.finish(who, bracket);
                }
            }
            8 => match background.take() {
                Some(bracket) => self.finish(who, bracket),
                None => {
                    *background = scene.begin("./serve").ok();
                    background.iter().for_each(|bracket| {
                        scene.checkpoints.to_background(bracket, scene.origin())
                    });
                }
            },
            9 if background.is_some() && is_quiet => self.disturb("server"),
            10 | 11 if is_quiet => self.disturb("user"),
            12 if command.is_none() => {
                let stored = scene.store.begin_turn(&scene.project, name);
                scene.turn = stored.unwrap_or_else(|_| countersign_store::unstored_turn());
                turns.push(scene.turn);
            }
            13 => scene.fill(
                self.random
                    .choice([Full::Copies, Full::Store, Full::AfterWriting])
                    .unwrap(),
            ),
            14 | 15 => scene.free(),
            16 => self.redo(who),
            _ => self.undo(who),
        }
    }

    fn undo(&mut self, who: usize) {
        let Conversation {
            scene, name, turns, ..
        } = &self.conversations[who];
        let mut request = match self
            .random
            .choice(&self.changes)
            .filter(|_| self.random.bool())
        {
            Some(change) => Undo {
                change: Some(*change),
                ..Undo::default()
            },
            None => Undo {
                turn: self.random.choice(turns).copied(),
                ..Undo::default()
            },
        };
        request.rest = self.random.bool();
        if self.random.u8(..4) == 0 {
            request.path = self.random.choice(SHARED).map(PathBuf::from);
            request.hunk = self.random.choice([None, Some(0), Some(1)]).unwrap();
        }
        let before = scene.snapshot();
        let unfinished: Vec<_> = scene
            .checkpoints
            .undos()
            .unwrap()
            .iter()
            .map(|undo| undo.id)
            .collect();
        if scene.checkpoints.undo(&request).is_err() {
            return assert!(
                scene.snapshot() == before,
                "an undo that fails writes nothing"
            );
        }
        let after = scene.snapshot();
        let undo = scene.checkpoints.undos().unwrap()[0].id;
        let is_new = !unfinished.contains(&undo);
        for (path, content) in lost(&before, &after) {
            let owner = path
                .strip_prefix(&scene.project.root)
                .unwrap()
                .iter()
                .next()
                .unwrap();
            let is_anothers = ["user", "server", "first", "second"]
                .iter()
                .any(|other| other != name && owner == *other);
            assert!(
                request.turn.is_none() || !is_anothers,
                "{request:?} of {name} took {path:?}"
            );
            assert!(scene.has_copy(str::from_utf8(content).unwrap()));
            if is_new {
                self.replaced.insert((undo, path.clone()), content.clone());
            }
        }
        *self.done.entry("undo").or_default() += 1;
        if is_new && self.random.bool() {
            scene.free();
            scene.redo().unwrap();
            assert!(
                scene.snapshot() == before,
                "{request:?} and its redo left another tree"
            );
            self.replaced.retain(|(id, _), _| *id != undo);
            *self.done.entry("undo and redo").or_default() += 1;
        }
    }

    fn redo(&mut self, who: usize) {
        let scene = &self.conversations[who].scene;
        let (before, undos) = (scene.snapshot(), scene.checkpoints.undos().unwrap());
        let undo = self.random.choice(&undos).map(|undo| undo.id);
        if scene
            .checkpoints
            .redo(
                &Redo {
                    undo,
                    ..Redo::default()
                },
                |_| true,
            )
            .is_err()
        {
            return assert!(
                scene.snapshot() == before,
                "a redo that fails writes nothing"
            );
        }
        for (_, content) in lost(&before, &scene.snapshot()) {
            assert!(scene.has_copy(str::from_utf8(content).unwrap()));
        }
        self.replaced.retain(|(id, _), _| Some(*id) != undo);
        *self.done.entry("later redo").or_default() += 1;
    }

    /// Also after pruning has dropped every change.
    fn assert_all_is_within_reach(&self) {
        let scene = self.view();
        scene.free();
        scene
            .checkpoints
            .prune(Retention {
                turns: 0,
                bytes: 0,
                ..Retention::default()
            })
            .unwrap();
        for ((undo, path), content) in &self.replaced {
            let mut found = Vec::new();
            scene
                .checkpoints
                .replaced_content(Some(*undo), path, &mut found)
                .unwrap();
            assert_eq!(found, *content);
        }
        scene
            .checkpoints
            .review(&Selection::Changes(self.changes.clone()), &[], false)
            .unwrap();
    }
}

/// The files of `before` that `after` does not hold as they were.
fn lost<'a>(before: &'a Snapshot, after: &Snapshot) -> Vec<(&'a PathBuf, &'a Vec<u8>)> {
    let files = before
        .iter()
        .filter(|(_, (_, content))| !content.is_empty());
    let changed = files.filter(|(path, entry)| after.get(*path) != Some(entry));
    changed
        .map(|(path, (_, content))| (path, content))
        .collect()
}

#[test]
fn no_undo_puts_content_beyond_reach_and_its_redo_restores_the_tree() {
    let seeds =
        std::env::var("COUNTERSIGN_UNDO_SEEDS").map_or(SEEDS, |count| count.parse().unwrap());
    let mut done = BTreeMap::<_, usize>::new();
    for seed in 0..seeds {
        println!("seed {seed}");
        let mut world = World::new(seed);
        (0..STEPS).for_each(|_| world.step());
        world.assert_all_is_within_reach();
        for (what, count) in &world.done {
            *done.entry(*what).or_default() += count;
        }
    }
    println!("{done:?}");
    assert!(
        done.len() == 3 && done.values().all(|count| *count >= 5),
        "{done:?}"
    );
}
