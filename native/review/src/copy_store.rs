//! A repository's folder in the data directory: copies of content by their hash, which its working
//! trees share, and the baselines of each.
//!
//! Whoever adds content holds [`CopyStore::hold`] until a baseline or the store refers to it. A sweep
//! needs that lock alone, so it never removes what is about to be used.

use std::{
    collections::HashSet,
    fs::{self, File},
    io::{self, Read, Seek, Write},
    path::{Path, PathBuf},
    sync::atomic::{AtomicBool, AtomicU64, Ordering},
};

use countersign_paths::{Lock, Places, Project};
use countersign_store::{Content, Stamp};
use tempfile::{NamedTempFile, TempPath};

use crate::{
    MAX_KEPT,
    digest::{self, Hashing},
    disk,
};

/// A file up to this size is read once, into memory; a larger one is streamed twice.
const SMALL: u64 = 128 << 10;
/// A larger file is kept as a list of parts, so that a write to one page of a database adds one part.
const LARGEST_WHOLE: u64 = 1 << 20;
const PART: u64 = 64 << 10;
/// The extension of such a list, which has one hash a line.
const LIST: &str = "parts";
const BASELINE: &str = "baseline-";
/// Copies that are made ahead leave the disk a twentieth of its size, or this much if that is less.
const RESERVE: u64 = 2 << 30;

pub(crate) struct CopyStore {
    pub folder: PathBuf,
    /// What the names of this working tree's baselines start with.
    prefix: String,
    /// Bytes added since this was last reset.
    pub added: AtomicU64,
    /// No attempt to clone a file has failed yet.
    may_clone: AtomicBool,
}

impl CopyStore {
    pub fn of(project: &Project) -> Self {
        let named = |root: &Path| {
            let mut name = digest::of_bytes(root.as_os_str().as_encoded_bytes());
            name.truncate(16);
            name
        };
        let main_tree = project.main_tree().unwrap_or(&project.key);
        let home = Self::home(&project.places);
        let mut copy_store = Self::at(home.join(named(main_tree)));
        if main_tree != project.root {
            let own = named(&project.root);
            copy_store.prefix = format!("{own}-{BASELINE}");
            if let Err(error) = copy_store.absorb(&Self::at(home.join(own))) {
                tracing::warn!(%error, "earlier checkpoints were not taken over");
            }
        }
        copy_store
    }

    /// Takes over the folder that format 1 gave each working tree. After a kill, the next call goes on.
    fn absorb(&self, former: &Self) -> io::Result<()> {
        if !former.folder.exists() {
            return Ok(());
        }
        let (alone, _hold) = (former.lock("content")?, self.hold()?);
        for name in former.baseline_names() {
            let new = name.replacen(BASELINE, &self.prefix, 1);
            // A baseline whose lock is missing would count as long unused.
            self.lock_file(&new)?;
            for extension in ["sqlite-wal", "sqlite"] {
                let file = former.baseline_file(&name).with_extension(extension);
                if file.exists() {
                    fs::rename(file, self.baseline_file(&new).with_extension(extension))?;
                }
            }
        }
        for copy in former.copies() {
            if let Some(hash) = copy.file_name().and_then(|name| name.to_str()) {
                let path = self.path(hash);
                in_folder(path.parent().unwrap_or(&self.folder), || {
                    fs::rename(&copy, &path)
                })?;
            }
        }
        drop(alone);
        fs::remove_dir_all(&former.folder)
    }

    pub fn all(places: &Places) -> Vec<Self> {
        entries(&Self::home(places)).map(Self::at).collect()
    }

    fn home(places: &Places) -> PathBuf {
        places.data.join("checkpoints")
    }

    fn at(folder: PathBuf) -> Self {
        Self {
            folder,
            prefix: BASELINE.to_owned(),
            added: AtomicU64::new(0),
            may_clone: AtomicBool::new(true),
        }
    }

    fn lock_file(&self, name: &str) -> io::Result<File> {
        fs::create_dir_all(&self.folder)?;
        File::options()
            .create(true)
            .append(true)
            .open(self.folder.join(name).with_extension("lock"))
    }

    pub fn hold(&self) -> io::Result<Lock> {
        self.lock_file("content").and_then(Lock::shared)
    }

    pub fn lock(&self, name: &str) -> io::Result<Lock> {
        self.lock_file(name).and_then(Lock::exclusive)
    }

    /// None if somebody has it.
    pub fn try_lock(&self, name: &str) -> io::Result<Option<Lock>> {
        self.lock_file(name).and_then(Lock::try_exclusive)
    }

    /// A conversation uses the baseline whose name it has locked.
    pub fn baseline_file(&self, name: &str) -> PathBuf {
        self.folder.join(name).with_extension("sqlite")
    }

    /// Where a baseline has git's objects under second names.
    pub fn vault(&self, name: &str) -> PathBuf {
        self.folder.join(name).with_extension("objects")
    }

    pub fn baseline_names(&self) -> Vec<String> {
        let name = |file: PathBuf| {
            Some(
                file.file_name()?
                    .to_str()?
                    .strip_suffix(".sqlite")?
                    .to_owned(),
            )
        };
        entries(&self.folder).filter_map(name).collect()
    }

    pub fn baseline_name(&self, number: usize) -> String {
        format!("{}{number}", self.prefix)
    }

    /// Those of this working tree.
    pub fn own_baseline_names(&self) -> Vec<String> {
        let mut names = self.baseline_names();
        names.retain(|name| name.starts_with(&self.prefix));
        names
    }

    /// Whether a copy of this size leaves the disk its reserve.
    pub fn has_room(&self, size: u64) -> bool {
        fs4::statvfs(&self.folder).map_or(true, |disk| {
            disk.available_space() >= size.saturating_add(RESERVE.min(disk.total_space() / 20))
        })
    }

    /// Keeps a copy of a project's file. Only a failure to write the copy is an error.
    pub fn keep_file(&self, path: &Path, stamp: Stamp) -> io::Result<Content> {
        let unkept = Ok(Content::Unkept(stamp.modified));
        let Some(mut file) = (stamp.size <= MAX_KEPT)
            .then(|| File::open(path).ok())
            .flatten()
        else {
            return unkept;
        };
        if stamp.size <= SMALL {
            let mut bytes = Vec::with_capacity(stamp.size as usize + 1);
            let read = file.take(SMALL + 1).read_to_end(&mut bytes);
            return if read.is_ok_and(|size| size as u64 <= SMALL) {
                self.keep_bytes(&bytes)
            } else {
                unkept
            };
        }
        if let Some(hash) = self.clone_file(path, |from, to| reflink_copy::reflink(from, to)) {
            return Ok(Content::Kept(hash));
        }
        match digest::copy(Read::take(&file, MAX_KEPT), io::sink()) {
            Ok((hash, size)) if self.has(&hash, size) => Ok(Content::Kept(hash)),
            // The file may change meanwhile, so the copy is named by what was copied.
            Ok((_, size)) if size > LARGEST_WHOLE => file
                .rewind()
                .and_then(|()| self.add_in_parts(file.take(MAX_KEPT))),
            Ok(_) => file.rewind().and_then(|()| self.add(file.take(MAX_KEPT))),
            Err(_) => unkept,
        }
    }

    /// Keeps a file by sharing its blocks, where the file system can.
    fn clone_file(
        &self,
        path: &Path,
        reflink: fn(&Path, &Path) -> io::Result<()>,
    ) -> Option<String> {
        if !self.may_clone.load(Ordering::Relaxed) {
            return None;
        }
        let unnamed = self.unnamed();
        let clone = || tempfile::Builder::new().make_in(&unnamed, |clone| reflink(path, clone));
        let Ok(clone) = in_folder(&unnamed, clone) else {
            self.may_clone.store(false, Ordering::Relaxed);
            return None;
        };
        let clone = clone.into_temp_path();
        disk::set_mode(&clone, 0o600).ok()?;
        let (hash, size) = digest::copy(File::open(&clone).ok()?, io::sink()).ok()?;
        if !self.has(&hash, size) {
            self.name(clone, &self.path(&hash), size).ok()?;
            // A damaged list would go before the whole.
            drop(fs::remove_file(self.path(&hash).with_extension(LIST)));
        }
        Some(hash)
    }

    /// Keeps `size` bytes that can be read only once.
    pub fn keep_stream(&self, source: impl Read, size: u64) -> io::Result<Content> {
        if size > LARGEST_WHOLE {
            self.add_in_parts(source)
        } else {
            self.add(source)
        }
    }

    /// As [`Self::keep_file`], for a file that is about to be replaced: an earlier copy counts only if it is sound.
    pub fn keep_last_copy(&self, path: &Path, stamp: Stamp) -> io::Result<Content> {
        match self.keep_file(path, stamp)? {
            Content::Kept(hash) if self.copy_to(&hash, io::sink()).is_err() => {
                let list = self.path(&hash).with_extension(LIST);
                if list.exists() {
                    fs::remove_file(list)?;
                }
                self.add(File::open(path)?.take(MAX_KEPT))
            }
            content => Ok(content),
        }
    }

    pub fn keep_bytes(&self, bytes: &[u8]) -> io::Result<Content> {
        let hash = digest::of_bytes(bytes);
        if self.has(&hash, bytes.len() as u64) {
            Ok(Content::Kept(hash))
        } else {
            self.add(bytes)
        }
    }

    /// Fails, after writing, if the copy is not what its name says.
    pub fn copy_to(&self, hash: &str, sink: impl Write) -> io::Result<()> {
        let mut sink = Hashing::new(sink);
        for part in self.parts(hash).unwrap_or_else(|| vec![hash.to_owned()]) {
            let mut file = File::open(self.path(&part)).map_err(|_| self.damaged(&part))?;
            io::copy(&mut file, &mut sink)?;
        }
        if sink.hash() == hash {
            Ok(())
        } else {
            Err(self.damaged(hash))
        }
    }

    pub fn read(&self, hash: &str) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.copy_to(hash, &mut bytes).map(|()| bytes)
    }

    /// These hashes, and those of their parts.
    pub fn with_parts(&self, mut hashes: HashSet<String>) -> HashSet<String> {
        let lists = self.copies().filter(|file| is_list(file));
        let listed: Vec<_> = lists
            .filter_map(|list| self.parts(hashes.get(list.file_stem()?.to_str()?)?))
            .collect();
        hashes.extend(listed.into_iter().flatten());
        hashes
    }

    /// The files in which one of these stores keeps some content, each with about its size.
    pub fn pieces(copy_stores: &[Self], hash: &str, size: u64) -> Vec<(String, u64)> {
        let mut copy_stores = copy_stores.iter().filter(|_| size > LARGEST_WHOLE);
        match copy_stores.find_map(|copy_store| copy_store.parts(hash)) {
            Some(parts) => parts.into_iter().map(|part| (part, PART)).collect(),
            None => vec![(hash.to_owned(), size)],
        }
    }

    /// Removes all content but what is `wanted`. The caller has locked "content".
    pub fn sweep(&self, wanted: &HashSet<String>) -> io::Result<()> {
        let is_wanted = |file: &Path| {
            let hash = file.file_stem().and_then(|name| name.to_str());
            hash.is_some_and(|hash| wanted.contains(hash))
        };
        // A list that a kill left without its parts would pass for a copy.
        let (lists, others): (Vec<_>, Vec<_>) = self
            .copies()
            .filter(|file| !is_wanted(file))
            .partition(|file| is_list(file));
        lists
            .into_iter()
            .chain(others)
            .try_for_each(fs::remove_file)
    }

    fn copies(&self) -> impl Iterator<Item = PathBuf> + use<> {
        entries(&self.folder.join("content")).flat_map(|group| entries(&group))
    }

    /// None if the content is kept whole.
    fn parts(&self, hash: &str) -> Option<Vec<String>> {
        let list = fs::read_to_string(self.path(hash).with_extension(LIST)).ok()?;
        Some(list.lines().map(str::to_owned).collect())
    }

    fn damaged(&self, hash: &str) -> io::Error {
        io::Error::other(format!(
            "its copy {} is missing or damaged",
            self.path(hash).display()
        ))
    }

    pub fn path(&self, hash: &str) -> PathBuf {
        self.folder
            .join("content")
            .join(hash.get(..2).unwrap_or_default())
            .join(hash)
    }

    /// The size tells a copy from the empty file that a power cut can leave of it.
    pub fn has(&self, hash: &str, size: u64) -> bool {
        let has_size =
            |hash: &str, size| fs::metadata(self.path(hash)).is_ok_and(|found| found.len() == size);
        match (size > LARGEST_WHOLE).then(|| self.parts(hash)).flatten() {
            None => has_size(hash, size),
            Some(parts) => {
                let sizes = (0..size)
                    .step_by(PART as usize)
                    .map(|start| PART.min(size - start));
                parts.len() as u64 == size.div_ceil(PART)
                    && parts
                        .iter()
                        .zip(sizes)
                        .all(|(part, size)| has_size(part, size))
            }
        }
    }

    fn add(&self, source: impl Read) -> io::Result<Content> {
        self.write(source, |hash| self.path(hash))
            .map(Content::Kept)
    }

    fn add_in_parts(&self, mut source: impl Read) -> io::Result<Content> {
        let (mut whole, mut list, mut part) = (Hashing::new(io::sink()), String::new(), Vec::new());
        while source.by_ref().take(PART).read_to_end(&mut part)? > 0 {
            whole.write_all(&part)?;
            if let Content::Kept(hash) = self.keep_bytes(&part)? {
                list.push_str(&hash);
                list.push('\n');
            }
            part.clear();
        }
        let hash = whole.hash();
        self.write(list.as_bytes(), |_| self.path(&hash).with_extension(LIST))?;
        Ok(Content::Kept(hash))
    }

    /// Writes a file whole or not at all, at the `place` for its hash. Gives that hash.
    fn write(&self, source: impl Read, place: impl FnOnce(&str) -> PathBuf) -> io::Result<String> {
        let unnamed = self.unnamed();
        let mut copy = in_folder(&unnamed, || NamedTempFile::new_in(&unnamed))?;
        let (hash, size) = digest::copy(source, copy.as_file_mut())?;
        self.name(copy.into_temp_path(), &place(&hash), size)?;
        Ok(hash)
    }

    fn unnamed(&self) -> PathBuf {
        self.folder.join("content").join("new")
    }

    fn name(&self, mut copy: TempPath, path: &Path, size: u64) -> io::Result<()> {
        in_folder(path.parent().unwrap_or(&self.folder), || {
            fs::rename(&copy, path)
        })?;
        copy.disable_cleanup(true);
        self.added.fetch_add(size, Ordering::Relaxed);
        Ok(())
    }
}

fn is_list(file: &Path) -> bool {
    file.extension() == Some(LIST.as_ref())
}

/// Creates the folder only if `work` turns out to need that.
fn in_folder<T>(folder: &Path, work: impl Fn() -> io::Result<T>) -> io::Result<T> {
    work().or_else(|_| fs::create_dir_all(folder).and_then(|()| work()))
}

pub(crate) fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Few file systems can clone, and a plain copy looks the same from outside.
    #[test]
    fn a_clone_is_kept_by_its_hash_and_one_refusal_ends_all_cloning() {
        let folder = tempfile::tempdir().unwrap();
        let (copies, file) = (
            CopyStore::at(folder.path().join("data")),
            folder.path().join("file"),
        );
        let copy = |from: &Path, to: &Path| fs::copy(from, to).map(drop);
        fs::write(&file, "rows").unwrap();
        let hash = copies.clone_file(&file, copy).unwrap();
        assert_eq!(copies.clone_file(&file, copy), Some(hash.clone()));
        fs::write(&file, "later").unwrap();
        let mut kept = Vec::new();
        copies.copy_to(&hash, &mut kept).unwrap();
        assert_eq!(kept, b"rows");

        let refuse = |_: &Path, _: &Path| Err(io::ErrorKind::Unsupported.into());
        assert_eq!(copies.clone_file(&file, refuse), None);
        assert_eq!(copies.clone_file(&file, copy), None);
        assert_eq!(entries(&copies.unnamed()).count(), 0);
    }
}
