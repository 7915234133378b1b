//! The MCP servers: how each stands, and what the user can do about it.

use std::collections::{BTreeMap, BTreeSet};

use countersign_protocol::{
    Event, NoticeCode, Server, ServerAction, ServerStatus,
    claude::{McpServer, McpServers},
};
use serde_json::{Value, json};

use super::{
    Child, Response, environment,
    servers::{Lack, User},
};
use crate::{brief, view::View};

/// What one child's servers have been through.
#[derive(Default)]
pub struct Servers {
    /// The variables that it did not get, and who is known to lack them.
    pub withheld: Vec<String>,
    pub lacks: Vec<Lack>,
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

impl Servers {
    pub fn check(&mut self, servers: Vec<McpServer>, view: &mut View) {
        self.some_are_starting = servers.iter().any(|it| it.status == "pending");
        for McpServer { name, status, .. } in servers {
            if status == "failed" && self.failed.insert(name.clone()) {
                let withheld = self.withheld_from(&name);
                let mut message = format!("The MCP server {name} failed to start.");
                if !withheld.is_empty() {
                    message += " It may need a variable that Countersign withholds.";
                }
                view.show(Event::Notice {
                    code: NoticeCode::McpFailed,
                    message,
                    withheld,
                });
            }
        }
    }

    /// The variables that a server may lack: the ones that its configuration names, or that are named
    /// after it. Failing that, any but `claude`'s own.
    fn withheld_from(&self, server: &str) -> Vec<String> {
        let user = User::Server(server.to_owned());
        let lack = self.lacks.iter().find(|lack| lack.user == user);
        let (likely, mut others): (Vec<_>, _) = self.withheld.iter().cloned().partition(|name| {
            lack.is_some_and(|lack| lack.variables.contains(name))
                || name.to_lowercase().contains(&server.to_lowercase())
        });
        others.retain(|name| !environment::signs_in(name));
        if likely.is_empty() { others } else { likely }
    }

    fn describe(&mut self, server: McpServer) -> Server {
        let status = status(&server);
        if status == ServerStatus::Connected {
            self.actions.remove(&server.name);
        }
        let action = self.actions.get(&server.name).cloned();
        let withheld = (status == ServerStatus::Failed).then(|| self.withheld_from(&server.name));
        let cause = server.error.or_else(|| action.clone()?.err());
        Server {
            name: server.name,
            status,
            scope: server.scope,
            tools: server.tools.into_iter().map(|tool| tool.name).collect(),
            cause: cause.map(|cause| brief::shortened(&cause, 1000)),
            withheld: withheld.unwrap_or_default(),
            sign_in_url: action.and_then(Result::ok).flatten(),
        }
    }
}

impl Child {
    /// Servers that were still starting when the turn began may have failed since.
    pub fn recheck_servers(&mut self) {
        if std::mem::take(&mut self.servers.some_are_starting) {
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
            Done::Rechecked(Ok(all)) => self.servers.check(all.mcp_servers, view),
            Done::Rechecked(Err(_)) => {}
            Done::Listed(Ok(all)) => {
                let servers = all.mcp_servers.into_iter();
                let servers = servers.map(|it| self.servers.describe(it)).collect();
                view.tell(&Event::Servers { servers });
            }
            Done::Listed(Err(unanswered)) => view.refuse(
                unanswered.or("Claude Code is not running, so neither are its MCP servers."),
            ),
            Done::Managed(name, response) => {
                let url = |answer: Value| Some(answer.get("authUrl")?.as_str()?.to_owned());
                let result = response
                    .map(url)
                    .map_err(|it| it.or("It was cut short.").message);
                self.servers.actions.insert(name, result);
                self.ask_servers(Done::Listed);
            }
        }
    }
}
