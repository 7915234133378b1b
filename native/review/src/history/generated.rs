//! Which files a tool writes, so that a review can put them last.

use std::path::Path;

const ENDINGS: [&str; 16] = [
    ".lock",
    ".lockb",
    ".lockfile",
    "-lock.json",
    "-lock.yaml",
    ".lock.json",
    ".lock.hcl",
    "npm-shrinkwrap.json",
    "go.sum",
    "go.work.sum",
    "Package.resolved",
    ".min.js",
    ".min.css",
    ".js.map",
    ".css.map",
    ".snap",
];
/// What generators write at the top of a file, in lower case.
const NOTICES: [&str; 4] = [
    "@generated",
    "do not edit",
    "auto-generated",
    "automatically generated",
];

pub(super) fn is_generated(path: &Path, first_lines: &[&[u8]]) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let has_notice = |line: &&[u8]| {
        let line = String::from_utf8_lossy(line.get(..200).unwrap_or(line)).to_lowercase();
        NOTICES.iter().any(|notice| line.contains(notice))
    };
    ENDINGS.iter().any(|ending| name.ends_with(ending)) || first_lines.iter().any(has_notice)
}
