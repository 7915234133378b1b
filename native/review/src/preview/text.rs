//! Text files as `claude` reads and writes them: their encoding and their line endings.
//!
//! The rules here were measured on the real binary; `tests/e2e/edits.test.mjs` holds them to it.

use crate::lines::{self, Splice, UTF8_MARK, UTF16_BIG_MARK, UTF16_LITTLE_MARK, part};

/// `claude` takes a file's usual line ending from this many first characters.
const SAMPLED: usize = 4096;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Encoding {
    #[default]
    Utf8,
    MarkedUtf8,
    Utf16,
}

impl Encoding {
    pub fn of(bytes: &[u8]) -> Self {
        match bytes {
            _ if bytes.starts_with(UTF8_MARK) => Self::MarkedUtf8,
            _ if bytes.starts_with(UTF16_LITTLE_MARK) => Self::Utf16,
            _ => Self::Utf8,
        }
    }
}

/// A file's content: the text has its own line endings, and no byte-order mark.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Document {
    pub encoding: Encoding,
    pub text: String,
}

impl Document {
    /// The error says what the content is instead.
    pub fn decode(bytes: &[u8]) -> Result<Self, &'static str> {
        let encoding = Encoding::of(bytes);
        let text = match bytes.strip_prefix(UTF16_LITTLE_MARK) {
            Some(wide) => {
                let (units, rest) = wide.as_chunks();
                let text = char::decode_utf16(units.iter().copied().map(u16::from_le_bytes))
                    .collect::<Result<_, _>>();
                text.ok()
                    .filter(|_| rest.is_empty())
                    .ok_or("damaged UTF-16")?
            }
            None if bytes.starts_with(UTF16_BIG_MARK) => return Err("big-endian UTF-16"),
            None => String::from_utf8(bytes.strip_prefix(UTF8_MARK).unwrap_or(bytes).to_vec())
                .map_err(|_| "not valid UTF-8 (Latin-1 or another legacy encoding)")?,
        };
        Ok(Self { encoding, text })
    }

    pub fn encode(&self) -> Vec<u8> {
        match self.encoding {
            Encoding::Utf8 => self.text.as_bytes().to_vec(),
            Encoding::MarkedUtf8 => [UTF8_MARK, self.text.as_bytes()].concat(),
            Encoding::Utf16 => [0xfeff]
                .into_iter()
                .chain(self.text.encode_utf16())
                .flat_map(u16::to_le_bytes)
                .collect(),
        }
    }

    /// What `Write` leaves in a file of this encoding.
    pub fn written(encoding: Encoding, content: &str) -> Self {
        let (encoding, text) = match (encoding, content.strip_prefix('\u{feff}')) {
            _ if content.is_empty() => (Encoding::Utf8, content),
            (Encoding::Utf8, Some(rest)) => (Encoding::MarkedUtf8, rest),
            (_, rest) => (encoding, rest.unwrap_or(content)),
        };
        Self {
            encoding,
            text: text.to_owned(),
        }
    }

    /// The text as a card shows it, and as `Edit` searches it.
    pub fn shown(&self) -> String {
        self.text.replace("\r\n", "\n")
    }

    pub fn has_mixed_endings(&self) -> bool {
        let (crlf, lf) = count_endings(&self.text);
        crlf > 0 && lf > 0
    }

    /// This file after `claude` has changed its [`Self::shown`] text to `new`. Lines that stay keep
    /// their endings. New ones get CRLF only where both the file and the lines they replace have it.
    pub fn rewritten(&self, new: &str) -> Self {
        if !self.has_mixed_endings() || self.text.contains("\r\r\n") {
            return self.replaced(new);
        }
        let usual = self.is_mostly_crlf();
        let old: Vec<_> = self.text.split_inclusive('\n').map(Line::of).collect();
        let new: Vec<_> = new.split_inclusive('\n').map(Line::as_given).collect();
        let text = relined(&old, &new, |splice, _| {
            let replaced = part(&old, splice.old.clone())
                .iter()
                .map(|line| line.ending);
            let mut endings = replaced.filter(|ending| !ending.is_empty()).peekable();
            let crlf = match endings.peek() {
                Some(_) => endings.all(|ending| ending == "\r\n"),
                None => ending_near(&old, splice.old.start.saturating_sub(1)) == "\r\n",
            };
            if usual && crlf { "\r\n" } else { "\n" }
        });
        Self {
            encoding: self.encoding,
            text,
        }
    }

    /// This file after `claude` has written `new` over it, all in the file's usual line ending.
    pub fn replaced(&self, new: &str) -> Self {
        let text = if self.is_mostly_crlf() {
            new.replace("\r\n", "\n").replace('\n', "\r\n")
        } else {
            new.to_owned()
        };
        Self {
            encoding: self.encoding,
            text,
        }
    }

    fn is_mostly_crlf(&self) -> bool {
        let (crlf, lf) = count_endings(&self.text.chars().take(SAMPLED).collect::<String>());
        crlf > lf
    }
}

/// The numbers of CRLF and of bare LF.
pub(super) fn count_endings(text: &str) -> (usize, usize) {
    let crlf = text.matches("\r\n").count();
    (crlf, text.matches('\n').count() - crlf)
}

/// An editor turns every ending into LF. This gives each line of its `edited` text the ending of
/// the line of `template` that it is, or that it takes the place of.
pub(super) fn with_endings_of(template: &str, edited: &str) -> String {
    // A host whose editor keeps a lone CR sends it back as part of its line.
    let old = if edited.contains('\r') {
        template.split_inclusive('\n').map(Line::of).collect()
    } else {
        template
            .split_inclusive('\n')
            .flat_map(Line::cut_at_returns)
            .collect::<Vec<_>>()
    };
    let new: Vec<_> = edited.split_inclusive('\n').map(Line::of).collect();
    relined(&old, &new, |splice, offset| {
        ending_near(
            &old,
            (splice.old.start + offset).min(splice.old.end.saturating_sub(1)),
        )
    })
}

/// The `new_string` that brings `Edit` to write `wanted`. Only new lines spell their CRLF out: a line
/// that stays must look unchanged to keep its ending.
pub(super) fn as_new_string(file: &Document, wanted: &str) -> String {
    let shown = file.shown();
    let old: Vec<_> = shown.split_inclusive('\n').map(Line::as_given).collect();
    let new: Vec<_> = wanted.split_inclusive('\n').map(Line::of).collect();
    let spelled = file.has_mixed_endings();
    relined(&old, &new, |splice, offset| {
        if spelled {
            ending_near(&new, splice.new.start + offset)
        } else {
            "\n"
        }
    })
}

#[derive(Clone, Copy)]
struct Line<'a> {
    body: &'a str,
    ending: &'static str,
}

impl<'a> Line<'a> {
    fn of(line: &'a str) -> Self {
        line.strip_suffix("\r\n").map_or_else(
            || Self::as_given(line),
            |body| Self {
                body,
                ending: "\r\n",
            },
        )
    }

    /// Counts a CR before the line feed as text.
    fn as_given(line: &'a str) -> Self {
        line.strip_suffix('\n').map_or(
            Self {
                body: line,
                ending: "",
            },
            |body| Self { body, ending: "\n" },
        )
    }

    fn cut_at_returns(line: &'a str) -> Vec<Self> {
        let Self { body, ending } = Self::of(line);
        let mut pieces: Vec<_> = body
            .split('\r')
            .map(|body| Self { body, ending: "\r" })
            .collect();
        let last = pieces
            .pop()
            .filter(|last| !last.body.is_empty() || !ending.is_empty());
        pieces.extend(last.map(|last| Self { ending, ..last }));
        pieces
    }
}

/// The ending of line `index`, or of the one before a last line that has none.
fn ending_near(lines: &[Line], index: usize) -> &'static str {
    let earlier = part(lines, 0..index + 1).iter().rev();
    earlier
        .map(|line| line.ending)
        .find(|ending| !ending.is_empty())
        .unwrap_or("\n")
}

/// The text of `new`, in which lines of `old` end as they did, and the others as `ending` says for
/// their splice and their offset in it.
fn relined(old: &[Line], new: &[Line], ending: impl Fn(&Splice, usize) -> &'static str) -> String {
    let [old_keys, new_keys] = [old, new].map(|lines| {
        lines
            .iter()
            .map(|line| (line.body, line.ending.is_empty()))
            .collect::<Vec<_>>()
    });
    let mut text = String::new();
    let mut position = 0;
    let end = Splice {
        old: old.len()..old.len(),
        new: 0..0,
    };
    for splice in lines::splices(&old_keys, &new_keys)
        .into_iter()
        .chain([end])
    {
        text.extend(
            part(old, position..splice.old.start)
                .iter()
                .flat_map(|line| [line.body, line.ending]),
        );
        for (offset, line) in part(new, splice.new.clone()).iter().enumerate() {
            let as_given = line.ending.is_empty() || line.body.ends_with('\r');
            text.extend([
                line.body,
                if as_given {
                    line.ending
                } else {
                    ending(&splice, offset)
                },
            ]);
        }
        position = splice.old.end;
    }
    text
}
