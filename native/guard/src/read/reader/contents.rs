//! What the command itself puts in files.

use std::path::PathBuf;

use crate::{
    disk::Site,
    effect::Access,
    read::reader::{Reader, Stream},
    text::Word,
};

impl Reader<'_> {
    /// Judges writing `stream` to a file, and remembers it for a later part that runs or sends the file.
    pub fn write(&mut self, target: &Word, stream: Stream, appends: bool, site: &Site) {
        let text = (!stream.is_names() && target.text != "/dev/null")
            .then(|| stream.read(&self.disk).text);
        let existing = self.disk.existing(&target.text, site);
        let access = if appends { Access::Edit } else { Access::Write };
        let Some(real) = self.access_with(&target.text, access, site, text.as_deref()) else {
            return;
        };
        if existing.is_some() && !appends && text.is_some_and(|text| text.trim().is_empty()) {
            self.empty(&real, &target.text);
        }
        self.remember(real, stream, appends && existing.is_some());
    }

    pub fn remember(&mut self, real: PathBuf, stream: Stream, appends: bool) {
        if real.starts_with("/dev") {
            return;
        }
        let kept = self.contents.remove(&real).filter(|_| appends);
        let mut content = kept.unwrap_or_default();
        content.append(stream);
        // The write may not happen, or another program may change the file.
        self.contents.insert(real, content.guessed());
    }

    /// What the command itself has put in this file, if anything. `-` is the input.
    pub fn written(&self, file: &Word, site: &Site, input: &Stream) -> Option<Stream> {
        match file.text.as_str() {
            "-" | "/dev/stdin" | "/dev/fd/0" | "/proc/self/fd/0" => Some(input.clone()),
            "/dev/null" => Some(Stream::default()),
            _ if self.contents.is_empty() => None,
            name => self.contents.get(&self.disk.locate(name, site)?).cloned(),
        }
    }

    pub fn content(&self, file: &Word, site: &Site, input: &Stream) -> Stream {
        self.written(file, site, input)
            .unwrap_or_else(Stream::of_file)
    }
}
