//! Carries lines from stdin to the page, and from the page to stdout.
//!
//! One batch is with the page at a time. So a busy page fills the pipe, where the host can see that it stalls.

use std::{
    io::{self, BufRead, Write},
    sync::mpsc,
    thread,
};

use tao::event_loop::EventLoopProxy;
use wry::WebView;

/// How many lines may wait for the page, and the most that go in one batch.
const BACKLOG: usize = 256;

#[derive(Clone, Copy, Debug)]
pub enum Signal {
    Loading,
    Loaded,
    LineRead,
    BatchTaken,
    HostGone,
    /// Whether the page has marked its title, as it does while the user is wanted.
    Marked(bool),
}

#[derive(PartialEq)]
enum Page {
    Loading,
    Idle,
    Busy,
}

pub struct Relay {
    incoming: mpsc::Receiver<String>,
    signals: EventLoopProxy<Signal>,
    page: Page,
}

impl Relay {
    /// Also gives the way to stdout, which never blocks the window.
    pub fn start(signals: EventLoopProxy<Signal>) -> (Self, mpsc::Sender<String>) {
        let (read, incoming) = mpsc::sync_channel(BACKLOG);
        let (post, outgoing) = mpsc::channel::<String>();
        let (reader, writer) = (signals.clone(), signals.clone());
        thread::spawn(move || {
            for line in io::stdin().lock().split(b'\n').map_while(Result::ok) {
                if !line.trim_ascii().is_empty()
                    && read
                        .send(String::from_utf8_lossy(&line).into_owned())
                        .is_ok()
                {
                    raise(&reader, Signal::LineRead);
                }
            }
            raise(&reader, Signal::HostGone);
        });
        thread::spawn(move || {
            if outgoing
                .iter()
                .try_for_each(|line| writeln!(io::stdout(), "{line}"))
                .is_err()
            {
                raise(&writer, Signal::HostGone);
            }
        });
        (
            Self {
                incoming,
                signals,
                page: Page::Loading,
            },
            post,
        )
    }

    pub fn handle(&mut self, signal: Signal, view: &WebView) -> wry::Result<()> {
        match signal {
            Signal::Loading => self.page = Page::Loading,
            Signal::Loaded => {
                view.evaluate_script("countersign.connect(line => ipc.postMessage(line))")?;
                self.page = Page::Idle;
            }
            Signal::BatchTaken if self.page == Page::Busy => self.page = Page::Idle,
            _ => {}
        }
        if self.page != Page::Idle {
            return Ok(());
        }
        let batch: Vec<String> = self.incoming.try_iter().take(BACKLOG).collect();
        if batch.is_empty() {
            return Ok(());
        }
        self.page = Page::Busy;
        // As JSON strings, the lines are data whatever they hold.
        let script = format!("countersign.receive({})", serde_json::Value::from(batch));
        let signals = self.signals.clone();
        view.evaluate_script_with_callback(&script, move |_| raise(&signals, Signal::BatchTaken))
    }
}

/// This fails only once the event loop has ended, and then nobody waits for it.
pub fn raise(signals: &EventLoopProxy<Signal>, signal: Signal) {
    let _ = signals.send_event(signal);
}
