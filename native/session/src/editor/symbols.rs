//! Which definition a piece of inline code names.

use countersign_protocol::Definition;

/// How the target of a symbol's link starts.
pub const SCHEME: &str = "symbol:";

const LONGEST: usize = 200;

/// `name`, `name()`, `Type::name`, `Type.name(a, b)` or `Type#name`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Symbol {
    pub text: String,
    pub name: String,
    /// The part just before the name.
    qualifier: Option<String>,
}

fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '$')
}

impl Symbol {
    pub fn parse(text: &str) -> Option<Self> {
        let path = match text.split_once('(') {
            Some((path, arguments)) if arguments.ends_with(')') => path,
            _ => text,
        };
        let parts = path.split("::").flat_map(|part| part.split(['.', '#']));
        let mut parts: Vec<_> = parts.collect();
        let is_identifier = |part: &str| {
            part.starts_with(|first: char| !first.is_numeric())
                && part.chars().all(is_word_character)
        };
        if text.len() > LONGEST || !parts.iter().copied().all(is_identifier) {
            return None;
        }
        Some(Self {
            text: text.to_owned(),
            name: parts.pop()?.to_owned(),
            qualifier: parts.pop().map(str::to_owned),
        })
    }

    /// Its definition among `all`, if there is exactly one. An editor may list one twice.
    pub fn only_definition<'a>(&self, all: &'a [Definition]) -> Option<&'a Definition> {
        let mut fitting = all.iter().filter(|one| self.fits(one));
        let first = fitting.next()?;
        fitting
            .all(|other| (&other.path, other.line) == (&first.path, first.line))
            .then_some(first)
    }

    /// The qualifier must name the container or the file. `Parser` fits `parser.rs`, and the reverse.
    fn fits(&self, definition: &Definition) -> bool {
        let is_around = |qualifier: &String| {
            let file = definition.path.file_stem().and_then(|stem| stem.to_str());
            let container = definition.container.as_deref().unwrap_or_default();
            container
                .split(|character| !is_word_character(character))
                .chain(file)
                .any(|word| word.eq_ignore_ascii_case(qualifier))
        };
        definition.name == self.name && self.qualifier.as_ref().is_none_or(is_around)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_code_that_looks_like_a_name_is_looked_up() {
        for text in ["run", "run()", "a::B::run", "B.run(a, b)", "B#run"] {
            assert_eq!(Symbol::parse(text).unwrap().name, "run", "{text}");
        }
        for text in ["", "a + b", "--flag", "1.5", "src/a.rs", "run(", "a..b"] {
            assert_eq!(Symbol::parse(text), None, "{text}");
        }
    }

    #[test]
    fn a_name_links_only_to_its_one_definition() {
        let all = [
            ("run", "lexer.rs", None),
            ("run", "a.rs", Some("(in app.Parser)")),
            ("Token", "lexer.rs", None),
            ("Token", "lexer.rs", Some("app")),
        ]
        .map(|(name, path, container)| Definition {
            name: name.to_owned(),
            path: path.into(),
            line: 1,
            container: container.map(str::to_owned),
        });
        for (text, expected) in [
            ("Token", Some("lexer.rs")),
            ("run()", None),
            ("Parser::run", Some("a.rs")),
            ("Lexer.run()", Some("lexer.rs")),
            ("other.Token", None),
            ("token", None),
        ] {
            let found = Symbol::parse(text).unwrap().only_definition(&all);
            assert_eq!(found.and_then(|one| one.path.to_str()), expected, "{text}");
        }
    }
}
