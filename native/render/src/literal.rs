//! Parses markdown so that no text vanishes.
//!
//! A parser takes much of what programmers write for markup: `Vec<String>`, `<std::string>`, `~/a~`, `__init__.py`,
//! `D:\p\.git`. Here each of these becomes text again, and neighbouring texts are joined, so that a path is one piece.

use std::ops::Range;

use countersign_paths::spelling::{Root, Spelling};
use pulldown_cmark::{CowStr, Event, LinkType, Tag, TagEnd};

/// Markup nested deeper than this is dropped and its text kept: HTML parsers are quadratic in depth.
const MAX_DEPTH: usize = 48;

/// The events of `markdown`. None of them is raw HTML.
pub fn events(markdown: &str) -> Vec<Event<'_>> {
    let mut reader = Reader {
        markdown,
        events: Vec::new(),
        text: String::new(),
        text_end: 0,
        closers: Vec::new(),
    };
    for (event, range) in crate::parse(markdown) {
        reader.read(event, range);
    }
    reader.flush();
    reader.events
}

/// What takes the place of an open tag's end.
enum Closer {
    Tag(TagEnd),
    Text(&'static str),
}

struct Reader<'a> {
    markdown: &'a str,
    events: Vec<Event<'a>>,
    /// Text that more may yet join.
    text: String,
    /// Where in the source the last text ended.
    text_end: usize,
    closers: Vec<Closer>,
}

impl<'a> Reader<'a> {
    fn read(&mut self, event: Event<'a>, range: Range<usize>) {
        match event {
            Event::Start(tag) => self.open(tag, range),
            Event::End(end) => self.close(end),
            Event::Text(text) => {
                if self.lost_a_separator(&range) {
                    self.text.push('\\');
                }
                self.text.push_str(&text);
                self.text_end = range.end;
            }
            Event::InlineHtml(text) => self.text.push_str(&text),
            Event::Html(line) => {
                self.text.push_str(line.trim_end_matches(['\r', '\n']));
                if line.ends_with('\n') {
                    self.push(Event::HardBreak);
                }
            }
            other => self.push(other),
        }
    }

    fn open(&mut self, tag: Tag<'a>, range: Range<usize>) {
        let (before, source, after) = self.around(&range);
        let delimiters = match &tag {
            Tag::Strikethrough if !source.starts_with("~~") => Some(("~", "~")),
            Tag::Strong if is_dunder(before, source, after) => Some(("__", "__")),
            Tag::Link {
                link_type: LinkType::Autolink,
                ..
            } if is_type_argument(before, source) => Some(("<", ">")),
            // A table's parts make sense only together, and hold no further blocks.
            Tag::Table(_) | Tag::TableHead | Tag::TableRow | Tag::TableCell => None,
            _ if self.closers.len() >= MAX_DEPTH => Some(("", " ")),
            _ => None,
        };
        if let Some((opening, closing)) = delimiters {
            self.text.push_str(opening);
            self.closers.push(Closer::Text(closing));
            return;
        }
        let tag = match tag {
            Tag::HtmlBlock => Tag::Paragraph,
            Tag::Link {
                link_type: link_type @ LinkType::Inline,
                dest_url,
                title,
                id,
            } => Tag::Link {
                link_type,
                dest_url: windows_destination(source).map_or(dest_url, CowStr::from),
                title,
                id,
            },
            other => other,
        };
        self.closers.push(Closer::Tag(tag.to_end()));
        self.push(Event::Start(tag));
    }

    fn close(&mut self, end: TagEnd) {
        if end == TagEnd::HtmlBlock && self.text.is_empty() {
            self.events.pop_if(|last| *last == Event::HardBreak);
        }
        match self.closers.pop() {
            Some(Closer::Tag(end)) => self.push(Event::End(end)),
            Some(Closer::Text(text)) => self.text.push_str(text),
            None => {}
        }
    }

    /// Whether the parser took a backslash before `range` for an escape, where it separates a Windows path.
    fn lost_a_separator(&self, range: &Range<usize>) -> bool {
        let (before, source, _) = self.around(range);
        if !before.ends_with('\\') || self.text_end == range.start {
            return false;
        }
        let last = self
            .text
            .chars()
            .rev()
            .take(260)
            .take_while(|c| !c.is_whitespace() && !"(\"'".contains(*c));
        let mut word: Vec<char> = last.collect();
        word.reverse();
        let word: String = word.into_iter().collect();
        match word.as_str() {
            "" => is_local_windows_path(&format!("\\{source}")),
            _ => is_local_windows_path(&word),
        }
    }

    fn around(&self, range: &Range<usize>) -> (&'a str, &'a str, &'a str) {
        let part = |start, end| self.markdown.get(start..end).unwrap_or_default();
        (
            part(0, range.start),
            part(range.start, range.end),
            part(range.end, self.markdown.len()),
        )
    }

    fn push(&mut self, event: Event<'a>) {
        self.flush();
        self.events.push(event);
    }

    fn flush(&mut self) {
        if !self.text.is_empty() {
            self.events
                .push(Event::Text(std::mem::take(&mut self.text).into()));
        }
    }
}

/// `__init__.py`, `pkg/__pycache__` or `self.__dict__`, as against `__strong__`.
fn is_dunder(before: &str, source: &str, after: &str) -> bool {
    let name = source.starts_with("__")
        && source
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || c == '_');
    let member = before
        .strip_suffix('.')
        .is_some_and(|rest| rest.ends_with(char::is_alphanumeric));
    let extension = after
        .strip_prefix('.')
        .is_some_and(|rest| rest.starts_with(char::is_alphabetic));
    name && (member || extension || before.ends_with('/') || after.starts_with(['/', '(']))
}

/// `<std::string>` or `Box<Item:Clone>`, as against `<https://…>`.
fn is_type_argument(before: &str, source: &str) -> bool {
    let rest = source.split_once(':').map_or("", |(_, rest)| rest);
    rest.starts_with(':')
        || (before.ends_with(|c: char| c.is_alphanumeric() || c == ':') && !rest.starts_with("//"))
}

/// The destination of `[text](D:\p\.git)` with all of its backslashes. Doubled ones are read as one later.
fn windows_destination(source: &str) -> Option<&str> {
    let (_, written) = source.strip_suffix(')')?.rsplit_once("](")?;
    let path = match written.strip_prefix('<') {
        Some(rest) => rest.split_once('>')?.0,
        None => written.split_whitespace().next()?,
    };
    is_local_windows_path(path).then_some(path)
}

/// Also inside a `file:` or a `jb:` address.
fn is_local_windows_path(written: &str) -> bool {
    let path = written.strip_prefix("file://").unwrap_or(written);
    let path = path.split_once("file=").map_or(path, |(_, path)| path);
    matches!(
        Spelling::parse(path).root,
        Root::Drive(_) | Root::Wsl { .. }
    )
}
