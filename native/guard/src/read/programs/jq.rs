//! `jq`. `env` and `$ENV` give the whole environment, and `import` reads a file that no operand names.

use super::Run;
use crate::{
    catalog::rules,
    effect::Reason,
    read::reader::Reader,
    text::{among, is_in_name, is_secret_name},
};

/// The keywords and functions that see only the input.
const PLAIN: &str = "if then elif else end as and or not reduce foreach try catch label break null true false empty error \
    length utf8bytelength keys keys_unsorted values has in inside contains map map_values select add any all range floor ceil round \
    sqrt pow log abs min max min_by max_by unique unique_by group_by sort sort_by reverse flatten first last nth limit until while \
    repeat recurse walk path paths leaf_paths getpath setpath delpaths del pick to_entries from_entries with_entries transpose \
    type tostring tonumber tojson fromjson ascii_downcase ascii_upcase ltrimstr rtrimstr trim ltrim rtrim startswith endswith \
    split splits join test match capture scan sub gsub explode implode index rindex indices arrays objects iterables booleans \
    numbers strings nulls scalars input inputs input_filename tostream isempty now todate fromdate todateiso8601 fromdateiso8601 \
    strftime strptime mktime gmtime IN INDEX";

pub(super) fn read(reader: &mut Reader<'_>, run: &Run<'_>) {
    let is_argument = |index| {
        let mut before = run.args.before(index).iter().rev().take(2);
        before.any(|word| matches!(word.text.as_str(), "--arg" | "--argjson"))
    };
    // A name or a value may look like an option, and then no word is where it seems to be.
    let mut words = run.args.words.iter().enumerate();
    if words.any(|(index, word)| word.text.starts_with('-') && is_argument(index)) {
        reader.opaque(Reason::UnknownWord);
    }
    let mut operands = run.args.operands.iter();
    let Some(script) = operands.find(|operand| !is_argument(operand.index)) else {
        if !run.args.operands.is_empty() {
            reader.opaque(Reason::Filter);
        }
        return;
    };
    let code = without_strings(&script.word.text);
    let mut is_plain = !script.word.origin.listed && !code.contains('#');
    for (before, name, after) in names(&code) {
        let is_field = before.ends_with(['.', '@']) && !before.ends_with("..");
        // Within an `if`, a comma parts values and not keys.
        let is_key = !before.ends_with('$')
            && is_in_object(before)
            && (after.starts_with([':', '}'])
                || after.starts_with(',') && !(name == "env" && before.contains("if")));
        if matches!(name, "env" | "ENV")
            && !is_field
            && !is_key
            && (name == "ENV" || !before.ends_with('$'))
        {
            let variable = after
                .strip_prefix('.')
                .and_then(|rest| names(rest).next())
                .filter(|(before, ..)| before.is_empty());
            match variable {
                Some((_, variable, _)) if !is_secret_name(variable) => {}
                _ => reader.hit(&rules::SECRETS_ENVIRONMENT, name),
            }
        } else {
            is_plain &= is_field || is_key || before.ends_with('$') || among(name, PLAIN);
        }
    }
    if !is_plain {
        reader.opaque(Reason::Filter);
    }
}

/// Each name, with the code before and after it.
fn names(code: &str) -> impl Iterator<Item = (&str, &str, &str)> {
    code.char_indices().filter_map(move |(at, first)| {
        let (before, rest) = code.split_at(at);
        if !is_in_name(first)
            || first.is_ascii_digit()
            || before.ends_with(|last: char| last.is_ascii_alphabetic() || last == '_')
        {
            return None;
        }
        let follows_digits = before.trim_end_matches(|last: char| last.is_ascii_digit());
        let (name, after) = rest.split_at(
            rest.find(|letter| !is_in_name(letter))
                .unwrap_or(rest.len()),
        );
        // A dot that a space follows is the input, and makes no field of the name.
        let before = if before.trim_end().ends_with('.') {
            before
        } else {
            before.trim_end()
        };
        (!follows_digits.ends_with(is_in_name)).then_some((before, name, after.trim_start()))
    })
}

/// Whether a key of an object comes next.
fn is_in_object(before: &str) -> bool {
    let mut depth = 0;
    let open = before.chars().rev().take(4096).find(|letter| {
        depth += i32::from(")]}".contains(*letter)) - i32::from("([{".contains(*letter));
        depth < 0
    });
    open == Some('{') && before.ends_with(['{', ','])
}

/// The script with each string as `""`, but for the code that `\(…)` holds in one.
fn without_strings(script: &str) -> String {
    let (mut code, mut in_string, mut open) = (String::new(), false, Vec::new());
    let mut letters = script.chars();
    while let Some(letter) = letters.next() {
        match (letter, in_string) {
            ('"', _) => in_string = !in_string,
            ('\\', true) if letters.next() == Some('(') => {
                open.push(true);
                in_string = false;
                code.push('(');
                continue;
            }
            (_, true) => continue,
            ('(', false) => open.push(false),
            (')', false) => in_string = open.pop().unwrap_or(false),
            _ => {}
        }
        code.push(letter);
    }
    code
}
