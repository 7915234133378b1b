//! Finds known values and forms in a text, in one pass.

use std::{
    collections::BTreeMap,
    ops::{Bound, Range},
    path::{Path, PathBuf},
    sync::Arc,
};

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use crate::{
    forms::{self, Form, KeyBlock},
    found::{self, Found},
    name::Naming,
    placeholder,
    settings::{Format, entry_of_line},
    spellings,
    value::{self, Privacy},
};

/// The automaton holds only this much of each value, which keeps it small enough for the cache.
const HEAD: usize = 8;
/// With more patterns the fastest automaton takes too long to build.
const MOST_FOR_A_TABLE: usize = 2000;
/// A stream waits on no more of a value than this. A command can see when its output is held back, and
/// could otherwise guess a secret letter by letter.
const BEGINNING: usize = 3;
const DIFF: &str = "diff --git ";

pub(crate) type IsCredential = Arc<dyn Fn(&Path) -> bool + Send + Sync>;

pub(crate) struct Hit {
    pub range: Range<usize>,
    pub key: Arc<str>,
    /// A known value's key says more than the name of a form.
    is_known: bool,
}

#[derive(Clone)]
struct Spelling {
    key: Arc<str>,
    /// How many of its first bytes are not secret.
    lead: usize,
    /// It could be a part of an ordinary word.
    is_word: bool,
}

enum Anchor {
    /// The spellings that start with it.
    Values(Vec<(Vec<u8>, Spelling)>),
    Form(Form),
    Placeholder,
    PrivateKey,
    Diff,
}

/// What earlier lines say about the next.
#[derive(Clone, Default)]
pub(crate) struct Context {
    key: Option<KeyBlock>,
    /// The file of settings whose diff this is.
    diff: Option<(PathBuf, Privacy)>,
}

#[derive(Default)]
pub(crate) struct Scan {
    /// In order, and apart.
    pub hits: Vec<Hit>,
    /// From here on, what follows the text could still make a secret of it.
    pub undecided: Option<usize>,
}

pub(crate) struct Scanner {
    automaton: AhoCorasick,
    anchors: Vec<Anchor>,
    /// How each spelling and each token begins: the length of the longest, and whether one has a space.
    beginnings: BTreeMap<Vec<u8>, (usize, bool)>,
    longest: usize,
    began: u64,
    is_credential: IsCredential,
    /// The one that knows no values, if this is not it.
    forms: Option<Arc<Scanner>>,
}

impl Scanner {
    pub fn of_forms(began: u64, is_credential: IsCredential) -> Option<Self> {
        Self::new(BTreeMap::new(), began, is_credential, None)
    }

    /// Of two keys with the same value, the first names it.
    pub fn knowing(forms: &Arc<Self>, secrets: &[Found]) -> Option<Self> {
        let mut all = BTreeMap::new();
        for Found { key, value, lead } in secrets {
            let spelling = Spelling {
                key: key.as_str().into(),
                lead: lead.len(),
                is_word: value.len() < 8
                    || value.len() < 12 && value.chars().all(char::is_alphabetic),
            };
            let others = lead.is_empty().then(|| spellings::of(value));
            all.entry(format!("{lead}{value}").into_bytes())
                .or_insert(spelling.clone());
            for bytes in others.into_iter().flatten() {
                all.entry(bytes).or_insert(Spelling {
                    is_word: false,
                    ..spelling.clone()
                });
            }
        }
        Self::new(
            all,
            forms.began,
            Arc::clone(&forms.is_credential),
            Some(Arc::clone(forms)),
        )
    }

    fn new(
        values: BTreeMap<Vec<u8>, Spelling>,
        began: u64,
        is_credential: IsCredential,
        forms: Option<Arc<Self>>,
    ) -> Option<Self> {
        let tokens = forms::anchors()
            .filter(|(_, form)| matches!(form, Form::Token { .. } | Form::WebToken));
        let tokens = tokens.map(|(prefix, _)| prefix.as_bytes());
        let mut beginnings = BTreeMap::<Vec<u8>, (usize, bool)>::new();
        for bytes in values
            .keys()
            .map(Vec::as_slice)
            .chain(tokens.collect::<Vec<_>>())
        {
            let beginning = bytes.iter().copied().take(BEGINNING).collect();
            let (longest, has_space) = beginnings.entry(beginning).or_default();
            *longest = bytes.len().max(*longest);
            *has_space |= bytes.iter().any(u8::is_ascii_whitespace);
        }
        let mut heads = BTreeMap::<Vec<u8>, Vec<_>>::new();
        for (bytes, spelling) in values {
            let head = bytes.iter().copied().take(HEAD).collect();
            heads.entry(head).or_default().push((bytes, spelling));
        }
        let fixed = forms::anchors()
            .map(|(text, form)| (text, Anchor::Form(form)))
            .chain([
                (placeholder::START, Anchor::Placeholder),
                (KeyBlock::ANCHOR, Anchor::PrivateKey),
                (DIFF, Anchor::Diff),
            ]);
        let (patterns, anchors): (Vec<_>, Vec<_>) = fixed
            .map(|(text, anchor)| (text.as_bytes().to_vec(), anchor))
            .chain(
                heads
                    .into_iter()
                    .map(|(head, values)| (head, Anchor::Values(values))),
            )
            .unzip();
        let kind = (patterns.len() <= MOST_FOR_A_TABLE).then_some(AhoCorasickKind::DFA);
        Some(Self {
            automaton: AhoCorasick::builder()
                .kind(kind)
                .prefilter(false)
                .build(patterns)
                .ok()?,
            anchors,
            longest: beginnings
                .values()
                .map(|(longest, _)| *longest)
                .max()
                .unwrap_or(0),
            beginnings,
            began,
            is_credential,
            forms,
        })
    }

    /// In a whole text.
    pub fn hits(&self, text: &[u8]) -> Vec<Hit> {
        self.scan(text, &mut Context::default()).hits
    }

    pub fn scan(&self, text: &[u8], context: &mut Context) -> Scan {
        let (mut scan, mut masked) = (Scan::default(), Vec::new());
        read_key(text, 0, context, &mut scan);
        self.read_diff(text, 0, context, &mut scan);
        for found in self.automaton.find_overlapping_iter(text) {
            match self.anchors.get(found.pattern().as_usize()) {
                Some(Anchor::Values(values)) => scan.add_values(text, found.start(), values),
                Some(Anchor::Form(form)) => {
                    let Some(candidate) = form.at(text, found.range(), self.began) else {
                        continue;
                    };
                    if candidate.seen == text.len() {
                        scan.wait_at(candidate.range.start.min(found.end()));
                    }
                    if candidate.is_secret {
                        scan.add(candidate.range, form.name());
                    }
                }
                Some(Anchor::Placeholder) => {
                    masked.extend(placeholder::at(text, found.start()).map(|it| it.range))
                }
                Some(Anchor::PrivateKey) if KeyBlock::begins(text, found.start()) => {
                    context.key = Some(KeyBlock::START);
                    read_key(text, found.end(), context, &mut scan);
                }
                Some(Anchor::Diff) => {
                    let header = line_at(text, found.end());
                    context.diff = self.file_of_diff(text.get(header.clone()).unwrap_or_default());
                    self.read_diff(text, header.end + 1, context, &mut scan);
                }
                Some(Anchor::PrivateKey) | None => {}
            }
        }
        // Masking twice changes nothing.
        scan.hits.retain(|hit| {
            let after = masked.partition_point(|it: &Range<usize>| it.end <= hit.range.start);
            masked
                .get(after)
                .is_none_or(|it| it.start > hit.range.start || it.end < hit.range.end)
        });
        scan.merge();
        scan
    }

    /// Where the longest end of `text` starts that could grow into a value or a token.
    pub fn unfinished(&self, text: &[u8]) -> Option<usize> {
        (text.len().saturating_sub(self.longest)..text.len()).find(|start| {
            let end = text.get(*start..).unwrap_or_default();
            let beginning = end.get(..BEGINNING).unwrap_or(end);
            let next = self
                .beginnings
                .range::<[u8], _>((Bound::Included(beginning), Bound::Unbounded))
                .next();
            next.is_some_and(|(known, (longest, has_space))| {
                known.starts_with(beginning)
                    && end.len() <= *longest
                    && (*has_space || !end.iter().any(u8::is_ascii_whitespace))
            })
        })
    }

    fn file_of_diff(&self, header: &[u8]) -> Option<(PathBuf, Privacy)> {
        let header = String::from_utf8_lossy(header);
        let last = header
            .rsplit(' ')
            .next()?
            .split(['\x1b', '"', '\r'])
            .find(|it| !it.is_empty())?;
        let path = PathBuf::from(last);
        if (self.is_credential)(&path) {
            Some((path, Privacy::Credential))
        } else {
            let privacy = found::privacy_by_name(&path, false);
            Format::by_name(&path).map(|_| (path, privacy))
        }
    }

    /// A diff shows values that no file holds any more.
    fn read_diff(&self, text: &[u8], mut start: usize, context: &mut Context, scan: &mut Scan) {
        while let Some((path, privacy)) = context.diff.as_ref().filter(|_| start < text.len()) {
            let range = line_at(text, start);
            let line = String::from_utf8_lossy(text.get(range.clone()).unwrap_or_default());
            let plain = without_colours(&line);
            let is_header = "index old new deleted similarity rename copy \\"
                .split(' ')
                .any(|it| plain.starts_with(it));
            let content = match plain.strip_prefix("@@") {
                Some(rest) => rest.split_once("@@").map(|(_, heading)| heading),
                None => plain.strip_prefix(['+', '-', ' ']),
            };
            if range.end == text.len() {
                scan.wait_at(start);
            }
            if content.is_none() && !is_header && !plain.is_empty() {
                context.diff = None;
                return;
            }
            let content = content.unwrap_or_default().trim_end();
            let format = Format::by_name(path).unwrap_or(Format::Dotenv);
            if let Some(entry) = entry_of_line(content, format) {
                let forms = self.forms.as_deref().unwrap_or(self);
                let is_nested = content.contains(DIFF);
                let secrets = (!is_nested).then(|| {
                    found::in_entry(content, &entry, Naming::of(&entry.key), *privacy, forms)
                });
                for secret in secrets
                    .into_iter()
                    .flatten()
                    .filter(|it| value::is_long_enough(&it.value))
                {
                    let bytes = text.get(range.clone()).unwrap_or_default();
                    for at in memchr::memmem::find_iter(bytes, &secret.value) {
                        scan.add(start + at..start + at + secret.value.len(), &secret.key);
                    }
                }
            }
            start = range.end + 1;
        }
    }
}

fn read_key(text: &[u8], mut start: usize, context: &mut Context, scan: &mut Scan) {
    let mut runs = Vec::new();
    while let Some(block) = context.key.filter(|_| start < text.len()) {
        let line = line_at(text, start);
        context.key = block.read(text, line.clone(), &mut runs);
        if line.end == text.len() {
            scan.wait_at(start);
        }
        start = line.end + 1;
    }
    runs.into_iter()
        .for_each(|run| scan.add(run, "private_key"));
}

fn line_at(text: &[u8], start: usize) -> Range<usize> {
    let length = text
        .get(start..)
        .and_then(|rest| memchr::memchr(b'\n', rest));
    start..length.map_or(text.len(), |length| start + length)
}

fn without_colours(line: &str) -> String {
    let mut parts = line.split('\x1b');
    let first = parts.next().unwrap_or_default();
    let rest = parts.map(|part| part.split_once('m').map_or(part, |(_, text)| text));
    [first].into_iter().chain(rest).collect()
}

impl Scan {
    fn add(&mut self, range: Range<usize>, key: &str) {
        self.hits.push(Hit {
            range,
            key: key.into(),
            is_known: false,
        });
    }

    fn add_values(&mut self, text: &[u8], start: usize, values: &[(Vec<u8>, Spelling)]) {
        let rest = text.get(start..).unwrap_or_default();
        for (bytes, spelling) in values.iter().filter(|(bytes, _)| rest.starts_with(bytes)) {
            let range = start + spelling.lead..start + bytes.len();
            // `-pVALUE` is how MySQL takes it.
            let is_option = text
                .get(..range.start)
                .is_some_and(|before| before.ends_with(b" -p"));
            let stands_alone = (is_option || forms::starts_word(text, range.start))
                && !text.get(range.end).is_some_and(u8::is_ascii_alphanumeric);
            if stands_alone || !spelling.is_word {
                self.hits.push(Hit {
                    range,
                    key: Arc::clone(&spelling.key),
                    is_known: true,
                });
            }
        }
    }

    pub fn wait_at(&mut self, start: usize) {
        self.undecided = Some(self.undecided.map_or(start, |earlier| earlier.min(start)));
    }

    fn merge(&mut self) {
        self.hits
            .sort_by_key(|hit| (hit.range.start, !hit.is_known, usize::MAX - hit.range.end));
        self.hits.dedup_by(|next, kept| {
            let overlaps = next.range.start < kept.range.end;
            if overlaps {
                kept.range.end = kept.range.end.max(next.range.end);
            }
            overlaps
        });
    }
}
