//! The values of inline code, as far as they can be followed.

use crate::text::UNKNOWN;

/// Of more strings than these, the rest are cut off.
pub(super) const MAX_CHOICES: usize = 512;
const MAX_TEXT: usize = 16 << 10;

/// What an expression is known to be.
#[derive(Clone, Debug, Default)]
pub(super) struct Value {
    /// The strings that it may be, or holds as a list. Parts may be [`UNKNOWN`].
    pub texts: Vec<String>,
    pub is_list: bool,
    /// It may be more strings than `texts` holds.
    pub is_cut: bool,
    /// The dotted name that it stands for, such as `os.path`.
    pub name: String,
    pub from_file: bool,
    pub from_network: bool,
    /// It is a field of structured data, not a file's text.
    pub is_parsed: bool,
    /// The function of the code's own whose parameter it holds, and which one.
    pub parameter: Option<(String, usize)>,
    /// The secret variable that it holds. The whole environment has an empty name.
    pub secret: Option<String>,
    /// Names and marks within it, such as `recursive` or `True`.
    pub words: Vec<String>,
}

impl Value {
    pub fn text(text: impl Into<String>) -> Self {
        Self {
            texts: vec![text.into()],
            ..Self::default()
        }
    }

    /// What goes by this dotted name.
    pub fn named(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            ..Self::default()
        }
    }

    /// Any one of the strings that this holds as a list.
    pub fn element(mut self) -> Self {
        self.is_list = false;
        self
    }

    /// The key of a `key=value` argument, with its `=`.
    pub fn key(&self) -> Option<&str> {
        Some(self.words.first()?.as_str()).filter(|word| word.ends_with('='))
    }

    pub fn choices(&self) -> Vec<String> {
        if self.texts.is_empty() {
            vec![UNKNOWN.into()]
        } else {
            self.texts.clone()
        }
    }

    pub fn first(&self) -> &str {
        self.texts.first().map_or("", String::as_str)
    }

    pub fn taint(&mut self, other: &Self) {
        self.is_cut |= other.is_cut;
        self.from_file |= other.from_file;
        self.from_network |= other.from_network;
        self.is_parsed |= other.is_parsed;
        self.parameter = self.parameter.take().or_else(|| other.parameter.clone());
        self.secret = self.secret.take().or_else(|| other.secret.clone());
    }

    /// This and `other`, one after the other. A path that is absolute starts anew.
    pub fn joined(mut self, other: &Self, separator: &str) -> Self {
        let join = |start: &String, end: &String| match end.starts_with('/') && separator == "/" {
            true => end.clone(),
            false if start.len() + end.len() > MAX_TEXT => UNKNOWN.into(),
            false => format!("{start}{separator}{end}"),
        };
        let ends = other.choices();
        self.is_cut |= self.texts.len() * ends.len() > MAX_CHOICES;
        let starts = self.choices();
        let pairs = starts
            .iter()
            .flat_map(|start| ends.iter().map(|end| join(start, end)));
        self.texts = pairs.take(MAX_CHOICES).collect();
        self.name.clear();
        self.taint(other);
        self
    }
}

pub(super) fn list(items: Vec<Value>) -> Value {
    let mut list = Value {
        is_list: true,
        ..Value::default()
    };
    for item in items {
        list.taint(&item);
        list.is_cut |= !item.texts.is_empty() && list.texts.len() + item.texts.len() > MAX_CHOICES;
        list.texts.extend(item.choices());
        list.texts.truncate(MAX_CHOICES);
        list.words.extend(item.words);
        list.words.truncate(MAX_CHOICES);
    }
    list
}

/// `"%s" % value`, or `"{}".format(value)`.
pub(super) fn formatted(mut format: Value, fillings: &[Value], marker: &str) -> Value {
    let mut texts = fillings.iter().flat_map(Value::choices);
    let mut parts = format.first().split(marker).take(MAX_CHOICES);
    let start = parts.next().unwrap_or_default().to_owned();
    format.texts = vec![parts.fold(start, |text, part| {
        let filling = texts.next().filter(|text| text.len() < 4096);
        text + &filling.unwrap_or(UNKNOWN.into()) + part
    })];
    fillings.iter().for_each(|filling| format.taint(filling));
    format
}
