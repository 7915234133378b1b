//! Renders a reply while it arrives. A block that is finished is rendered once; only the rest is rendered again.

use std::time::{Duration, Instant};

use pulldown_cmark::{Event, Tag};

use crate::{Links, render};

/// An unfinished part up to this many bytes is rendered at each delta.
const SHORT: usize = 512;
/// A longer one, such as a whole file in a fence, waits until it has grown by this fraction, which keeps the total
/// work linear; but no longer than [`PATIENCE`], which keeps a slow reply moving.
const GROWTH: usize = 8;
const PATIENCE: Duration = Duration::from_millis(100);

/// What a viewer does next. Both texts are sanitized HTML.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Step {
    /// To add for good.
    pub html: String,
    /// To show after that, in place of the last tail.
    pub tail: String,
    /// First drop everything shown so far.
    pub replace: bool,
}

#[derive(Debug, Default)]
pub struct Stream {
    markdown: String,
    /// The length of the markdown that is rendered for good, as `html`.
    settled: usize,
    html: String,
    /// The length of the markdown at the last step, and the time.
    shown: usize,
    shown_at: Option<Instant>,
}

impl Stream {
    /// Adds text without a step, as before [`Self::finish`].
    pub fn extend(&mut self, delta: &str) {
        self.markdown.push_str(delta);
    }

    /// `None` if there is nothing new to show yet.
    pub fn push(&mut self, delta: &str, links: &Links) -> Option<Step> {
        self.extend(delta);
        if !self.is_due() {
            return None;
        }
        let open = self.markdown.get(self.settled..)?;
        let has_new_line = self.markdown.get(self.shown..)?.contains('\n');
        let (finished, unfinished) = open.split_at_checked(if has_new_line {
            finished_length(open)
        } else {
            0
        })?;
        let step = Step {
            html: render(finished, links),
            tail: render(unfinished, links),
            replace: false,
        };
        self.settled += finished.len();
        self.html.push_str(&step.html);
        self.shown = self.markdown.len();
        self.shown_at = Some(Instant::now());
        Some(step)
    }

    /// The last step, after which the viewer holds exactly what [`render`] makes of the whole reply. The stream is
    /// then empty again.
    pub fn finish(&mut self, links: &Links) -> Step {
        let Self {
            markdown,
            html: shown,
            ..
        } = std::mem::take(self);
        // A link definition changes blocks before and after it, so the parts may not add up to the whole.
        let whole = render(&markdown, links);
        match whole.strip_prefix(&shown) {
            Some(rest) => Step {
                html: rest.to_owned(),
                ..Step::default()
            },
            None => Step {
                html: whole,
                replace: true,
                ..Step::default()
            },
        }
    }

    fn is_due(&self) -> bool {
        let (open, new) = (
            self.markdown.len() - self.settled,
            self.markdown.len() - self.shown,
        );
        new > 0
            && (open <= SHORT
                || new * GROWTH >= open
                || self.shown_at.is_none_or(|at| at.elapsed() >= PATIENCE))
    }
}

/// How much of `markdown` is blocks that no further text can continue.
fn finished_length(markdown: &str) -> usize {
    // Half a line proves nothing: `2` may yet become `2.`, the next item of the list before it.
    let line_start = |offset| {
        markdown
            .get(..offset)
            .and_then(|text: &str| text.rfind('\n'))
            .map_or(0, |at| at + 1)
    };
    let lines = markdown
        .get(..line_start(markdown.len()))
        .unwrap_or_default();
    let Some((start, outlasts_blank_line)) = std::panic::catch_unwind(|| last_block(lines))
        .ok()
        .flatten()
    else {
        return 0;
    };
    let ends_in_blank_line = lines
        .lines()
        .next_back()
        .is_some_and(|line| line.trim_matches([' ', '\t']).is_empty());
    if ends_in_blank_line && !outlasts_blank_line {
        lines.len()
    } else {
        line_start(start)
    }
}

/// Where the last top-level block starts, and whether it can go on after a blank line.
fn last_block(markdown: &str) -> Option<(usize, bool)> {
    let mut depth = 0_usize;
    let mut last = None;
    for (event, range) in crate::parse(markdown) {
        if depth == 0 {
            let outlasts = matches!(
                event,
                Event::Start(Tag::List(_) | Tag::CodeBlock(_) | Tag::HtmlBlock)
            );
            last = Some((range.start, outlasts));
        }
        match event {
            Event::Start(_) => depth += 1,
            Event::End(_) => depth -= 1,
            _ => {}
        }
    }
    last
}
