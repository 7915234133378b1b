//! The formats that nest. Each gives `None` for a text that is not in it.

use std::{collections::HashMap, ops::Range};

use granit_parser::{Event, Parser};
use jsonc_parser::{Scanner, ScannerOptions, tokens::Token};
use toml::de::DeValue;
use xmlparser::{ElementEnd, Tokenizer};

use super::KeyValue;

/// Each entry spells its whole key, so depth costs.
const DEEPEST: usize = 64;

enum Level {
    /// With the key whose value comes next.
    Map(Option<String>),
    List(usize),
}

/// Turns the events of a parser into entries.
#[derive(Default)]
struct Builder {
    levels: Vec<Level>,
    entries: Vec<KeyValue>,
}

impl Builder {
    fn open(&mut self, level: Level) -> Option<()> {
        self.levels.push(level);
        (self.levels.len() <= DEEPEST).then_some(())
    }

    fn close(&mut self) -> Option<()> {
        self.levels.pop()?;
        self.advance();
        Some(())
    }

    fn advance(&mut self) {
        match self.levels.last_mut() {
            Some(Level::Map(key @ Some(_))) => *key = None,
            // YAML's keys can be collections.
            Some(Level::Map(key)) => *key = Some(String::new()),
            Some(Level::List(index)) => *index += 1,
            None => {}
        }
    }

    fn scalar(&mut self, value: &str, span: Range<usize>) {
        if let Some(Level::Map(key @ None)) = self.levels.last_mut() {
            *key = Some(value.to_owned());
            return;
        }
        let parts = self.levels.iter().map(|level| match level {
            Level::Map(key) => key.clone().unwrap_or_default(),
            Level::List(index) => index.to_string(),
        });
        let (key, value) = (parts.collect::<Vec<_>>().join("."), value.to_owned());
        self.entries.push(KeyValue { key, value, span });
        self.advance();
    }
}

fn unquoted(text: &str, span: Range<usize>) -> Range<usize> {
    let written = text.get(span.clone()).unwrap_or_default();
    let encloses = |quote: &&str| {
        written.len() >= 2 * quote.len() && written.starts_with(quote) && written.ends_with(quote)
    };
    match ["\"\"\"", "'''", "\"", "'"].into_iter().find(encloses) {
        Some(quote) => span.start + quote.len()..span.end - quote.len(),
        None => span.start..span.start + written.trim_end().len(),
    }
}

pub fn json(text: &str) -> Option<Vec<KeyValue>> {
    let mut scanner = Scanner::new(text, &ScannerOptions::default());
    let mut tree = Builder::default();
    while let Some(token) = scanner.scan().ok()? {
        match token {
            Token::OpenBrace => tree.open(Level::Map(None))?,
            Token::OpenBracket => tree.open(Level::List(0))?,
            Token::CloseBrace | Token::CloseBracket => tree.close()?,
            Token::Comma if matches!(tree.levels.last(), Some(Level::Map(Some(_)))) => return None,
            Token::Colon if !matches!(tree.levels.last(), Some(Level::Map(Some(_)))) => {
                return None;
            }
            Token::Comma | Token::Colon | Token::CommentLine(_) | Token::CommentBlock(_) => {}
            scalar => {
                let span = unquoted(text, scanner.token_start()..scanner.token_end());
                tree.scalar(scalar.as_str(), span);
            }
        }
    }
    tree.levels.is_empty().then_some(tree.entries)
}

pub fn yaml(text: &str) -> Option<Vec<KeyValue>> {
    let (mut tree, mut documents) = (Builder::default(), 0);
    for event in Parser::new_from_str(text) {
        let (event, span) = event.ok()?;
        match event {
            // The same key in two documents is two keys.
            Event::DocumentEnd { .. } => {
                documents += 1;
                tree.levels = vec![Level::List(documents)];
            }
            Event::MappingStart { .. } => tree.open(Level::Map(None))?,
            Event::SequenceStart { .. } => tree.open(Level::List(0))?,
            Event::MappingEnd { .. } | Event::SequenceEnd { .. } => tree.close()?,
            Event::Alias { .. } => tree.advance(),
            Event::Scalar { value, .. } => tree.scalar(&value, unquoted(text, span.byte_range()?)),
            _ => {}
        }
    }
    Some(tree.entries)
}

pub fn toml(text: &str) -> Option<Vec<KeyValue>> {
    let root = toml::de::DeTable::parse(text).ok()?.into_inner();
    let top = root
        .iter()
        .map(|(key, value)| (key.get_ref().to_string(), value));
    let (mut open, mut entries) = (top.collect::<Vec<_>>(), Vec::new());
    while let Some((key, value)) = open.pop() {
        let span = unquoted(text, value.span());
        let value = match value.get_ref() {
            DeValue::Table(table) => {
                open.extend(
                    table
                        .iter()
                        .map(|(name, it)| (format!("{key}.{}", name.get_ref()), it)),
                );
                continue;
            }
            DeValue::Array(items) => {
                open.extend(
                    items
                        .iter()
                        .enumerate()
                        .map(|(index, it)| (format!("{key}.{index}"), it)),
                );
                continue;
            }
            DeValue::String(value) => value.to_string(),
            _ => text.get(span.clone())?.to_owned(),
        };
        entries.push(KeyValue { key, value, span });
    }
    Some(entries)
}

pub fn xml(text: &str) -> Option<Vec<KeyValue>> {
    // Each open element's key, and how many children of each name it has had.
    let mut open = vec![(String::new(), HashMap::<&str, usize>::new())];
    let mut entries = Vec::new();
    for token in Tokenizer::from(text) {
        let (key, children) = open.last_mut()?;
        let (key, span, value) = match token.ok()? {
            xmlparser::Token::ElementStart { local, .. } => {
                let count = children.entry(local.as_str()).or_default();
                let key = match std::mem::replace(count, *count + 1) {
                    0 => format!("{key}.{local}"),
                    index => format!("{key}.{local}.{index}"),
                };
                open.push((key.trim_start_matches('.').to_owned(), HashMap::new()));
                (open.len() <= DEEPEST).then_some(())?;
                continue;
            }
            xmlparser::Token::ElementEnd {
                end: ElementEnd::Close(..) | ElementEnd::Empty,
                ..
            } => {
                open.pop();
                continue;
            }
            xmlparser::Token::Attribute { local, value, .. } => {
                (format!("{key}.{local}"), value.range(), unescaped(&value))
            }
            xmlparser::Token::Text { text } if !text.trim().is_empty() => {
                let start = text.end() - text.trim_start().len();
                (
                    key.clone(),
                    start..start + text.trim().len(),
                    unescaped(text.trim()),
                )
            }
            xmlparser::Token::Cdata { text, .. } => (key.clone(), text.range(), text.to_string()),
            xmlparser::Token::Comment { text: inner, .. } if !inner.contains("<!--") => {
                let wrapped = xml(&format!("<_>{inner}</_>")).unwrap_or_default();
                let shift = |offset: usize| offset + inner.start() - "<_>".len();
                entries.extend(wrapped.into_iter().filter(|it| it.key != "_").map(|entry| {
                    KeyValue {
                        key: format!("#{key}{}", entry.key.trim_start_matches('_')),
                        span: shift(entry.span.start)..shift(entry.span.end),
                        value: entry.value,
                    }
                }));
                continue;
            }
            _ => continue,
        };
        entries.push(KeyValue { key, value, span });
    }
    (open.len() == 1).then_some(entries)
}

fn unescaped(text: &str) -> String {
    let entities = [
        ("&lt;", "<"),
        ("&gt;", ">"),
        ("&quot;", "\""),
        ("&apos;", "'"),
        ("&amp;", "&"),
    ];
    (entities.into_iter()).fold(text.to_owned(), |text, (entity, plain)| {
        text.replace(entity, plain)
    })
}
