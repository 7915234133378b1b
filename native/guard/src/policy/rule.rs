//! The syntax of a rule: `Tool` or `Tool(specifier)`, as in Claude Code's settings.

use std::{fmt, str::FromStr};

use super::{Source, whole_call::fits_host};

const MAX_CITED: usize = 120;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Rule {
    pub tool: String,
    /// What stands between the parentheses. `None` covers every call of the tool.
    pub specifier: Option<String>,
    /// It decides how the rule is read: as Countersign's own, or as `claude` would.
    pub source: Source,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{text}` is not a rule: {fault}")]
pub struct RuleError {
    text: String,
    fault: &'static str,
}

impl Rule {
    /// It is from `policy.toml` or a grant, and not from `claude`'s settings.
    pub fn is_own(&self) -> bool {
        self.source == Source::Own
    }

    /// Whether it is `Network(host:port)` for this connection. The host may have stars.
    pub fn names_connection(&self, host: &str, port: u16) -> bool {
        let place = self.specifier.as_deref().filter(|_| self.tool == "Network");
        let named = place.and_then(|place| place.strip_suffix(&format!(":{port}")));
        named.is_some_and(|named| names_host(named, host))
    }

    /// Whether, as a `deny` or `ask` rule, it is about this connection. Such a rule needs no port.
    pub fn restricts_connection(&self, host: &str, port: u16) -> bool {
        match (self.tool.as_str(), self.specifier.as_deref()) {
            ("Network", None) => true,
            ("Network", Some(named)) => {
                names_host(named, host) || self.names_connection(host, port)
            }
            ("WebFetch", Some(named)) => fits_host(named, host),
            _ => false,
        }
    }

    /// The reason of a verdict that this `allow` rule decides.
    pub(crate) fn why_it_allows(&self) -> String {
        format!("A rule allows it: {}.", self.cited())
    }

    /// The rule and whose it is. A long one is cut, so that a card still has room for the latter.
    pub(super) fn cited(&self) -> String {
        let mut text = self.to_string();
        if let Some((cut, _)) = text.char_indices().nth(MAX_CITED) {
            text.replace_range(cut.., "…");
        }
        format!("{text}, in {}", self.source.name())
    }
}

fn names_host(pattern: &str, host: &str) -> bool {
    let pattern = pattern.trim_matches(['[', ']']);
    fits_host(&format!("domain:{pattern}"), host)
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
        if tool.contains(super::useless::is_invisible) {
            return Err(refuse(
                "it holds an invisible character, such as a no-break space",
            ));
        }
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
            source: Source::Own,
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
