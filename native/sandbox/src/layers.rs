//! The private layers over build caches. They last for the project.
//!
//! The kernel does not let two mounts share a layer, so each conversation that runs at the same time
//! claims a set of its own, and the next one takes it over.

use std::{
    fs::{self, File, TryLockError},
    io,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use countersign_paths::{Places, Project};
use sha2::{Digest, Sha256};

const MOST_SETS: usize = 64;

pub struct Layers {
    folder: PathBuf,
    lock: File,
}

fn home(places: &Places) -> PathBuf {
    places.data.join("sandbox")
}

fn name_for(path: &Path) -> String {
    let digest = Sha256::digest(path.as_os_str().as_encoded_bytes());
    let start = digest.iter().take(8);
    start.map(|byte| format!("{byte:02x}")).collect()
}

/// The lock of a set, unless a conversation holds it.
fn try_lock(folder: &Path) -> io::Result<Option<File>> {
    let mut options = File::options();
    let lock = options.append(true).create(true);
    let lock = lock.open(folder.with_extension("lock"))?;
    match lock.try_lock() {
        Ok(()) => Ok(Some(lock)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

impl Layers {
    pub fn claim(project: &Project) -> io::Result<Self> {
        project.places.create_data()?;
        let home = home(&project.places);
        fs::create_dir_all(&home)?;
        for number in 0..MOST_SETS {
            let folder = home.join(format!("{}-{number}", name_for(&project.key)));
            if let Some(lock) = try_lock(&folder)? {
                lock.set_modified(SystemTime::now())?;
                let layers = Self { folder, lock };
                fs::create_dir_all(layers.stage())?;
                return Ok(layers);
            }
        }
        Err(io::Error::other("too many conversations are open"))
    }

    /// An empty folder on which the platform may mount.
    pub fn stage(&self) -> PathBuf {
        self.folder.join("stage")
    }

    /// The folder for what is written to `place`.
    pub fn over(&self, place: &Path) -> PathBuf {
        self.folder.join(name_for(place))
    }
}

impl Drop for Layers {
    fn drop(&mut self) {
        drop(self.lock.set_modified(SystemTime::now()));
    }
}

/// Removes the layers, of any project, that no conversation has used for `age`.
pub fn prune(places: &Places, age: Duration) {
    let entries = fs::read_dir(home(places)).into_iter().flatten().flatten();
    for folder in entries
        .map(|entry| entry.path())
        .filter(|path| path.is_dir())
    {
        let Ok(Some(lock)) = try_lock(&folder) else {
            continue;
        };
        let used = lock.metadata().and_then(|found| found.modified());
        if used.is_ok_and(|time| time.elapsed().is_ok_and(|unused| unused >= age)) {
            make_removable(&folder);
            if let Err(error) = fs::remove_dir_all(&folder) {
                tracing::warn!(%error, "an old cache layer stays");
            }
        }
    }
}

/// Go's module cache and the kernel's work folder shut out their own owner.
fn make_removable(folder: &Path) {
    let mut pending = vec![folder.to_owned()];
    while let Some(folder) = pending.pop() {
        #[cfg(unix)]
        drop(fs::set_permissions(
            &folder,
            std::os::unix::fs::PermissionsExt::from_mode(0o700),
        ));
        let entries = fs::read_dir(&folder).into_iter().flatten().flatten();
        let folders = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        pending.extend(folders.map(|entry| entry.path()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::layout::scene::Scene;

    #[test]
    fn a_set_serves_one_conversation_at_a_time_and_is_pruned_when_unused() {
        let scene = Scene::new(&[]);
        let project = &scene.setup.project;
        let (first, second) = (
            Layers::claim(project).unwrap(),
            Layers::claim(project).unwrap(),
        );
        let (kept, dropped) = (first.stage(), second.stage());
        assert_ne!(kept, dropped);
        drop(second);
        assert_eq!(Layers::claim(project).unwrap().stage(), dropped);

        prune(&project.places, Duration::from_secs(3600));
        assert!(dropped.exists());
        prune(&project.places, Duration::ZERO);
        assert!(kept.exists() && !dropped.exists());
    }
}
