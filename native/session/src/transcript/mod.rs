//! The conversation so far, as typed entries. A reload, a rewind, a fork and what the model must be
//! told are all worked out from it.

pub mod outcome;
mod tail;
mod untold;

use std::{
    borrow::Cow,
    collections::{BTreeMap, VecDeque},
    sync::Arc,
};

use countersign_protocol::{Change, Event, SandboxReport};

use crate::{calls::Command, prompt::Prompt};

/// Past either bound the oldest entries go, so memory levels off.
const MAX_ENTRIES: usize = 20_000;
const MAX_BYTES: usize = 16 << 20;
/// Past this, the oldest prompts come back without their images.
const MAX_IMAGE_BYTES: usize = 32 << 20;

pub enum Entry {
    Prompt(Prompted),
    Shown(Event),
    /// A change that the files hold, from a turn that the model's context does not.
    Kept(Change),
    /// One that a rewind has undone. It has no row, until a redo makes it `Kept`.
    Rewound(Change),
    /// With the command that the user can open the sandbox for.
    Report(SandboxReport, Box<Command>),
    /// For the model, about the machine. It holds after a rewind too.
    Note(String),
    /// For the model, about a call. It goes with that call's turn.
    Remark(String),
    /// The model has been told of all before this.
    Told,
}

pub struct Prompted {
    pub prompt: Arc<Prompt>,
    /// How many it had. Only the latest prompts keep theirs.
    pub images: usize,
    pub turn: u64,
    /// It joined a turn that was running.
    pub steer: bool,
    /// Under which `claude` has taken it in, if it has.
    pub uuid: Option<String>,
}

impl From<Event> for Entry {
    fn from(event: Event) -> Self {
        Self::Shown(event)
    }
}

impl Entry {
    /// What the host is shown of it.
    pub fn event(&self) -> Option<Cow<'_, Event>> {
        Some(Cow::Owned(match self {
            Self::Shown(event) => return Some(Cow::Borrowed(event)),
            Self::Prompt(shown) => Event::User {
                id: shown.prompt.id.clone(),
                text: shown.prompt.text.clone(),
                images: shown.images,
                turn: shown.turn,
                steer: shown.steer,
                retry: shown.prompt.is_retry,
            },
            Self::Kept(change) => Event::Change(change.clone()),
            Self::Report(report, _) if report.closed.is_empty() && report.opened.is_none() => {
                return None;
            }
            Self::Report(report, _) => Event::SandboxReport(report.clone()),
            Self::Rewound(_) | Self::Note(_) | Self::Remark(_) | Self::Told => return None,
        }))
    }

    pub fn change(&self) -> Option<&Change> {
        match self {
            Self::Shown(Event::Change(change)) | Self::Kept(change) => Some(change),
            _ => None,
        }
    }

    fn prompt(&self) -> Option<&Prompted> {
        match self {
            Self::Prompt(prompt) => Some(prompt),
            _ => None,
        }
    }
}

#[derive(Default)]
pub struct Transcript {
    /// Each with its size as JSON.
    entries: VecDeque<(Entry, usize)>,
    bytes: usize,
    pub is_trimmed: bool,
}

impl Transcript {
    pub fn entries(&self) -> impl DoubleEndedIterator<Item = &Entry> + Clone {
        self.entries.iter().map(|(entry, _)| entry)
    }

    pub fn prompts(&self) -> impl DoubleEndedIterator<Item = &Prompted> + Clone {
        self.entries().filter_map(Entry::prompt)
    }

    pub fn push(&mut self, entry: Entry, bytes: usize) {
        let has_images = entry.prompt().is_some_and(|it| it.images > 0);
        self.bytes += bytes;
        self.entries.push_back((entry, bytes));
        while self.entries.len() > MAX_ENTRIES || self.bytes > MAX_BYTES {
            self.bytes -= self.entries.pop_front().map_or(0, |(_, bytes)| bytes);
            self.is_trimmed = true;
            // The ring would go on into its spare room, and so take more memory.
            self.entries.shrink_to(MAX_ENTRIES + 1);
        }
        if has_images {
            self.drop_old_images();
        }
    }

    fn drop_old_images(&mut self) {
        let mut bytes = 0;
        for Prompted { prompt, .. } in self.latest_prompts() {
            bytes += prompt.images.iter().map(|it| it.data.len()).sum::<usize>();
            if bytes > MAX_IMAGE_BYTES && !prompt.images.is_empty() {
                Arc::make_mut(prompt).images.clear();
            }
        }
    }

    /// The changes that a rewind has undone, and that have not come back.
    pub fn rewound(&self) -> BTreeMap<u64, &Change> {
        let mut all = BTreeMap::new();
        for entry in self.entries() {
            match entry {
                Entry::Rewound(change) => all.insert(change.id, change),
                Entry::Kept(change) => all.remove(&change.id),
                _ => None,
            };
        }
        all
    }

    /// For a change that has grown.
    pub fn replace_change(&mut self, change: &Change) {
        for (entry, _) in &mut self.entries {
            if let Entry::Shown(Event::Change(known)) | Entry::Kept(known) = entry
                && known.id == change.id
            {
                known.clone_from(change);
            }
        }
    }

    pub fn taken(&mut self, id: &str, uuid: String) {
        if let Some(shown) = self.latest_prompts().find(|it| it.prompt.id == id) {
            shown.uuid = Some(uuid);
        }
    }

    /// The latest report on what the sandbox kept from this call.
    pub fn report(&self, call: &str) -> Option<(&SandboxReport, &Command)> {
        self.entries().rev().find_map(|entry| match entry {
            Entry::Report(report, command) if report.call == call => Some((report, &**command)),
            _ => None,
        })
    }

    fn latest_prompts(&mut self) -> impl Iterator<Item = &mut Prompted> {
        (self.entries.iter_mut().rev()).filter_map(|(entry, _)| match entry {
            Entry::Prompt(prompt) => Some(prompt),
            _ => None,
        })
    }
}
