//! Works out how far a repository can go back or forward. Each step goes as a whole, and only if what it
//! moved is still where it left that.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use countersign_paths::git::GitError;
use countersign_store::{Direction, GitChange, GitItem, GitMove};

use super::{
    Checkout, GitState, objects, readable,
    state::{Items, index_entries},
    words, write,
};
use crate::checkpoint::Context;

/// A repository as it is now.
pub(crate) struct Present<'a> {
    pub checkout: Checkout<'a>,
    /// With the entries of the index that the changes name.
    items: Items,
    elsewhere: BTreeSet<String>,
    /// Those of the changes' commits that a remote has.
    pushed: BTreeSet<String>,
}

/// What an undo or a redo will do to one repository.
pub(crate) struct GitPlan<'a> {
    present: &'a Present<'a>,
    direction: Direction,
    target: Items,
    /// Those whose commits its deeds name.
    changes: Vec<&'a GitChange>,
    /// What stays although its step goes, in sentences.
    pub notes: Vec<String>,
}

impl<'a> Present<'a> {
    /// `pushes` are commits that a remote has, whether or not git knows.
    pub fn read<'c>(
        checkout: Checkout<'a>,
        pushes: &[String],
        changes: impl Iterator<Item = &'c GitChange> + Clone,
    ) -> Result<Self, GitError> {
        let GitState {
            mut items,
            staged,
            elsewhere,
        } = GitState::of(&checkout)?;
        let named = changes.clone().flat_map(|change| &change.moves);
        let paths: BTreeSet<_> = named
            .filter_map(|one| match &one.item {
                GitItem::Index(path) => Some(path),
                _ => None,
            })
            .collect();
        if !paths.is_empty() {
            let listing = checkout.run(&["ls-files", "--stage", "-z"], "")?;
            let mut index = index_entries(&listing);
            for path in paths {
                let entry = staged
                    .get(path)
                    .map_or_else(|| index.remove(path.as_str()), |(_, entry)| entry.clone());
                items.extend(entry.map(|entry| (GitItem::Index(path.clone()), entry)));
            }
        }
        let mut pushed: BTreeSet<_> = changes.flat_map(|change| change.made.clone()).collect();
        if !pushed.is_empty() {
            let ids: String = pushed.iter().map(|id| format!("{id}\n")).collect();
            let found = checkout.run(&["cat-file", "--batch-check=%(objectname)"], &ids)?;
            let revisions = pushes.iter().fold(ids, |all, tip| all + "^" + tip + "\n");
            let local = checkout.run(
                &[
                    "rev-list",
                    "--ignore-missing",
                    "--stdin",
                    "--not",
                    "--remotes",
                ],
                &revisions,
            )?;
            let local: BTreeSet<_> = local.lines().collect();
            let found: BTreeSet<_> = found.lines().collect();
            pushed.retain(|id| found.contains(id.as_str()) && !local.contains(id.as_str()));
        }
        Ok(Self {
            checkout,
            items,
            elsewhere,
            pushed,
        })
    }

    pub fn plan(&'a self, direction: Direction) -> GitPlan<'a> {
        GitPlan {
            present: self,
            direction,
            target: self.items.clone(),
            changes: Vec::new(),
            notes: Vec::new(),
        }
    }
}

/// One item of a step, in the direction in which it is to go.
struct Way<'a> {
    item: &'a GitItem,
    from: Option<&'a String>,
    to: Option<&'a String>,
}

impl Way<'_> {
    fn moves(&self) -> bool {
        self.from != self.to
    }
}

fn ways(change: &GitChange, direction: Direction) -> impl Iterator<Item = Way<'_>> + Clone {
    change.moves.iter().map(
        move |GitMove {
                  item,
                  before,
                  after,
              }| {
            let (from, to) = match direction {
                Direction::Undo => (after.as_ref(), before.as_ref()),
                Direction::Redo => (before.as_ref(), after.as_ref()),
            };
            Way { item, from, to }
        },
    )
}

/// Whether a step would delete a branch, a tag or an entry of the stash.
pub(crate) fn deletes(change: &GitChange, direction: Direction) -> bool {
    ways(change, direction).any(|way| {
        let holds_work = match way.item {
            GitItem::Ref(name) => words::reference(name).is_some(),
            item => matches!(item, GitItem::Stash(_)),
        };
        holds_work && way.to.is_none()
    })
}

/// Whether a step would add to the stash. The files that it takes away are then nowhere else.
pub(crate) fn stashes(change: &GitChange, direction: Direction) -> bool {
    ways(change, direction).any(|way| matches!(way.item, GitItem::Stash(_)) && way.to.is_some())
}

fn set(items: &mut Items, item: &GitItem, value: Option<&String>) {
    match value {
        Some(value) => items.insert(item.clone(), value.clone()),
        None => items.remove(item),
    };
}

/// On a branch, the commit that is checked out is the branch's.
fn follow_branch(items: &mut Items) {
    if let Some(branch) = items.get(&GitItem::Head) {
        let commit = items.get(&GitItem::Ref(branch.clone())).cloned();
        set(items, &GitItem::Commit, commit.as_ref());
    }
}

impl<'a> GitPlan<'a> {
    /// Goes on as if a write that was cut short had not begun (`Undo`), or had ended (`Redo`).
    pub fn assume(&mut self, interrupted: &GitChange, direction: Direction) {
        for way in ways(interrupted, direction) {
            let now = self.target.get(way.item);
            let is_written = match way.item {
                GitItem::Commit => true,
                // It may not have reached its place yet.
                GitItem::Stash(_) => now.is_some() == way.from.is_some(),
                _ => now == way.from,
            };
            if is_written {
                set(&mut self.target, way.item, way.to);
            }
        }
        follow_branch(&mut self.target);
    }

    /// Takes one step in `direction`, or says in a sentence why it has to stay.
    pub fn take(&mut self, change: &'a GitChange, direction: Direction) -> Result<(), String> {
        let pushed = change
            .made
            .iter()
            .filter(|id| self.present.pushed.contains(*id));
        let pushed = Vec::from_iter(pushed.filter(|_| direction == Direction::Undo));
        if !pushed.is_empty() {
            return Err(format!(
                "Git keeps {}, which a remote already has.",
                words::commits(&pushed)
            ));
        }
        let ways = ways(change, direction);
        let (of_head, others): (Vec<_>, Vec<_>) =
            ways.partition(|way| matches!(way.item, GitItem::Head | GitItem::Commit));
        let moves_head = of_head.iter().any(Way::moves);
        let is_at = |items: &Items, side: for<'w> fn(&Way<'w>) -> Option<&'w String>| {
            of_head.iter().all(|way| items.get(way.item) == side(way))
        };
        let is_in_place = is_at(&self.target, |way| way.from) || is_at(&self.target, |way| way.to);
        let what = match self.changes_anything() {
            true => "The rest stays in git",
            false => "Git stays as it is",
        };
        let stays = |reason: String| Err(format!("{what}, since {reason}."));
        if moves_head && !is_in_place {
            let is_same_branch = of_head.iter().any(|way| {
                *way.item == GitItem::Head
                    && way.from.is_some()
                    && self.target.get(way.item) == way.from
            });
            return stays(
                match self
                    .target
                    .get(&GitItem::Head)
                    .and_then(|name| words::reference(name))
                {
                    Some(branch) if is_same_branch => format!("{branch} has moved on"),
                    Some(branch) => format!("it is on {branch} now"),
                    None => "another commit is checked out now".to_owned(),
                },
            );
        }
        if moves_head && let Some(work) = self.later_merge(&others) {
            return stays(format!("a {work} is unfinished"));
        }
        let (mut target, mut restaged) = (self.target.clone(), Vec::new());
        for way in &others {
            let now = self.target.get(way.item);
            let is_unmoved = now == way.from || now == way.to;
            match way.item {
                GitItem::Ref(name) if let Some(reference) = words::reference(name) => {
                    if !is_unmoved {
                        return stays(format!("{reference} has moved on"));
                    }
                    let is_checked_out = self.present.elsewhere.contains(name)
                        || (!moves_head && self.target.get(&GitItem::Head) == Some(name));
                    if is_checked_out && now != way.to {
                        return stays(format!("{reference} is checked out"));
                    }
                }
                GitItem::Index(_) | GitItem::Progress(_) | GitItem::Ref(_) if !is_in_place => {
                    continue;
                }
                GitItem::Index(path) if !is_unmoved => {
                    restaged.push(readable(path));
                    continue;
                }
                GitItem::Upstream(_) if !is_unmoved => continue,
                GitItem::Stash(_) if now.is_some() && way.to.is_some() => continue,
                _ => {}
            }
            set(&mut target, way.item, way.to);
        }
        if moves_head {
            of_head
                .iter()
                .for_each(|way| set(&mut target, way.item, way.to));
            follow_branch(&mut target);
            let branch = target.get(&GitItem::Head);
            let reference = branch
                .and_then(|name| words::reference(name))
                .unwrap_or_default();
            if !is_at(&target, |way| way.to) {
                return stays(format!("{reference} has moved on"));
            }
            if branch.is_some_and(|name| self.present.elsewhere.contains(name)) {
                return stays(format!("another worktree has {reference} checked out"));
            }
        }
        if !is_in_place
            && others
                .iter()
                .all(|way| matches!(way.item, GitItem::Index(_) | GitItem::Progress(_)))
        {
            return Err(
                "What was staged stays as it is, since another commit is checked out now."
                    .to_owned(),
            );
        }
        if !restaged.is_empty() {
            let names = crate::history::some_of(restaged.into_iter(), ", ");
            self.notes
                .push(format!("What was staged later stays staged: {names}."));
        }
        self.target = target;
        self.changes.push(change);
        Ok(())
    }

    /// Leaves what a step would take off the stash, since some of its files are not written. Says so in sentences.
    pub fn keep_stashed(&mut self, change: &GitChange) -> Vec<String> {
        let mut notes = Vec::new();
        for GitMove { item, .. } in &change.moves {
            if let (GitItem::Stash(_), Some(entry)) = (item, self.present.items.get(item))
                && !self.target.contains_key(item)
            {
                self.target.insert(item.clone(), entry.clone());
                notes.push(format!(
                    "The stash “{}” stays, since not all of it is back in the files.",
                    words::message(entry)
                ));
            }
        }
        notes
    }

    /// Has [`Self::deeds`] name the commits that these made.
    pub fn tell_of(&mut self, changes: impl Iterator<Item = &'a GitChange>) {
        self.changes.extend(changes);
    }

    /// A merge or a pick that has begun since the step.
    fn later_merge(&self, ways: &[Way]) -> Option<&'static str> {
        let is_unknown = |item: &&GitItem| ways.iter().all(|way| way.item != *item);
        self.target.keys().find_map(|item| match item {
            GitItem::Progress(name) | GitItem::Ref(name) => {
                words::unfinished(name).filter(|work| *work != "rebase" && is_unknown(&item))
            }
            _ => None,
        })
    }

    /// From the present to the target.
    pub fn moves(&self) -> Vec<GitMove> {
        let (now, always) = (&self.present.items, [GitItem::Head, GitItem::Commit]);
        let items = now.keys().chain(self.target.keys()).chain(&always);
        let sides: BTreeMap<_, _> = items
            .map(|item| (item, (now.get(item), self.target.get(item))))
            .collect();
        let moved = sides
            .into_iter()
            .filter(|(item, (before, after))| before != after || always.contains(item));
        moved
            .map(|(item, (before, after))| GitMove {
                item: item.clone(),
                before: before.cloned(),
                after: after.cloned(),
            })
            .collect()
    }

    pub fn changes_anything(&self) -> bool {
        self.target != self.present.items
    }

    /// Each such as "switch to the branch main".
    pub fn deeds(&self) -> Vec<String> {
        if !self.changes_anything() {
            return Vec::new();
        }
        words::deeds(&self.moves(), &self.changes, self.direction)
    }

    pub fn top(&self) -> &Path {
        &self.present.checkout.repository.tree
    }

    pub fn checkout(&self) -> &Checkout<'a> {
        &self.present.checkout
    }

    /// Whether git has, or can be given, the commits and blobs of the target.
    pub fn has_objects(&self, context: &Context, write: bool) -> bool {
        !self.changes_anything() || objects::provide(context, self.checkout(), &self.moves(), write)
    }

    /// Fails while another git is at work, so that no file is written either.
    pub fn check_is_free(&self) -> std::io::Result<()> {
        write::check_is_free(self.checkout(), &self.moves())
    }

    pub fn write(&self) -> Result<(), GitError> {
        write::apply(self.checkout(), &self.moves())
    }
}
