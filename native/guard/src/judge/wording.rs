//! Why a call asks, and why its card offers no grant, in words for a person.

use std::path::Path;

use super::{
    fold::{Part, Unknown},
    offer::NoOffer,
};
use crate::{
    catalog::{Arguments, Doubt},
    effect::Reason,
    policy::rules::Need,
    text::{Word, shown},
};

/// Why this part needs leave. Paths in the project are given from `root`.
pub(super) fn why_it_asks(part: &Part, root: &Path) -> String {
    let command = label(part.command.as_deref().unwrap_or_default());
    let sentence = match (&part.unknown, part.needs.first()) {
        (Some(Unknown::Command(doubt)), _) => doubt_of(&command, doubt),
        (Some(Unknown::Effect(reason)), _) => reason_of(reason),
        (Some(Unknown::Variable), _) => {
            format!("It sets {command}, which can change what later programs do.")
        }
        (None, Some(Need::Read(path))) => {
            format!("It reads outside the project: {}", path.display())
        }
        (None, Some(Need::Edit(path))) => {
            let short = path
                .strip_prefix(root)
                .ok()
                .filter(|short| short.file_name().is_some());
            format!("It changes {}", short.unwrap_or(path).display())
        }
        (None, Some(Need::Fetch(host))) => format!("It fetches from {host}."),
        (None, Some(Need::Tool(tool, _))) => format!("It uses {tool}."),
        (None, Some(Need::Unknown) | None) => reason_of(&Reason::UnknownPath),
    };
    shown(&sentence)
}

/// The program with its verb, or the name of a variable that is set.
fn label(command: &[String]) -> String {
    let words: Vec<Word> = command
        .iter()
        .skip_while(|word| word.contains('='))
        .map(Word::new)
        .collect();
    let Some(program) = words.first() else {
        let setting = command
            .first()
            .and_then(|setting| setting.split('=').next());
        return format!("`{}`", setting.unwrap_or_default());
    };
    let has_verbs = Arguments::new(&words)
        .entry
        .offer
        .iter()
        .any(|form| *form != "...");
    let is_verb = |word: &&Word| {
        has_verbs
            && word
                .text
                .chars()
                .all(|letter| letter.is_ascii_lowercase() || letter == '-')
            && !word.text.starts_with('-')
    };
    match words.get(1).filter(is_verb) {
        Some(verb) => format!("`{} {}`", program.text, verb.text),
        None => format!("`{}`", program.text),
    }
}

fn doubt_of(command: &str, doubt: &Doubt) -> String {
    match doubt {
        Doubt::Unlisted => format!("Countersign cannot see everything that {command} does."),
        Doubt::Does(does) => format!("{command} {does}."),
        Doubt::Option(option) => {
            format!("With `{option}`, {command} may do more than Countersign can see.")
        }
        Doubt::Path => format!("{command} is named by its path, so it may be any program."),
        Doubt::Setting(name) => format!("`{name}` is set, and can change what {command} does."),
        Doubt::GitOption => "An option or a variable can change what git runs.".to_owned(),
        Doubt::Repository => {
            "It runs git in another repository, whose settings can start programs.".to_owned()
        }
    }
}

fn reason_of(reason: &Reason) -> String {
    match reason {
        Reason::UnknownPath => "A path is worked out only as the command runs.",
        Reason::UnknownWord => "An argument is worked out only as the command runs.",
        Reason::CommandWord => {
            "The name of the program comes from a variable or from another command."
        }
        Reason::OtherMachine => {
            "It works on another machine, or on a drive that Countersign cannot see."
        }
        Reason::Moved => "It goes on to use a folder that it has moved or copied.",
        Reason::Links => "It follows links, which may lead out of the project.",
        Reason::Command => "It has a program start other commands.",
        Reason::Option => "It has an option that Countersign does not know.",
        Reason::Filter => "Its sed, awk or jq script may do more than filter text.",
        Reason::Construct(construct) => {
            return format!("Countersign cannot tell exactly what {construct} does.");
        }
    }
    .to_owned()
}

pub(super) fn why_no_offer(cause: NoOffer) -> String {
    match cause {
        NoOffer::AnyCode => "Saving it would let any code run.",
        NoOffer::NotKnown => "A part of it is known only when it runs.",
        NoOffer::TooWide => "Saving it would cover too many files.",
        NoOffer::NoWording => "The command is too long or too particular to come up again.",
        NoOffer::TooMany => "It has too many parts to save.",
        NoOffer::Risk => "This kind of call asks every time.",
        NoOffer::Managed => "Your organization allows only its own rules.",
        NoOffer::Plan => "Saved approvals do not count in plan mode.",
    }
    .to_owned()
}
