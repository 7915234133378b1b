//! The `network` card: a question that a command raises while it runs.

use std::sync::Arc;

use countersign_guard::grant;
use countersign_protocol::{
    Answer, By, Card, CardEnd, CardKind, Decision, Endpoint, Mode, Opening, Outcome, Scope,
};
use countersign_sandbox::{Connection, Reach};
use serde_json::json;
use tokio::sync::oneshot;

use super::{Action, Call, Calls, Closing};
use crate::{brief, wire};

const TOOL: &str = "Network";
/// A scan of ports must not bury the user in cards. Further connections are refused.
const MOST_CARDS: usize = 8;

/// A connection that waits. Without an answer it is refused.
pub struct Connecting {
    pub connection: Connection,
    /// What the user's rules and grants say, if anything.
    pub by_rules: Option<Decision>,
    pub answer: oneshot::Sender<bool>,
}

/// An answer holds for the rest of its command, and for what that has left running.
pub struct Question {
    connection: Connection,
    /// The grant that would cover it.
    rule: String,
    card: Arc<Card>,
    waiting: Vec<oneshot::Sender<bool>>,
    allows: Option<bool>,
    /// Its command has ended. The card stays for the turn, since a client often gives up before a person answers.
    pub is_late: bool,
}

impl Question {
    fn is_open(&self) -> bool {
        self.allows.is_none()
    }
}

impl Calls {
    pub fn connects(&mut self, asked: Connecting, mode: Mode, may_ask: bool) {
        let (connection, answer) = (asked.connection, asked.answer);
        let rule = grant::for_connection(&connection.host, connection.port);
        let grants_count = mode != Mode::Plan && asked.by_rules != Some(Decision::Ask);
        let name = connection.call.as_deref().unwrap_or_default();
        let openings = self.command(name).into_iter().flat_map(|it| &it.openings);
        let mut opened = openings.filter_map(|opening| opening.connect.as_ref());
        let is_opened = opened.any(|it| grant::for_connection(&it.host, it.port) == rule);
        let open = self.questions().filter(|it| it.is_open()).count();
        let is_same = |it: &&mut Question| it.rule == rule && it.connection.call == connection.call;
        let earlier = self.questions().find(is_same);
        let allows = match (asked.by_rules, earlier) {
            (Some(Decision::Deny), _) => false,
            (Some(Decision::Allow), _) if grants_count => true,
            _ if is_opened => true,
            (_, Some(earlier)) if earlier.is_open() => return earlier.waiting.push(answer),
            (_, Some(earlier)) => earlier.allows == Some(true),
            _ if !may_ask || open >= MOST_CARDS => false,
            _ => return self.ask_to_connect(connection, rule, grants_count, answer),
        };
        answer.send(allows).unwrap_or_default();
    }

    fn ask_to_connect(
        &mut self,
        connection: Connection,
        rule: String,
        has_offer: bool,
        answer: oneshot::Sender<bool>,
    ) {
        let fresh = self.next_key();
        let widest = match connection.is_registry {
            true => Scope::Everywhere,
            false => Scope::Project,
        };
        let card = Arc::new(Card {
            id: fresh.to_string(),
            offer: has_offer.then(|| grant::offer(vec![rule.clone()], widest)),
            ..card(&connection)
        });
        self.actions.push_back(Action::Ask(Arc::clone(&card)));
        // A daemon can outlive its call, and then gets a record of its own.
        let name = connection.call.as_deref().unwrap_or_default();
        let owner = self.records.iter().rfind(|(_, it)| it.is_launched_as(name));
        let key = owner.map_or(fresh, |(key, _)| *key);
        let questions = &mut self.records.entry(key).or_default().questions;
        questions.push(Question {
            connection,
            rule,
            card,
            waiting: vec![answer],
            allows: None,
            is_late: false,
        });
    }

    /// False if the answer is to no open question.
    pub(super) fn answer_question(&mut self, answer: &Answer, mode: Mode) -> bool {
        let is_it = |it: &Question| it.is_open() && it.card.id == answer.card;
        let Some(asked) = self.questions().find(|it| is_it(it)) else {
            return false;
        };
        let (card, allows) = (Arc::clone(&asked.card), answer.outcome() == Outcome::Allow);
        let (rule, place) = (asked.rule.clone(), place(&asked.connection));
        let Connection { host, port, .. } = asked.connection.clone();
        let (is_late, is_saved) = (asked.is_late, self.save_offer(&card, answer, mode));
        let verb = if allows { "allowed" } else { "refused" };
        let note = answer.message.as_deref().unwrap_or_default().trim();
        for (key, mut call) in self.take_where(|call| !call.questions.is_empty()) {
            if !note.is_empty() && call.questions.iter().any(is_it) {
                let told = format!("The user {verb} the connection to {place}: {note}");
                self.tell_model(&mut call, told);
            }
            // The client has given up, so the answer is for the command's next run.
            let is_its = allows && is_late && call.questions.iter().any(is_it);
            if let Some(command) = call.command.clone().filter(|_| is_its) {
                let opening = Opening {
                    call: command.name.clone(),
                    command: command.call.command().unwrap_or_default().to_owned(),
                    read: None,
                    connect: Some(Endpoint {
                        host: host.clone(),
                        port,
                    }),
                };
                self.open(&command, (!is_saved).then_some(opening));
                let summary = brief::summary(&command.call.input);
                let told = format!(
                    "The user has now allowed `{summary}` to connect to {place}. Run it again, unchanged."
                );
                self.tell_model(&mut call, told);
            }
            for it in &mut call.questions {
                if is_it(it) || is_saved && it.is_open() && it.rule == rule {
                    self.settle_question(it, Some(allows));
                }
            }
            self.keep(key, call);
        }
        self.decide_card(&card, answer.outcome(), By::User, &place);
        true
    }

    /// Refuses the open questions whose command has ended, or all.
    pub fn expire_questions(&mut self, all: bool) {
        let is_due = |it: &Question| it.is_open() && (all || it.is_late);
        for (key, mut call) in self.take_where(|call: &Call| call.questions.iter().any(is_due)) {
            for mut question in call.questions.extract_if(.., |it| is_due(it)) {
                self.settle_question(&mut question, None);
            }
            self.keep(key, call);
        }
    }

    fn settle_question(&mut self, question: &mut Question, allows: Option<bool>) {
        question.allows = allows;
        for waiting in question.waiting.drain(..) {
            waiting.send(allows == Some(true)).unwrap_or_default();
        }
        let how = if question.is_late {
            "ended"
        } else {
            "was stopped"
        };
        let place = place(&question.connection);
        let why = format!("The command {how} before it could connect to {place}.");
        let expired = Closing::new(CardEnd::Expired, Some(why));
        self.close(&question.card, allows.map_or(expired, Closing::answered));
    }

    fn questions(&mut self) -> impl Iterator<Item = &mut Question> {
        let records = self.records.values_mut();
        records.flat_map(|call| &mut call.questions)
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
        .map(|command| brief::shortened(command, 4096));
    let whose = match connection.reach {
        Reach::Loopback => ", a service on your own machine",
        Reach::Private => ", on your own network",
        Reach::Public | Reach::LinkLocal => "",
    };
    let by_name = connection
        .name
        .iter()
        .map(|name| format!("{name} leads to this address."));
    let address = connection.address.map(|it| format!("Its address is {it}."));
    Card {
        kind: CardKind::Network,
        tool: TOOL.to_owned(),
        input: wire::with(input, "command", command.map(Into::into)),
        reason: format!(
            "A command in the sandbox wants to connect to {}{whose}.",
            place(connection)
        ),
        call: connection.call.clone(),
        notes: by_name.chain(address).collect(),
        ..Card::default()
    }
}
