//! What is found out about one call, before the mode and the grants are applied.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    path::PathBuf,
    time::{Duration, Instant},
};

use countersign_paths::Project;
use countersign_protocol::{Category, Decision, Finding, Span};

use crate::{
    Call, Facts, Policy,
    address::{self, Reach},
    files::{Made, Repository},
    permission::{Act, Need, Rulebook},
    rules::{self, Rule},
    sql,
    word::shown,
};

/// After this long the guard stops looking and asks.
const TIME: Duration = Duration::from_secs(if cfg!(debug_assertions) { 60 } else { 5 });
/// Past this many findings, a rule that has been raised is not raised again.
const MAX_FINDINGS: usize = 100;
const MAX_LOOKUPS: usize = 8;

pub(crate) struct Inquiry<'a> {
    pub project: &'a Project,
    pub facts: &'a dyn Facts,
    pub policy: &'a Policy,
    pub rulebook: Rulebook<'a>,
    pub third_party: bool,
    /// A file tool makes the call, so writing outside the project is refused.
    pub file_tool: bool,
    /// The part of the command that is being judged.
    pub span: Option<Span>,
    /// Each with its decision before `relax`.
    pub findings: Vec<(Decision, Finding)>,
    raised: HashSet<(&'static str, Option<Span>)>,
    /// What is not provably harmless, and so needs a grant, a lenient mode or a card.
    pub parts: Vec<Part>,
    /// What the command under judgement needs, until it becomes a part.
    pub needs: Vec<Need>,
    /// The hosts behind `network.private`, where they can be named.
    pub private_hosts: Vec<Option<String>>,
    /// Host names that only a lookup can place, each with its URL.
    pub fetched_names: BTreeMap<String, String>,
    pub at_risk: BTreeSet<PathBuf>,
    pub destroys: BTreeSet<PathBuf>,
    pub commits: bool,
    /// What earlier parts of the command have put on the disk.
    pub made: HashMap<PathBuf, Made>,
    /// Whether any of them is [`Made::Moved`].
    pub has_moved: bool,
    pub repository: Repository,
    started: Instant,
}

/// It passes if its command is permitted, or if it has needs and each of them is.
pub(crate) struct Part {
    pub span: Option<Span>,
    pub command: Option<Vec<String>>,
    pub needs: Vec<Need>,
}

impl<'a> Inquiry<'a> {
    pub fn new(
        project: &'a Project,
        facts: &'a dyn Facts,
        policy: &'a Policy,
        call: &'a Call<'a>,
        third_party: bool,
    ) -> Self {
        Self {
            project,
            facts,
            policy,
            rulebook: Rulebook::new(policy, project, call),
            third_party,
            file_tool: false,
            span: None,
            findings: Vec::new(),
            raised: HashSet::new(),
            parts: Vec::new(),
            needs: Vec::new(),
            private_hosts: Vec::new(),
            fetched_names: BTreeMap::new(),
            at_risk: BTreeSet::new(),
            destroys: BTreeSet::new(),
            commits: false,
            made: HashMap::new(),
            has_moved: false,
            repository: Repository::default(),
            started: Instant::now(),
        }
    }

    /// Records a finding. `subject` is what it is about, or empty.
    pub fn raise(&mut self, rule: &'static Rule, subject: &str) {
        let first = self.raised.insert((rule.id, None));
        if !first
            && (self.findings.len() >= MAX_FINDINGS || self.raised.contains(&(rule.id, self.span)))
        {
            return;
        }
        self.raised.insert((rule.id, self.span));
        let refused =
            self.third_party && matches!(rule.category, Category::Credential | Category::Dangerous);
        let message = match subject {
            "" => rule.message.to_owned(),
            _ => format!("{}: {}", rule.message, shown(subject)),
        };
        let finding = Finding {
            category: rule.category,
            rule: rule.id.to_owned(),
            message,
            span: self.span,
        };
        self.findings.push((
            if refused {
                Decision::Deny
            } else {
                rule.decision
            },
            finding,
        ));
    }

    /// Takes back what `rule` has found since there were `count` findings. It can then be raised anew.
    pub fn withdraw(&mut self, rule: &Rule, count: usize) {
        let later = self.findings.split_off(count);
        self.findings.extend(
            later
                .into_iter()
                .filter(|(_, finding)| finding.rule != rule.id),
        );
        self.raised.retain(|(id, _)| *id != rule.id);
    }

    /// Raises the `deny` and `ask` rules that name this.
    pub fn apply_user_rules(&mut self, act: Act<'_>) {
        for objection in self.rulebook.objections(act) {
            let rule = match objection.decision {
                Decision::Deny => &rules::RULE_DENY,
                Decision::Ask | Decision::Allow => &rules::RULE_ASK,
            };
            self.raise(rule, &objection.rule);
        }
    }

    /// Notes something that the call does, which a rule may forbid.
    pub fn observe(&mut self, need: &Need) {
        self.apply_user_rules(Act::Need(need));
    }

    /// Turns the needs that have gathered into a part.
    pub fn settle(&mut self, command: Option<Vec<String>>) {
        if !self.needs.is_empty() {
            self.parts.push(Part {
                span: self.span,
                command,
                needs: std::mem::take(&mut self.needs),
            });
        }
    }

    /// Judges a connection. Shell commands may reach this machine and its network; a fetch may not.
    pub fn connect(&mut self, reach: Option<&Reach>, address: &str, fetch: bool) {
        match reach {
            Some(Reach::LinkLocal) => self.raise(&rules::NETWORK_LINK_LOCAL, address),
            Some(Reach::Loopback | Reach::Private) if fetch || self.third_party => {
                self.raise(&rules::NETWORK_PRIVATE, address);
                self.private_hosts.push(address::host_of(address));
            }
            Some(Reach::Name(name)) if fetch && self.fetched_names.len() < MAX_LOOKUPS => {
                self.fetched_names
                    .entry(name.clone())
                    .or_insert_with(|| address.to_owned());
            }
            _ => {}
        }
    }

    /// Judges database statements. Unless the text `is_sql` for certain, it may be prose.
    pub fn statement(&mut self, text: &str, is_sql: bool) {
        if let Some(statement) = sql::destructive(text, is_sql) {
            self.raise(&rules::DATABASE_STATEMENT, &statement);
        }
    }

    pub fn out_of_time(&self) -> bool {
        self.started.elapsed() > TIME
    }
}
