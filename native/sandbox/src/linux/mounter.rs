//! Makes the mounts that all of a conversation's commands share: their `/proc` and the cache layers.
//!
//! The holder cannot, since Ubuntu's AppArmor profile gives no capability to what bubblewrap starts.
//! This process joins the holder's namespaces as their owner, as each launcher does.

use std::{
    ffi::CString,
    fs::{self, File},
    io,
    os::{
        fd::{AsFd, AsRawFd, OwnedFd},
        unix::net::UnixStream,
    },
    path::{Path, PathBuf},
    process::{Command, ExitCode, Stdio},
};

use rustix::{
    mount::{MountFlags, mount},
    thread::move_into_link_name_space,
};
use serde::{Deserialize, Serialize};

use super::{
    ROLE,
    holder::{CALL, MEMORY, RUNTIME, mounted},
    receive, send, sys,
};
use crate::{
    Setup,
    layers::{Layers, WRITTEN},
    layout::Layout,
};

#[derive(Serialize, Deserialize)]
struct Brief {
    holder: u32,
    stage: PathBuf,
    /// Each layer, with the real cache under it.
    caches: Vec<(PathBuf, Option<PathBuf>)>,
}

/// The core's side. It returns once all is mounted.
pub fn start(holder: u32, setup: &Setup, layers: &Layers, layout: &Layout) -> io::Result<()> {
    let (control, theirs) = UnixStream::pair()?;
    let process = sys::without_descriptors(&mut Command::new(&setup.launcher))
        .arg(format!("{ROLE}mounter"))
        .env_clear()
        .current_dir("/")
        .stdin(OwnedFd::from(theirs))
        .stdout(Stdio::piped())
        .spawn()?;
    let caches = layout.caches();
    let brief = Brief {
        holder,
        stage: layers.stage(),
        caches: Vec::from_iter(caches.map(|cache| (cache.layer.to_owned(), cache.real))),
    };
    let sent = send(&control, &brief);
    drop(control);
    let output = process.wait_with_output()?;
    if output.status.success() {
        sent
    } else {
        Err(io::Error::other(String::from_utf8_lossy(&output.stdout)))
    }
}

pub fn run() -> io::Result<ExitCode> {
    let core = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    Ok(match mount_all(&receive(&core)?) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            print!("{error}");
            ExitCode::FAILURE
        }
    })
}

fn mount_all(brief: &Brief) -> io::Result<()> {
    let failed = |what| move |error| io::Error::other(format!("cannot {what}: {error}"));
    let open = |kind: &str| File::open(format!("/proc/{}/ns/{kind}", brief.holder));
    for namespace in [open("user")?, open("mnt")?, open("pid")?] {
        move_into_link_name_space(namespace.as_fd(), None)
            .map_err(io::Error::from)
            .map_err(failed("join its namespaces"))?;
    }
    let flags = MountFlags::NOSUID | MountFlags::NODEV;
    mount("tmpfs", &brief.stage, "tmpfs", flags, c"mode=700")
        .map_err(io::Error::from)
        .map_err(failed("mount a file system"))?;
    for name in [MEMORY, RUNTIME, CALL] {
        rustix::fs::mkdir(brief.stage.join(name), rustix::fs::Mode::RWXU)?;
    }
    for (layer, real) in &brief.caches {
        mount_layer(layer, real.as_deref(), &mounted(&brief.stage, layer))?;
    }
    // Last, since the new /proc does not list this process, and the layers are named through it.
    mount_proc_in_child(flags | MountFlags::NOEXEC).map_err(failed("mount /proc"))
}

/// A `/proc` lists the namespace of the process that mounts it, and only a child enters that.
fn mount_proc_in_child(flags: MountFlags) -> io::Result<()> {
    sys::in_child(|| mount(c"proc", c"/proc", c"proc", flags, None))
}

/// Where the file system cannot be overlaid, the layer stands alone, and the cache starts cold.
fn mount_layer(layer: &Path, real: Option<&Path>, target: &Path) -> io::Result<()> {
    let (upper, work) = (layer.join(WRITTEN), layer.join("work"));
    fs::create_dir_all(&upper)?;
    fs::create_dir(target)?;
    let overlay = |real: &Path| -> io::Result<()> {
        fs::create_dir_all(&work)?;
        // By descriptor, since the options have no room for a path with a comma.
        let folders = [File::open(real)?, File::open(&upper)?, File::open(&work)?];
        let [lower, upper, work] = folders
            .each_ref()
            .map(|folder| format!("/proc/self/fd/{}", folder.as_raw_fd()));
        let options = CString::new(format!(
            "lowerdir={lower},upperdir={upper},workdir={work},userxattr"
        ))?;
        Ok(mount(
            "overlay",
            target,
            "overlay",
            MountFlags::empty(),
            &*options,
        )?)
    };
    if real.is_none_or(|real| overlay(real).is_err()) {
        // A link serves bubblewrap as well, and each mount makes every command start later.
        fs::remove_dir(target)?;
        std::os::unix::fs::symlink(&upper, target)?;
    }
    Ok(())
}
