//! The `network` card. A connection waits for it, not a request of `claude`'s, so the broker has no part in it.

use std::collections::VecDeque;

use countersign_guard::grant;
use countersign_protocol::{
    Answer, By, Card, CardEnd, CardKind, Decided, Decision, Mode, Outcome, Scope,
};
use countersign_sandbox::{Connection, Reach};
use serde_json::json;
use tokio::sync::oneshot;

use crate::{
    backend::{Backend, network_rule},
    broker::Closing,
    engine::{Engine, Message},
    wire,
};

const TOOL: &str = "Network";
/// A scan of ports must not bury the user in cards. Further connections are refused.
const MOST_CARDS: usize = 8;
const REMEMBERED: usize = 1024;

pub struct Question {
    pub connection: Connection,
    /// What the user's rules and grants say, if anything.
    pub by_rules: Option<Decision>,
    pub answer: oneshot::Sender<bool>,
}

#[derive(Default)]
pub struct Questions {
    open: Vec<Open>,
    /// An answer holds for the rest of its command: the call, the grant's text, and whether it allows.
    answered: VecDeque<(Option<String>, String, bool)>,
}

struct Open {
    card: String,
    connection: Connection,
    rule: String,
    has_offer: bool,
    waiting: Vec<oneshot::Sender<bool>>,
    /// Its command has ended. The card stays for the turn, since a client often gives up before a person answers.
    is_late: bool,
}

impl Questions {
    pub fn command_ended(&mut self, call: &str) {
        for open in &mut self.open {
            open.is_late |= open.connection.call.as_deref() == Some(call);
        }
    }
}

impl Engine {
    pub(super) fn on_connection(&mut self, question: Question) {
        let Question {
            connection,
            by_rules,
            answer,
        } = question;
        let rule = network_rule(&connection);
        let questions = &mut self.sandboxing.network;
        let mut earlier = questions.answered.iter();
        let earlier = earlier.rfind(|(call, about, _)| *call == connection.call && *about == rule);
        let grants_count = self.state.mode != Mode::Plan && by_rules != Some(Decision::Ask);
        let settled = match by_rules {
            Some(Decision::Deny) => Some(false),
            Some(Decision::Allow) if grants_count => Some(true),
            _ => earlier.map(|(.., allows)| *allows),
        };
        if let Some(allows) = settled {
            return answer.send(allows).unwrap_or_default();
        }
        let is_same =
            |open: &&mut Open| open.rule == rule && open.connection.call == connection.call;
        if let Some(open) = questions.open.iter_mut().find(is_same) {
            return open.waiting.push(answer);
        }
        if self.unplanned == Mode::DontAsk || questions.open.len() >= MOST_CARDS {
            return;
        }
        let id = format!("n{}", self.next_id());
        let offer = grant::offer(vec![rule.clone()], Scope::Project);
        let card = Card {
            id: id.clone(),
            offer: grants_count.then_some(offer),
            ..card(&connection)
        };
        self.viewer.show_card(Box::new(card));
        self.sandboxing.network.open.push(Open {
            card: id,
            connection,
            rule,
            has_offer: grants_count,
            waiting: vec![answer],
            is_late: false,
        });
    }

    pub(in crate::engine) fn is_network_card(&self, id: &str) -> bool {
        self.sandboxing
            .network
            .open
            .iter()
            .any(|open| open.card == id)
    }

    pub(in crate::engine) fn answer_network_card(&mut self, answer: &Answer) {
        let allows = answer.decision == Outcome::Allow;
        let open = &mut self.sandboxing.network.open;
        let Some(asked) = open.iter().find(|open| open.card == answer.card) else {
            return;
        };
        let always = allows && answer.grant && asked.has_offer && self.state.mode != Mode::Plan;
        let (rule, place) = (asked.rule.clone(), place(&asked.connection));
        let settled = open.extract_if(.., |open| {
            open.card == answer.card || always && open.rule == rule
        });
        for open in settled.collect::<Vec<_>>() {
            self.settle_network_card(
                open,
                if allows {
                    CardEnd::Allowed
                } else {
                    CardEnd::Refused
                },
            );
        }
        if always {
            let (offer, scope) = (grant::offer(vec![rule], Scope::Project), answer.scope);
            let save = move |backend: &Backend| {
                backend.grant(&offer, scope);
                Ok(())
            };
            self.work_in_order(save, Message::Finished);
            self.tell_grants();
        }
        let verb = if allows { "allowed" } else { "refused" };
        if let Some(note) = answer
            .message
            .as_deref()
            .map(str::trim)
            .filter(|note| !note.is_empty())
        {
            self.for_model
                .push(format!("The user {verb} the connection to {place}: {note}"));
        }
        self.record(Decided {
            tool: TOOL.to_owned(),
            outcome: answer.decision,
            by: By::User,
            findings: Vec::new(),
            reason: format!("The user {verb} this."),
            summary: place,
            call: None,
            relaxable: Vec::new(),
            sandboxed: None,
        });
    }

    /// Refuses the cards whose command has ended, or all.
    pub(in crate::engine) fn expire_network_cards(&mut self, all: bool) {
        let open = &mut self.sandboxing.network.open;
        for open in open
            .extract_if(.., |open| all || open.is_late)
            .collect::<Vec<_>>()
        {
            self.settle_network_card(open, CardEnd::Expired);
        }
    }

    fn settle_network_card(&mut self, open: Open, end: CardEnd) {
        let allows = end == CardEnd::Allowed;
        for waiting in open.waiting {
            waiting.send(allows).unwrap_or_default();
        }
        let reason = match end {
            CardEnd::Expired if open.is_late => Some("Its command has ended.".to_owned()),
            CardEnd::Expired => Some("The turn was stopped.".to_owned()),
            _ => None,
        };
        let answered = &mut self.sandboxing.network.answered;
        if answered.len() >= REMEMBERED {
            answered.pop_front();
        }
        if end != CardEnd::Expired {
            answered.push_back((open.connection.call, open.rule, allows));
        }
        let replaced = false;
        self.viewer.close_card(
            open.card,
            Closing {
                end,
                reason,
                replaced,
            },
        );
    }
}

fn place(connection: &Connection) -> String {
    match connection {
        Connection { host, port, .. } if host.contains(':') => format!("[{host}]:{port}"),
        Connection { host, port, .. } => format!("{host}:{port}"),
    }
}

fn card(connection: &Connection) -> Card {
    let input = json!({ "host": connection.host, "port": connection.port });
    let command = connection
        .command
        .as_deref()
        .map(|command| crate::brief::shortened(command, 4096));
    let whose = match connection.reach {
        Reach::Loopback => ", a service on your own machine",
        Reach::Private => ", on your own network",
        Reach::Public | Reach::LinkLocal => "",
    };
    let by_name = connection
        .name
        .iter()
        .map(|name| format!("{name} leads to this address."));
    Card {
        kind: CardKind::Network,
        tool: TOOL.to_owned(),
        input: wire::with(input, "command", command.map(Into::into)),
        reason: format!(
            "A command in the sandbox wants to connect to {}{whose}.",
            place(connection)
        ),
        call: connection.call.clone(),
        notes: by_name.collect(),
        ..Card::default()
    }
}
