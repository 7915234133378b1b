//! What a card shows.

use std::path::Path;

use countersign_guard::{Placement, Verdict};
use countersign_protocol::{Card, CardKind, EditCard, Indent, MAX_HOST_MESSAGE, Tool, ToolCard};
use countersign_render::render;
use countersign_review::Proposal;
use ec4rs::property::{IndentSize, IndentStyle, TabWidth};

use super::Workspace;
use crate::{
    brief,
    calls::{Details, Gate, Grounds, Ruling, ToolUse},
};

const MENTIONED: &str = "Your prompt mentions this file. If you refuse, the model does not get it.";
const INLINE: &str = "A skill runs this as it loads.";
const OUTSIDE: &str = "It runs outside the sandbox, with all of your rights.";

impl Workspace {
    /// That of a file tool is a diff.
    pub(super) fn make_card(&self, details: &mut Details, verdict: &Verdict) {
        let (call, placement, grounds) =
            (&details.call, &details.permit.placement, verdict.grounds());
        let notes = [
            (
                details.gate == Gate::Mention && call.tool != Tool::Skill,
                MENTIONED,
            ),
            (details.gate == Gate::SkillShell, INLINE),
            (*placement == Placement::Outside, OUTSIDE),
        ];
        let notes = notes.into_iter().filter(|(holds, _)| *holds);
        let mut card = Card {
            tool: call.tool.to_string(),
            input: call.input.clone(),
            findings: grounds.findings.clone(),
            call: call.id.clone(),
            agent: call.agent.clone(),
            server: call.tool.server().map(str::to_owned),
            notes: notes.map(|(_, note)| note.to_owned()).collect(),
            ..Card::default()
        };
        let (kind, reason) = match call.tool {
            Tool::AskUserQuestion => (CardKind::Question, "Claude has a question."),
            Tool::ExitPlanMode => {
                let html = render(call.text("plan").unwrap_or_default(), &self.links);
                (CardKind::Plan { html }, "Claude has a plan.")
            }
            _ => {
                card.offer = verdict.offer().cloned();
                card.no_offer = verdict.question().and_then(|it| it.offer.clone().err()?);
                if card
                    .offer
                    .take_if(|offer| !self.may_be_saved(offer))
                    .is_some()
                {
                    card.no_offer = Some(
                        "The command holds a secret, which would be saved with the rule."
                            .to_owned(),
                    );
                }
                let tool = ToolCard {
                    can_hide_secrets: self.can_hide(&details.permit, &grounds.findings),
                    marks: grounds.marks.clone(),
                    sandboxed: placement.is_inside(),
                    ..ToolCard::default()
                };
                (CardKind::Tool(tool), grounds.reason.as_str())
            }
        };
        (card.kind, card.reason) = (kind, reason.to_owned());
        let input = details.restored.as_ref().unwrap_or(&call.input);
        match Proposal::of(&self.project, call.tool.name(), input, &call.cwd) {
            None => {}
            Some(Err(cause)) => card.notes.push(format!("There is no diff: {cause}.")),
            Some(Ok(proposal)) => {
                card.kind = CardKind::Edit(EditCard {
                    path: proposal.path.clone(),
                    creates: proposal.creates,
                    before: proposal.before.clone(),
                    after: proposal.after.clone(),
                    indent: configured_indent(&proposal.path),
                    ..EditCard::default()
                });
                card.notes.extend(proposal.notes.iter().cloned());
                card.notes.extend(hard_link_note(&proposal.path));
                details.proposal = Some(proposal);
            }
        }
        details.stakes.list_on(&mut card);
        details.card = card;
    }
}

/// Offers the user's `edited` version of an earlier proposal's `after`, carried over to this one.
pub fn merge(details: &mut Details, ruling: &mut Ruling, (after, edited): &(String, String)) {
    if let (Some(proposal), CardKind::Edit(edit), Ruling::Ask(_)) =
        (&details.proposal, &mut details.card.kind, &ruling)
    {
        edit.merged = proposal.carry(after, edited);
        *ruling = ask(&details.card);
    }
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
        tool: call.tool.to_string(),
        input: call.input.clone(),
        reason: format!("The MCP server {} asks for input.", call.tool),
        server: Some(call.tool.to_string()),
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
    if fits(&card) {
        return Ok(Box::new(card));
    }
    if let CardKind::Edit(edit) = &mut card.kind {
        (card.input, edit.merged) = (brief::abridged(&card.input), None);
    }
    let too_large = || Grounds::core("This call is too large to show on a card.");
    fits(&card).then(|| Box::new(card)).ok_or_else(too_large)
}
