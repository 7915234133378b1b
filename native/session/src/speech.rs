//! The model's text and thinking, rendered as they stream in. A long block takes long to render, so
//! the work leaves the loop as a batch, one at a time.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use countersign_protocol::{Event, NoticeCode, Text};
use countersign_render::{Step, Stream};

use crate::{
    engine::Message,
    jobs::{Handle, Workspace},
    request::Fault,
    runaway::Echoes,
    view::{View, notice},
};

/// Streaming text is rendered at most this often.
const FRAME: Duration = Duration::from_millis(25);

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
    pub next_frame: Option<Instant>,
}

/// A block's next step, if it has one, and its stream back.
pub struct Rendered {
    id: String,
    stream: Stream,
    step: Option<Step>,
    done: bool,
}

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

    pub fn push(&mut self, speaker: Speaker, thinking: bool, delta: &str, view: &mut View) {
        if self.open_block(&speaker).is_none() {
            self.begin(speaker.clone(), thinking, String::new(), false);
        }
        if let Some(block) = self.open_block(&speaker) {
            block.unsent.push_str(delta);
            if thinking && block.echoes.push(delta) {
                view.show(notice(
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

    /// Sends a batch out, if none is. The end of a block goes at once, since all that follows waits for it.
    pub fn render(&mut self, handle: &Handle, now: Instant) {
        let has_batch = self.blocks.iter().all(|block| block.stream.is_some())
            && self.blocks.iter().any(Block::is_due);
        self.next_frame = has_batch.then(|| self.next_frame.unwrap_or(now + FRAME));
        let at_once = self.is_finishing();
        if (self.next_frame.take_if(|due| at_once || *due <= now)).is_none() {
            return;
        }
        let lend = |block: &mut Block| {
            let (stream, unsent) = (block.stream.take()?, std::mem::take(&mut block.unsent));
            Some((block.shown.id.clone(), stream, unsent, block.ended))
        };
        let due = self.blocks.iter_mut().filter(|block| block.is_due());
        let batch: Vec<_> = due.filter_map(lend).collect();
        let render = |workspace: &Workspace| {
            let render = |(id, mut stream, unsent, done): (_, Stream, String, _)| {
                let step = if done {
                    stream.extend(&unsent);
                    Some(stream.finish(&workspace.links))
                } else {
                    stream.push(&unsent, &workspace.links)
                };
                Rendered {
                    id,
                    stream,
                    step,
                    done,
                }
            };
            batch.into_iter().map(render).collect()
        };
        handle.spawn(|handle| async move { Message::Rendered(handle.work(render).await) });
    }

    pub fn show(&mut self, batch: Result<Vec<Rendered>, Fault>, view: &mut View) {
        let batch = batch.map_err(|fault| {
            self.forget();
            view.report(fault);
        });
        for rendered in batch.unwrap_or_default() {
            let is_its = |block: &&mut Block| block.shown.id == rendered.id;
            let Some(Block { shown, stream, .. }) = self.blocks.iter_mut().find(is_its) else {
                continue;
            };
            *stream = Some(rendered.stream);
            let Some(step) = rendered.step else { continue };
            if step.replace {
                shown.html.clear();
            }
            shown.html.push_str(&step.html);
            (shown.tail, shown.done) = (step.tail.clone(), rendered.done);
            view.tell(&Event::Text(Text {
                id: rendered.id,
                parent: shown.parent.clone(),
                replace: step.replace,
                html: step.html,
                tail: step.tail,
                ..*shown
            }));
            if shown.done {
                let whole = Event::Text(shown.clone());
                view.transcript.push(whole.into(), shown.html.len());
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
            shown: Text {
                id: format!("t{}", self.serial),
                parent: speaker,
                thinking,
                ..Text::default()
            },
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
