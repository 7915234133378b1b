//! What one project's conversations know to be secret.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    ops::Range,
    panic::{AssertUnwindSafe, catch_unwind},
    path::{Path, PathBuf},
    sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError},
    time::SystemTime,
};

use countersign_paths::{Environment, Project, git};
use serde_json::Value;

use crate::{
    Found, Misplaced, Placeholder, command,
    files::{self, Files},
    found, into_text,
    name::Naming,
    placeholder::{self, Salt, Tag, placeholders},
    restore::{self, Own},
    scan::{Hit, IsCredential, Scanner},
    settings::{Format, KeyValue},
    spliced, stand_in,
    value::{self, Privacy},
};

/// What goes out in place of a text that could not be searched.
pub const WITHHELD: &str =
    "[Countersign withheld this text: it could not be searched for secrets.]";
/// Of the values that only their form gave away, no more are kept for the user to send.
const MOST_HIDDEN: usize = 100_000;
/// How many folders are searched for a text that cannot wait for all.
const NEAREST_FOLDERS: usize = 64;

/// Values are kept in memory only, and until it is dropped: one that has left its file is still a secret.
pub struct Secrets {
    project: Option<Project>,
    environment: Environment,
    is_credential: IsCredential,
    began: u64,
    salt: OnceLock<Option<Salt>>,
    forms: OnceLock<Option<Arc<Scanner>>>,
    learned: Mutex<Learned>,
    /// Set once the whole project has been searched.
    searched: OnceLock<()>,
    /// What the top of the project holds, for the time until then.
    nearest: OnceLock<Box<Self>>,
    conversation: Mutex<Conversation>,
}

/// One value of a file of settings.
pub struct Setting {
    /// In full, with dots. It starts with `#` in a line that is commented out.
    pub key: String,
    pub value: String,
    /// Where it is written, without its quotes.
    pub span: Range<usize>,
    /// It is a secret, or holds one.
    pub is_secret: bool,
}

struct Learned {
    files: Files,
    secrets: Vec<Found>,
    values: HashSet<(String, String)>,
    /// The file and the key that each value has had.
    homes: HashSet<(Tag, PathBuf, String)>,
    /// The files that hold a secret now.
    holders: BTreeSet<PathBuf>,
    /// `None` if values have come since it was built.
    scanner: Option<Arc<Scanner>>,
    has_environment: bool,
}

#[derive(Default)]
struct Conversation {
    /// What each placeholder that has gone out stands for.
    hidden: HashMap<Tag, Vec<u8>>,
    /// The values that the model has, so that hiding them would only get in its way.
    shown: HashSet<Tag>,
}

impl Secrets {
    /// Reads nothing yet. `is_credential` says whether a file exists to hold secrets, by its name.
    pub fn new(
        project: &Project,
        environment: &Environment,
        is_credential: impl Fn(&Path) -> bool + Send + Sync + 'static,
    ) -> Self {
        Self::with(Some(project), environment, Arc::new(is_credential))
    }

    /// Knows no file.
    pub fn of_environment(environment: &Environment) -> Self {
        Self::with(None, environment, Arc::new(|_| false))
    }

    fn with(
        project: Option<&Project>,
        environment: &Environment,
        is_credential: IsCredential,
    ) -> Self {
        let learned = Learned {
            files: Files::new(project, Arc::clone(&is_credential)),
            secrets: Vec::new(),
            values: HashSet::new(),
            homes: HashSet::new(),
            holders: BTreeSet::new(),
            scanner: None,
            has_environment: false,
        };
        Self {
            project: project.cloned(),
            environment: environment.clone(),
            is_credential,
            began: SystemTime::UNIX_EPOCH
                .elapsed()
                .map_or(0, |since| since.as_secs()),
            salt: OnceLock::new(),
            forms: OnceLock::new(),
            learned: Mutex::new(learned),
            searched: OnceLock::new(),
            nearest: OnceLock::new(),
            conversation: Mutex::default(),
        }
    }

    /// Looks at every file now. Masking does so too, but in a large project not each time.
    pub fn refresh(&self) {
        guarded(|| self.learn(true));
    }

    /// Learns from this file too, wherever it lies, if it is a credential file or one of settings.
    pub fn follow(&self, path: &Path) {
        if let Ok(mut learned) = self.learned.lock() {
            learned.files.follow(path);
        }
    }

    /// Learns from an earlier text of a credential file, and says whether it was understood.
    pub fn learn_version(&self, path: &Path, text: &str) -> bool {
        let learned = self.found_in(path, text).zip(self.learned.lock().ok());
        learned
            .map(|(found, mut learned)| learned.add(found))
            .is_some()
            && self.understands_text(path, text)
    }

    /// Whether the model may not get this file as it is.
    pub fn would_mask(&self, path: &Path) -> bool {
        self.follow(path);
        files::read(path, Privacy::Credential).is_some_and(|text| self.mask(&text) != text)
    }

    /// `text` as the model may get it.
    pub fn mask(&self, text: &str) -> String {
        let masked = guarded(|| self.masked(&*self.scanner()?, text));
        masked.unwrap_or_else(|| WITHHELD.to_owned())
    }

    /// As [`Self::mask`], for what the first prompt waits on. Until a large project has been searched, it knows
    /// only the files of the top folders.
    pub fn mask_at_once(&self, text: &str) -> String {
        if self.searched.get().is_some() {
            return self.mask(text);
        }
        let nearest = self.nearest.get_or_init(|| {
            let is_credential = Arc::clone(&self.is_credential);
            let mut nearest = Self::with(self.project.as_ref(), &self.environment, is_credential);
            if let Ok(learned) = nearest.learned.get_mut() {
                learned.files.most_folders = NEAREST_FOLDERS;
            }
            Box::new(nearest)
        });
        let masked = guarded(|| self.masked(&*nearest.scanner()?, text));
        masked.unwrap_or_else(|| WITHHELD.to_owned())
    }

    /// Masks every string of `value`, and says whether one has changed.
    pub fn mask_json(&self, value: &mut Value) -> bool {
        let scanner = guarded(|| self.scanner());
        replace_strings(value, &|text| {
            let masked = guarded(|| self.masked(scanner.as_ref()?, text));
            masked.unwrap_or_else(|| WITHHELD.to_owned())
        })
    }

    /// A command, or a text about one, for the log: `hidden` stands for all that may be a secret.
    pub fn redact(&self, command: &str, hidden: &str) -> String {
        let redacted = guarded(|| {
            let hits = self.scanner()?.hits(command.as_bytes()).into_iter();
            let mut ranges: Vec<_> = hits
                .map(|hit| hit.range)
                .chain(command::arguments(command).map(|(range, _)| range))
                .collect();
            ranges.sort_by_key(|range| range.start);
            ranges.dedup_by(|next, kept| {
                let overlaps = next.start <= kept.end;
                kept.end = if overlaps {
                    kept.end.max(next.end)
                } else {
                    kept.end
                };
                overlaps
            });
            Some(into_text(spliced(
                command.as_bytes(),
                ranges.into_iter().map(|it| (it, hidden)),
            )))
        });
        redacted.unwrap_or_else(|| hidden.to_owned())
    }

    /// Whether a command, or a rule for one, holds a secret itself, and not just its variable.
    pub fn is_spelled_in(&self, command: &str) -> bool {
        let is_literal = |(range, naming): (Range<usize>, Naming)| {
            let value = command.get(range).unwrap_or_default();
            let value = value.trim_end_matches(')').trim_matches(['"', '\'']);
            let is_word =
                !value.contains('$') && !value.starts_with("--") && !value::is_stand_in(value);
            is_word && naming > Naming::Hint || value::is_random(value, 12) && !value.contains("$(")
        };
        let has_hit = guarded(|| Some(!self.scanner()?.hits(command.as_bytes()).is_empty()));
        has_hit.unwrap_or(true) || command::arguments(command).any(is_literal)
    }

    /// `proposed`, the next text of a file that now holds `current`, with its placeholders turned back.
    pub fn restore(&self, path: &Path, current: &str, proposed: &str) -> Result<String, Misplaced> {
        let Some(first) = placeholders(proposed.as_bytes()).next() else {
            return Ok(proposed.to_owned());
        };
        self.follow(path);
        let restored = guarded(|| {
            let hits = self.scanner()?.hits(current.as_bytes()).into_iter();
            let own = |hit: Hit| {
                let tag = self.salt()?.tag(current.as_bytes().get(hit.range.clone())?);
                Some(Own {
                    placeholder: placeholder::spelled(&hit.key, tag),
                    range: hit.range,
                })
            };
            let secrets = hits.map(own).collect::<Option<Vec<_>>>()?;
            let was_under = |tag, key: &str| {
                let home = (tag, path.to_owned(), key.to_owned());
                self.learned
                    .lock()
                    .is_ok_and(|learned| learned.homes.contains(&home))
            };
            Some(restore::restore(
                path, current, &secrets, proposed, was_under,
            ))
        });
        restored.unwrap_or_else(|| Err((&first).into()))
    }

    /// What a placeholder stands for, if it has gone out or a file holds its value.
    pub fn value_of(&self, placeholder: &Placeholder) -> Option<String> {
        let hidden = self.conversation().hidden.get(&placeholder.tag).cloned();
        hidden.map(into_text).or_else(|| {
            guarded(|| self.scanner())?;
            let (salt, learned) = (self.salt()?, self.learned.lock().ok()?);
            let mut values = learned.secrets.iter().map(|secret| &secret.value);
            values
                .find(|value| salt.tag(value.as_bytes()) == placeholder.tag)
                .cloned()
        })
    }

    /// Turns back the placeholders in `value` whose secrets these files hold, and says whether there were any.
    pub fn unmask_json(&self, value: &mut Value, files: &[PathBuf]) -> bool {
        let texts: Vec<_> = files
            .iter()
            .filter_map(|file| files::read(file, Privacy::Credential))
            .collect();
        replace_strings(value, &|text| {
            let own = placeholders(text.as_bytes()).filter_map(|placeholder| {
                let value = self.value_of(&placeholder)?;
                texts
                    .iter()
                    .any(|text| text.contains(&value))
                    .then_some((placeholder.range, value))
            });
            into_text(spliced(text.as_bytes(), own))
        })
    }

    /// The model has this text, so the secrets in it are hidden no longer.
    pub fn show(&self, text: &str) {
        guarded(|| {
            let (hits, salt) = (self.scanner()?.hits(text.as_bytes()), self.salt()?);
            let values = hits
                .into_iter()
                .filter_map(|hit| text.as_bytes().get(hit.range));
            let tags = values.chain([text.as_bytes()]).map(|value| salt.tag(value));
            self.conversation().shown.extend(tags);
            Some(())
        });
    }

    /// For a model that has seen nothing yet.
    pub fn hide_all_again(&self) {
        self.conversation().shown.clear();
    }

    /// The secrets of a file, if it held `text` and only its owner could see it.
    pub fn secrets_in(&self, path: &Path, text: &str) -> Vec<Found> {
        self.found_in(path, text).unwrap_or_default()
    }

    fn found_in(&self, path: &Path, text: &str) -> Option<Vec<Found>> {
        let privacy = if (self.is_credential)(path) {
            Privacy::Credential
        } else {
            Privacy::Private
        };
        guarded(|| Some(found::in_file(path, text, privacy, self.forms()?)))
    }

    /// The values of a file of settings that holds `text`. `None` if it cannot be parsed.
    pub fn settings_in(&self, path: &Path, text: &str) -> Option<Vec<Setting>> {
        let parsed = Some(Format::of(path, text)?.parse(text)).filter(|parsed| parsed.is_sound)?;
        let secrets = self.found_in(path, text)?;
        let setting = |KeyValue { key, value, span }| Setting {
            is_secret: secrets.iter().any(|secret| value.contains(&secret.value))
                || Naming::of(&key) >= Naming::Secret && !value::is_stand_in(&value),
            key,
            value,
            span,
        };
        Some(parsed.entries.into_iter().map(setting).collect())
    }

    /// A file that cannot be read may.
    pub fn holds_secret(&self, path: &Path) -> bool {
        let found =
            files::read(path, Privacy::Credential).and_then(|text| self.found_in(path, &text));
        found.is_none_or(|found| !found.is_empty())
    }

    /// Whether masking finds the secrets of this credential file: it has keys and values, or is one key or token.
    pub fn understands(&self, path: &Path) -> bool {
        files::read(path, Privacy::Credential)
            .is_some_and(|text| self.understands_text(path, &text))
    }

    fn understands_text(&self, path: &Path, text: &str) -> bool {
        match Format::of(path, text) {
            _ if text.contains('\0') => false,
            Some(format) => format.parse(text).is_sound,
            None => {
                let is_one = text.contains("PRIVATE KEY-----") || found::is_list_of_words(text);
                is_one && !self.secrets_in(path, text).is_empty()
            }
        }
    }

    /// The project's credential files and ignored files of settings that hold a secret now.
    pub fn private_files(&self) -> Vec<PathBuf> {
        guarded(|| self.scanner());
        let learned = self.learned.lock().unwrap_or_else(PoisonError::into_inner);
        let is_private = |path: &&PathBuf| {
            learned.files.privacy(path) >= Some(Privacy::Private)
                && (self.project.iter()).any(|it| path.starts_with(&it.root))
                && !git::is_internal(path)
        };
        learned.holders.iter().filter(is_private).cloned().collect()
    }

    /// The text of a file with the same keys, and placeholders for all but its plainly harmless values. `None` if it
    /// cannot be parsed.
    pub fn stand_in(&self, path: &Path, text: &str) -> Option<String> {
        guarded(|| {
            let own = found::in_file(path, text, Privacy::Credential, self.forms()?);
            let hits = Scanner::knowing(self.forms()?, &own)?.hits(text.as_bytes());
            let (covers, salt) = (
                stand_in::covers(text, Format::of(path, text)?, &hits)?,
                self.salt()?,
            );
            let covers = covers.into_iter().map(|cover| {
                let value = text.as_bytes().get(cover.range.clone()).unwrap_or_default();
                let placeholder = placeholder::spelled(&cover.key, salt.tag(value));
                let quote = if cover.needs_quotes { "\"" } else { "" };
                (cover.range, format!("{quote}{placeholder}{quote}"))
            });
            Some(into_text(spliced(text.as_bytes(), covers)))
        })
    }

    fn masked(&self, scanner: &Scanner, text: &str) -> Option<String> {
        let bytes = text.as_bytes();
        self.replaced(bytes, scanner.hits(bytes)).map(into_text)
    }

    pub(crate) fn replaced(&self, text: &[u8], hits: Vec<Hit>) -> Option<Vec<u8>> {
        let mut masks = Vec::new();
        for hit in hits {
            let value = text.get(hit.range.clone())?;
            let (tag, mut conversation) = (self.salt()?.tag(value), self.conversation());
            if conversation.shown.contains(&tag) {
                continue;
            }
            if conversation.hidden.len() < MOST_HIDDEN {
                conversation
                    .hidden
                    .entry(tag)
                    .or_insert_with(|| value.to_vec());
            }
            masks.push((hit.range, placeholder::spelled(&hit.key, tag)));
        }
        Some(spliced(text, masks))
    }

    /// Knows what the files hold now. `None` after a fault.
    pub(crate) fn scanner(&self) -> Option<Arc<Scanner>> {
        self.learn(false)
    }

    /// A panic in here poisons the lock, and all text is withheld from then on: a file may have been skipped.
    fn learn(&self, thorough: bool) -> Option<Arc<Scanner>> {
        let (forms, mut learned) = (self.forms()?, self.learned.lock().ok()?);
        if !std::mem::replace(&mut learned.has_environment, true) {
            for (name, value) in &self.environment {
                learned.add(found::in_variable(name, value, forms));
            }
        }
        for (path, privacy) in learned.files.changed(thorough) {
            let text = files::read(&path, privacy).unwrap_or_default();
            let found = found::in_file(&path, &text, privacy, forms);
            if found.is_empty() {
                learned.holders.remove(&path);
                continue;
            }
            for secret in &found {
                let tag = self.salt()?.tag(secret.value.as_bytes());
                learned
                    .homes
                    .insert((tag, path.clone(), secret.key.clone()));
            }
            learned.add(found);
            learned.files.follow(&path);
            learned.holders.insert(path);
        }
        if learned.scanner.is_none() {
            learned.scanner = match learned.secrets.as_slice() {
                [] => Some(Arc::clone(forms)),
                secrets => Scanner::knowing(forms, secrets).map(Arc::new),
            };
        }
        self.searched.get_or_init(|| ());
        learned.scanner.clone()
    }

    fn forms(&self) -> Option<&Arc<Scanner>> {
        let build = || Scanner::of_forms(self.began, Arc::clone(&self.is_credential)).map(Arc::new);
        self.forms.get_or_init(build).as_ref()
    }

    fn salt(&self) -> Option<&Salt> {
        let kept = || Salt::kept_in(&self.project.as_ref()?.places.data);
        self.salt
            .get_or_init(|| kept().or_else(Salt::random))
            .as_ref()
    }

    fn conversation(&self) -> MutexGuard<'_, Conversation> {
        self.conversation
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}

impl Learned {
    fn add(&mut self, found: Vec<Found>) {
        for secret in found {
            if self
                .values
                .insert((secret.lead.clone(), secret.value.clone()))
            {
                self.secrets.push(secret);
                self.scanner = None;
            }
        }
    }
}

fn guarded<T>(work: impl FnOnce() -> Option<T>) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).ok().flatten()
}

/// Says whether a string has changed.
fn replace_strings(value: &mut Value, replace: &impl Fn(&str) -> String) -> bool {
    match value {
        Value::String(text) => {
            let new = replace(text);
            let has_changed = new != *text;
            *text = new;
            has_changed
        }
        Value::Array(items) => {
            (items.iter_mut()).fold(false, |any, item| replace_strings(item, replace) | any)
        }
        Value::Object(fields) => {
            // A mask could only break an image.
            let texts = fields.iter_mut().filter(|(name, _)| *name != "base64");
            texts.fold(false, |any, (_, field)| {
                replace_strings(field, replace) | any
            })
        }
        _ => false,
    }
}
