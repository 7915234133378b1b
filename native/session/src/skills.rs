//! The files that `claude` would read for a skill or slash command, without any hook.

use std::path::{Path, PathBuf};

use countersign_guard::mentions;
use countersign_paths::{Places, Project, git::DOT_GIT};
use ignore::WalkBuilder;

use crate::trust::{front_matter_commands, text_of};

/// The file of each skill or command that may go by one name.
pub struct Definitions(Vec<PathBuf>);

impl Definitions {
    /// `folders` are those of the project whose skills are loaded.
    pub fn find(name: &str, folders: &[PathBuf], places: &Places) -> Self {
        Self(definitions(name, folders, places))
    }

    /// Every mention in them, and in the arguments.
    pub fn mentions(&self, arguments: &str, project: &Project) -> Vec<String> {
        let mut found = mentions(arguments);
        for file in &self.0 {
            let body = text_of(file);
            let filled = format!("{}\n{arguments}", substituted(&body, arguments));
            found.extend(
                [body, filled]
                    .iter()
                    .flat_map(|text| mentions(&with_folders(text, file, project))),
            );
        }
        found.sort();
        found.dedup();
        found
    }

    /// Those of the user's or the project's. A plugin's are public.
    pub fn own(&self, places: &Places) -> impl Iterator<Item = &PathBuf> {
        let plugins = places.claude.join("plugins");
        (self.0.iter()).filter(move |file| !file.starts_with(&plugins))
    }

    pub fn may_bring_hooks(&self) -> bool {
        (self.0.iter()).any(|file| !front_matter_commands(front_matter(&text_of(file))).is_empty())
    }
}

/// A plugin's skill is `plugin:name`, and a command in a folder `folder:name`. Too many matches only cost a check.
fn definitions(name: &str, folders: &[PathBuf], places: &Places) -> Vec<PathBuf> {
    let name = name
        .trim()
        .trim_start_matches('/')
        .rsplit(':')
        .next()
        .unwrap_or_default()
        .to_lowercase();
    let homes = folders
        .iter()
        .map(|folder| folder.join(".claude"))
        .chain([places.claude.clone()]);
    let roots = homes
        .flat_map(|home| [home.join("skills"), home.join("commands")])
        .chain([places.claude.join("plugins")]);
    let walk = |root: PathBuf| {
        let mut walk = WalkBuilder::new(root);
        walk.standard_filters(false)
            .follow_links(true)
            .max_depth(Some(10));
        walk.filter_entry(|entry| {
            entry.file_name() != DOT_GIT && entry.file_name() != "node_modules"
        });
        walk.build().flatten().map(ignore::DirEntry::into_path)
    };
    let is = |part: Option<&std::ffi::OsStr>, wanted: &str| {
        part.is_some_and(|part| part.eq_ignore_ascii_case(wanted))
    };
    let goes_by_name = |file: &PathBuf| {
        let is_skill = is(file.file_name(), "SKILL.md");
        let declares = |line: &str| {
            line.to_lowercase()
                .split(|letter: char| ":,[]\"' ".contains(letter))
                .any(|word| word == name)
                && !line.starts_with("description")
        };
        is(file.extension(), "md")
            && (is(file.file_stem(), &name)
                || is_skill && is(file.parent().and_then(Path::file_name), &name)
                || is_skill && front_matter(&text_of(file)).lines().any(declares))
    };
    roots.flat_map(walk).filter(goes_by_name).collect()
}

/// The text with the folders that it names by variable. Of a plugin's data folder only the depth is right,
/// which is enough to see where `..` leads.
fn with_folders(text: &str, file: &Path, project: &Project) -> String {
    let own = file.parent().unwrap_or(file);
    let plugin = own.ancestors().find(|folder| {
        ["skills", "commands"]
            .iter()
            .any(|kind| folder.ends_with(kind))
    });
    let data = project.places.claude.join("plugins/data/plugin");
    let folders = [
        ("${CLAUDE_SKILL_DIR}", own),
        ("${CLAUDE_PROJECT_DIR}", &project.root),
        (
            "${CLAUDE_PLUGIN_ROOT}",
            plugin.and_then(Path::parent).unwrap_or(own),
        ),
        ("${CLAUDE_PLUGIN_DATA}", &data),
    ];
    folders
        .iter()
        .fold(text.to_owned(), |text, (variable, folder)| {
            text.replace(variable, &folder.to_string_lossy())
        })
}

/// The body with its placeholders filled in, as `claude` does before it looks for mentions.
fn substituted(body: &str, arguments: &str) -> String {
    let words: Vec<&str> = arguments
        .split_whitespace()
        .map(|word| word.trim_matches(['"', '\'']))
        .collect();
    let declared = front_matter(body)
        .split_once("arguments:")
        .map_or("", |(_, rest)| rest);
    let is_name = |letter: char| letter.is_alphanumeric() || letter == '_';
    let names: Vec<&str> = declared
        .split(|letter| !is_name(letter))
        .filter(|name| !name.is_empty())
        .collect();
    let mut text = body.to_owned();
    for (index, word) in words.iter().enumerate().take(20).rev() {
        text = text
            .replace(&format!("$ARGUMENTS[{index}]"), word)
            .replace(&format!("${index}"), word);
        if let Some(name) = names.get(index) {
            text = text.replace(&format!("${name}"), word);
        }
    }
    text.replace("$ARGUMENTS", arguments.trim())
}

pub fn front_matter(text: &str) -> &str {
    let rest = text.trim_start().strip_prefix("---");
    rest.and_then(|rest| rest.split_once("\n---"))
        .map_or("", |(front, _)| front.trim())
}

/// The commands that run as the skill loads: `` !`…` `` and blocks fenced with `` ```! ``.
pub fn inline_shell(text: &str) -> Vec<&str> {
    let between = |open: &'static str, close: &'static str| {
        text.split(open)
            .skip(1)
            .filter_map(move |rest| Some(rest.split_once(close)?.0.trim()))
    };
    between("!`", "`").chain(between("```!", "```")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments_can_complete_a_mention() {
        for body in [
            "See @$ARGUMENTS",
            "See @$0",
            "See @$ARGUMENTS[0]",
            "---\narguments: [file]\n---\nSee @$file",
        ] {
            assert!(
                mentions(&substituted(body, ".env")).contains(&".env".to_owned()),
                "{body}"
            );
        }
    }

    #[test]
    fn both_forms_of_inline_shell_are_found() {
        assert_eq!(
            inline_shell("A !`git status` b\n```!\nls\npwd\n```\n`no`"),
            ["git status", "ls\npwd"]
        );
    }
}
