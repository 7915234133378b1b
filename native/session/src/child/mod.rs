//! `claude`: its launch, the one that runs, and all that is written to it.

mod background;
mod control;
pub mod environment;
mod frames;
pub mod launch;
pub mod locate;
pub mod login;
mod mcp;
mod plugins;
mod process;
pub mod servers;
mod start;
pub mod tasks;

use std::{collections::BTreeSet, path::PathBuf, time::Instant};

pub use background::Done as BackgroundDone;
pub use control::{Response, Unanswered, accepted};
use launch::Launch;
pub use mcp::Done as McpDone;
use process::Process;
pub use process::{Output, permission_mode};
use serde_json::Value;
pub use start::{Done, find};
use tempfile::NamedTempFile;

use crate::{
    jobs::{Basis, Handle, Jobs},
    secrets::Masking,
    trust::Sources,
    view::View,
    wire::{self, ToClaude},
};

pub struct Child {
    pub launch: Launch,
    pub run: Option<Run>,
    pub masking: Masking,
    handle: Handle,
    /// A child has ended at its start because it was handed the user's local MCP servers.
    refuses_servers: bool,
    /// The background work that the host knows of.
    listed: Vec<countersign_protocol::Task>,
    serial: u64,
}

/// One child, with all that ends when it does.
pub struct Run {
    pub id: u64,
    process: Process,
    sources: Sources,
    pub withheld: Vec<String>,
    lacks: Vec<servers::Lack>,
    /// The user's local MCP servers, with their tokens, until it has read them.
    handed_servers: Option<NamedTempFile>,
    /// What its commands run first.
    _prologue: NamedTempFile,
    /// It has been given the tool that asks the editor.
    pub serves_host_tool: bool,
    requests: control::Requests,
    /// Ours, until they are sent.
    responses: Vec<Value>,
    /// Comes before its next output.
    pub postponed: Option<Output>,
    /// Where its shell stands.
    pub cwd: Option<PathBuf>,
    pub tasks: tasks::Tasks,
    next_poll: Option<Instant>,
    /// The names and aliases of its slash commands.
    pub commands: BTreeSet<String>,
    /// It has compacted in this turn, after which it repeats the output of recent slash commands.
    pub compacted: bool,
    servers: mcp::Servers,
}

impl Child {
    pub fn new(handle: Handle) -> Self {
        Self {
            launch: Launch::default(),
            run: None,
            masking: Masking::default(),
            handle,
            refuses_servers: false,
            listed: Vec::new(),
            serial: 0,
        }
    }

    pub async fn next(&mut self) -> Output {
        match &mut self.run {
            Some(run) => match run.postponed.take() {
                Some(output) => output,
                None => run.process.next().await,
            },
            None => std::future::pending().await,
        }
    }

    pub fn id(&self) -> Option<u64> {
        self.run.as_ref().map(|run| run.id)
    }

    /// The child, once it has answered `initialize`.
    pub fn ready(&self) -> Option<&Run> {
        self.run.as_ref().filter(|_| self.launch.is_ready())
    }

    /// The id of the process above `claude`.
    pub fn supervisor(&self) -> Option<u32> {
        self.run.as_ref()?.process.id
    }

    /// Where its shell stands, or else the project.
    pub fn cwd(&self) -> &PathBuf {
        let cwd = self.run.as_ref().and_then(|run| run.cwd.as_ref());
        cwd.unwrap_or(&self.handle.workspace.project.root)
    }

    pub fn deadline(&self) -> Option<Instant> {
        let run = self.run.as_ref()?;
        (run.requests.deadline().into_iter().chain(run.next_poll)).min()
    }

    /// All text that the core gives the model goes this way, but for the instructions at the start.
    pub fn send(&mut self, message: ToClaude) {
        let Some(run) = &mut self.run else { return };
        match message {
            ToClaude::Prompt { .. } => run.process.send(wire::frame(message)),
            ToClaude::Response(..) => run.responses.push(wire::frame(message)),
        }
    }

    pub fn respond(&mut self, request: String, response: wire::Response) {
        self.send(ToClaude::Response(request, response));
    }

    /// Responses wait behind a prompt that steers, or `claude` would take its next step without it.
    pub fn send_responses(&mut self) {
        if let Some(run) = &mut self.run {
            for response in run.responses.drain(..) {
                run.process.send(response);
            }
        }
    }

    /// Ends the child, which comes back as [`Done::Ended`].
    pub fn retire(&mut self, basis: Basis, view: &mut View, jobs: &mut Jobs) {
        self.send_responses();
        let Some(run) = self.run.take() else { return };
        self.launch.gone();
        background::lose(&run.tasks, view);
        run.requests.abandon(&self.handle);
        let (mut process, sources) = (run.process, run.sources);
        jobs.start(|_| async move {
            // As it ends, `claude` runs the project's `SessionEnd` hooks, whose scripts may have changed.
            let look = |basis: &mut Basis| basis.look(&[]).loading().sources;
            if sources == Sources::Project && basis.work(look).await != Ok(Sources::Project) {
                process.disable_hooks().await;
            }
            process.end().await;
            Done::Ended
        });
    }
}
