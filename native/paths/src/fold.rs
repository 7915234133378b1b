//! Names that a file system may take for the same, as APFS, NTFS and ext4's `casefold` do.

use std::{ffi::OsStr, path::Path};

use icu_normalizer::DecomposingNormalizerBorrowed;

/// One spelling for all of them: `Hookſ` is `hooks`, and `ﬁ` is `fi`. It joins more names than any one
/// system does, so it serves what protects a path, and never what allows one.
pub fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    // HFS+ passes over these.
    let is_invisible = |letter| matches!(letter, '\u{200c}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{206a}'..='\u{206f}' | '\u{feff}');
    let upper = text.replace(is_invisible, "").to_lowercase().to_uppercase();
    let lower: String = upper.chars().flat_map(char::to_lowercase).collect();
    let decomposed = DecomposingNormalizerBorrowed::new_nfd().normalize(&lower);
    decomposed.into_owned()
}

/// Whether `path` is `folder` or lies in it, on some file system.
pub fn may_lie_in(path: &Path, folder: &Path) -> bool {
    let is_same = |one: &OsStr, other: &OsStr| match one.is_ascii() && other.is_ascii() {
        true => one.eq_ignore_ascii_case(other),
        false => fold(&one.to_string_lossy()) == fold(&other.to_string_lossy()),
    };
    let mut names = path.iter();
    (folder.iter()).all(|wanted| names.next().is_some_and(|name| is_same(name, wanted)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn case_ligatures_and_accents_in_either_form_are_one_name() {
        for (one, other) in [
            ("HOOKſ", "hooks"),
            ("conﬁg", "CONFIG"),
            ("\u{212a}ube", "kube"),
            (".ẞh", ".ssh"),
            ("Jos\u{c9}", "jose\u{301}"),
            (".g\u{200c}it", ".git"),
            ("ΟΔΟΣ", "οδοσ"),
        ] {
            assert_eq!(fold(one), fold(other));
            assert!(may_lie_in(&Path::new(one).join("a"), Path::new(other)));
        }
        assert_ne!(fold("josé"), fold("jose"));
        assert!(!may_lie_in(Path::new("/a"), Path::new("/A/b")));
        assert!(!may_lie_in(Path::new("/ab"), Path::new("/A")));
    }
}
