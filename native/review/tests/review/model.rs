//! Calls of every kind, and undos and redos of any scope in any order, held to a simple model.
//!
//! A file is a name and a few slots, far enough apart to be hunks of their own. A deed sets a slot to a
//! value that nothing else has, renames a file, or moves git. It can go back while what it set is there.

use std::{collections::BTreeMap, fs};

use countersign_protocol::{Change, Extent, Redo, Undo};
use countersign_review::{Bracket, Selection};
use fastrand::Rng;

use crate::scene::{GIT, Scene};

const SEEDS: u64 = 6;
const STEPS: usize = 60;
const FILES: usize = 3;
const SLOTS: usize = 3;

#[derive(Clone, Debug, PartialEq)]
struct File {
    name: String,
    slots: [usize; SLOTS],
}

#[derive(Clone, Debug, PartialEq)]
struct Model {
    files: Vec<File>,
    git: String,
}

#[derive(Clone, Debug)]
enum Act {
    Set {
        file: usize,
        name: String,
        slot: usize,
        values: [usize; 2],
    },
    Rename {
        file: usize,
        states: [File; 2],
    },
    Git([String; 2]),
}

#[derive(Clone, Debug)]
struct Deed {
    act: Act,
    change: u64,
    turn: u64,
    is_undone: bool,
}

impl Act {
    fn file(&self) -> Option<usize> {
        match self {
            Self::Set { file, .. } | Self::Rename { file, .. } => Some(*file),
            Self::Git(_) => None,
        }
    }

    /// False unless the model holds what the act starts from.
    fn apply(&self, model: &mut Model, is_undo: bool) -> bool {
        fn swap<T: Clone + PartialEq>(now: &mut T, sides: &[T; 2], is_undo: bool) -> bool {
            std::mem::replace(now, sides[usize::from(!is_undo)].clone())
                == sides[usize::from(is_undo)]
        }
        match self {
            Self::Set {
                file,
                name,
                slot,
                values,
            } => {
                model.files[*file].name == *name
                    && swap(&mut model.files[*file].slots[*slot], values, is_undo)
            }
            Self::Rename { file, states } => swap(&mut model.files[*file], states, is_undo),
            Self::Git(states) => swap(&mut model.git, states, is_undo),
        }
    }
}

fn text(index: usize, file: &File) -> String {
    let slot = |(slot, value)| {
        format!("value {value};\n")
            + &(0..6)
                .map(|line| format!("{index} {slot} {line}\n"))
                .collect::<String>()
    };
    file.slots.iter().enumerate().map(slot).collect()
}

struct World {
    /// Two conversations. The last owns the scratch folder.
    scenes: [Scene; 2],
    random: Rng,
    model: Model,
    deeds: Vec<Deed>,
    values: usize,
    /// With its conversation and the turn of its call.
    daemon: Option<(usize, u64, Bracket)>,
    done: BTreeMap<&'static str, usize>,
}

impl World {
    fn new(seed: u64) -> Self {
        let first = Scene::new(GIT);
        let file = |index| File {
            name: format!("f{index}"),
            slots: [0; SLOTS],
        };
        let files = Vec::from_iter((0..FILES).map(file));
        for (index, file) in files.iter().enumerate() {
            fs::write(first.path(&file.name), text(index, file)).unwrap();
        }
        first.sh("git add .; git commit -qm first");
        Self {
            model: Model {
                files,
                git: first.git_state(),
            },
            scenes: [Scene::at(&first.project.places.home), first],
            random: Rng::with_seed(seed),
            deeds: Vec::new(),
            values: 0,
            daemon: None,
            done: BTreeMap::new(),
        }
    }

    fn fresh(&mut self) -> usize {
        self.values += 1;
        self.values
    }

    /// Sets a slot on disk and in the model.
    fn set(&mut self, file: usize, slot: usize) -> Act {
        let value = self.fresh();
        let state = &mut self.model.files[file];
        let values = [std::mem::replace(&mut state.slots[slot], value), value];
        fs::write(self.scenes[0].path(&state.name), text(file, state)).unwrap();
        Act::Set {
            file,
            name: state.name.clone(),
            slot,
            values,
        }
    }

    fn record(&mut self, kind: &'static str, change: Option<Change>, acts: Vec<Act>) {
        let Change {
            id,
            turn,
            unattributed,
            ..
        } = change.unwrap();
        assert_eq!(unattributed, None, "{kind}");
        self.deeds.extend(acts.into_iter().map(|act| Deed {
            act,
            change: id,
            turn,
            is_undone: false,
        }));
        *self.done.entry(kind).or_default() += 1;
    }

    /// A confined command, during which the user edits another file.
    fn command(&mut self, who: usize, file: usize) -> (Bracket, Vec<Act>) {
        let bracket = self.scenes[who].begin("").unwrap();
        self.scenes[who].announce(&bracket, &self.model.files[file].name);
        let acts = vec![self.set(file, 0)];
        if self.random.u8(..4) == 0 {
            let slot = self.random.usize(..SLOTS);
            self.set((file + 1) % FILES, slot);
        }
        (bracket, acts)
    }

    fn step(&mut self) {
        let (who, file, slot) = (
            self.random.usize(..2),
            self.random.usize(..FILES),
            self.random.usize(1..SLOTS),
        );
        let name = self.model.files[file].name.clone();
        match self.random.u8(..20) {
            0 | 1 => {
                let bracket = self.scenes[who]
                    .checkpoints
                    .before_write(name.as_ref())
                    .unwrap();
                let mut acts = vec![self.set(file, slot)];
                let change = self.scenes[who].finish(bracket).unwrap();
                self.scenes[who].checkpoints.await_hooks(&change);
                acts.push(self.set(file, 0));
                let checkpoints = &self.scenes[who].checkpoints;
                assert!(checkpoints.hooks_have_ended(Some("call")));
                checkpoints.record_hooks().unwrap();
                let grown = checkpoints.take_unseen().pop();
                assert_eq!(grown.as_ref().unwrap().id, change.id);
                self.record("edit and formatter", grown, acts);
            }
            2 | 3 => {
                let (bracket, mut acts) = self.command(who, file);
                // It goes on writing between Stop and its death, and a checkpoint falls in between.
                self.scenes[who]
                    .checkpoints
                    .user_saved("elsewhere".as_ref());
                self.scenes[who].announce(&bracket, &name);
                acts.push(self.set(file, slot));
                self.record("stopped command", self.scenes[who].finish(bracket), acts);
            }
            4 | 5 => self.daemon(who, file, slot),
            6 => {
                let before = self.model.files[file].clone();
                self.model.files[file].name = format!("f{}", FILES + self.fresh());
                let after = self.model.files[file].clone();
                let change = self.scenes[who].confined(
                    &format!("{name}/ {}/", after.name),
                    &format!("mv {name} {}", after.name),
                );
                self.record(
                    "rename",
                    change,
                    vec![Act::Rename {
                        file,
                        states: [before, after],
                    }],
                );
            }
            7..=9 => {
                let fresh = self.fresh();
                let commands = [
                    format!("git add -A; git commit -q --allow-empty -m {fresh}"),
                    format!("git commit -q --allow-empty --amend -m {fresh}"),
                    format!("git checkout -qb b{fresh}"),
                    format!("git add -A; git tag t{fresh}"),
                ];
                let change = self.scenes[who].command(self.random.choice(&commands).unwrap());
                let after = self.scenes[who].git_state();
                let before = std::mem::replace(&mut self.model.git, after.clone());
                self.record("git", change, vec![Act::Git([before, after])]);
            }
            10 => drop(self.set(file, slot)),
            11 | 12 => self.scenes[who].next_turn(),
            choice => self.reverse(who, choice < 17),
        }
    }

    fn daemon(&mut self, who: usize, file: usize, slot: usize) {
        let Some((who, turn, bracket)) = self.daemon.take() else {
            let (bracket, acts) = self.command(who, file);
            let scene = &self.scenes[who];
            let (turn, change) = (
                scene.turn,
                scene
                    .checkpoints
                    .record_so_far(&bracket, scene.origin())
                    .unwrap(),
            );
            self.daemon = Some((who, turn, bracket));
            return self.record("command that leaves a daemon", change, acts);
        };
        self.scenes[who].announce(&bracket, &self.model.files[file].name);
        let act = self.set(file, slot);
        let checkpoints = &self.scenes[who].checkpoints;
        checkpoints.settle().unwrap();
        let change = checkpoints.take_unseen().pop();
        assert_eq!(change.as_ref().unwrap().turn, turn);
        self.record("daemon", change, vec![act]);
        self.daemon = Some((who, turn, bracket));
    }

    /// Of a hunk, a file, a call or a turn around some deed.
    fn reverse(&mut self, who: usize, is_undo: bool) {
        let candidates = Vec::from_iter(self.deeds.iter().filter(|deed| deed.is_undone != is_undo));
        // Recent deeds are more likely to be free to go.
        let Some(deed) = self
            .random
            .choice(&candidates[candidates.len().saturating_sub(4)..])
            .map(|deed| (*deed).clone())
        else {
            return;
        };
        let (scene, by_turn) = (&self.scenes[who], self.random.bool());
        let mut request = Undo {
            turn: by_turn.then_some(deed.turn),
            change: (!by_turn).then_some(deed.change),
            ..Undo::default()
        };
        let in_calls = |other: &Deed| {
            if by_turn {
                other.turn == deed.turn
            } else {
                other.change == deed.change
            }
        };
        let mut scope =
            Vec::from_iter((0..self.deeds.len()).filter(|index| in_calls(&self.deeds[*index])));
        let is_renamed = |file| {
            (self.deeds.iter())
                .any(|deed| matches!(deed.act, Act::Rename { file: it, .. } if Some(it) == file))
        };
        let is_daemons = |index: usize| {
            self.daemon
                .as_ref()
                .is_some_and(|(_, turn, _)| *turn == self.deeds[index].turn)
        };
        let mut kind = if by_turn { "turn" } else { "call" };
        if let Act::Set {
            file,
            name,
            slot,
            values,
        } = &deed.act
            && self.random.bool()
            && (scope
                .iter()
                .all(|index| self.deeds[*index].change == deed.change && !is_daemons(*index))
                || !is_renamed(Some(*file)))
        {
            (kind, request.path) = ("file", Some(name.into()));
            scope.retain(|index| self.deeds[*index].act.file() == Some(*file));
            let is_alone = scope.iter().filter(|index| matches!(self.deeds[**index].act, Act::Set { slot: it, .. } if it == *slot)).count() == 1;
            if !by_turn && is_alone && self.random.bool() {
                let review = scene
                    .checkpoints
                    .review(&Selection::Change(deed.change), &[name.into()], false)
                    .unwrap();
                let hunk = review.files[0]
                    .hunks
                    .iter()
                    .find(|hunk| hunk.after.contains(&format!("value {};", values[1])));
                assert_eq!(hunk.unwrap().undone, deed.is_undone);
                (kind, request.hunk) = ("hunk", Some(hunk.unwrap().id));
                scope.retain(|index| matches!(self.deeds[*index].act, Act::Set { slot: it, .. } if it == *slot));
            }
        }
        scope.retain(|index| self.deeds[*index].is_undone != is_undo);
        if is_undo {
            scope.reverse();
        }
        let mut expected = self.model.clone();
        let stuck = scope
            .iter()
            .map(|index| &self.deeds[*index].act)
            .find(|act| !act.apply(&mut expected, is_undo));
        // Git's items and a moved file can sometimes go although the whole is not as it was. The model has no word on that.
        if stuck.is_some()
            && scope
                .iter()
                .any(|index| !matches!(self.deeds[*index].act, Act::Set { .. }))
        {
            return;
        }
        let result = match is_undo {
            true => scene.checkpoints.undo(&request),
            false => scene.checkpoints.redo(
                &Redo {
                    undo: None,
                    scope: request.clone(),
                },
                |_| true,
            ),
        };
        assert_eq!(
            result.is_ok(),
            stuck.is_none(),
            "{request:?} of {scope:?} gave {result:?} in {:#?}",
            self.deeds
        );
        if stuck.is_some() {
            return *self.done.entry("conflict").or_default() += 1;
        }
        *self.done.entry(kind).or_default() += 1;
        *self
            .done
            .entry(if is_undo { "undo" } else { "redo" })
            .or_default() += 1;
        let before = std::mem::replace(&mut self.model, expected);
        scope
            .iter()
            .for_each(|index| self.deeds[*index].is_undone = is_undo);
        self.assert_git_is_right();
        if is_undo && self.random.u8(..4) == 0 {
            self.assert_files_are_right();
            self.scenes[who].redo().unwrap();
            self.model = before;
            scope
                .iter()
                .for_each(|index| self.deeds[*index].is_undone = false);
            self.assert_git_is_right();
        }
    }

    fn assert_git_is_right(&self) {
        assert_eq!(self.scenes[0].git_state(), self.model.git);
    }

    fn assert_files_are_right(&self) {
        let scene = &self.scenes[0];
        let found = scene
            .files()
            .into_iter()
            .map(|(path, (_, content))| (path, String::from_utf8(content).unwrap()));
        let expected = self
            .model
            .files
            .iter()
            .enumerate()
            .map(|(index, file)| (scene.path(&file.name), text(index, file)));
        assert_eq!(BTreeMap::from_iter(found), BTreeMap::from_iter(expected));
    }

    /// Each call is said to be as undone as it is, and all that it wrote can still be read.
    fn assert_log_is_right(&self) {
        let mut deeds = self.deeds.clone();
        deeds.sort_by_key(|deed| deed.change);
        for deeds in deeds.chunk_by(|one, next| one.change == next.change) {
            let (checkpoints, selection) = (
                &self.scenes[0].checkpoints,
                Selection::Change(deeds[0].change),
            );
            let expected = match deeds.iter().filter(|deed| deed.is_undone).count() {
                0 => Extent::Nothing,
                count if count == deeds.len() => Extent::All,
                _ => Extent::Part,
            };
            assert_eq!(
                checkpoints.tally(&selection).unwrap().extent,
                expected,
                "{deeds:?}"
            );
            let review = format!("{:?}", checkpoints.review(&selection, &[], false).unwrap());
            let sets = |place| {
                deeds.iter().filter(move |deed| matches!(deed.act, Act::Set { file, slot, .. } if (file, slot) == place))
            };
            for deed in deeds {
                // A daemon may have overwritten its own value.
                if let Act::Set {
                    values, file, slot, ..
                } = deed.act
                    && sets((file, slot)).count() == 1
                {
                    assert!(
                        values
                            .iter()
                            .all(|value| review.contains(&format!("value {value};"))),
                        "{deed:?}"
                    );
                }
            }
        }
    }
}

#[test]
fn the_tree_git_and_the_log_are_right_after_each_step() {
    let seeds =
        std::env::var("COUNTERSIGN_UNDO_SEEDS").map_or(SEEDS, |count| count.parse().unwrap());
    let mut done = BTreeMap::<_, usize>::new();
    for seed in 0..seeds {
        println!("seed {seed}");
        let mut world = World::new(seed);
        for _ in 0..STEPS {
            world.step();
            world.assert_files_are_right();
        }
        world.assert_git_is_right();
        world.assert_log_is_right();
        world
            .done
            .iter()
            .for_each(|(what, count)| *done.entry(*what).or_default() += count);
    }
    println!("{done:?}");
    assert!(
        done.len() == 13 && done.values().all(|count| *count >= 3),
        "{done:?}"
    );
}
