//! Where a conversation is cut to go back to a prompt: in our transcript, and in `claude`'s file.

mod saved;
mod tail;

use std::{collections::VecDeque, path::Path};

use countersign_protocol::{Event, Image};
pub use saved::{Cut, Saved};
pub use tail::Tail;

use crate::{prompt::Prompt, request::Fault};

/// As many as the transcript may hold.
const MAX_PROMPTS: usize = 10_000;
/// Past this, the oldest prompts come back without their images.
const MAX_IMAGE_BYTES: usize = 32 << 20;

/// How a copy of a saved conversation begins.
pub struct Fork {
    /// `None` if nothing came before the prompt.
    pub cut: Option<Cut>,
    /// The prompt's text.
    pub draft: String,
}

impl Fork {
    /// Also cuts `events`, which are those of `file`.
    pub fn before(prompt: &str, file: &Path, events: &mut Vec<Event>) -> Result<Self, Fault> {
        let after = Saved::read(file)?.message_before(prompt)?;
        let found = events
            .iter()
            .enumerate()
            .find_map(|(index, event)| match event {
                Event::User { id, text, .. } if id == prompt => Some((index, text.clone())),
                _ => None,
            });
        let (index, draft) =
            found.ok_or_else(|| Fault::invalid("That prompt is no longer in its conversation."))?;
        events.truncate(index);
        let cut = after.map(|after| Cut { after, fork: true });
        Ok(Self { cut, draft })
    }
}

struct Shown {
    id: String,
    /// Under which `claude` has taken it in, if it has.
    uuid: Option<String>,
    images: Vec<Image>,
}

/// What the transcript does not tell of the prompts that were sent since the conversation was opened.
#[derive(Default)]
pub struct Prompts(VecDeque<Shown>);

impl Prompts {
    pub fn shown(&mut self, prompt: &Prompt) {
        if self.0.len() >= MAX_PROMPTS {
            self.0.pop_front();
        }
        self.0.push_back(Shown {
            id: prompt.id.clone(),
            uuid: None,
            images: prompt.images.clone(),
        });
        let mut bytes = 0;
        for shown in self.0.iter_mut().rev() {
            bytes += shown
                .images
                .iter()
                .map(|image| image.data.len())
                .sum::<usize>();
            if bytes > MAX_IMAGE_BYTES {
                shown.images.clear();
            }
        }
    }

    pub fn taken(&mut self, id: &str, uuid: String) {
        if let Some(shown) = self.0.iter_mut().rfind(|shown| shown.id == id) {
            shown.uuid = Some(uuid);
        }
    }

    /// A prompt of a saved conversation has its uuid as its id.
    pub fn uuid(&self, id: &str) -> Option<String> {
        self.find(id)
            .map_or(Some(id.to_owned()), |shown| shown.uuid.clone())
    }

    pub fn images(&self, id: &str) -> Vec<Image> {
        self.find(id)
            .map(|shown| shown.images.clone())
            .unwrap_or_default()
    }

    fn find(&self, id: &str) -> Option<&Shown> {
        self.0.iter().rfind(|shown| shown.id == id)
    }
}
