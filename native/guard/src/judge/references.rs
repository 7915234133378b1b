//! Whether moving or deleting branches and tags leaves commits on none.

use std::path::Path;

use super::fold::Fold;
use crate::{
    catalog::rules,
    text::{SOME, UNKNOWN},
};

impl Fold<'_> {
    pub fn move_references(&mut self, folder: &Path, references: &[String], target: Option<&str>) {
        let disk = self.case.disk;
        // Git takes `@{-1}` for the name of the branch that was left last.
        let is_exact = |name: &String| !name.contains([UNKNOWN, SOME, '*', '{']);
        let mut query = Vec::from(["rev-list", "-1", "--ignore-missing"].map(str::to_owned));
        query.extend(references.iter().cloned());
        // After an earlier git, what holds a branch's commits now may no longer hold them.
        if !self.has_changed_repository || references.iter().all(|it| it.starts_with("refs/tags/"))
        {
            let target = target.filter(|target| !target.contains([UNKNOWN, SOME]));
            query.extend(target.map(|target| format!("^{target}")));
            query.push("--not".to_owned());
            query.extend(references.iter().map(|name| format!("--exclude={name}")));
            query.push("--glob=refs/*".to_owned());
        }
        let query = Vec::from_iter(query.iter().map(String::as_str).chain(["--"]));
        let left = || disk.facts.git(disk.project, folder, &query);
        let loses_none = references.iter().all(is_exact) && left().is_some_and(|it| it.is_empty());
        if !loses_none && disk.top_of(folder).is_some() {
            let names = references.join(", ").replace("refs/heads/", "");
            self.raise(&rules::GIT_HISTORY, &names);
        }
    }
}
