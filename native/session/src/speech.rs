//! The model's text and thinking, rendered as they stream in. A long block takes long to render, so
//! the work leaves the loop as a [`Batch`], one at a time.

use std::collections::BTreeMap;

use countersign_protocol::{Event, NoticeCode, Text};
use countersign_render::{Links, Step, Stream};

use crate::{
    outbox::{self, Line},
    runaway::Echoes,
    viewer::{Viewer, notice},
};

/// The call of the subagent that speaks, or `None` for the main agent.
pub type Speaker = Option<String>;

struct Block {
    /// All that has been sent of it.
    shown: Text,
    /// `None` while a batch has it.
    stream: Option<Stream>,
    /// Deltas are gathered, and rendered once a frame.
    unsent: String,
    /// No more of it comes.
    ended: bool,
    echoes: Echoes,
}

#[derive(Default)]
pub struct Speech {
    /// Those whose last step has not been sent, oldest first.
    blocks: Vec<Block>,
    /// Each speaker's latest streamed message. `claude` also sends its blocks whole.
    streamed: BTreeMap<Speaker, String>,
    serial: u64,
}

/// A block's next step, before and after it is rendered.
struct Piece<T> {
    text: Text,
    stream: Stream,
    content: T,
}

pub struct Batch(Vec<Piece<String>>);

pub struct Rendered(Vec<Piece<Option<Line>>>);

impl Speech {
    pub fn message_started(&mut self, speaker: Speaker, id: String) {
        self.finish(&speaker);
        self.streamed.insert(speaker, id);
    }

    pub fn was_streamed(&self, speaker: &Speaker, id: &str) -> bool {
        self.streamed
            .get(speaker)
            .is_some_and(|streamed| streamed == id)
    }

    pub fn push(&mut self, speaker: Speaker, thinking: bool, delta: &str, viewer: &mut Viewer) {
        if self.open_block(&speaker).is_none() {
            self.begin(speaker.clone(), thinking, String::new(), false);
        }
        if let Some(block) = self.open_block(&speaker) {
            block.unsent.push_str(delta);
            if thinking && block.echoes.push(delta) {
                viewer.show(&notice(
                    NoticeCode::Repetition,
                    "The model's thinking is repeating itself.",
                ));
            }
        }
    }

    pub fn finish(&mut self, speaker: &Speaker) {
        if let Some(block) = self.open_block(speaker) {
            block.ended = true;
        }
    }

    /// For when no more of any block can come.
    pub fn finish_all(&mut self) {
        for block in &mut self.blocks {
            block.ended = true;
        }
    }

    /// A block that did not stream.
    pub fn whole(&mut self, speaker: Speaker, thinking: bool, markdown: String) {
        self.begin(speaker, thinking, markdown, true);
    }

    /// Drops every block, with what is being rendered of it.
    pub fn forget(&mut self) {
        self.blocks.clear();
    }

    /// A block has ended, and its last step has not been sent.
    pub fn is_finishing(&self) -> bool {
        self.blocks.iter().any(|block| block.ended)
    }

    /// There is something to render, and no batch is out.
    pub fn has_batch(&self) -> bool {
        self.blocks.iter().all(|block| block.stream.is_some())
            && self.blocks.iter().any(Block::is_due)
    }

    pub fn take_batch(&mut self) -> Batch {
        let piece = |block: &mut Block| {
            let Text {
                id,
                parent,
                thinking,
                ..
            } = &block.shown;
            Some(Piece {
                text: Text {
                    done: block.ended,
                    ..blank(id.clone(), parent.clone(), *thinking)
                },
                stream: block.stream.take()?,
                content: std::mem::take(&mut block.unsent),
            })
        };
        let due = self.blocks.iter_mut().filter(|block| block.is_due());
        Batch(due.filter_map(piece).collect())
    }

    pub fn show(&mut self, Rendered(pieces): Rendered, viewer: &mut Viewer) {
        for Piece {
            text: step,
            stream,
            content,
        } in pieces
        {
            let Some(block) = self
                .blocks
                .iter_mut()
                .find(|block| block.shown.id == step.id)
            else {
                continue;
            };
            block.stream = Some(stream);
            let Some(line) = content else { continue };
            let is_whole = step.replace || block.shown.html.is_empty();
            if is_whole {
                block.shown.html = step.html;
            } else {
                block.shown.html.push_str(&step.html);
            }
            (block.shown.tail, block.shown.done) = (step.tail, step.done);
            if step.done && is_whole {
                viewer.show_line(line);
                continue;
            }
            viewer.tell_line(line);
            if step.done {
                viewer.remember(&Event::Text(block.shown.clone()));
            }
        }
        self.blocks.retain(|block| !block.shown.done);
    }

    pub fn unfinished(&self) -> Vec<Event> {
        self.blocks
            .iter()
            .map(|block| Event::Text(block.shown.clone()))
            .collect()
    }

    fn open_block(&mut self, speaker: &Speaker) -> Option<&mut Block> {
        self.blocks
            .iter_mut()
            .find(|block| !block.ended && block.shown.parent == *speaker)
    }

    fn begin(&mut self, speaker: Speaker, thinking: bool, unsent: String, ended: bool) {
        self.serial += 1;
        self.blocks.push(Block {
            shown: blank(format!("t{}", self.serial), speaker, thinking),
            stream: Some(Stream::default()),
            unsent,
            ended,
            echoes: Echoes::default(),
        });
    }
}

impl Block {
    fn is_due(&self) -> bool {
        self.ended || !self.unsent.is_empty()
    }
}

impl Batch {
    pub fn render(self, links: &Links) -> Rendered {
        Rendered(
            self.0
                .into_iter()
                .map(|piece| piece.render(links))
                .collect(),
        )
    }
}

impl Piece<String> {
    fn render(self, links: &Links) -> Piece<Option<Line>> {
        let Self {
            mut text,
            mut stream,
            content,
        } = self;
        let step = if text.done {
            stream.extend(&content);
            Some(stream.finish(links))
        } else {
            stream.push(&content, links)
        };
        let content = step.map(
            |Step {
                 html,
                 tail,
                 replace,
             }| {
                (text.html, text.tail, text.replace) = (html, tail, replace);
                outbox::line(&Event::Text(text.clone()))
            },
        );
        Piece {
            text,
            stream,
            content,
        }
    }
}

fn blank(id: String, parent: Speaker, thinking: bool) -> Text {
    Text {
        id,
        parent,
        thinking,
        replace: false,
        html: String::new(),
        tail: String::new(),
        done: false,
    }
}
