//! What the host is shown, and what a fresh viewer must be shown again.

use std::{collections::VecDeque, sync::Arc};

use countersign_protocol::{Card, CardDraft, Event, NoticeCode, State};
use serde_json::Value;

use crate::{
    broker::Closing,
    outbox::{self, Line, Outbox},
};

/// Past either bound the oldest lines go, so memory levels off.
const MAX_LINES: usize = 20_000;
const MAX_BYTES: usize = 16 << 20;

pub fn notice(code: NoticeCode, message: impl Into<String>) -> Event {
    Event::Notice {
        code,
        message: message.into(),
        withheld: Vec::new(),
    }
}

struct WaitingCard {
    id: String,
    line: Line,
    /// What the user has entered on it.
    draft: Option<Line>,
}

pub struct Viewer {
    outbox: Arc<Outbox>,
    transcript: VecDeque<Line>,
    bytes: usize,
    trimmed: bool,
    cards: Vec<WaitingCard>,
    shown: Option<State>,
    pub draft: String,
    /// The unsent comments on a review.
    pub comments: Vec<Value>,
}

impl Viewer {
    pub fn new(outbox: Arc<Outbox>) -> Self {
        let (transcript, cards, draft) = Default::default();
        Self {
            outbox,
            transcript,
            bytes: 0,
            trimmed: false,
            cards,
            shown: None,
            draft,
            comments: Vec::new(),
        }
    }

    /// For what matters only now, such as the reply to a request.
    pub fn tell(&self, event: &Event) {
        self.tell_line(outbox::line(event));
    }

    pub fn tell_line(&self, line: Line) {
        self.outbox.push(line);
    }

    /// For what is part of the conversation.
    pub fn show(&mut self, event: &Event) {
        self.show_line(outbox::line(event));
    }

    pub fn show_line(&mut self, line: Line) {
        self.outbox.push(Arc::clone(&line));
        self.append(line);
    }

    /// For the whole of something that was told in steps.
    pub fn remember(&mut self, event: &Event) {
        self.append(outbox::line(event));
    }

    pub fn show_card(&mut self, card: Box<Card>) {
        let id = card.id.clone();
        let line = outbox::line(&Event::Card(card));
        self.outbox.push(Arc::clone(&line));
        let draft = None;
        self.cards.push(WaitingCard { id, line, draft });
    }

    /// A draft may cross the end of its card, and is then of no use.
    pub fn keep_draft(&mut self, mut draft: CardDraft) {
        if let Some(card) = self.cards.iter_mut().find(|card| card.id == draft.card) {
            draft.echo = false;
            card.draft = (!draft.is_empty()).then(|| outbox::line(&Event::CardDraft(draft)));
        }
    }

    pub fn has_draft(&self, id: &str) -> bool {
        let mut cards = self.cards.iter();
        cards.any(|card| card.id == id && card.draft.is_some())
    }

    pub fn close_card(&mut self, id: String, closing: Closing) {
        self.cards.retain(|card| card.id != id);
        self.tell(&Event::CardClosed {
            id,
            end: closing.end,
            reason: closing.reason,
            replaced: closing.replaced,
        });
    }

    /// Sends the state if it has changed.
    pub fn show_state(&mut self, state: &State) {
        if self.shown.as_ref() != Some(state) {
            self.shown = Some(state.clone());
            self.tell(&Event::State(Box::new(state.clone())));
        }
    }

    pub fn transcript(&self) -> Vec<Line> {
        self.transcript.iter().cloned().collect()
    }

    /// Puts `kept` in place of the transcript from its line `first` on.
    pub fn cut(&mut self, first: &Line, kept: Vec<Line>) {
        while let Some(last) = self.transcript.pop_back() {
            self.bytes -= last.len();
            if Arc::ptr_eq(&last, first) {
                break;
            }
        }
        for line in kept {
            self.append(line);
        }
    }

    pub fn forget(&mut self) {
        self.transcript.clear();
        (self.bytes, self.trimmed) = (0, false);
    }

    /// Sends everything anew. `unfinished` is what is not in the transcript yet.
    pub fn replay(&mut self, state: &State, unfinished: Vec<Event>) {
        self.shown = Some(state.clone());
        let gap = self.trimmed.then(|| {
            notice(
                NoticeCode::Info,
                "Earlier messages of this conversation are not shown.",
            )
        });
        let opening = [
            Event::Reset {
                draft: self.draft.clone(),
                cards: self.cards.iter().map(|card| card.id.clone()).collect(),
            },
            Event::State(Box::new(state.clone())),
        ];
        let comments = (!self.comments.is_empty()).then(|| Event::ReviewDraft {
            comments: self.comments.clone(),
        });
        let lines = (opening.iter().chain(&gap).map(outbox::line))
            .chain(self.transcript.iter().cloned())
            .chain(unfinished.iter().chain(&comments).map(outbox::line))
            .chain(self.cards.iter().map(|card| Arc::clone(&card.line)))
            .chain(self.cards.iter().filter_map(|card| card.draft.clone()));
        self.outbox.replay(lines);
    }

    pub fn append(&mut self, line: Line) {
        self.bytes += line.len();
        self.transcript.push_back(line);
        while self.transcript.len() > MAX_LINES || self.bytes > MAX_BYTES {
            self.bytes -= self.transcript.pop_front().map_or(0, |oldest| oldest.len());
            self.trimmed = true;
        }
    }
}
