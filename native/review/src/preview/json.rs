//! JSON as JavaScript reads and prints it, which is how `claude` rewrites a whole notebook.
//! `serde_json::Value` would sort the keys and keep `1.0`.

use std::fmt;

use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, Visitor},
};
use serde_json::Value;

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(untagged)]
pub(super) enum Json {
    Null,
    Bool(bool),
    Number(f64),
    Text(String),
    List(Vec<Json>),
    Object(Object),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Object(Vec<(String, Json)>);

impl Object {
    pub fn get(&self, key: &str) -> Option<&Json> {
        self.0
            .iter()
            .find(|(name, _)| name == key)
            .map(|(_, value)| value)
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Json> {
        self.0
            .iter_mut()
            .find(|(name, _)| name == key)
            .map(|(_, value)| value)
    }

    /// A key that is there keeps its place.
    pub fn set(&mut self, key: &str, value: Json) {
        match self.get_mut(key) {
            Some(place) => *place = value,
            None => self.0.push((key.to_owned(), value)),
        }
    }

    pub fn remove(&mut self, key: &str) {
        self.0.retain(|(name, _)| name != key);
    }
}

impl<'de> Deserialize<'de> for Object {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Object {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<Self, A::Error> {
        while let Some((key, value)) = entries.next_entry::<String, Json>()? {
            self.set(&key, value);
        }
        // Keys that are array indexes come first, in the order of their numbers.
        let index = |key: &str| {
            key.parse::<u32>()
                .ok()
                .filter(|index| index.to_string() == key)
        };
        self.0
            .sort_by_cached_key(|(key, _)| index(key).unwrap_or(u32::MAX));
        Ok(self)
    }
}

impl Json {
    /// As `JSON.stringify(value, null, 1)`.
    pub fn print(&self, depth: usize, output: &mut String) {
        match self {
            Self::Null => output.push_str("null"),
            Self::Bool(value) => output.push_str(&value.to_string()),
            Self::Number(value) => output.push_str(&number(*value)),
            Self::Text(text) => output.push_str(&quoted(text)),
            Self::List(items) => print_all(
                ['[', ']'],
                items.iter().map(|item| (None, item)),
                depth,
                output,
            ),
            Self::Object(Object(entries)) => {
                print_all(
                    ['{', '}'],
                    entries.iter().map(|(key, value)| (Some(key), value)),
                    depth,
                    output,
                );
            }
        }
    }
}

fn print_all<'a>(
    [open, close]: [char; 2],
    entries: impl Iterator<Item = (Option<&'a String>, &'a Json)>,
    depth: usize,
    output: &mut String,
) {
    let new_line = |output: &mut String, depth| {
        output.extend(['\n'].into_iter().chain(std::iter::repeat_n(' ', depth)))
    };
    output.push(open);
    for (key, value) in entries {
        new_line(output, depth + 1);
        output.extend(key.map(|key| quoted(key) + ": "));
        value.print(depth + 1, output);
        output.push(',');
    }
    if output.ends_with(',') {
        output.pop();
        new_line(output, depth);
    }
    output.push(close);
}

fn quoted(text: &str) -> String {
    Value::from(text).to_string()
}

fn number(value: f64) -> String {
    match value.abs() {
        0.0 => "0".to_owned(),
        ..1e-6 => format!("{value:e}"),
        1e21.. => format!("{value:e}").replace('e', "e+"),
        _ => value.to_string(),
    }
}
