//! The files that one command gets in place of those with secrets, and what it has done with them.
//!
//! Each command has copies of its own, so that a read of one tells whose it was.

use std::{
    collections::{BTreeMap, BTreeSet},
    ffi::OsStr,
    fs::{self, File},
    io,
    mem::MaybeUninit,
    os::{
        fd::OwnedFd,
        unix::{ffi::OsStrExt, fs::FileExt},
    },
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
    thread,
};

use countersign_secrets::placeholders;
use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    fs::inotify::{self, CreateFlags, WatchFlags},
};

use super::{holder::Holder, written::Reader};
use crate::{
    Act, Obstacle, Write,
    layout::{Plan, StandIn},
    locked,
    sandbox::Shared,
};

const MOST_WRITTEN: usize = 20_000;
/// How long the watch outlives the command.
const LINGER: Timespec = Timespec {
    tv_sec: 1,
    tv_nsec: 0,
};

/// Where a command's stand-ins are in the holder's stage.
pub fn folder(stage: &Path, ticket: &str) -> PathBuf {
    stage.join(format!("stand-ins-{ticket}"))
}

pub fn file(folder: &Path, number: usize) -> PathBuf {
    folder.join(number.to_string())
}

pub struct StandIns {
    shared: Arc<Shared>,
    ticket: String,
    plan: Arc<Plan>,
    /// As the core reaches it.
    folder: PathBuf,
    /// Without it, each counts as read.
    watch: Option<Watch>,
    read: Mutex<BTreeSet<usize>>,
    written: Mutex<BTreeSet<PathBuf>>,
}

struct Watch {
    events: Arc<OwnedFd>,
    copies: BTreeMap<i32, usize>,
    /// Those of the real files.
    folders: BTreeMap<i32, PathBuf>,
}

impl StandIns {
    /// `None` if the command has none.
    pub fn make(
        shared: &Arc<Shared>,
        holder: &Holder,
        stage: &Path,
        ticket: &str,
        plan: &Arc<Plan>,
    ) -> io::Result<Option<Arc<Self>>> {
        if plan.stand_ins.is_empty() {
            return Ok(None);
        }
        let stage = stage.strip_prefix("/").unwrap_or(stage);
        let folder = folder(&holder.proc("root").join(stage), ticket);
        fs::create_dir(&folder)?;
        for (number, stand_in) in plan.stand_ins.iter().enumerate() {
            fs::write(file(&folder, number), &stand_in.text)?;
        }
        let stand_ins = Arc::new(Self {
            shared: Arc::clone(shared),
            ticket: ticket.to_owned(),
            plan: Arc::clone(plan),
            watch: Watch::start(&folder, plan).ok(),
            folder,
            read: Mutex::default(),
            written: Mutex::default(),
        });
        if let Some(watch) = &stand_ins.watch {
            let (events, watched) = (Arc::clone(&watch.events), Arc::downgrade(&stand_ins));
            thread::Builder::new().spawn(move || {
                while watched.upgrade().map(|it| it.take_events()).is_some() {
                    let polled = &mut [PollFd::new(&*events, PollFlags::IN)];
                    poll(polled, Some(&LINGER)).unwrap_or_default();
                }
            })?;
        }
        Ok(Some(stand_ins))
    }

    fn take_events(&self) {
        let Some(watch) = &self.watch else { return };
        let mut read = locked(&self.read);
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let mut reader = inotify::Reader::new(&*watch.events, &mut buffer);
        while let Ok(event) = reader.next() {
            if event.events().contains(inotify::ReadFlags::ACCESS) {
                read.extend(watch.copies.get(&event.wd()));
            } else if let Some((folder, name)) =
                watch.folders.get(&event.wd()).zip(event.file_name())
            {
                drop(self.renew(&folder.join(OsStr::from_bytes(name.to_bytes()))));
            }
        }
    }

    /// The user has saved a file. A server that watches it gets the harmless part of the change.
    fn renew(&self, saved: &Path) -> io::Result<()> {
        let mut stand_ins = self.plan.stand_ins.iter().enumerate();
        if let Some((number, earlier)) = stand_ins.find(|(_, it)| it.real == saved)
            && let Some(StandIn { text, .. }) = self.shared.layout.credentials.renewed(earlier)
        {
            let copy = File::options()
                .write(true)
                .open(file(&self.folder, number))?;
            copy.write_all_at(text.as_bytes(), 0)?;
            copy.set_len(text.len() as u64)?;
        }
        Ok(())
    }

    pub fn hears(&self, Write { path, act }: &Write) {
        let mut written = locked(&self.written);
        if matches!(act, Act::Create | Act::Change | Act::MoveHere)
            && written.len() < MOST_WRITTEN
            && self.plan.trees.iter().any(|tree| path.starts_with(tree))
        {
            written.insert(path.clone());
        }
    }

    /// The command's shell has ended: notes what it has missed.
    pub fn conclude(&self) {
        self.take_events();
        let read = locked(&self.read).clone();
        let all = self.plan.stand_ins.iter().enumerate();
        let read = all.filter(|(number, _)| self.watch.is_none() || read.contains(number));
        let read: Vec<_> = (read.map(|(_, it)| it))
            .filter(|it| !it.keys.is_empty())
            .collect();
        let reached = self.shared.reached(&self.ticket);
        let missed = read.iter().filter_map(|it| it.missed_by(&reached));
        for obstacle in missed.chain(self.baked(&read)) {
            self.shared.meets(&self.ticket, obstacle);
        }
    }

    /// For each stand-in, the first file that the command has written a placeholder of it into.
    fn baked(&self, read: &[&StandIn]) -> Vec<Obstacle> {
        let mut wanted = BTreeMap::new();
        for stand_in in read {
            let found = placeholders(stand_in.text.as_bytes());
            wanted.extend(found.map(|it| (it.to_string(), &stand_in.real)));
        }
        let mut pending = std::mem::take(&mut *locked(&self.written));
        let (mut reader, mut baked) = (Reader::new(), Vec::new());
        for _ in 0..MOST_WRITTEN {
            let Some(into) = pending.pop_first().filter(|_| !wanted.is_empty()) else {
                break;
            };
            if fs::symlink_metadata(&into).is_ok_and(|found| found.is_dir()) {
                let entries = fs::read_dir(&into).into_iter().flatten().flatten();
                pending.extend(entries.map(|entry| entry.path()));
                continue;
            }
            reader.read(&into, |bytes| {
                for placeholder in placeholders(bytes) {
                    if let Some(&file) = wanted.get(&placeholder.to_string()) {
                        wanted.retain(|_, other| *other != file);
                        let (file, into) = (file.clone(), into.clone());
                        baked.push(Obstacle::Baked { file, into });
                    }
                }
            });
        }
        baked
    }
}

impl Drop for StandIns {
    fn drop(&mut self) {
        drop(fs::remove_dir_all(&self.folder));
    }
}

impl Watch {
    fn start(folder: &Path, plan: &Plan) -> io::Result<Self> {
        let events = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?;
        let (mut copies, mut folders) = (BTreeMap::new(), BTreeMap::new());
        for (number, StandIn { real, .. }) in plan.stand_ins.iter().enumerate() {
            let once = WatchFlags::ACCESS | WatchFlags::ONESHOT;
            copies.insert(
                inotify::add_watch(&events, file(folder, number), once)?,
                number,
            );
            if let Some(around) = real.parent().filter(|_| plan.closures.contains_key(real)) {
                let saved = WatchFlags::CLOSE_WRITE | WatchFlags::MOVED_TO;
                folders.insert(inotify::add_watch(&events, around, saved)?, around.into());
            }
        }
        Ok(Self {
            events: Arc::new(events),
            copies,
            folders,
        })
    }
}
