//! The one pass over a trace. Each effect is a risk, a need for leave, both or neither.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    path::PathBuf,
};

use countersign_protocol::{Category, Decision, Finding, Span};

use super::Case;
use crate::{
    catalog::{
        Arguments, Doubt, Request,
        rules::{self, Rule},
    },
    effect::{Caller, Effect, Frame, Invocation, Reason, Standing, Step},
    policy::{
        rulebook::Objection,
        rules::{Act, Need},
    },
    text::{
        Word,
        address::{self, Reach},
        shown,
    },
};

/// Past this many findings, a rule that has been raised is not raised again.
const MAX_FINDINGS: usize = 100;

const MAX_LOOKUPS: usize = 8;

/// What a trace comes to, before the mode and the grants are applied.
#[derive(Default)]
pub(super) struct Tally {
    /// Each with its decision before `relax`.
    pub findings: Vec<(Decision, Finding)>,
    /// What is not provably harmless, and so needs a grant, a lenient mode or a card.
    pub parts: Vec<Part>,
    /// The hosts behind `network.private`, where they can be named.
    pub private_hosts: Vec<Option<String>>,
    /// Host names that only a lookup can place, each with its URL.
    pub fetched_names: BTreeMap<String, String>,
    /// The rules that are against a part of the call running outside the sandbox.
    pub against_leaving: Vec<(Objection, Option<Span>)>,
    pub at_risk: BTreeSet<PathBuf>,
    pub destroys: BTreeSet<PathBuf>,
    pub reads: BTreeSet<PathBuf>,
    pub writes: BTreeSet<PathBuf>,
    /// The ignored folders that have been measured, each with whether it has copies.
    pub fitting_folders: BTreeMap<PathBuf, bool>,
    raised: HashSet<(&'static str, Option<Span>)>,
}

/// It passes if its command is permitted, or if it has needs and each of them is.
#[derive(Clone, Default)]
pub(super) struct Part {
    pub span: Option<Span>,
    pub command: Option<Vec<String>>,
    /// None for a command that is approved as a whole.
    pub needs: Vec<Need>,
    /// Why not all that it does is known.
    pub unknown: Option<Unknown>,
    /// The command in simpler words that do the same.
    pub same_as: Option<Vec<String>>,
    /// The command as an HTTP request, in the words that a grant for it has.
    pub request: Option<Vec<String>>,
    /// Its own words could be taken for those of another request.
    pub imitates_request: bool,
    /// The mode passes it, though not all that it does is known.
    pub is_routine: bool,
}

impl Part {
    /// The words that a rule may name it by.
    pub fn spellings(&self) -> impl Iterator<Item = Option<&[String]>> {
        let written = self.command.as_deref().filter(|_| !self.imitates_request);
        [written]
            .into_iter()
            .chain(self.same_as.as_deref().map(Some))
            .chain(self.request.as_deref().map(Some))
    }
}

#[derive(Clone)]
pub(super) enum Unknown {
    Command(Doubt),
    Effect(Reason),
    Variable,
}

/// What a group of steps needs leave for.
#[derive(Default)]
struct Open {
    /// Those of the commands within it.
    parts: Vec<Part>,
    /// What the steps themselves need, each with its place.
    loose: Vec<(Option<Span>, Need)>,
    reason: Option<Reason>,
}

impl Open {
    /// Makes parts of the loose needs: one for each place.
    fn settle(&mut self, command: Option<&Invocation>) {
        let unknown = self.reason.take().map(Unknown::Effect);
        for group in self.loose.chunk_by(|one, next| one.0 == next.0) {
            let needs: Vec<Need> = group.iter().map(|(_, need)| need.clone()).collect();
            self.parts.push(Part {
                span: group.first().and_then(|(span, _)| *span),
                command: command.map(words_of),
                unknown: unknown.clone().filter(|_| needs.contains(&Need::Unknown)),
                needs,
                ..Part::default()
            });
        }
        self.loose.clear();
    }

    fn opaque(&mut self, span: Option<Span>, reason: &Reason) {
        self.loose.push((span, Need::Unknown));
        self.reason.get_or_insert_with(|| reason.clone());
    }
}

pub(super) fn words_of(invocation: &Invocation) -> Vec<String> {
    let settings = invocation.settings.iter().cloned();
    settings
        .chain(invocation.words.iter().map(Word::sure_text))
        .collect()
}

fn same_as(invocation: &Invocation) -> Option<Vec<String>> {
    let words = invocation.same_as()?;
    let is_sound = !Request::is_imitated(&Arguments::new(words));
    is_sound.then(|| words.iter().map(Word::sure_text).collect())
}

pub(super) struct Fold<'a> {
    pub case: &'a Case<'a>,
    pub tally: &'a mut Tally,
    pub span: Option<Span>,
    /// An earlier git may have staged, stashed or committed something.
    pub has_changed_repository: bool,
    /// Within [`Frame::Guessed`].
    is_guess: bool,
}

impl Tally {
    pub fn of(case: &Case<'_>) -> Self {
        let mut tally = Self::default();
        let mut fold = Fold::new(case, &mut tally);
        fold.apply_user_rules(Act::Call(case.call));
        let parts = fold.script(&case.trace.steps);
        fold.span = None;
        if case.terms.repeated {
            fold.raise(&rules::LOOP_REPEATED, "");
        }
        if let Some(asker) = case.terms.asked_by {
            let finding = Finding {
                category: Category::Rule,
                rule: "rule.other".to_owned(),
                message: format!("Your approval is required by {}", shown(asker)),
                span: None,
            };
            tally.findings.push((Decision::Ask, finding));
        }
        Self { parts, ..tally }
    }

    /// Whether the call is not provably read-only.
    pub fn may_write(&self) -> bool {
        let only_reads = |need: &Need| matches!(need, Need::Read(_) | Need::Fetch(_));
        let writes = |part: &Part| part.needs.is_empty() || !part.needs.iter().all(only_reads);
        let mut findings = self.findings.iter();
        self.parts.iter().any(writes)
            || findings.any(|(_, finding)| finding.category == Category::Unreadable)
    }

    /// Raises the rules that hold now that the call is to run outside the sandbox.
    pub fn leave_sandbox(&mut self, case: &Case<'_>) {
        let objections = std::mem::take(&mut self.against_leaving);
        let mut fold = Fold::new(case, self);
        for (objection, span) in objections {
            fold.span = span;
            fold.object(&objection);
        }
    }

    /// Judges where each fetched name leads.
    pub fn resolve_names(&mut self, case: &Case<'_>) {
        let names = std::mem::take(&mut self.fetched_names);
        let mut fold = Fold::new(case, self);
        for (name, url) in names {
            match case.disk.facts.addresses(&name) {
                Ok(addresses) => {
                    for address in addresses {
                        fold.connect(&address::classify_ip(address), &url, true);
                    }
                }
                Err(_) => fold.raise(
                    &rules::UNREADABLE_LIMIT,
                    "the host's name was not resolved in time",
                ),
            }
        }
    }
}

impl<'a> Fold<'a> {
    fn new(case: &'a Case<'a>, tally: &'a mut Tally) -> Self {
        Self {
            case,
            tally,
            span: None,
            has_changed_repository: false,
            is_guess: false,
        }
    }

    fn script(&mut self, steps: &[Step]) -> Vec<Part> {
        let mut open = self.steps(steps, None);
        open.settle(None);
        open.parts
    }

    /// `command` is the one whose steps these are.
    fn steps(&mut self, steps: &[Step], command: Option<&Invocation>) -> Open {
        let mut open = Open::default();
        for Step { span, effect } in steps {
            self.span = *span;
            let mut parts = Vec::new();
            match effect {
                Effect::File {
                    text,
                    access,
                    place,
                } => {
                    if let Some(need) = self.file(text, *access, place) {
                        open.loose.push((*span, need));
                    }
                }
                Effect::Match { file, real } => self.matched(file, real),
                Effect::Patch { folder, query } => self.patch(folder, query.as_deref()),
                Effect::Empty { text, real } => self.emptied(text, real),
                Effect::Discard { path, work } => self.risk_below(path, *work),
                Effect::MoveReferences {
                    folder,
                    references,
                    target,
                } => self.move_references(folder, references, target.as_deref()),
                Effect::Mentions {
                    written,
                    real,
                    names,
                } => self.imports(written, real, names.as_deref()),
                Effect::Connect {
                    reach,
                    address,
                    fetch,
                } => self.connect(reach, address, *fetch),
                Effect::Fetch(host) => {
                    let need = Need::Fetch(host.clone());
                    self.apply_user_rules(Act::Need(&need));
                    open.loose.push((*span, need));
                }
                Effect::Tool {
                    name,
                    detail,
                    needs_leave,
                } => {
                    let need = Need::Tool(name.clone(), detail.clone());
                    self.apply_user_rules(Act::Need(&need));
                    if *needs_leave {
                        open.loose.push((*span, need));
                    }
                }
                Effect::Hit { rule, .. }
                    if self.is_guess && rule.id == rules::UNREADABLE_SYNTAX.id => {}
                Effect::Hit { rule, subject } => self.raise(rule, subject),
                Effect::Export(setting) => parts.push(Part {
                    span: *span,
                    command: Some(vec![setting.clone()]),
                    unknown: Some(Unknown::Variable),
                    ..Part::default()
                }),
                Effect::Spelling(words) => {
                    self.apply_user_rules(Act::Command(&Arguments::new(words)))
                }
                Effect::SameAs(_) | Effect::Commit => {}
                Effect::Opaque(reason) => open.opaque(*span, reason),
                Effect::Run(invocation) => parts = self.invocation(invocation),
                Effect::Within(Frame::Script, steps) => parts = self.script(steps),
                Effect::Within(Frame::Covered, steps) => drop(self.script(steps)),
                Effect::Within(Frame::PerFile, steps) => {
                    let inner = self.script(steps);
                    let only_edits = |part: &Part| {
                        !part.needs.is_empty()
                            && part.needs.iter().all(|need| matches!(need, Need::Edit(_)))
                    };
                    if self.case.accepts_edits() && inner.iter().all(only_edits) {
                        let needs = inner.into_iter().flat_map(|part| part.needs);
                        open.loose.extend(needs.map(|need| (*span, need)));
                    } else if !inner.is_empty() {
                        open.opaque(*span, &Reason::Command);
                    }
                }
                Effect::Within(Frame::Guessed, steps) => {
                    let outer = std::mem::replace(&mut self.is_guess, true);
                    parts = self.script(steps);
                    self.is_guess = outer;
                }
            }
            if !parts.is_empty() {
                open.settle(command);
                open.parts.append(&mut parts);
            }
        }
        open
    }

    fn invocation(&mut self, invocation: &Invocation) -> Vec<Part> {
        let span = self.span;
        let args = Arguments::new(&invocation.words);
        self.apply_user_rules(Act::Command(&args));
        if !invocation.settings.is_empty() {
            self.apply_user_rules(Act::Written(&words_of(invocation).join(" ")));
        }
        let command = self.case.call.field("command");
        if let Some(written) = span.and_then(|span| command?.get(span.start..span.end)) {
            self.apply_user_rules(Act::Written(written));
        }
        let mut open = stacker::maybe_grow(64 << 10, 1 << 20, || {
            self.steps(&invocation.steps, Some(invocation))
        });
        match &invocation.standing {
            Standing::Proved(_) | Standing::Transparent => {
                open.settle(Some(invocation));
                open.parts
            }
            Standing::Own(doubt) => vec![Part {
                span,
                command: Some(words_of(invocation)),
                needs: Vec::new(),
                unknown: Some(Unknown::Command(doubt.clone())),
                request: Request::of(&args)
                    .filter(|_| invocation.settings.is_empty())
                    .map(|request| request.words),
                imitates_request: Request::is_imitated(&args),
                same_as: same_as(invocation),
                is_routine: self.case.accepts_edits() && self.case.looks_at_own_remote(invocation),
            }],
        }
    }

    /// Records a finding. `subject` is what it is about, or empty.
    pub fn raise(&mut self, rule: &'static Rule, subject: &str) {
        let Tally {
            raised, findings, ..
        } = &mut *self.tally;
        let is_first = raised.insert((rule.id, None));
        if !is_first && (findings.len() >= MAX_FINDINGS || raised.contains(&(rule.id, self.span))) {
            return;
        }
        raised.insert((rule.id, self.span));
        let is_refused = self.case.trace.caller == Caller::ThirdParty
            && matches!(rule.category, Category::Credential | Category::Dangerous);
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
        let decision = if is_refused {
            Decision::Deny
        } else {
            rule.decision
        };
        findings.push((decision, finding));
    }

    /// Raises the `deny` and `ask` rules that name this.
    pub fn apply_user_rules(&mut self, act: Act<'_>) {
        let rulebook = self.case.rulebook;
        let objections = |act: Act<'_>, possible: Option<Act<'_>>| {
            let doubts = possible
                .map(|act| rulebook.objections(act))
                .into_iter()
                .flatten();
            Vec::from_iter(
                rulebook
                    .objections(act)
                    .into_iter()
                    .chain(doubts.map(Objection::doubted)),
            )
        };
        let possible = match act {
            Act::Command(args) => Some(Act::Possible(args)),
            _ => None,
        };
        for objection in objections(act, possible) {
            self.object(&objection);
        }
        let leaving = objections(
            Act::Unconfined(&act),
            possible.as_ref().map(Act::Unconfined),
        );
        let placed = leaving.into_iter().map(|objection| (objection, self.span));
        self.tally.against_leaving.extend(placed);
    }

    pub fn object(&mut self, objection: &Objection) {
        let rule = match objection.decision {
            _ if !objection.is_sure => &rules::RULE_POSSIBLE,
            Decision::Deny => &rules::RULE_DENY,
            Decision::Ask | Decision::Allow => &rules::RULE_ASK,
        };
        self.raise(rule, &objection.rule);
    }

    /// Shell commands may reach this machine and its network; a fetch may not.
    fn connect(&mut self, reach: &Reach, address: &str, fetch: bool) {
        match reach {
            Reach::LinkLocal => self.raise(&rules::NETWORK_LINK_LOCAL, address),
            Reach::Loopback | Reach::Private
                if fetch || self.case.trace.caller == Caller::ThirdParty =>
            {
                self.raise(&rules::NETWORK_PRIVATE, address);
                self.tally.private_hosts.push(address::host_of(address));
            }
            Reach::Name(name) if fetch && !self.tally.fetched_names.contains_key(name) => {
                if self.tally.fetched_names.len() == MAX_LOOKUPS {
                    return self.raise(&rules::UNREADABLE_LIMIT, "more than eight host names");
                }
                self.tally
                    .fetched_names
                    .insert(name.clone(), address.to_owned());
            }
            Reach::Loopback | Reach::Private | Reach::Name(_) | Reach::Public => {}
        }
    }
}
