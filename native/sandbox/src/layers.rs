//! The private layers over build caches. They last for the project.
//!
//! The kernel does not let two mounts share a layer, so each conversation that runs at the same time
//! claims a set of its own, and the next one takes it over.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use countersign_paths::{Lock, Places, Project};
use sha2::{Digest, Sha256};

/// The folder of a layer that takes the writes.
pub const WRITTEN: &str = "written";
const MOST_SETS: usize = 64;
/// Of all projects' layers together.
const MOST_BYTES: u64 = 10 << 30;
/// Weighing the layers reads every folder in them.
const WEIGH_EVERY: Duration = Duration::from_secs(24 * 60 * 60);

pub struct Layers {
    folder: PathBuf,
    lock: Lock,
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
fn try_lock(folder: &Path) -> io::Result<Option<Lock>> {
    let mut options = File::options();
    let lock = options.append(true).create(true);
    Lock::try_exclusive(lock.open(folder.with_extension("lock"))?)
}

/// While this file exists, its set is to be removed, and may be so in part.
fn spent_mark(folder: &Path) -> PathBuf {
    folder.with_extension("spent")
}

impl Layers {
    pub fn claim(project: &Project) -> io::Result<Self> {
        project.places.create_data()?;
        let home = home(&project.places);
        fs::create_dir_all(&home)?;
        for number in 0..MOST_SETS {
            let folder = home.join(format!("{}-{number}", name_for(&project.key)));
            if let Some(lock) = try_lock(&folder)?
                && !spent_mark(&folder).exists()
            {
                lock.file().set_modified(SystemTime::now())?;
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
        drop(self.lock.file().set_modified(SystemTime::now()));
    }
}

/// Removes the layers, of any project, that no conversation has used for `age`, and the least
/// recently used ones while all are too large.
pub fn prune(places: &Places, age: Duration) {
    let weighed = home(places).join("weighed");
    let is_due = unused_for(&weighed) >= WEIGH_EVERY && fs::write(&weighed, "").is_ok();
    prune_to(places, age, is_due.then_some(MOST_BYTES));
}

fn prune_to(places: &Places, age: Duration, mut room: Option<u64>) {
    let entries = fs::read_dir(home(places)).into_iter().flatten().flatten();
    let folders = entries.map(|entry| entry.path());
    let mut sets: Vec<_> = folders
        .filter(|path| path.is_dir())
        .map(|folder| (unused_for(&folder.with_extension("lock")), folder))
        .collect();
    sets.sort();
    for (unused, folder) in sets {
        let is_spent = spent_mark(&folder).exists()
            || room.as_mut().is_some_and(|room| {
                let left = room.checked_sub(weight(&folder));
                *room = left.unwrap_or(*room);
                left.is_none()
            });
        if (is_spent || unused >= age)
            && let Err(error) = remove(&folder, is_spent)
        {
            tracing::warn!(%error, "an old cache layer stays");
        }
    }
}

fn unused_for(file: &Path) -> Duration {
    let used = fs::metadata(file).and_then(|found| found.modified());
    used.map_or(Duration::MAX, |time| time.elapsed().unwrap_or_default())
}

fn weight(folder: &Path) -> u64 {
    let (mut pending, mut bytes) = (vec![folder.to_owned()], 0_u64);
    while let Some(folder) = pending.pop() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            match entry.metadata() {
                Ok(found) if found.is_dir() => pending.push(entry.path()),
                Ok(found) => bytes = bytes.saturating_add(found.len()),
                Err(_) => {}
            }
        }
    }
    bytes
}

/// A set that is in use stays for now. If it is spent, no later conversation takes it over.
fn remove(folder: &Path, is_spent: bool) -> io::Result<()> {
    let lock = try_lock(folder)?;
    if lock.is_some() || is_spent {
        fs::write(spent_mark(folder), "")?;
    }
    if lock.is_some() {
        make_removable(folder);
        fs::remove_dir_all(folder)?;
        fs::remove_file(spent_mark(folder))?;
    }
    Ok(())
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

    #[test]
    fn what_is_past_the_size_limit_goes_once_it_is_out_of_use() {
        let scene = Scene::new(&[]);
        let project = &scene.setup.project;
        let filled = |bytes: usize, hours: u64| {
            let layers = Layers::claim(project).unwrap();
            fs::write(layers.stage().join("file"), vec![0; bytes]).unwrap();
            let used = SystemTime::now() - Duration::from_secs(hours * 3600);
            layers.lock.file().set_modified(used).unwrap();
            layers
        };
        let sets = [filled(60, 2), filled(60, 1), filled(30, 3)];
        let stages = sets.each_ref().map(Layers::stage);
        let left = || stages.each_ref().map(|stage| stage.exists());
        prune_to(&project.places, Duration::MAX, Some(100));
        assert_eq!(left(), [true; 3]);

        drop(sets);
        assert_eq!(Layers::claim(project).unwrap().stage(), stages[1]);
        prune_to(&project.places, Duration::MAX, None);
        assert_eq!(left(), [false, true, true]);
        assert_eq!(Layers::claim(project).unwrap().stage(), stages[0]);
    }
}
