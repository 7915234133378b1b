//! Files that a `deny` or `ask` rule covers, and that a call reaches without naming them.

use std::path::{Path, PathBuf};

use super::fold::Fold;
use crate::{
    catalog::rules,
    disk::{Visit, Work, is_dependency_store},
    effect::{Access, Local},
    facts::Kind,
    policy::{
        rulebook::Objection,
        rules::{Act, Need},
    },
};

impl Fold<'_> {
    /// A folder takes its files along. Under another name, a rule would no longer keep them from being read.
    pub fn carried_along(&mut self, local: &Local, access: Access) {
        let (disk, root) = (self.case.disk, &local.real);
        if !self.case.rulebook.has_path_rules()
            || local.is_disposable
            || is_dependency_store(root)
            || !disk.has_folder(root)
        {
            return;
        }
        let is_complete = disk.walk(root, false, &mut |relative, kind| {
            let path = root.join(relative);
            if kind == Kind::Folder && is_dependency_store(&path) {
                return Visit::Skip;
            }
            if access == Access::Move {
                self.reaches(Need::Read, &path, "The folder holds");
            }
            self.reaches(Need::Edit, &path, "The folder holds");
            Visit::Enter
        });
        if !is_complete {
            let cause = "the folder is too large to check against your rules";
            self.raise(&rules::UNREADABLE_LIMIT, cause);
        }
    }

    /// Git prints the files that `query` lists. If that cannot be told, any that it tracks gets a card.
    pub fn patch(&mut self, folder: &Path, query: Option<&[String]>) {
        let disk = self.case.disk;
        let wanted = self.case.rulebook.has_path_rules();
        let Some(top) = disk.top_of(folder).filter(|_| wanted) else {
            return;
        };
        let listed = |folder: &Path, query: &[&str]| -> Option<Vec<PathBuf>> {
            let lines = disk.facts.git(disk.project, folder, query)?;
            // `--numstat` puts two counts before each name.
            let names = lines
                .split_terminator('\0')
                .filter_map(|it| it.splitn(3, '\t').last());
            Some(
                names
                    .map(|name| top.join(name.trim_start_matches('\n')))
                    .collect(),
            )
        };
        let query: Option<Vec<&str>> = query.map(|words| words.iter().map(|it| &**it).collect());
        let possible = match query.and_then(|query| listed(folder, &query)) {
            Some(files) => {
                for file in files {
                    self.reaches(Need::Read, &file, "Git would show");
                }
                let changed = || disk.work_below(top, Work::CHANGED);
                Some(
                    self.has_changed_repository
                        .then(changed)
                        .unwrap_or_default(),
                )
            }
            None => listed(top, &["ls-files", "-z"]),
        };
        let Some(possible) = possible else {
            return self.raise(
                &rules::UNREADABLE_LIMIT,
                "git did not tell which files it shows",
            );
        };
        let first = |file: &PathBuf| self.objections(Need::Read, file, "Git may show").pop();
        if let Some(objection) = possible.iter().find_map(first) {
            self.object(&objection.doubted());
        }
    }

    fn reaches(&mut self, need: fn(PathBuf) -> Need, file: &Path, how: &str) {
        for objection in self.objections(need, file, how) {
            self.object(&objection);
        }
    }

    /// Each names the file, so that the model can leave it out.
    fn objections(&self, need: fn(PathBuf) -> Need, file: &Path, how: &str) -> Vec<Objection> {
        let root = &self.case.disk.project.root;
        let name = file.strip_prefix(root).unwrap_or(file).display();
        let mut objections = self
            .case
            .rulebook
            .objections(Act::Need(&need(file.to_owned())));
        for objection in &mut objections {
            objection.rule = format!("{}. {how} {name}", objection.rule);
        }
        objections
    }
}
