//! What the `Edit` tool makes of a text.

use serde::Deserialize;

use super::ProposalError;

#[derive(Deserialize)]
pub(super) struct Edit {
    old_string: String,
    new_string: String,
    #[serde(default)]
    replace_all: bool,
}

impl Edit {
    /// `text` has LF endings.
    pub fn apply(&self, text: &str) -> Result<String, ProposalError> {
        if self.old_string == self.new_string {
            return Err(ProposalError::NoChange);
        }
        if self.old_string.is_empty() {
            return if text.trim().is_empty() {
                Ok(self.new_string.clone())
            } else {
                Err(ProposalError::Exists)
            };
        }
        let mut old = self.spelling_in(text).ok_or(ProposalError::Missing)?;
        let count = text.matches(&old).count();
        if count > 1 && !self.replace_all {
            return Err(ProposalError::Ambiguous(count));
        }
        let new = if old == self.old_string {
            self.new_string.clone()
        } else {
            curled(&self.new_string, &old)
        };
        // Deleting text also deletes the line feed that follows it.
        if new.is_empty() && !old.ends_with('\n') && text.contains(&format!("{old}\n")) {
            old.push('\n');
        }
        Ok(if self.replace_all {
            text.replace(&old, &new)
        } else {
            text.replacen(&old, &new, 1)
        })
    }

    /// `old_string` as the text has it: itself, or else its first match with other quotation marks.
    fn spelling_in(&self, text: &str) -> Option<String> {
        if text.contains(&self.old_string) {
            return Some(self.old_string.clone());
        }
        let straight = straightened(text);
        let (earlier, _) = straight.split_once(&straightened(&self.old_string))?;
        Some(
            text.chars()
                .skip(earlier.chars().count())
                .take(self.old_string.chars().count())
                .collect(),
        )
    }
}

fn straightened(text: &str) -> String {
    text.replace(['“', '”'], "\"").replace(['‘', '’'], "'")
}

/// `new` with the kinds of curly quotes that `old` uses.
fn curled(new: &str, old: &str) -> String {
    let (double, single) = (old.contains(['“', '”']), old.contains(['‘', '’']));
    let previous = [' '].into_iter().chain(new.chars());
    let curl = |(character, previous)| {
        let opens = matches!(
            previous,
            ' ' | '\t' | '\n' | '\r' | '(' | '[' | '{' | '—' | '–'
        );
        match (character, opens) {
            ('"', true) if double => '“',
            ('"', false) if double => '”',
            ('\'', true) if single => '‘',
            ('\'', false) if single => '’',
            _ => character,
        }
    };
    new.chars().zip(previous).map(curl).collect()
}
