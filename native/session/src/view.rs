//! What the host is shown, and what a fresh viewer must be shown again.

use std::sync::Arc;

use countersign_protocol::{Card, CardDraft, Event, NoticeCode, State};
use serde_json::Value;

use crate::{
    calls::Closing,
    history::extras,
    outbox::{self, Outbox},
    request::Fault,
    transcript::{Entry, Transcript},
};

pub fn notice(code: NoticeCode, message: impl Into<String>) -> Event {
    Event::Notice {
        code,
        message: message.into(),
        withheld: Vec::new(),
    }
}

#[derive(Default)]
pub struct View {
    outbox: Arc<Outbox>,
    /// Each part keeps its own fields of it up to date.
    pub state: State,
    shown: Option<State>,
    pub transcript: Transcript,
    /// What a resumed conversation will need, each with its call.
    pub unsaved: Vec<(String, Event)>,
    /// Those that wait, each with what the user has entered on it.
    cards: Vec<(Arc<Card>, Option<CardDraft>)>,
    pub draft: String,
    /// The unsent comments on a review.
    pub comments: Vec<Value>,
}

impl View {
    pub fn new(outbox: Arc<Outbox>, state: State) -> Self {
        Self {
            outbox,
            state,
            ..Self::default()
        }
    }

    /// For what matters only now, such as the reply to a request.
    pub fn tell(&self, event: &Event) {
        self.outbox.push(outbox::line(event));
    }

    /// For what is part of the conversation.
    pub fn show(&mut self, entry: impl Into<Entry>) {
        if let Some(line) = self.remember(entry) {
            self.outbox.push(line);
        }
    }

    /// For what has been told in steps, or will be at the next replay.
    pub fn remember(&mut self, entry: impl Into<Entry>) -> Option<String> {
        let entry = entry.into();
        let line = entry.event().map(|event| {
            if let Some(call) = extras::call_of(&event, &self.transcript) {
                (self.unsaved).push((call.to_owned(), Event::clone(&event)));
            }
            outbox::line(&event)
        });
        (self.transcript).push(entry, line.as_ref().map_or(0, |line| line.len()));
        line
    }

    /// Answers a request of the host that cannot be carried out. It is no part of the transcript.
    pub fn refuse(&self, fault: Fault) {
        self.tell(&outbox::error(fault.code, fault.message));
    }

    pub fn report(&mut self, fault: Fault) {
        tracing::warn!(code = ?fault.code, "reported an error");
        self.show(outbox::error(fault.code, fault.message));
    }

    pub fn inform(&mut self, message: impl Into<String>) {
        self.show(notice(NoticeCode::Info, message));
    }

    pub fn show_card(&mut self, card: Arc<Card>) {
        self.tell(&Event::Card(Card::clone(&card).into()));
        self.cards.push((card, None));
    }

    /// A draft may cross the end of its card, and is then of no use.
    pub fn keep_draft(&mut self, mut draft: CardDraft) {
        if let Some((_, kept)) = self.cards.iter_mut().find(|(it, _)| it.id == draft.card) {
            draft.echo = false;
            *kept = (!draft.is_empty()).then_some(draft);
        }
    }

    pub fn has_draft(&self, id: &str) -> bool {
        (self.cards.iter()).any(|(card, draft)| card.id == id && draft.is_some())
    }

    pub fn close_card(&mut self, id: String, closing: Closing) {
        self.cards.retain(|(card, _)| card.id != id);
        self.tell(&Event::CardClosed {
            id,
            end: closing.end,
            reason: closing.reason,
            replaced: closing.replaced,
        });
    }

    /// Sends the state if it has changed.
    pub fn show_state(&mut self) {
        if self.shown.as_ref() != Some(&self.state) {
            self.shown = Some(self.state.clone());
            self.tell(&Event::State(self.state.clone().into()));
        }
    }

    /// Sends everything anew. `unfinished` is what is not in the transcript yet.
    pub fn replay(&mut self, mut unfinished: Vec<Event>) {
        self.shown = Some(self.state.clone());
        let reset = Event::Reset {
            draft: self.draft.clone(),
            cards: self.cards.iter().map(|(card, _)| card.id.clone()).collect(),
        };
        let mut opening = vec![reset, Event::State(self.state.clone().into())];
        let gap = "Earlier messages of this conversation are not shown.";
        opening.extend((self.transcript.is_trimmed).then(|| notice(NoticeCode::Info, gap)));
        let comments = Some(self.comments.clone()).filter(|all| !all.is_empty());
        unfinished.extend(comments.map(|comments| Event::ReviewDraft { comments }));
        let cards = self.cards.iter();
        unfinished.extend((cards.clone()).map(|(card, _)| Event::Card(Card::clone(card).into())));
        unfinished.extend(cards.filter_map(|(_, draft)| draft.clone().map(Event::CardDraft)));
        let entries = self.transcript.entries().filter_map(Entry::event);
        let lines = (opening.iter().map(outbox::line))
            .chain(entries.map(|event| outbox::line(&event)))
            .chain(unfinished.iter().map(outbox::line));
        self.outbox.replay(Vec::from_iter(lines));
    }
}
