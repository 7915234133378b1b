//! `claude`: its launch, the one that runs, and all that is written to it.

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

pub use control::{Response, Unanswered, accepted};
use launch::Launch;
pub use mcp::Done as McpDone;
pub use process::Output;
use process::Process;
use serde_json::Value;
pub use start::{Done, find, permission_mode};
use tempfile::NamedTempFile;

use crate::{
    jobs::{Basis, Handle, Jobs},
    secrets::Masking,
    trust::Sources,
    view::View,
    wire,
};

pub struct Child {
    pub launch: Launch,
    pub run: Option<Run>,
    pub masking: Masking,
    pub tasks: tasks::Tasks,
    pub servers: mcp::Servers,
    handle: Handle,
    /// A child has ended at its start because it was handed the user's local MCP servers.
    refuses_servers: bool,
    serial: u64,
}

/// One child, with all that ends when it does.
pub struct Run {
    pub id: u64,
    process: Process,
    sources: Sources,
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
    /// The names and aliases of its slash commands.
    pub commands: BTreeSet<String>,
    /// It has compacted in this turn, after which it repeats the output of recent slash commands.
    pub compacted: bool,
}

impl Child {
    pub fn new(handle: Handle) -> Self {
        Self {
            launch: Launch::default(),
            run: None,
            masking: Masking::default(),
            handle,
            refuses_servers: false,
            tasks: Default::default(),
            servers: Default::default(),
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
        (run.requests
            .deadline()
            .into_iter()
            .chain(self.tasks.next_poll))
        .min()
    }

    /// All text that the core gives the model goes this way or by [`Self::respond`], but for the
    /// instructions at the start.
    pub fn prompt(&self, uuid: &str, blocks: Vec<Value>, is_command: bool) {
        if let Some(run) = &self.run {
            run.process.send(wire::prompt(uuid, blocks, is_command));
        }
    }

    pub fn respond(&mut self, request: String, response: wire::Response) {
        if let Some(run) = &mut self.run {
            run.responses.push(wire::response(&request, response));
        }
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
        self.tasks.lose(view);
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
