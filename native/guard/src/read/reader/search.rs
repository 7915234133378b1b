//! Which guarded files a recursive search would match in.

use std::path::Path;

use regex::Regex;

use crate::{
    disk::Site,
    effect::{Access, Effect, Reason},
    facts::Kind,
    read::reader::Reader,
    text::{Search, Word, compile, file_name, holds_any, named_by},
};

const MAX_SECRET: u64 = 8 << 20;

impl Reader<'_> {
    /// Judges a search of one operand. A file that the command names counts whether it matches or not.
    pub fn search(&mut self, search: &Search, operand: &Word, site: &Site) {
        let real = self.disk.locate(&operand.text, site);
        if real.as_ref().is_some_and(|real| self.is_descriptor(real)) {
            self.opaque(Reason::UnknownPath);
        }
        let is_folder = real.as_ref().is_some_and(|real| self.disk.has_folder(real));
        let Some(root) = real.filter(|_| is_folder || operand.origin.listed) else {
            self.access(&operand.text, Access::Read, site);
            return;
        };
        let is_guarded = is_folder && !operand.origin.listed && self.disk.is_guarded(&root);
        let access = match is_guarded {
            true => Access::Read,
            false => Access::List,
        };
        self.access(&operand.text, access, site);
        let included = |path: &Path| named_by(&search.include, path, true);
        let skips = |path: &Path, kind: Kind| {
            let hidden = file_name(path).starts_with('.');
            let fits_kind = |glob: &&String| kind == Kind::Folder || !glob.ends_with('/');
            named_by(search.exclude.iter().filter(fits_kind), path, false)
                || kind == Kind::File && named_by(&search.exclude_files, path, false)
                || search.skips_hidden && hidden && kind != Kind::Link && !included(path)
        };
        let files = match is_folder {
            true => self.guarded_below(&root, search.follows_links, &skips),
            false => {
                let mut names = [site.join(&operand.text), root.clone()].into_iter();
                Some(Vec::from_iter(names.find(|it| self.disk.is_guarded(it))))
            }
        };
        let Some(mut files) = files else {
            return self.too_large(&operand.text);
        };
        files.retain(|file| search.include.is_empty() || included(file));
        let regex = files.first().and_then(|_| compile(search));
        for file in files {
            let hidden_by_git = || {
                search.skips_ignored
                    && is_folder
                    && !included(&file)
                    && self.disk.is_passed_over(&root, &file)
            };
            if self.would_match(search, regex.as_ref(), &file) && !hidden_by_git() {
                let real = self.disk.real(&file, false).unwrap_or_else(|| file.clone());
                self.add(Effect::Match { file, real });
            }
        }
    }

    fn would_match(&self, search: &Search, regex: Option<&Regex>, file: &Path) -> bool {
        let (Some(regex), Some(text)) = (regex, self.disk.facts.text(file, MAX_SECRET)) else {
            return true;
        };
        // To some searches these take in a line's end, also the file's last.
        let takes_ends = holds_any(regex.as_str(), r"\W \D \n \v \x \p \P (?s");
        let lines = text.strip_suffix('\n').filter(|_| !takes_ends);
        !text.is_empty() && (search.inverted || regex.is_match(lines.unwrap_or(&text)))
    }
}
