//! The user's answer to a card.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Mode, Outcome, Scope};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "Fields", into = "Fields")]
pub struct Answer {
    pub card: String,
    pub kind: AnswerKind,
    /// For the model: the reason for a refusal, or a note with an approval.
    pub message: Option<String>,
    /// Saves the card's offered rules, for that long. A refusal has none.
    pub grant: Option<Scope>,
}

/// Each kind but the first is an approval.
#[derive(Clone, Debug, PartialEq)]
pub enum AnswerKind {
    Refusal,
    /// Of any card, as it is.
    Plain,
    Tool {
        /// The user's version of it.
        command: Option<String>,
        hides_secrets: bool,
    },
    /// With the user's version of the file.
    Edit(String),
    Question(BTreeMap<String, String>),
    Elicitation(Value),
    /// With the mode to go on in.
    Plan(Mode),
}

impl Answer {
    pub fn outcome(&self) -> Outcome {
        match self.kind {
            AnswerKind::Refusal => Outcome::Deny,
            _ => Outcome::Allow,
        }
    }
}

// An answer as it is written. It does not name its kind, which its fields tell.
#[derive(Serialize, Deserialize, JsonSchema)]
struct Fields {
    card: String,
    decision: Outcome,
    /// The user's version of the card's `after`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    text: Option<String>,
    /// The user's version of the card's `input.command`. It is judged anew.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    command: Option<String>,
    /// For the model: the reason for a refusal, or a note with an approval.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    message: Option<String>,
    /// Allows a read of credential files, with their secrets masked. Where they cannot be, the call is refused.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    hide_secrets: bool,
    /// Saves the card's offered rules.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    grant: bool,
    /// How long the grant lasts; by default, as long as the offer allows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    scope: Option<Scope>,
    /// For a question card: each question's text, with its answer. Several choices are joined by ", ".
    #[serde(default, skip_serializing_if = "Option::is_none")]
    answers: Option<BTreeMap<String, String>>,
    /// For an elicitation card: the form's values.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    content: Option<Value>,
    /// For a plan card: the mode to go on in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    mode: Option<Mode>,
}

impl TryFrom<Fields> for Answer {
    type Error = &'static str;

    fn try_from(fields: Fields) -> Result<Self, Self::Error> {
        let (command, hides_secrets) = (fields.command, fields.hide_secrets);
        let is_for_tool = command.is_some() || hides_secrets;
        let kinds = [
            is_for_tool.then_some(AnswerKind::Tool {
                command,
                hides_secrets,
            }),
            fields.text.map(AnswerKind::Edit),
            fields.answers.map(AnswerKind::Question),
            fields.content.map(AnswerKind::Elicitation),
            fields.mode.map(AnswerKind::Plan),
        ];
        let (mut kinds, allows) = (
            kinds.into_iter().flatten(),
            fields.decision == Outcome::Allow,
        );
        Ok(Self {
            card: fields.card,
            kind: match (kinds.next(), kinds.next()) {
                _ if !allows => AnswerKind::Refusal,
                (kind, None) => kind.unwrap_or(AnswerKind::Plain),
                _ => {
                    return Err(
                        "an answer may have only one of `text`, `command` or `hide_secrets`, `answers`, `content` and `mode`",
                    );
                }
            },
            message: fields.message,
            grant: (allows && fields.grant).then(|| fields.scope.unwrap_or(Scope::Project)),
        })
    }
}

impl From<Answer> for Fields {
    fn from(answer: Answer) -> Self {
        let mut fields = Self {
            decision: answer.outcome(),
            card: answer.card,
            message: answer.message,
            grant: answer.grant.is_some(),
            scope: answer.grant,
            text: None,
            command: None,
            hide_secrets: false,
            answers: None,
            content: None,
            mode: None,
        };
        match answer.kind {
            AnswerKind::Refusal | AnswerKind::Plain => {}
            AnswerKind::Tool {
                command,
                hides_secrets,
            } => (fields.command, fields.hide_secrets) = (command, hides_secrets),
            AnswerKind::Edit(text) => fields.text = Some(text),
            AnswerKind::Question(answers) => fields.answers = Some(answers),
            AnswerKind::Elicitation(content) => fields.content = Some(content),
            AnswerKind::Plan(mode) => fields.mode = Some(mode),
        }
        fields
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(decision: &str, mut fields: Value) -> serde_json::Result<Answer> {
        (fields["card"], fields["decision"]) = ("1".into(), decision.into());
        serde_json::from_value(fields)
    }

    #[test]
    fn the_fields_tell_the_kind() {
        let tool = AnswerKind::Tool {
            command: Some("ls".into()),
            hides_secrets: true,
        };
        for (fields, kind) in [
            (json!({ "text": null, "grant": true }), AnswerKind::Plain),
            (json!({ "command": "ls", "hide_secrets": true }), tool),
            (json!({ "text": "" }), AnswerKind::Edit(String::new())),
            (
                json!({ "answers": {} }),
                AnswerKind::Question(BTreeMap::new()),
            ),
            (json!({ "content": {} }), AnswerKind::Elicitation(json!({}))),
            (json!({ "mode": "auto" }), AnswerKind::Plan(Mode::Auto)),
        ] {
            let answer = read("allow", fields.clone()).unwrap();
            assert_eq!(answer.kind, kind);
            assert_eq!(Answer::deserialize(json!(answer)).unwrap(), answer);
            let refusal = read("deny", fields).unwrap();
            assert_eq!((refusal.kind, refusal.grant), (AnswerKind::Refusal, None));
        }
    }

    #[test]
    fn a_faulty_approval_is_never_taken_for_a_plain_one() {
        for fields in [json!({ "text": 5 }), json!({ "text": "a", "command": "b" })] {
            assert!(read("allow", fields).is_err());
        }
    }
}
