//! The bounded queue of lines on their way to the host.

use std::{
    collections::VecDeque,
    sync::{Condvar, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use countersign_protocol::{Envelope, ErrorCode, Event, MAX_HOST_MESSAGE};

use crate::Received;

/// What may wait for a viewer before it counts as stalled.
const MAX_BYTES: usize = MAX_HOST_MESSAGE;
const MAX_LINES: usize = 50_000;

pub fn line(event: &Event) -> String {
    let encode = |event: &Event| serde_json::to_string(&Envelope::new(event));
    let instead = |code, message| encode(&error(code, message)).unwrap_or_default();
    match encode(event) {
        Ok(text) if text.len() <= MAX_HOST_MESSAGE => text,
        Ok(_) => instead(
            ErrorCode::TooLarge,
            "A message of more than 32 MiB cannot be shown.".to_owned(),
        ),
        Err(cause) => instead(
            ErrorCode::Internal,
            format!("A message cannot be shown: {cause}."),
        ),
    }
}

pub fn error(code: ErrorCode, message: impl Into<String>) -> Event {
    Event::Error {
        code,
        message: message.into(),
        withheld: Vec::new(),
    }
}

#[derive(Default, PartialEq)]
enum Viewer {
    #[default]
    Following,
    Stalled,
    CatchingUp,
}

#[derive(Default)]
struct Queue {
    /// A replay has bounds of its own, and comes before `live`.
    replay: VecDeque<String>,
    live: VecDeque<String>,
    bytes: usize,
    viewer: Viewer,
    closed: bool,
}

#[derive(Default)]
pub struct Outbox {
    queue: Mutex<Queue>,
    changed: Condvar,
}

impl Outbox {
    /// Never waits, so a viewer cannot hold the child up.
    pub fn push(&self, line: String) {
        self.change(|queue| {
            if queue.bytes > MAX_BYTES || queue.live.len() >= MAX_LINES {
                *queue = Queue {
                    viewer: Viewer::Stalled,
                    ..Queue::default()
                };
            }
            if queue.viewer == Viewer::Following {
                queue.bytes += line.len();
                queue.live.push_back(line);
            }
        });
    }

    /// Queues the whole conversation, from its `reset`. What waits stays ahead of it, since a host
    /// acts on lines that a replay lacks; only replays that pile up unread are dropped.
    pub fn replay(&self, lines: impl IntoIterator<Item = String>) {
        self.change(|queue| {
            if queue.replay.len() > MAX_LINES {
                queue.replay.clear();
            }
            queue.replay.extend(queue.live.drain(..).chain(lines));
            queue.bytes = 0;
            queue.viewer = Viewer::Following;
        });
    }

    pub fn close(&self) {
        self.change(|queue| queue.closed = true);
    }

    /// After [`Self::close`], what is queued can still be taken. `None` if the viewer fell behind and
    /// lines were dropped: it must ask for everything anew.
    pub fn take(&self, timeout: Option<Duration>) -> Option<Received> {
        let idle = |queue: &mut Queue| {
            queue.replay.is_empty()
                && queue.live.is_empty()
                && queue.viewer != Viewer::Stalled
                && !queue.closed
        };
        let limit = timeout.unwrap_or(Duration::MAX);
        let waited = self.changed.wait_timeout_while(self.lock(), limit, idle);
        let (mut queue, _) = waited.unwrap_or_else(PoisonError::into_inner);
        Some(if let Some(line) = queue.replay.pop_front() {
            Received::Message(line)
        } else if let Some(line) = queue.live.pop_front() {
            queue.bytes -= line.len();
            Received::Message(line)
        } else if queue.closed {
            Received::Closed
        } else if queue.viewer == Viewer::Stalled {
            queue.viewer = Viewer::CatchingUp;
            return None;
        } else {
            Received::TimedOut
        })
    }

    fn change(&self, change: impl FnOnce(&mut Queue)) {
        change(&mut self.lock());
        self.changed.notify_all();
    }

    fn lock(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: Option<Duration> = Some(Duration::ZERO);

    #[test]
    fn a_stalled_viewer_is_dropped_and_catches_up() {
        for (count, size) in [(MAX_LINES + 5, 1), (40, 1 << 20)] {
            let outbox = Outbox::default();
            let line = "x".repeat(size);
            (0..count).for_each(|_| outbox.push(line.clone()));
            assert_eq!(outbox.take(NOW), None);
            outbox.push("missed".into());
            assert_eq!(outbox.take(NOW), Some(Received::TimedOut));

            outbox.replay(["reset".into()]);
            outbox.push("next".into());
            assert_eq!(outbox.take(NOW), Some(Received::Message("reset".into())));
            assert_eq!(outbox.take(NOW), Some(Received::Message("next".into())));
        }
    }

    #[test]
    fn what_was_queued_survives_a_replay_and_the_close() {
        let outbox = Outbox::default();
        outbox.push("first".into());
        outbox.replay(["reset".into()]);
        outbox.close();
        assert_eq!(outbox.take(None), Some(Received::Message("first".into())));
        assert_eq!(outbox.take(None), Some(Received::Message("reset".into())));
        assert_eq!(outbox.take(None), Some(Received::Closed));
    }
}
