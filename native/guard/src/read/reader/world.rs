//! The state of a shell at one point of a command. Where a branch may or may not have run, there
//! are several, and what follows is judged in each.

use std::{collections::BTreeMap, rc::Rc, sync::Arc};

use crate::{
    disk::Site,
    syntax::Node,
    text::{UNKNOWN, Word},
};

/// More than these are merged into one, in which all that differed is unknown.
const MAX_WORLDS: usize = 8;

#[derive(Clone, Default, PartialEq)]
pub(crate) struct World {
    pub site: Site,
    /// The positional parameters are the array `@`.
    pub variables: BTreeMap<String, Variable>,
    pub functions: BTreeMap<String, Arc<Node>>,
    /// `export -f` has been used, so a new shell may have any of the functions.
    pub exports_functions: bool,
    /// It stands for several states that differ in more than their variables and folder.
    pub is_blurred: bool,
    /// `NAME=value` words before this command that could change what it does.
    pub settings: Vec<String>,
    /// The folders that `pushd` has left.
    pub folder_stack: Vec<Word>,
    /// For each running function, the variables that are local to it.
    pub locals: Vec<Vec<String>>,
    pub exits_on_error: bool,
    pub globs_match_hidden: bool,
}

#[derive(Clone, Default, PartialEq)]
pub(crate) struct Variable {
    /// None when it is unset.
    pub values: Vec<Word>,
    pub exported: bool,
}

pub(crate) type Worlds = Vec<Rc<World>>;

impl Variable {
    /// Returns whether it was sure.
    fn doubt(&mut self) -> bool {
        if self.values.is_empty() {
            self.values.push(Word::default());
        }
        let was_sure = self.values.iter().any(Word::is_sure);
        for value in &mut self.values {
            value.origin.guessed = true;
        }
        was_sure
    }
}

impl World {
    pub fn new(site: Site) -> Self {
        Self {
            site,
            ..Self::default()
        }
    }

    pub fn remote() -> Self {
        Self::new(Site {
            remote: true,
            ..Site::local("remote".as_ref())
        })
    }

    /// What a shell that starts here begins with. `arguments` are its `$0`, `$1` and so on.
    pub fn child(&self, arguments: &[Word]) -> Self {
        let mut child = Self {
            exits_on_error: false,
            folder_stack: Vec::new(),
            locals: Vec::new(),
            ..self.clone()
        };
        if !self.exports_functions {
            child.functions.clear();
        }
        child.variables.retain(|_, variable| variable.exported);
        let (name, rest) = name_and_arguments(arguments);
        child.set("0", name);
        child.set("@", rest);
        child
    }

    /// Those that the command itself has given a variable.
    pub fn values(&self, name: &str) -> &[Word] {
        self.variables.get(name).map_or(&[], |it| &it.values)
    }

    /// Makes a variable what it was `before`.
    pub fn restore(&mut self, name: &str, before: &Self) {
        match before.variables.get(name) {
            Some(old) => self.variables.insert(name.to_owned(), old.clone()),
            None => self.variables.remove(name),
        };
    }

    pub fn set(&mut self, name: &str, values: Vec<Word>) {
        self.variables.entry(name.to_owned()).or_default().values = values;
    }

    pub fn export(&mut self, name: &str) {
        if let Some(variable) = self.variables.get_mut(name) {
            variable.exported = true;
        }
    }

    /// Makes a guess of each variable that `other` holds another value of. Returns whether one was sure.
    pub fn doubt_differences(&mut self, other: &Self) -> bool {
        let mut was_sure = false;
        for (name, ours) in &mut self.variables {
            if (other.variables.get(name)).is_none_or(|theirs| theirs.values != ours.values) {
                was_sure |= ours.doubt();
            }
        }
        was_sure
    }

    /// Whether the folder, and each variable and function of `earlier`, are still what they were.
    pub fn keeps_all_of(&self, earlier: &Self) -> bool {
        self.site == earlier.site
            && (earlier.variables.iter()).all(|(name, it)| self.variables.get(name) == Some(it))
            && (earlier.functions.iter()).all(|(name, it)| self.functions.get(name) == Some(it))
    }

    /// Makes a guess of a variable.
    pub fn doubt(&mut self, name: &str) {
        if let Some(variable) = self.variables.get_mut(name) {
            variable.doubt();
        }
    }

    /// Roughly what a copy costs.
    pub fn size(&self) -> usize {
        self.variables.len() + self.functions.len()
    }

    fn merge(&mut self, other: &Self) {
        if self.site != other.site {
            self.site.cwd = UNKNOWN.to_string().into();
        }
        for (name, theirs) in &other.variables {
            if !self.variables.contains_key(name) {
                self.set(name, vec![Word::unknown()]);
            }
            if theirs.exported {
                self.export(name);
            }
        }
        for (name, ours) in &mut self.variables {
            if !other.variables.contains_key(name) || ours.values != other.values(name) {
                let both = ours.values.iter().chain(other.values(name));
                ours.values = vec![Word::joined(both).with(UNKNOWN)];
            }
        }
        if self.folder_stack != other.folder_stack {
            self.folder_stack = vec![Word::unknown()];
        }
        self.is_blurred |= other.is_blurred
            || self.functions != other.functions
            || self.locals != other.locals
            || self.settings != other.settings;
        self.exports_functions |= other.exports_functions;
        self.functions.extend(other.functions.clone());
        self.exits_on_error &= other.exits_on_error;
        self.globs_match_hidden |= other.globs_match_hidden;
    }
}

pub(crate) fn union(mut worlds: Worlds, more: Worlds) -> Worlds {
    for world in more {
        let is_same = |known: &Rc<World>| Rc::ptr_eq(known, &world) || *known == world;
        if !worlds.iter().any(is_same) {
            worlds.push(world);
        }
    }
    if worlds.len() > MAX_WORLDS {
        let others = worlds.split_off(1);
        if let Some(merged) = worlds.first_mut().map(Rc::make_mut) {
            others.iter().for_each(|other| merged.merge(other));
        }
    }
    worlds
}

/// `$0` and `$@`. If a listing gives the first word, any word may move into its place.
fn name_and_arguments(words: &[Word]) -> (Vec<Word>, Vec<Word>) {
    let may_move = words.first().is_some_and(|word| word.origin.optional);
    let mut words = words.iter().cloned().map(|mut word| {
        word.origin.guessed |= may_move;
        word
    });
    (Vec::from_iter(words.next()), words.collect())
}
