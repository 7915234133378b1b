//! The processes of a command that has no journal. Only Linux tells which they are.

use std::{
    collections::BTreeSet,
    fs, thread,
    time::{Duration, Instant},
};

/// The unit of a process's start time, whatever the kernel's own is.
const TICKS_A_SECOND: f64 = 100.0;
/// What a stopped command is given where its processes cannot be seen.
const BLIND_WAIT: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
pub struct Process {
    is_zombie: bool,
    pub id: u32,
    pub parent: u32,
    pub group: u32,
    /// In ticks since the machine started.
    started: u64,
}

pub fn all() -> impl Iterator<Item = Process> {
    let describe = |entry: fs::DirEntry| {
        let id = entry.file_name().to_str()?.parse().ok()?;
        let stat = fs::read(entry.path().join("stat")).ok()?;
        // The name before the last parenthesis may hold anything.
        let after_name = str::from_utf8(stat.rsplit(|byte| *byte == b')').next()?).ok()?;
        let mut fields = after_name.split_whitespace();
        Some(Process {
            is_zombie: fields.next()? == "Z",
            id,
            parent: fields.next()?.parse().ok()?,
            group: fields.next()?.parse().ok()?,
            started: fields.nth(16)?.parse().ok()?,
        })
    };
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(describe)
}

fn ticks_at(time: Instant) -> Option<u64> {
    let uptime = fs::read_to_string("/proc/uptime").ok()?;
    let seconds: f64 = uptime.split(' ').next()?.parse().ok()?;
    Some(((seconds - time.elapsed().as_secs_f64()) * TICKS_A_SECOND) as u64)
}

/// Those of `all` below one of `above`.
fn descendants(all: &[Process], mut above: BTreeSet<u32>) -> Vec<Process> {
    let mut found = Vec::new();
    while !above.is_empty() {
        let children = Vec::from_iter(all.iter().filter(|it| above.contains(&it.parent)));
        above = children.iter().map(|it| it.id).collect();
        found.extend(children);
    }
    found
}

fn wait_while(patience: Duration, interval: Duration, holds: impl Fn() -> bool) {
    let deadline = Instant::now() + patience;
    while holds() && Instant::now() < deadline {
        thread::sleep(interval);
    }
}

/// Until nothing that has started since `began` runs below `claude`, which gives each command a group of its own.
pub fn wait_for_death(supervisor: u32, began: Instant, patience: Duration) {
    let Some(since) = ticks_at(began) else {
        return thread::sleep(BLIND_WAIT);
    };
    wait_while(patience, Duration::from_millis(20), || {
        let living = Vec::from_iter(all().filter(|it| !it.is_zombie));
        let below = descendants(&living, BTreeSet::from([supervisor]));
        let claude = below.iter().min_by_key(|it| it.started).map(|it| it.group);
        below
            .iter()
            .any(|it| it.started >= since && Some(it.group) != claude)
    });
}

/// What a command has left behind. The supervisor adopts each process whose parent has ended.
pub struct Daemons {
    supervisor: u32,
    /// They started between these.
    ticks: Option<(u64, u64)>,
}

impl Daemons {
    pub fn of(supervisor: u32, began: Instant) -> Self {
        Self {
            supervisor,
            ticks: ticks_at(began).zip(ticks_at(Instant::now())),
        }
    }

    pub fn are_running(&self) -> bool {
        self.ticks.is_some_and(|(since, until)| {
            all()
                .filter(|it| !it.is_zombie)
                .any(|it| it.parent == self.supervisor && (since..=until + 1).contains(&it.started))
        })
    }

    pub fn wait(&self, patience: Duration) {
        wait_while(patience, Duration::from_millis(200), || self.are_running());
    }
}
