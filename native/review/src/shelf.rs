//! A project's folder in the data directory: copies of content by their hash, and the baselines.
//!
//! Whoever adds content holds [`Shelf::hold`] until a baseline or the store refers to it. A sweep
//! needs that lock alone, so it never removes what is about to be used.

use std::{
    collections::HashSet,
    fs::{self, File, TryLockError},
    io::{self, Read, Seek, Write},
    path::{Path, PathBuf},
    sync::atomic::{AtomicU64, Ordering},
};

use countersign_paths::{Places, Project};
use countersign_store::{Content, Stamp};
use tempfile::NamedTempFile;

use crate::{MAX_KEPT, digest};

/// A file up to this size is read once, into memory; a larger one is streamed twice.
const SMALL: u64 = 128 << 10;

/// Lasts until it is dropped, or its process ends in any way.
pub(crate) struct Lock(pub File);

impl Drop for Lock {
    /// Closing is not enough: a child that is just being started shares the file for a moment.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

pub(crate) struct Shelf {
    pub folder: PathBuf,
    /// Bytes added since this was last reset.
    pub added: AtomicU64,
}

impl Shelf {
    pub fn of(project: &Project) -> Self {
        let mut name = digest::of_bytes(project.root.as_os_str().as_encoded_bytes());
        name.truncate(16);
        Self::at(Self::home(&project.places).join(name))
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
            added: AtomicU64::new(0),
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
        self.lock_file("content")
            .and_then(|file| file.lock_shared().map(|()| Lock(file)))
    }

    pub fn lock(&self, name: &str) -> io::Result<Lock> {
        self.lock_file(name)
            .and_then(|file| file.lock().map(|()| Lock(file)))
    }

    /// None if somebody has it.
    pub fn try_lock(&self, name: &str) -> io::Result<Option<Lock>> {
        let file = self.lock_file(name)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Lock(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    /// A conversation uses the baseline whose name it has locked.
    pub fn baseline_file(&self, name: &str) -> PathBuf {
        self.folder.join(name).with_extension("sqlite")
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
        match digest::copy(Read::take(&file, MAX_KEPT), io::sink()) {
            Ok((hash, size)) if self.has(&hash, size) => Ok(Content::Kept(hash)),
            // The file may change meanwhile, so the copy is named by what was copied.
            Ok(_) => file.rewind().and_then(|()| self.add(file.take(MAX_KEPT))),
            Err(_) => unkept,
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
        let path = self.path(hash);
        let (found, _) = digest::copy(File::open(&path).map_err(|_| self.damaged(hash))?, sink)?;
        if found == hash {
            Ok(())
        } else {
            Err(self.damaged(hash))
        }
    }

    pub fn read(&self, hash: &str) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.copy_to(hash, &mut bytes).map(|()| bytes)
    }

    /// Removes all content but what is `wanted`. The caller has locked "content".
    pub fn sweep(&self, wanted: &HashSet<String>) -> io::Result<()> {
        for file in entries(&self.folder.join("content")).flat_map(|group| entries(&group)) {
            if !file
                .file_name()
                .and_then(|name| name.to_str())
                .is_some_and(|name| wanted.contains(name))
            {
                fs::remove_file(file)?;
            }
        }
        Ok(())
    }

    fn damaged(&self, hash: &str) -> io::Error {
        io::Error::other(format!(
            "its copy {} is missing or damaged",
            self.path(hash).display()
        ))
    }

    fn path(&self, hash: &str) -> PathBuf {
        self.folder
            .join("content")
            .join(hash.get(..2).unwrap_or_default())
            .join(hash)
    }

    /// The size tells a copy from the empty file that a power cut can leave of it.
    fn has(&self, hash: &str, size: u64) -> bool {
        fs::metadata(self.path(hash)).is_ok_and(|found| found.len() == size)
    }

    fn add(&self, source: impl Read) -> io::Result<Content> {
        let unnamed = self.folder.join("content").join("new");
        let mut copy = in_folder(&unnamed, || NamedTempFile::new_in(&unnamed))?;
        let (hash, size) = digest::copy(source, copy.as_file_mut())?;
        let (path, mut copy) = (self.path(&hash), copy.into_temp_path());
        in_folder(path.parent().unwrap_or(&unnamed), || {
            fs::rename(&copy, &path)
        })?;
        copy.disable_cleanup(true);
        self.added.fetch_add(size, Ordering::Relaxed);
        Ok(Content::Kept(hash))
    }
}

/// Creates the folder only if `work` turns out to need that.
fn in_folder<T>(folder: &Path, work: impl Fn() -> io::Result<T>) -> io::Result<T> {
    work().or_else(|_| fs::create_dir_all(folder).and_then(|()| work()))
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
}
