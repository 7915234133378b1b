//! Writes to files of which undo has no copy.

use std::path::Path;

use countersign_paths::{copies::is_regenerated, git::is_internal};

use super::{fold::Fold, is_config};
use crate::{
    catalog::rules,
    disk::is_byproduct,
    effect::{Access, Caller, Local},
};

impl Fold<'_> {
    /// `local` is in the project.
    pub fn guard_uncopied(&mut self, local: &Local, text: &str, access: Access) {
        let real = &local.real;
        let replaces = matches!(access, Access::Write | Access::Edit) || access.deletes();
        if replaces
            && local.existed
            && !is_byproduct(real)
            && self.case.disk.has_file(real)
            && self.lacks_copy(real)
        {
            self.tally.destroys.insert(real.clone());
            self.raise(&rules::DELETE_UNCOPIED, text);
        }
    }

    /// Build output and dependencies lack one too, but are no loss.
    fn lacks_copy(&mut self, file: &Path) -> bool {
        let disk = self.case.disk;
        let Ok(relative) = file.strip_prefix(&disk.project.root) else {
            return false;
        };
        if !disk.facts.fits_a_copy(file) {
            return !(is_regenerated(&disk.project.root, file) && disk.is_ignored(file));
        }
        // A file tool's own checkpoint keeps its file, wherever that is.
        if self.case.trace.caller == Caller::FileTool || is_regenerated(&disk.project.root, file) {
            return false;
        }
        if is_internal(relative) {
            return !is_config(file);
        }
        if let Some(conversation) = self.case.terms.conversation
            && conversation.lacks_copy(file)
        {
            return true;
        }
        let folders = file
            .ancestors()
            .skip(1)
            .take_while(|folder| *folder != disk.project.root);
        folders
            .take_while(|folder| disk.is_ignored(folder))
            .last()
            .is_some_and(|ignored| {
                let known = self.tally.fitting_folders.entry(ignored.to_owned());
                !*known.or_insert_with(|| disk.facts.fits_a_copy(ignored))
            })
    }
}
