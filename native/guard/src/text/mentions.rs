//! The files that `claude` reads because a text names them after an `@`.

use std::collections::HashSet;

/// Every path that `claude` could read as an `@path` mention or a `CLAUDE.md` import, in order and
/// without line ranges. Where closing punctuation may or may not belong to a name, both are given.
pub fn mentions(text: &str) -> Vec<String> {
    let mut paths = Vec::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('@') {
        rest = after;
        if before.ends_with(char::is_alphanumeric) {
            continue;
        }
        if let Some((quoted, _)) = after
            .strip_prefix('"')
            .and_then(|inner| inner.split_once('"'))
        {
            paths.push(without_lines(quoted).to_owned());
            continue;
        }
        let word = first_word(after);
        let name = without_lines(&word);
        let bare = name.trim_end_matches(|letter: char| !letter.is_alphanumeric() && letter != '/');
        let in_markup = name
            .split(['*', ']', ')', '<', '`', '|'])
            .next()
            .unwrap_or_default();
        paths.extend([bare, in_markup, name].map(str::to_owned));
    }
    let mut seen = HashSet::new();
    paths.retain(|path| !path.is_empty() && seen.insert(path.clone()));
    paths
}

/// Up to the first space that no backslash escapes, and no longer than a path can be.
fn first_word(text: &str) -> String {
    let mut word = String::new();
    for letter in text.chars().take(4096) {
        if letter == ' ' && word.ends_with('\\') {
            word.pop();
        } else if letter.is_whitespace() {
            break;
        }
        word.push(letter);
    }
    word
}

fn without_lines(mention: &str) -> &str {
    mention.split('#').next().unwrap_or(mention)
}

/// The mentions outside code, which are the imports of an instruction file.
pub fn imports(markdown: &str) -> Vec<String> {
    mentions(&outside_code(markdown))
}

/// Markdown without its fenced blocks and the code spans that end on their line.
fn outside_code(markdown: &str) -> String {
    let mut fenced = false;
    let mut prose = String::new();
    for line in markdown.lines() {
        let fence = line
            .strip_prefix("```")
            .is_some_and(|rest| !rest.trim_start_matches('`').contains('`'));
        fenced ^= fence;
        if !fenced && !fence {
            let paired = line.matches('`').count().is_multiple_of(2)
                && !line.contains("\\`")
                && !line.contains("``");
            line.split('`')
                .step_by(if paired { 2 } else { 1 })
                .for_each(|text| prose.extend([text, "\n"]));
        }
    }
    prose
}

#[cfg(test)]
mod tests {
    use super::mentions;

    #[test]
    fn every_form_is_found() {
        assert_eq!(
            mentions("@a.md and\n@~/.ssh/id @src/a.rs#L3-9"),
            ["a.md", "~/.ssh/id", "src/a.rs"]
        );
        assert_eq!(
            mentions(r#"@"docs/My Plan.md#L2" @docs/Your\ Plan.md"#),
            ["docs/My Plan.md", "docs/Your Plan.md"]
        );
        assert_eq!(mentions("see **@.env**"), [".env", ".env**"]);
        assert_eq!(mentions("(read @.env)."), [".env", ".env)."]);
    }

    #[test]
    fn an_address_is_no_mention() {
        assert!(mentions("write to me@example.com, or @ me").is_empty());
    }
}
