//! The model's text and thinking, rendered as they stream in.

use std::collections::BTreeMap;

use countersign_protocol::{Event, NoticeCode, Text};
use countersign_render::{Links, Step, Stream, render};

use crate::{
    runaway::Echoes,
    viewer::{Viewer, notice},
};

/// The call of the subagent that speaks, or `None` for the main agent.
pub type Speaker = Option<String>;

struct Block {
    /// All that has been sent of it.
    shown: Text,
    stream: Stream,
    /// Deltas are gathered, and rendered once a frame.
    unsent: String,
    echoes: Echoes,
}

#[derive(Default)]
pub struct Speech {
    open: BTreeMap<Speaker, Block>,
    /// Each speaker's latest streamed message. `claude` also sends its blocks whole.
    streamed: BTreeMap<Speaker, String>,
    serial: u64,
}

impl Speech {
    pub fn message_started(
        &mut self,
        speaker: Speaker,
        id: String,
        links: &Links,
        viewer: &mut Viewer,
    ) {
        self.finish(&speaker, links, viewer);
        self.streamed.insert(speaker, id);
    }

    pub fn was_streamed(&self, speaker: &Speaker, id: &str) -> bool {
        self.streamed
            .get(speaker)
            .is_some_and(|streamed| streamed == id)
    }

    pub fn push(&mut self, speaker: Speaker, thinking: bool, delta: &str, viewer: &mut Viewer) {
        if !self.open.contains_key(&speaker) {
            let (stream, unsent, echoes) = Default::default();
            let shown = self.blank(speaker.clone(), thinking);
            self.open.insert(
                speaker.clone(),
                Block {
                    shown,
                    stream,
                    unsent,
                    echoes,
                },
            );
        }
        if let Some(block) = self.open.get_mut(&speaker) {
            block.unsent.push_str(delta);
            if thinking && block.echoes.push(delta) {
                viewer.show(&notice(
                    NoticeCode::Repetition,
                    "The model's thinking is repeating itself.",
                ));
            }
        }
    }

    pub fn has_unsent(&self) -> bool {
        self.open.values().any(|block| !block.unsent.is_empty())
    }

    pub fn flush(&mut self, links: &Links, viewer: &Viewer) {
        self.open
            .values_mut()
            .for_each(|block| block.flush(links, viewer));
    }

    pub fn finish(&mut self, speaker: &Speaker, links: &Links, viewer: &mut Viewer) {
        if let Some(mut block) = self.open.remove(speaker) {
            block.flush(links, viewer);
            let step = block.stream.finish(links);
            block.send(step, true, viewer);
            viewer.remember(&Event::Text(block.shown));
        }
    }

    /// For when no more of any block can come.
    pub fn finish_all(&mut self, links: &Links, viewer: &mut Viewer) {
        for speaker in self.open.keys().cloned().collect::<Vec<_>>() {
            self.finish(&speaker, links, viewer);
        }
    }

    /// A block that did not stream.
    pub fn whole(
        &mut self,
        speaker: Speaker,
        thinking: bool,
        markdown: &str,
        links: &Links,
    ) -> Event {
        Event::Text(Text {
            html: render(markdown, links),
            done: true,
            ..self.blank(speaker, thinking)
        })
    }

    pub fn unfinished(&self) -> Vec<Event> {
        self.open
            .values()
            .map(|block| Event::Text(block.shown.clone()))
            .collect()
    }

    fn blank(&mut self, parent: Speaker, thinking: bool) -> Text {
        self.serial += 1;
        let (html, tail) = Default::default();
        Text {
            id: format!("t{}", self.serial),
            parent,
            thinking,
            replace: false,
            html,
            tail,
            done: false,
        }
    }
}

impl Block {
    fn flush(&mut self, links: &Links, viewer: &Viewer) {
        if !self.unsent.is_empty()
            && let Some(step) = self.stream.push(&std::mem::take(&mut self.unsent), links)
        {
            self.send(step, false, viewer);
        }
    }

    fn send(
        &mut self,
        Step {
            html,
            tail,
            replace,
        }: Step,
        done: bool,
        viewer: &Viewer,
    ) {
        if replace {
            self.shown.html.clear();
        }
        self.shown.html.push_str(&html);
        (self.shown.tail, self.shown.done) = (tail.clone(), done);
        let (id, parent, thinking) = (
            self.shown.id.clone(),
            self.shown.parent.clone(),
            self.shown.thinking,
        );
        viewer.tell(&Event::Text(Text {
            id,
            parent,
            thinking,
            replace,
            html,
            tail,
            done,
        }));
    }
}
