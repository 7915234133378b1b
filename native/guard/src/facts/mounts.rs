//! Which folders another machine serves. Only the table is read: a dead server would hang a `stat`.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::{Mutex, PoisonError},
    time::{Duration, Instant},
};

use crate::text::{among, within};

const FRESH: Duration = Duration::from_secs(5);
const NETWORK_TYPES: &str = "nfs nfs4 cifs smb3 smbfs afpfs afs ceph davfs glusterfs lustre ncpfs webdav sshfs rclone s3fs gcsfuse gvfsd-fuse";

/// Each mount point, and whether it is served over the network.
type Mounts = Vec<(PathBuf, bool)>;

#[derive(Default)]
pub(super) struct Table(Mutex<Option<(Instant, Mounts)>>);

impl Table {
    pub fn is_network(&self, path: &Path) -> bool {
        let mut cached = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        cached.take_if(|(read, _)| read.elapsed() > FRESH);
        let (_, mounts) = cached.get_or_insert_with(|| (Instant::now(), read()));
        is_network(mounts, path)
    }
}

fn read() -> Mounts {
    if cfg!(target_os = "macos") {
        let list = || Some(Command::new("/sbin/mount").output().ok()?.stdout);
        let table = within(Duration::from_secs(1), list).flatten();
        return from_mount(&String::from_utf8_lossy(&table.unwrap_or_default()));
    }
    from_proc(&fs::read_to_string("/proc/self/mounts").unwrap_or_default())
}

/// A system whose root is served over the network is not foreign to itself.
fn is_network(mounts: &Mounts, path: &Path) -> bool {
    let holding = mounts
        .iter()
        .filter(|(point, _)| point.parent().is_some() && path.starts_with(point));
    holding
        .max_by_key(|(point, _)| point.as_os_str().len())
        .is_some_and(|(_, network)| *network)
}

fn mount(point: &str, kind: &str) -> (PathBuf, bool) {
    let kind = kind.trim_start_matches("fuse.");
    (point.into(), among(kind, NETWORK_TYPES))
}

fn from_proc(table: &str) -> Mounts {
    let line = |line: &str| {
        let mut fields = line.split(' ').skip(1);
        Some(mount(&fields.next()?.replace(r"\040", " "), fields.next()?))
    };
    table.lines().filter_map(line).collect()
}

fn from_mount(table: &str) -> Mounts {
    let line = |line: &str| {
        let (point, options) = line.split_once(" on ")?.1.rsplit_once(" (")?;
        Some(mount(point, options.split([',', ')']).next()?))
    };
    table.lines().filter_map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_innermost_mount_decides() {
        let mounts = from_proc(
            "a:/ / nfs rw\nb:/x /srv/team\\040a nfs4 rw\nc /srv/team\\040a/tmp tmpfs rw\nd /n fuse.sshfs rw",
        );
        for (path, network) in [
            ("/etc", false),
            ("/srv/team a/x", true),
            ("/srv/team a/tmp/x", false),
            ("/n/x", true),
        ] {
            assert_eq!(is_network(&mounts, Path::new(path)), network, "{path}");
        }
    }

    #[test]
    fn reads_the_table_of_macos() {
        let mounts = from_mount(
            "/dev/disk1 on / (apfs, local)\n//me@nas/a on /Volumes/My Share (smbfs, nodev)",
        );
        assert!(is_network(&mounts, Path::new("/Volumes/My Share/a")));
        assert!(!is_network(&mounts, Path::new("/Volumes/Other")));
    }
}
