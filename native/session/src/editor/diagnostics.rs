//! The editor's errors and warnings, in words for the model.

use std::path::Path;

use countersign_protocol::Diagnostic;

use crate::brief;

const MOST_LISTED: usize = 30;
const LONGEST_MESSAGE: usize = 400;

/// What the editor finds in one file. `None` if it has no analysis of it, or none in time.
pub type Analysis = Option<Vec<Diagnostic>>;

fn is_error(diagnostic: &Diagnostic) -> bool {
    diagnostic.severity.eq_ignore_ascii_case("error")
}

/// What to say after an edit, if it left errors that were not there.
pub fn after_edit(path: &Path, before: Analysis, after: Analysis) -> Option<String> {
    let errors = |all: Vec<Diagnostic>| all.into_iter().filter(is_error).collect::<Vec<_>>();
    let (after, path) = (errors(after?), path.display());
    let (heading, listed) = match before {
        Some(before) => (
            format!("The IDE finds new errors in {path} after this edit:"),
            without(after, errors(before)),
        ),
        None => (
            format!("The IDE finds errors in {path}. They may be older than this edit:"),
            after,
        ),
    };
    (!listed.is_empty()).then(|| format!("{heading}\n{}", list(listed)))
}

/// The answer of the host tool for one file.
pub fn report(path: &Path, analysis: Analysis) -> String {
    let path = path.display();
    match analysis {
        None => format!("{path}: the IDE has no analysis of this file. It may not be on screen."),
        Some(found) if found.is_empty() => format!("{path}: no errors or warnings."),
        Some(found) => format!("{path}:\n{}", list(found)),
    }
}

/// An edit moves lines, so an old error is known by its message. Among several with one message,
/// it is the nearest.
fn without(mut errors: Vec<Diagnostic>, old: Vec<Diagnostic>) -> Vec<Diagnostic> {
    for old in old {
        let alike = errors.iter().enumerate();
        let nearest = alike
            .filter(|(_, error)| error.message == old.message)
            .min_by_key(|(_, error)| error.line.abs_diff(old.line));
        if let Some((index, _)) = nearest {
            errors.swap_remove(index);
        }
    }
    errors
}

/// Errors first, one a line.
fn list(mut found: Vec<Diagnostic>) -> String {
    found.sort_by_key(|one| (!is_error(one), one.line));
    let entry = |one: &Diagnostic| {
        let text = format!("{}: {}", one.severity, one.message);
        let words: Vec<_> = text.split_whitespace().collect();
        let text = brief::shortened(&words.join(" "), LONGEST_MESSAGE);
        format!("- line {}, {text}", one.line)
    };
    let mut lines: Vec<_> = found.iter().take(MOST_LISTED).map(entry).collect();
    if found.len() > MOST_LISTED {
        lines.push(format!("- and {} more", found.len() - MOST_LISTED));
    }
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(all: &[(usize, &str, &str)]) -> Analysis {
        let one = |&(line, severity, message): &(usize, &str, &str)| Diagnostic {
            path: "a.rs".into(),
            line,
            severity: severity.to_owned(),
            message: message.to_owned(),
        };
        Some(all.iter().map(one).collect())
    }

    fn told(before: Analysis, after: Analysis) -> Option<String> {
        after_edit(Path::new("a.rs"), before, after)
    }

    #[test]
    fn a_moved_error_and_a_new_warning_are_no_news() {
        let after = found(&[(9, "error", "No x."), (1, "warning", "Unused.")]);
        assert_eq!(told(found(&[(3, "error", "No x.")]), after), None);
    }

    #[test]
    fn a_second_error_with_the_same_message_is_new() {
        let after = found(&[(2, "ERROR", "No\nx."), (31, "error", "No\nx.")]);
        assert_eq!(
            told(found(&[(30, "error", "No\nx.")]), after).unwrap(),
            "The IDE finds new errors in a.rs after this edit:\n- line 2, ERROR: No x."
        );
    }

    #[test]
    fn without_an_earlier_analysis_no_error_is_called_new() {
        let text = told(None, found(&[(2, "error", "No x.")])).unwrap();
        assert!(text.contains("may be older"), "{text}");
        assert_eq!(told(found(&[]), None), None);
    }

    #[test]
    fn a_long_list_is_cut_and_says_so() {
        let many = vec![(1, "error", "No x."); MOST_LISTED + 5];
        let text = told(found(&[]), found(&many)).unwrap();
        assert!(text.ends_with("\n- and 5 more"), "{text}");
    }
}
