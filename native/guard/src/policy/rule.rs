//! The syntax of a rule: `Tool` or `Tool(specifier)`, as in Claude Code's settings.

use std::{fmt, str::FromStr};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Rule {
    pub tool: String,
    /// What stands between the parentheses. `None` covers every call of the tool.
    pub specifier: Option<String>,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{text}` is not a rule: {fault}")]
pub struct RuleError {
    text: String,
    fault: &'static str,
}

impl Rule {
    /// The reason of a verdict that this `allow` rule decides.
    pub(crate) fn why_it_allows(&self) -> String {
        "One of your rules allows it.".to_owned()
    }
}

impl FromStr for Rule {
    type Err = RuleError;

    fn from_str(text: &str) -> Result<Self, RuleError> {
        let refuse = |fault| RuleError {
            text: text.to_owned(),
            fault,
        };
        let (tool, specifier) = match text.trim().split_once('(') {
            None => (text.trim(), None),
            Some((tool, rest)) => (
                tool,
                Some(
                    rest.strip_suffix(')')
                        .ok_or_else(|| refuse("it must end with `)`"))?,
                ),
            ),
        };
        if tool.is_empty() || tool.contains(|letter: char| letter.is_whitespace() || letter == ')')
        {
            return Err(refuse(
                "write a tool's name, as in `WebSearch` or `Bash(cargo test *)`",
            ));
        }
        if specifier.is_some_and(|specifier| specifier.trim().is_empty()) {
            return Err(refuse(
                "put a pattern between the parentheses, or leave them out",
            ));
        }
        Ok(Self {
            tool: tool.to_owned(),
            specifier: specifier.map(str::to_owned),
        })
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.specifier {
            Some(specifier) => write!(formatter, "{}({specifier})", self.tool),
            None => formatter.write_str(&self.tool),
        }
    }
}
