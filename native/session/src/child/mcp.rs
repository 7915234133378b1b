//! The MCP servers: how each stands, and what the user can do about it.

use std::collections::{BTreeMap, BTreeSet};

use countersign_protocol::{
    Event, NoticeCode, Server, ServerAction, ServerStatus,
    claude::{McpServer, McpServers},
};
use serde_json::{Value, json};

use super::{Child, Response, Unanswered, environment};
use crate::{brief, request::Fault, view::View};

/// What one child's servers have been through.
#[derive(Default)]
pub struct Servers {
    /// Those whose failure has been reported.
    failed: BTreeSet<String>,
    some_are_starting: bool,
    /// What the last action on each gave: an address to sign in at, or why it failed.
    actions: BTreeMap<String, Result<Option<String>, String>>,
}

pub enum Done {
    Rechecked(Response<McpServers>),
    Listed(Response<McpServers>),
    Managed(String, Response<Value>),
}

fn status(server: &McpServer) -> ServerStatus {
    match server.status.as_str() {
        "connected" => ServerStatus::Connected,
        "pending" => ServerStatus::Starting,
        "needs-auth" => ServerStatus::SignedOut,
        "disabled" => ServerStatus::Disabled,
        _ => ServerStatus::Failed,
    }
}

impl Child {
    pub fn check_servers(&mut self, servers: Vec<McpServer>, view: &mut View) {
        let Some(run) = &mut self.run else { return };
        run.servers.some_are_starting = servers
            .iter()
            .any(|it| status(it) == ServerStatus::Starting);
        for McpServer { name, status, .. } in servers {
            if status == "failed" && run.servers.failed.insert(name.clone()) {
                let withheld = environment::for_server(&run.withheld, &name, &run.lacks);
                let hint = if withheld.is_empty() {
                    ""
                } else {
                    " It may need a variable that Countersign withholds."
                };
                view.show(Event::Notice {
                    code: NoticeCode::McpFailed,
                    message: format!("The MCP server {name} failed to start.{hint}"),
                    withheld,
                });
            }
        }
    }

    /// Servers that were still starting when the turn began may have failed since.
    pub fn recheck_servers(&mut self) {
        if self
            .run
            .as_mut()
            .is_some_and(|run| std::mem::take(&mut run.servers.some_are_starting))
        {
            self.ask_servers(Done::Rechecked);
        }
    }

    pub fn ask_servers(&mut self, done: fn(Response<McpServers>) -> Done) {
        self.ask_patiently(json!({ "subtype": "mcp_status" }), done);
    }

    /// A server may take as long as it likes to connect, so there is no deadline.
    pub fn manage_server(&mut self, name: String, action: ServerAction) {
        let request = match action {
            ServerAction::Reconnect => json!({ "subtype": "mcp_reconnect", "serverName": name }),
            ServerAction::SignIn => json!({ "subtype": "mcp_authenticate", "serverName": name }),
            ServerAction::Enable | ServerAction::Disable => {
                let enabled = action == ServerAction::Enable;
                json!({ "subtype": "mcp_toggle", "serverName": name, "enabled": enabled })
            }
        };
        self.ask_patiently(request, |response| Done::Managed(name, response));
    }

    pub fn on_servers(&mut self, done: Done, view: &mut View) {
        match done {
            Done::Rechecked(Ok(all)) => self.check_servers(all.mcp_servers, view),
            Done::Rechecked(Err(_)) => {}
            Done::Listed(Ok(all)) => {
                let servers = all.mcp_servers.into_iter();
                let servers = servers.map(|it| self.describe_server(it)).collect();
                view.tell(&Event::Servers { servers });
            }
            Done::Listed(Err(Unanswered::Refused(fault))) => view.refuse(fault),
            Done::Listed(Err(Unanswered::ChildGone))
            | Done::Managed(_, Err(Unanswered::ChildGone)) => {
                view.refuse(Fault::invalid(
                    "Claude Code is not running, so neither are its MCP servers.",
                ));
            }
            Done::Managed(name, Ok(answer)) => {
                let url = answer.get("authUrl").and_then(Value::as_str);
                self.managed(name, Ok(url.map(str::to_owned)));
            }
            Done::Managed(name, Err(Unanswered::Refused(fault))) => {
                self.managed(name, Err(fault.message))
            }
        }
    }

    fn managed(&mut self, name: String, result: Result<Option<String>, String>) {
        if let Some(run) = &mut self.run {
            run.servers.actions.insert(name, result);
        }
        self.ask_servers(Done::Listed);
    }

    fn describe_server(&mut self, server: McpServer) -> Server {
        let status = status(&server);
        let (mut action, mut withheld) = (None, Vec::new());
        if let Some(run) = &mut self.run {
            if status == ServerStatus::Connected {
                run.servers.actions.remove(&server.name);
            }
            action = run.servers.actions.get(&server.name).cloned();
            if status == ServerStatus::Failed {
                withheld = environment::for_server(&run.withheld, &server.name, &run.lacks);
            }
        }
        let cause = server.error.or_else(|| action.clone()?.err());
        Server {
            name: server.name,
            status,
            scope: server.scope,
            tools: server.tools.into_iter().map(|tool| tool.name).collect(),
            cause: cause.map(|cause| brief::shortened(&cause, 1000)),
            withheld,
            sign_in_url: action.and_then(Result::ok).flatten(),
        }
    }
}
