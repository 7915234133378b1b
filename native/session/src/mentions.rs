//! The `@` mentions of a prompt that name no file as they stand: one with a line, or a mistyped one.

use std::path::Path;

use countersign_guard::{imports, mentions};
use countersign_render::Position;

use crate::{brief, jobs::Workspace};

const MOST_NAMED: usize = 5;

/// The prompt as it is searched for mentions, and what to tell the user of those that lead nowhere.
pub fn mend(text: &str, base: &Path, workspace: &Workspace) -> (String, Vec<String>) {
    let exists = |name: &str| {
        !workspace
            .mentioned_files(&[name.to_owned()], base)
            .is_empty()
    };
    let text = with_ranges(text, exists);
    let note = |name: &String| {
        let mut others = workspace.links.complete(stem(name)).into_iter();
        let hint = others.next().map(|it| format!(" Did you mean @{it}?"));
        let name = brief::shortened(name, 200);
        format!(
            "There is no file {name}, so it was not attached.{}",
            hint.unwrap_or_default()
        )
    };
    let missing = missing(&text, exists);
    (text, missing.iter().take(MOST_NAMED).map(note).collect())
}

/// `@a.rs:3` and `@a.rs:3-9`, as compilers write a place, become `@a.rs#L3-3` and `@a.rs#L3-9`.
fn with_ranges(text: &str, exists: impl Fn(&str) -> bool) -> String {
    let mut names = mentions(text);
    // `@a.rs:3` is also the start of `@a.rs:30`.
    names.sort_by_key(|name| std::cmp::Reverse(name.len()));
    names.iter().fold(text.to_owned(), |text, name| {
        let (path, position) = Position::split(name);
        let Some(first) = position.line.filter(|_| !exists(name) && exists(path)) else {
            return text;
        };
        let range = format!("{path}#L{first}-{}", position.end_line.unwrap_or(first));
        let bare = text.replace(&format!("@{name}"), &format!("@{range}"));
        bare.replace(&format!("@\"{name}\""), &format!("@\"{range}\""))
    })
}

/// `@Override`, `@alice` and `@types/node` are not meant as files.
fn missing(text: &str, exists: impl Fn(&str) -> bool) -> Vec<String> {
    let mut names = imports(text);
    // A mention is given both with its closing punctuation and without.
    let bare = |name: &str| {
        name.trim_end_matches(|it: char| !it.is_alphanumeric())
            .to_owned()
    };
    let found = Vec::from_iter(names.iter().filter(|it| exists(it)).map(|it| bare(it)));
    names.dedup_by_key(|name| bare(name));
    names.retain(|name| {
        let is_path = match name.split_once('/') {
            Some((top, rest)) => rest.is_empty() || rest.contains(['/', '.']) || exists(top),
            None => name.contains('.'),
        };
        is_path && !name.contains(['(', '@']) && !found.contains(&bare(name))
    });
    names
}

/// The file's name without its extension, which is often the part that is wrong.
fn stem(name: &str) -> &str {
    let stem = Path::new(name).file_stem();
    stem.and_then(|it| it.to_str()).unwrap_or(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn exists(name: &str) -> bool {
        ["src", "src/a.ts", "my b.md", "odd:1"].contains(&name)
    }

    #[test]
    fn a_line_after_a_colon_is_a_range_unless_it_is_part_of_the_name() {
        for (typed, mended) in [
            ("see @src/a.ts:3, please", "see @src/a.ts#L3-3, please"),
            ("@src/a.ts:3:7: error", "@src/a.ts#L3-3: error"),
            (
                "@src/a.ts:3 @src/a.ts:30-40",
                "@src/a.ts#L3-3 @src/a.ts#L30-40",
            ),
            ("@\"my b.md:2\"", "@\"my b.md#L2-2\""),
            ("@odd:1 @gone.ts:3", "@odd:1 @gone.ts:3"),
        ] {
            assert_eq!(with_ranges(typed, exists), mended);
        }
    }

    #[test]
    fn only_what_is_meant_as_a_path_is_missed() {
        let typed = "@src/a.ts, @src/b.ts. @scr/a.ts @src/gone @READNE.md @\"my c.md\"";
        let gone = ["src/b.ts", "scr/a.ts", "src/gone", "READNE.md", "my c.md"];
        assert_eq!(missing(typed, exists), gone);
        let others = "@Override @alice. a@b.org @types/node @app.route(x) `@a.b`\n```\n@c.d\n```";
        assert_eq!(missing(others, exists), [""; 0]);
    }
}
