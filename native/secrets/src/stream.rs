//! Masks output as it comes. Only what could still turn out to be a secret is held back.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    time::{Duration, Instant},
};

use crate::{
    Secrets, WITHHELD,
    forms::LONGEST,
    scan::{Context, Hit, Scanner},
};

/// How much of a line is kept after it has gone out, for the forms that look back.
const LOOK_BACK: usize = 256;
/// While output comes in pieces this large, the files are looked at only this often.
const BULK: usize = 16 << 10;
const BULK_LOOK: Duration = Duration::from_millis(50);

pub struct Stream {
    secrets: Arc<Secrets>,
    scanner: Option<(Arc<Scanner>, Instant)>,
    /// As of the start of `line`.
    context: Context,
    /// The line that has not ended yet.
    line: Vec<u8>,
    /// How much of it has gone out.
    sent: usize,
    has_failed: bool,
}

impl Stream {
    pub fn new(secrets: Arc<Secrets>) -> Self {
        Self {
            secrets,
            scanner: None,
            context: Context::default(),
            line: Vec::new(),
            sent: 0,
            has_failed: false,
        }
    }

    /// What can go out now that `bytes` have come.
    pub fn push(&mut self, bytes: &[u8]) -> Vec<u8> {
        self.line.extend_from_slice(bytes);
        self.guarded(false)
    }

    /// What was held back. Should more come after all, the rest of a secret that this cuts is still hidden.
    pub fn finish(&mut self) -> Vec<u8> {
        if self.sent == self.line.len() {
            return Vec::new();
        }
        self.guarded(true)
    }

    /// After a fault nothing more goes out.
    fn guarded(&mut self, is_end: bool) -> Vec<u8> {
        if !self.has_failed
            && let Ok(Some(masked)) = catch_unwind(AssertUnwindSafe(|| self.advance(is_end)))
        {
            return masked;
        }
        (self.line, self.sent) = (Vec::new(), 0);
        match std::mem::replace(&mut self.has_failed, true) {
            true => Vec::new(),
            false => format!("\n{WITHHELD}\n").into_bytes(),
        }
    }

    fn advance(&mut self, is_end: bool) -> Option<Vec<u8>> {
        let scanner = match &self.scanner {
            Some((scanner, since)) if self.line.len() >= BULK && since.elapsed() < BULK_LOOK => {
                Arc::clone(scanner)
            }
            _ => Arc::clone(
                &self
                    .scanner
                    .insert((self.secrets.scanner()?, Instant::now()))
                    .0,
            ),
        };
        let whole = memchr::memrchr(b'\n', &self.line).map_or(0, |last| last + 1);
        let mut masked = Vec::new();
        if whole > 0 {
            let lines = self.line.get(..whole)?;
            let hits = scanner.scan(lines, &mut self.context).hits;
            masked = self.masked(whole, hits)?;
            self.line.drain(..whole);
            self.sent = 0;
        }
        let mut scan = scanner.scan(&self.line, &mut self.context.clone());
        if let Some(start) = scanner.unfinished(&self.line) {
            scan.wait_at(start);
        }
        let latest = self.line.len().saturating_sub(8 * LONGEST);
        let undecided = scan.undecided.filter(|_| !is_end);
        let end = undecided.unwrap_or(self.line.len()).max(latest);
        let cut = scan.hits.iter().find(|hit| hit.range.contains(&end));
        let end = cut.map_or(end, |hit| hit.range.start).max(self.sent);
        masked.extend(self.masked(end, scan.hits)?);
        let forgotten = end.saturating_sub(LOOK_BACK);
        self.line.drain(..forgotten);
        self.sent = end - forgotten;
        Some(masked)
    }

    /// The part of the line from what has gone out up to `end`.
    fn masked(&self, end: usize, mut hits: Vec<Hit>) -> Option<Vec<u8>> {
        hits.retain(|hit| hit.range.end > self.sent && hit.range.end <= end);
        for hit in &mut hits {
            hit.range = hit.range.start.saturating_sub(self.sent)..hit.range.end - self.sent;
        }
        self.secrets.replaced(self.line.get(self.sent..end)?, hits)
    }
}
