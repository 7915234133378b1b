//! The files that some program has open for writing.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

/// Whether [`open_for_writing`] can tell.
pub(crate) const ARE_KNOWN: bool = cfg!(target_os = "linux");

/// Those that are `wanted`, each with its program, such as "node (process 4711)".
#[cfg(target_os = "linux")]
pub(crate) fn open_for_writing(wanted: impl Fn(&Path) -> bool) -> HashMap<PathBuf, String> {
    use std::{fs, os::unix::fs::MetadataExt};

    use crate::copy_store::entries;

    let mut files = HashMap::new();
    for process in entries(Path::new("/proc")) {
        let Some(id) = process
            .file_name()
            .and_then(|name| name.to_str()?.parse::<u32>().ok())
        else {
            continue;
        };
        for descriptor in entries(&process.join("fd")) {
            // The link's own mode says how the file was opened.
            let writes = || {
                descriptor
                    .symlink_metadata()
                    .is_ok_and(|link| link.mode() & 0o200 != 0)
            };
            if let Ok(file) = fs::read_link(&descriptor)
                && wanted(&file)
                && writes()
            {
                let name = fs::read_to_string(process.join("comm")).unwrap_or_default();
                files.insert(file, format!("{} (process {id})", name.trim()));
            }
        }
    }
    files
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn open_for_writing(_: impl Fn(&Path) -> bool) -> HashMap<PathBuf, String> {
    HashMap::new()
}
