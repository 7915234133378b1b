//! The part of the transcript from a prompt on.

use std::collections::BTreeSet;

use countersign_protocol::{Event, NoticeCode};

use crate::{brief, outbox::Line, request::Fault};

pub struct Tail {
    /// The line of the prompt.
    pub first: Line,
    /// The id of the prompt before it.
    pub previous: Option<String>,
    /// The id and text of the prompt, and of each later one.
    pub prompts: Vec<(String, String)>,
    pub changes: Vec<u64>,
    /// The lines of those changes and of their undos, which stay if the files do.
    pub changed: Vec<Line>,
    /// An earlier change was undone or redone. The model heard of that in the turns that go.
    pub has_reversal: bool,
    /// The lines that are about what came before the prompt, and so stay.
    pub kept: Vec<Line>,
}

impl Tail {
    pub fn find(transcript: &[Line], prompt: &str) -> Result<Self, Fault> {
        let mut events = transcript
            .iter()
            .filter_map(|line| Some((line, serde_json::from_str::<Event>(line).ok()?)));
        let mut previous = None;
        while let Some((line, event)) = events.next() {
            let Event::User { id, text, turn, .. } = event else {
                continue;
            };
            if id != prompt {
                previous = Some((id, turn));
                continue;
            }
            let shared_turn = previous
                .as_ref()
                .map(|(_, turn)| *turn)
                .filter(|it| *it == turn);
            let mut tail = Self {
                first: line.clone(),
                previous: previous.map(|(id, _)| id),
                prompts: vec![(id, text)],
                changes: Vec::new(),
                changed: Vec::new(),
                has_reversal: false,
                kept: Vec::new(),
            };
            tail.gather(events, shared_turn);
            return Ok(tail);
        }
        let prompt = brief::shortened(prompt, 40);
        Err(Fault::invalid(format!(
            "This conversation has no prompt {prompt}."
        )))
    }

    /// `shared_turn` began before the prompt, which has joined it.
    fn gather<'a>(
        &mut self,
        events: impl Iterator<Item = (&'a Line, Event)>,
        shared_turn: Option<u64>,
    ) {
        let mut calls = BTreeSet::new();
        for (line, event) in events {
            let stays = match event {
                Event::User { id, text, .. } => {
                    self.prompts.push((id, text));
                    false
                }
                Event::ToolCall { id, .. } => {
                    calls.insert(id);
                    false
                }
                // What nobody can be named for is undone only by its own row.
                Event::Change(change) if change.unattributed.is_some() => true,
                Event::Change(change) => {
                    self.changes.push(change.id);
                    self.changed.push(line.clone());
                    false
                }
                Event::Undone(it) | Event::Redone(it) if self.changes.contains(&it.change) => {
                    self.changed.push(line.clone());
                    false
                }
                Event::Undone(_) | Event::Redone(_) => {
                    self.has_reversal = true;
                    true
                }
                Event::Notice { code, .. } => code == NoticeCode::TasksLost,
                Event::Output { call, .. } => !calls.contains(&call),
                Event::TaskEnded { task, .. } => {
                    task.call.is_none_or(|call| !calls.contains(&call))
                }
                Event::TurnEnd { turn } => Some(turn) == shared_turn,
                _ => false,
            };
            if stays {
                self.kept.push(line.clone());
            }
        }
    }
}
