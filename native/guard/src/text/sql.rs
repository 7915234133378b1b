//! Database statements that lose data.

use crate::text::among;

const OBJECTS: &str = "table database schema index view materialized user role owned sequence function procedure \
                       trigger type extension keyspace collection tablespace temporary";
const OPTIONS: &str = "if exists table only view cascade restrict restart continue identity concurrently purge by \
                       with force";
const IN_MONGO: &str = ".dropDatabase( .drop() .deleteMany({}) .deleteMany() .remove({})";

/// The first statement that drops, empties or rewrites a whole table. Unless the text `is_sql` for
/// certain, a statement must have the whole shape of one, so that "Drop table support" is prose.
pub(crate) fn destructive(text: &str, is_sql: bool) -> Option<String> {
    // Whether a backslash escapes a quote depends on the server, and each reading hides what the other shows.
    let mut statements = [false, true]
        .into_iter()
        .flat_map(|it| statements(text, it));
    if let Some(words) = statements.find(|words| loses_data(words, is_sql)) {
        return Some(words.join(" "));
    }
    let compact = text.replace(char::is_whitespace, "");
    let is_mongo = is_sql || compact.starts_with("db.");
    let call = IN_MONGO
        .split(' ')
        .find(|call| is_mongo && compact.contains(call));
    call.map(str::to_owned)
}

fn loses_data(words: &[String], is_sql: bool) -> bool {
    let lower: Vec<String> = words.iter().map(|word| word.to_ascii_lowercase()).collect();
    let lower: Vec<&str> = lower.iter().map(String::as_str).collect();
    let only_names = |rest: &[&str]| {
        let names: Vec<&&str> = rest.iter().filter(|word| !among(word, OPTIONS)).collect();
        is_sql || !names.is_empty() && names.iter().skip(1).step_by(2).all(|word| **word == ",")
    };
    let for_all_rows = |rest: &[&str]| match rest.iter().position(|word| *word == "where") {
        None => true,
        Some(at) => matches!(rest.get(at + 1..), Some(["1", "=", "1"] | ["true" | "1"])),
    };
    match lower.as_slice() {
        ["drop", object, rest @ ..] => is_sql || among(object, OBJECTS) && only_names(rest),
        ["truncate", rest @ ..] => only_names(rest),
        ["delete", "from", _, rest @ ..] => {
            for_all_rows(rest) && (is_sql || matches!(rest, [] | ["where", ..]))
        }
        ["update", _, "set", _, "=", rest @ ..] => for_all_rows(rest),
        ["alter", "table", rest @ ..] => rest
            .windows(2)
            .any(|pair| matches!(pair, ["drop", what] if !matches!(*what, "default" | "not" | "constraint"))),
        ["flushall" | "flushdb"] => true,
        _ => false,
    }
}

/// The words of each statement, without comments and with each string as `'…'`.
fn statements(text: &str, escapes: bool) -> Vec<Vec<String>> {
    let (mut all, mut words, mut word) = (Vec::new(), Vec::<String>::new(), String::new());
    let mut letters = text.chars();
    while let Some(letter) = letters.next() {
        let rest = letters.as_str();
        if letter.is_alphanumeric() || "_.`\u{0}\u{1}".contains(letter) {
            word.push(letter);
            continue;
        }
        words.extend((!word.is_empty()).then(|| std::mem::take(&mut word)));
        let after = |end: &str| rest.split_once(end).map_or("", |(_, after)| after).chars();
        match letter {
            '-' if rest.starts_with('-') => letters = after("\n"),
            // MySQL runs what `/*! … */` holds.
            '/' if rest.starts_with("*!") => {
                letters = rest
                    .trim_start_matches(|c: char| !c.is_alphabetic())
                    .chars()
            }
            '/' if rest.starts_with('*') => letters = after("*/"),
            // A line of the client's own, such as `\c app`, needs no semicolon.
            '\\' if words.is_empty() => letters = after("\n"),
            '\'' | '"' => {
                while let Some(inner) = letters.next().filter(|inner| *inner != letter) {
                    if inner == '\\' && escapes {
                        letters.next();
                    }
                }
                words.push("'…'".to_owned());
            }
            ';' => all.push(std::mem::take(&mut words)),
            ',' | '=' => words.push(letter.to_string()),
            _ => {}
        }
        if matches!(words.as_slice(), [only] if matches!(only.to_ascii_lowercase().as_str(), "begin" | "go" | "do" | "then"))
        {
            words.clear();
        }
    }
    words.extend((!word.is_empty()).then_some(word));
    all.push(words);
    all
}
