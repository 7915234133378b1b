//! The part of the transcript from a prompt on, which a rewind or a fork drops.

use std::collections::BTreeSet;

use countersign_protocol::{Event, NoticeCode};

use super::{Entry, Prompted, Transcript};
use crate::{brief, request::Fault, view::notice};

impl Transcript {
    fn tail(&self, prompt: &str) -> impl Iterator<Item = &Entry> + Clone {
        (self.entries()).skip_while(move |it| it.prompt().is_none_or(|it| it.prompt.id != prompt))
    }

    /// The uuids of this prompt and the later ones, where `claude` has taken them in.
    pub fn uuids_from(&self, prompt: &str) -> Result<Vec<String>, Fault> {
        let prompts = self.tail(prompt).filter_map(Entry::prompt);
        prompts.clone().next().ok_or_else(|| {
            let prompt = brief::shortened(prompt, 40);
            Fault::invalid(format!("This conversation has no prompt {prompt}."))
        })?;
        Ok(prompts.filter_map(|it| it.uuid.clone()).collect())
    }

    /// The changes that go with the turns from this prompt on. One that nobody can be named for is
    /// undone only by its own row, and a subagent's belongs to the turn that started it.
    pub fn changes_from(&self, prompt: &str) -> Vec<u64> {
        let before = self.prompts().take_while(|it| it.prompt.id != prompt);
        let mut earlier: BTreeSet<_> = before.map(|it| it.turn).collect();
        if let Some(first) = self.tail(prompt).find_map(Entry::prompt) {
            earlier.remove(&first.turn);
        }
        let changes = self.tail(prompt).filter_map(Entry::change);
        let own = changes.filter(|it| it.unattributed.is_none() && !earlier.contains(&it.turn));
        own.map(|change| change.id).collect()
    }

    /// `claude` joins prompts that come too late to steer, and drops them together. Gives the
    /// earliest of those that it has `removed` with this one.
    pub fn joined_with(&self, prompt: &str, removed: &[String]) -> String {
        let earlier = self.prompts().rev().skip_while(|it| it.prompt.id != prompt);
        let is_removed = |it: &&Prompted| it.uuid.as_ref().is_some_and(|it| removed.contains(it));
        let earliest = earlier.skip(1).take_while(is_removed).last();
        earliest.map_or(prompt, |it| &it.prompt.id).to_owned()
    }

    /// Drops the tail, but for what is about earlier turns or the machine, and gives its prompts.
    /// With a `kept` heading its changes stay under that, for a review, an undo or a later rewind.
    pub fn cut(&mut self, prompt: &str, kept: Option<&str>) -> Vec<Prompted> {
        let changes = self.changes_from(prompt);
        let start = self.entries.len() - self.tail(prompt).count();
        let tail = self.entries.split_off(start);
        let shared_turn = self.prompts().next_back().map(|it| it.turn);
        let (mut prompts, mut calls, mut rows) = (Vec::new(), BTreeSet::new(), Vec::new());
        for (entry, bytes) in tail {
            self.bytes -= bytes;
            let stays = match entry {
                Entry::Prompt(prompt) => {
                    prompts.push(prompt);
                    continue;
                }
                Entry::Shown(Event::Change(it)) | Entry::Kept(it) if changes.contains(&it.id) => {
                    match kept {
                        Some(_) => rows.push((Entry::Kept(it), bytes)),
                        None => self.push(Entry::Rewound(it), bytes),
                    }
                    continue;
                }
                Entry::Shown(Event::Undone(ref it) | Event::Redone(ref it))
                    if changes.contains(&it.change) =>
                {
                    rows.push((entry, bytes));
                    continue;
                }
                Entry::Shown(ref event) => match event {
                    Event::ToolCall { id, .. } => {
                        calls.insert(id.clone());
                        false
                    }
                    Event::Change(_) | Event::Undone(_) | Event::Redone(_) => true,
                    Event::Notice { code, .. } => *code == NoticeCode::TasksLost,
                    Event::Output { call, .. } => !calls.contains(call),
                    Event::TaskEnded { task, .. } => {
                        task.call.as_ref().is_none_or(|call| !calls.contains(call))
                    }
                    Event::TurnEnd { turn, .. } => {
                        let first = prompts.first().filter(|first| first.steer);
                        prompts.iter().skip(1).all(|it| it.steer)
                            && first.is_some_and(|it| it.turn == *turn)
                            && shared_turn == Some(*turn)
                    }
                    _ => false,
                },
                Entry::Kept(_) | Entry::Rewound(_) | Entry::Note(_) => true,
                Entry::Report(ref report, _) => !calls.contains(&report.call),
                Entry::Remark(_) | Entry::Told => false,
            };
            if stays {
                self.push(entry, bytes);
            }
        }
        if let Some(heading) = kept.filter(|_| !rows.is_empty()) {
            self.push(notice(NoticeCode::Info, heading).into(), heading.len());
            for (row, bytes) in rows {
                self.push(row, bytes);
            }
        }
        prompts
    }
}
