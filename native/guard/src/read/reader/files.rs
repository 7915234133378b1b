//! From a path as it is written to the file that it would name by then.

use std::path::{Path, PathBuf};

use countersign_paths::normalize;

use crate::{
    catalog::rules,
    disk::{MAX_PATH, Made, Site, Work, Zone, is_known},
    effect::{Access, Effect, Local, Place, Reason},
    facts::Kind,
    read::reader::Reader,
    text::{SOME, UNKNOWN, among, imports},
};

/// A word that ends in one of these is a path, also if no such file is there.
const KEY_TYPES: &str = "pem p12 pfx jks keystore kdbx tfstate";

impl Reader<'_> {
    /// Notes an access, and returns the real path if it is on this machine and can be known.
    pub fn access(&mut self, text: &str, access: Access, site: &Site) -> Option<PathBuf> {
        self.access_with(text, access, site, None)
    }

    /// As [`Self::access`], with the text that is written, if that is known.
    pub fn access_with(
        &mut self,
        text: &str,
        access: Access,
        site: &Site,
        content: Option<&str>,
    ) -> Option<PathBuf> {
        if text.is_empty() || text.len() > MAX_PATH && access == Access::Mention {
            return None;
        }
        if text.len() > MAX_PATH {
            self.hit(&rules::UNREADABLE_LIMIT, "a path of more than 4,096 bytes");
            return None;
        }
        let mut joined = site.join(text);
        let unseen = match site.remote {
            true => Some(Place::Unseen(normalize(&joined))),
            false => self
                .disk
                .on_windows(text, access == Access::Mention)
                .map(|path| Place::Windows(normalize(&joined), self.disk.foreign(&path))),
        };
        if let Some(place) = unseen {
            self.file(text, access, place);
            self.opaque(Reason::OtherMachine);
            return None;
        }
        if !is_known(&joined) {
            joined = self.narrowed(&joined, text, access)?;
        }
        let written = normalize(&joined);
        let keeps_link = access.removes() && !text.ends_with('/') && !text.ends_with("/.");
        let Some(real) = self.disk.real(&joined, keeps_link) else {
            let fault = format!("{text} is a loop of links");
            self.hit(&rules::UNREADABLE_TARGET, &fault);
            return None;
        };
        let has_file_type = (text.rsplit_once('.')).is_some_and(|(_, end)| among(end, KEY_TYPES));
        let is_path = access != Access::Mention
            || text.starts_with('.')
            || text.contains('/')
            || has_file_type
            || self.disk.exists(&real);
        let existed = access.changes() && self.disk.exists(&real);
        let local = Local {
            written: written.clone(),
            real: real.clone(),
            is_path,
            existed,
            is_disposable: access.deletes() && self.disk.is_disposable(&real),
        };
        self.file(text, access, Place::Local(local));
        if self.disk.is_unseen(&real) && access != Access::List {
            self.opaque(Reason::Moved);
        }
        if !matches!(access, Access::Read | Access::Mention) && self.is_descriptor(&real) {
            self.opaque(Reason::UnknownPath);
        }
        if access.changes() {
            self.disk.note_change(&real);
        }
        if access == Access::Move && existed && !self.disk.is_disposable(&real) {
            self.disk.note_move();
        }
        if access.removes() {
            self.disk.remove(&real);
        }
        if access == Access::ReadTree {
            self.read_tree(&real, true, &|_| false);
        }
        if matches!(access, Access::Write | Access::Edit) {
            self.note_mentions(written, &real, content);
        }
        if matches!(access, Access::Write | Access::Edit | Access::Touch) && !existed {
            self.disk.make(real.clone(), Made::Fresh);
        }
        Some(real)
    }

    /// Whether this opens anew what the command has as an input, which may be any file or folder.
    pub(super) fn is_descriptor(&self, real: &Path) -> bool {
        let is_numbered = real.starts_with("/dev/fd") || real.starts_with("/proc/self/fd");
        real == Path::new("/dev/stdin")
            || is_numbered
                && !real.ends_with("1")
                && !real.ends_with("2")
                && !self.contents.contains_key(real)
    }

    fn file(&mut self, text: &str, access: Access, place: Place) {
        self.add(Effect::File {
            text: text.to_owned(),
            access,
            place,
        });
    }

    /// Notes a path that is known only in part. If its folder is known, gives a path to go on with.
    fn narrowed(&mut self, path: &Path, text: &str, access: Access) -> Option<PathBuf> {
        self.opaque(Reason::UnknownPath);
        let whole = path.to_string_lossy();
        let start = whole.split(UNKNOWN).next().unwrap_or_default();
        let named_in_temp =
            !start.ends_with(['/', '.']) && self.disk.zone(Path::new(start)) == Zone::Temp;
        if access.deletes() && !named_in_temp
            || start.is_empty() && access.changes() && access != Access::Touch
        {
            self.hit(&rules::UNREADABLE_TARGET, text);
        }
        if start.is_empty() {
            self.file(text, access, Place::Unseen(normalize(path)));
            return None;
        }
        Some(whole.replace(UNKNOWN, &SOME.to_string()).into())
    }

    /// An agent's instructions are Markdown, or lie in a folder of rules.
    fn note_mentions(&mut self, written: PathBuf, real: &Path, content: Option<&str>) {
        let may_instruct = |path: &Path| {
            path.extension()
                .is_some_and(|end| end.eq_ignore_ascii_case("md"))
                || path.iter().any(|name| name == "rules")
        };
        if may_instruct(&written) || may_instruct(real) {
            let names = content
                .filter(|content| !content.contains(UNKNOWN))
                .map(imports);
            self.add(Effect::Mentions {
                written,
                real: real.to_owned(),
                names,
            });
        }
    }

    /// Notes that work which exists nowhere else may now lie here.
    pub fn note_moved_to(&mut self, text: &str, site: &Site) {
        if let Some(real) = self.disk.locate(text, site) {
            self.disk.make(real, Made::Moved);
        }
    }

    /// Notes making a folder. A later `cd` can count on it if nothing stands in the way of this.
    pub fn make_folder(&mut self, text: &str, with_parents: bool, site: &Site) {
        let was_there = self.disk.existing(text, site).is_some();
        let Some(real) = self.access(text, Access::Touch, site) else {
            return;
        };
        let reach = if with_parents { usize::MAX } else { 1 };
        let mut above = real.ancestors().skip(1).take(reach);
        let nearest = above.find(|folder| self.disk.exists(folder));
        let has_place = nearest.is_some_and(|folder| self.disk.is_surely_folder(folder));
        if !was_there && has_place && !self.is_conditional {
            self.disk.make(real, Made::Folder);
        }
    }

    /// Notes leaving a file in place without its content.
    pub fn empty(&mut self, real: &Path, text: &str) {
        let is_log = real.extension().is_some_and(|extension| extension == "log")
            && self.disk.zone(real) == Zone::Project;
        if self.disk.has_file(real) && !is_log && !self.disk.is_disposable(real) {
            self.add(Effect::Empty {
                text: text.to_owned(),
                real: real.to_owned(),
            });
        }
    }

    /// The guarded files below `root`, but for what `skips` names. `None` if there was too much to look at.
    pub(super) fn guarded_below(
        &mut self,
        root: &Path,
        follows_links: bool,
        skips: &dyn Fn(&Path, Kind) -> bool,
    ) -> Option<Vec<PathBuf>> {
        if self.disk.is_unseen(root) {
            self.opaque(Reason::Moved);
        }
        let (files, leaves_project) = self.disk.guarded_below(root, follows_links, skips);
        if leaves_project {
            self.opaque(Reason::Links);
        }
        files
    }

    /// Notes reading all below `root`, but for what `skips` names.
    pub fn read_tree(&mut self, root: &Path, follows_links: bool, skips: &dyn Fn(&Path) -> bool) {
        if !self.disk.has_folder(root) {
            return;
        }
        match self.guarded_below(root, follows_links, &|path, _| skips(path)) {
            Some(files) => files.iter().for_each(|file| self.read_found(file)),
            None => self.too_large(&root.to_string_lossy()),
        }
    }

    pub(super) fn too_large(&mut self, folder: &str) {
        let fault = format!("{folder} is too large to check");
        self.hit(&rules::CREDENTIAL_SEARCH, &fault);
    }

    /// Notes reading the files below `real` that git neither tracks nor ignores.
    pub fn read_untracked(&mut self, real: &Path) {
        for file in self.disk.work_below(real, Work::UNTRACKED) {
            if self.disk.is_guarded(&file) {
                self.read_found(&file);
            }
        }
    }

    fn read_found(&mut self, file: &Path) {
        let root = &self.disk.project.root;
        let short = file.strip_prefix(root).unwrap_or(file);
        self.access(&short.to_string_lossy(), Access::Read, &Site::local(root));
    }
}
