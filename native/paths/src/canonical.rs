//! The real location of a path, also of one that does not exist yet.

use std::{
    ffi::OsString,
    fs, io,
    path::{Component, Path, PathBuf},
};

/// As many links as Linux follows in one lookup.
const MAX_LINKS: usize = 40;

/// Removes `.` and `..` without looking at the disk.
pub fn normalize(path: &Path) -> PathBuf {
    let mut result = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if result.file_name().is_some() => {
                result.pop();
            }
            Component::ParentDir if result.has_root() => {}
            other => result.push(other),
        }
    }
    result
}

/// Where a write to `path` would land. Follows every link, dangling ones too, and keeps the part
/// that does not exist yet. Fails on a loop of links.
pub fn canonical(path: &Path) -> io::Result<PathBuf> {
    if let Ok(found) = dunce::canonicalize(path) {
        return Ok(found);
    }
    let absolute = if path.is_absolute() {
        path.to_owned()
    } else {
        std::env::current_dir()?.join(path)
    };
    canonical_from(Path::new(""), &absolute)
}

/// As [`canonical`], for a path that is absolute or relative to `base`. As `base` is canonical
/// already, only what lies below it is looked up.
pub fn canonical_from(base: &Path, path: &Path) -> io::Result<PathBuf> {
    let mut pending = reversed(path.strip_prefix(base).unwrap_or(path));
    let mut result = base.to_owned();
    let mut links = 0;
    while let Some(part) = pending.pop() {
        if part == ".." {
            result.pop();
        } else if part != "." {
            result.push(&part);
            if let Ok(target) = fs::read_link(&result) {
                links += 1;
                if links > MAX_LINKS {
                    return Err(io::Error::other(format!(
                        "{} is a loop of links",
                        path.display()
                    )));
                }
                result.pop();
                pending.extend(reversed(&target));
            }
        }
    }
    // These systems have further names for one file: any case, and on Windows short ones.
    if cfg!(any(windows, target_os = "macos"))
        && let Some(found) = result.ancestors().find_map(|existing| {
            let mut found = dunce::canonicalize(existing).ok()?;
            found.extend(result.strip_prefix(existing).ok()?);
            Some(found)
        })
    {
        return Ok(found);
    }
    Ok(dunce::simplified(&result).to_owned())
}

fn reversed(path: &Path) -> Vec<OsString> {
    path.components()
        .rev()
        .map(|part| part.as_os_str().to_owned())
        .collect()
}
