//! What flows through a pipe, as far as it can be known without running anything.

use std::rc::Rc;

use crate::{
    disk::Disk,
    text::{MAX_BYTES, Origin, SOME, UNKNOWN, Word},
};

/// Gives names of files. It walks the tree, so it runs only if something acts on the names.
pub(crate) type Listing = Rc<dyn Fn(&Disk<'_>) -> Vec<String>>;

/// By default, empty.
#[derive(Clone, Default)]
pub(crate) struct Stream {
    chunks: Vec<Chunk>,
    pub origin: Origin,
}

#[derive(Clone)]
enum Chunk {
    Text(String),
    Names(Listing),
}

impl From<Word> for Stream {
    fn from(word: Word) -> Self {
        Self {
            chunks: vec![Chunk::Text(word.text)],
            origin: word.origin,
        }
    }
}

impl Stream {
    pub fn line(text: impl std::fmt::Display) -> Self {
        Word::new(format!("{text}\n")).into()
    }

    pub fn unknown(origin: Origin) -> Self {
        Word {
            text: UNKNOWN.into(),
            origin,
        }
        .into()
    }

    /// The content of some local file.
    pub fn of_file() -> Self {
        Self::unknown(Origin::of_file(true))
    }

    pub fn downloaded() -> Self {
        let mut stream = Self::from(Word::unknown());
        stream.origin.download = true;
        stream
    }

    pub fn names(listing: impl Fn(&Disk<'_>) -> Vec<String> + 'static) -> Self {
        Self {
            chunks: vec![Chunk::Names(Rc::new(listing))],
            origin: Origin {
                listed: true,
                optional: true,
                ..Origin::default()
            },
        }
    }

    pub fn guessed(mut self) -> Self {
        self.origin.guessed = true;
        self
    }

    pub fn is_empty(&self) -> bool {
        self.chunks
            .iter()
            .all(|chunk| matches!(chunk, Chunk::Text(text) if text.is_empty()))
    }

    /// Whether it also stands for no output at all.
    pub fn may_be_empty(&self) -> bool {
        self.is_names()
            || matches!(self.chunks.as_slice(), [Chunk::Text(text)] if text.trim_end().chars().all(|letter| letter == SOME))
    }

    pub fn is_names(&self) -> bool {
        let is_names = |chunk| matches!(chunk, &Chunk::Names(_));
        !self.chunks.is_empty() && self.chunks.iter().all(is_names)
    }

    pub fn append(&mut self, other: Self) {
        self.origin.add(&other.origin);
        for chunk in other.chunks {
            match (self.chunks.last_mut(), chunk) {
                (Some(Chunk::Text(text)), Chunk::Text(more)) if text.len() < MAX_BYTES => {
                    text.push_str(&more)
                }
                (Some(Chunk::Text(text)), Chunk::Text(_)) if text.ends_with(UNKNOWN) => {}
                (Some(Chunk::Text(text)), Chunk::Text(_)) => text.push(UNKNOWN),
                (_, chunk) => self.chunks.push(chunk),
            }
        }
    }

    /// The output of one command or of another.
    pub fn or(mut self, other: Self) -> Self {
        let same = match (self.chunks.as_slice(), other.chunks.as_slice()) {
            ([Chunk::Text(one)], [Chunk::Text(another)]) => one == another,
            _ => false,
        };
        self.origin.guessed |= !(same || self.is_empty() && other.is_empty());
        if same || other.is_empty() {
            self.origin.add(&other.origin);
            return self;
        }
        let differs = !(self.is_empty() || self.is_names() && other.is_names());
        self.append(other);
        if differs {
            Self::unknown(self.origin)
        } else {
            self
        }
    }

    pub fn read(&self, disk: &Disk<'_>) -> Word {
        let mut text = String::new();
        for chunk in &self.chunks {
            match chunk {
                Chunk::Text(more) => text.push_str(more),
                Chunk::Names(_) if disk.out_of_time() => text.push(UNKNOWN),
                Chunk::Names(listing) => listing(disk)
                    .iter()
                    .for_each(|name| text.extend([name, "\n"])),
            }
        }
        Word {
            text,
            origin: self.origin.clone(),
        }
    }
}
