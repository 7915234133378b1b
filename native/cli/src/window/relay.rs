//! One window with its conversation: passes lines between them, and does what only a host can.

use std::{
    error::Error,
    io::{BufRead, BufReader, Read, Write},
    path::Path,
    process::{Child, ChildStdin, Stdio},
    sync::{Arc, Mutex, PoisonError, mpsc::Sender},
    thread,
};

use countersign_paths::Project;
use countersign_protocol::{Envelope, ErrorCode, Event, FromPage};
use countersign_session::{Conversation, Options, Received};

use super::{Task, editor};

pub struct Window {
    conversation: Conversation,
    project: Project,
    process: Mutex<Child>,
    page: Mutex<ChildStdin>,
}

impl Window {
    pub fn open(
        id: usize,
        program: &Path,
        project: &Project,
        options: Options,
        tasks: Sender<Task>,
    ) -> Result<Arc<Self>, Box<dyn Error>> {
        let conversation = Conversation::open(options)?;
        let name = project.root.file_name().unwrap_or_default().display();
        let mut process = editor::detached(program)
            .args(["--title", &format!("{name} – Countersign")])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .map_err(|error| format!("cannot start {}: {error}", program.display()))?;
        let (page, lines) = process
            .stdin
            .take()
            .zip(process.stdout.take())
            .ok_or("the window has no pipes")?;
        let window = Self {
            conversation,
            project: project.clone(),
            process: process.into(),
            page: page.into(),
        };
        let window = Arc::new(window);

        let (reader, writer) = (Arc::clone(&window), Arc::clone(&window));
        thread::spawn(move || {
            reader.relay_page(lines, || drop(tasks.send(Task::OpenAnother { from: id })));
            drop(tasks.send(Task::Close(id)));
        });
        thread::spawn(move || writer.relay_core());
        Ok(window)
    }

    /// Ends the conversation and the window. An error tells that the window had failed.
    pub fn close(&self) -> Result<(), String> {
        self.conversation.close();
        let mut process = self.process.lock().unwrap_or_else(PoisonError::into_inner);
        // A window that has closed its stdout is past this, and keeps its own status.
        drop(process.kill());
        match process.wait() {
            Ok(status) if status.success() => Ok(()),
            Ok(status) => Err(format!(
                "the window ended with {status}; `countersign doctor` checks the webview"
            )),
            Err(error) => Err(format!("cannot wait for the window: {error}")),
        }
    }

    pub fn show_error(&self, message: &str) {
        self.show_event(Event::Error {
            code: ErrorCode::Internal,
            message: message.to_owned(),
            withheld: Vec::new(),
        });
    }

    fn relay_page(&self, lines: impl Read, open_another: impl Fn()) {
        for line in BufReader::new(lines).split(b'\n').map_while(Result::ok) {
            match serde_json::from_slice(&line) {
                Ok(FromPage::NewConversation) => open_another(),
                _ => self.conversation.send(&line),
            }
        }
    }

    fn relay_core(self: Arc<Self>) {
        while let Received::Message(line) = self.conversation.receive(None) {
            // Most lines are neither, and some are long. A quote inside a JSON string is escaped, so this is no text.
            let request = line
                .contains(r#""type":"open"#)
                .then(|| serde_json::from_str(&line).ok())
                .flatten();
            match request {
                Some(Event::Open {
                    path,
                    line,
                    column,
                    end_line,
                }) => {
                    let place = editor::Place {
                        path,
                        line,
                        column,
                        end_line,
                    };
                    self.follow_link(move |project| editor::open(&place, project));
                }
                Some(Event::OpenUrl { url }) => self.follow_link(move |_| {
                    webbrowser::open(&url)
                        .map_err(|error| format!("cannot start a browser for {url}: {error}"))
                }),
                _ => self.show(&line),
            }
        }
    }

    /// On a thread of its own: an editor or a browser may run for as long as the user works in it.
    fn follow_link(
        self: &Arc<Self>,
        open: impl FnOnce(&Project) -> Result<(), String> + Send + 'static,
    ) {
        let window = Arc::clone(self);
        thread::spawn(move || {
            if let Err(reason) = open(&window.project) {
                window.show_event(Event::LinkRefused { reason });
            }
        });
    }

    fn show_event(&self, event: Event) {
        serde_json::to_string(&Envelope::new(event))
            .iter()
            .for_each(|line| self.show(line));
    }

    /// A window that cannot be written to has ended, and the end of its stdout reports that.
    fn show(&self, line: &str) {
        drop(writeln!(
            self.page.lock().unwrap_or_else(PoisonError::into_inner),
            "{line}"
        ));
    }
}
