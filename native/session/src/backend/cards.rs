//! What a card shows.

use std::path::Path;

use countersign_guard::Verdict;
use countersign_protocol::{Card, CardKind, Indent, MAX_HOST_MESSAGE};
use countersign_render::render;
use countersign_review::Proposal;
use ec4rs::property::{IndentSize, IndentStyle, TabWidth};
use serde_json::Value;

use super::{Backend, CallDetails, locked};
use crate::{
    brief,
    broker::{Gate, Grounds, Ruling, ToolUse},
};

impl Backend {
    pub(super) fn card(&self, gate: Gate, call: &ToolUse, verdict: &Verdict) -> Card {
        let note = match gate {
            Gate::Mention => {
                Some("Your prompt mentions this file. If you refuse, the model does not get it.")
            }
            Gate::SkillShell => Some("A skill runs this as it loads."),
            _ => None,
        };
        let card = Card {
            tool: call.tool.clone(),
            input: call.input.clone(),
            findings: verdict.grounds().findings.clone(),
            call: call.id.clone().filter(|_| gate != Gate::SkillShell),
            agent: call.agent.clone(),
            server: server_of(&call.tool),
            notes: note.into_iter().map(str::to_owned).collect(),
            ..Card::default()
        };
        match call.tool.as_str() {
            "AskUserQuestion" => Card {
                kind: CardKind::Question,
                reason: "Claude has a question.".to_owned(),
                ..card
            },
            "ExitPlanMode" => {
                let plan = call.input.get("plan").and_then(Value::as_str);
                Card {
                    kind: CardKind::Plan,
                    reason: "Claude has a plan.".to_owned(),
                    html: Some(render(plan.unwrap_or_default(), &self.links)),
                    ..card
                }
            }
            _ => Card {
                no_offer: verdict.question().and_then(|it| it.offer.clone().err()?),
                reason: verdict.grounds().reason.clone(),
                marks: verdict.grounds().marks.clone(),
                offer: verdict.offer().cloned(),
                ..card
            },
        }
    }

    /// Turns the card of a file tool into a diff.
    pub(super) fn preview(&self, details: &mut CallDetails) {
        let CallDetails { call, card, .. } = details;
        match Proposal::of(&self.project, &call.tool, &call.input, &call.cwd) {
            None => {}
            Some(Err(cause)) => card.notes.push(format!("There is no diff: {cause}.")),
            Some(Ok(proposal)) => {
                let earlier = locked(&self.stale_edits).get(&proposal.path).cloned();
                card.merged = earlier.and_then(|(after, edited)| proposal.carry(&after, &edited));
                card.kind = CardKind::Edit;
                card.path = Some(proposal.path.clone());
                card.creates = proposal.creates;
                card.before = proposal.before.clone();
                card.after = proposal.after.clone();
                card.indent = configured_indent(&proposal.path);
                card.notes.extend(proposal.notes.iter().cloned());
                card.notes.extend(hard_link_note(&proposal.path));
                details.proposal = Some(proposal);
            }
        }
    }
}

fn server_of(tool: &str) -> Option<String> {
    let name = tool.strip_prefix("mcp__")?.split("__").next()?;
    Some(name.to_owned())
}

/// An `.editorconfig` that cannot be read says nothing: the file's own text then decides.
fn configured_indent(path: &Path) -> Option<Indent> {
    let mut properties = ec4rs::properties_of(path).ok()?;
    properties.use_fallbacks();
    let indent = Indent {
        tabs: match properties.get() {
            Ok(style) => Some(IndentStyle::Tabs == style),
            Err(_) => None,
        },
        size: match properties.get() {
            Ok(IndentSize::Value(size)) => Some(size),
            _ => None,
        },
        tab_width: match properties.get() {
            Ok(TabWidth::Value(width)) => Some(width),
            _ => None,
        },
    };
    (indent != Indent::default()).then_some(indent)
}

/// `claude` writes a new file and renames it over the old one.
#[cfg(unix)]
fn hard_link_note(path: &Path) -> Option<String> {
    let others = match std::os::unix::fs::MetadataExt::nlink(&path.metadata().ok()?) {
        0 | 1 => return None,
        2 => "other name keeps".to_owned(),
        names => format!("{} other names keep", names - 1),
    };
    Some(format!(
        "This cuts a hard link: the file's {others} the old content."
    ))
}

/// Stable Rust cannot count a file's names on Windows.
#[cfg(not(unix))]
fn hard_link_note(_: &Path) -> Option<String> {
    None
}

pub(super) fn elicitation(call: &ToolUse) -> Card {
    Card {
        kind: CardKind::Elicitation,
        tool: call.tool.clone(),
        input: call.input.clone(),
        reason: format!("The MCP server {} asks for input.", call.tool),
        server: Some(call.tool.clone()),
        ..Card::default()
    }
}

pub(super) fn ask(card: &Card) -> Ruling {
    fitted(card.clone()).map_or_else(Ruling::Deny, Ruling::Ask)
}

/// A card must fit into one host message. A diff already shows all that its input holds.
pub(super) fn fitted(mut card: Card) -> Result<Box<Card>, Grounds> {
    let fits = |card: &Card| {
        serde_json::to_vec(card).is_ok_and(|line| line.len() < MAX_HOST_MESSAGE - (64 << 10))
    };
    if card.kind == CardKind::Edit && !fits(&card) {
        (card.input, card.merged) = (brief::abridged(&card.input), None);
    }
    if fits(&card) {
        Ok(Box::new(card))
    } else {
        Err(Grounds::core("This call is too large to show on a card."))
    }
}
