//! Matching one name against `*`, `?` and `[…]`, with nothing to compile.

/// `*` matches any text and `?` one character. Nothing else is special.
pub(crate) fn matches(pattern: &str, text: &str) -> bool {
    let differ =
        |ours: Option<u8>, theirs: Option<u8>| !matches!(ours, Some(b'*' | b'?')) && ours != theirs;
    if differ(pattern.bytes().next(), text.bytes().next())
        || differ(pattern.bytes().last(), text.bytes().last())
    {
        return false;
    }
    run(pattern, text, |pattern, letter| {
        pattern.strip_prefix([letter, '?'])
    })
}

/// Only `*` is special.
pub(crate) fn matches_stars(pattern: &str, text: &str) -> bool {
    run(pattern, text, |pattern, letter| {
        pattern.strip_prefix(letter)
    })
}

/// As the shell matches: also `[…]`, and a backslash makes the next character plain.
pub(crate) fn matches_glob(pattern: &str, text: &str) -> bool {
    run(pattern, text, |pattern, letter| {
        let mut rest = pattern.chars();
        match rest.next()? {
            '?' => Some(rest.as_str()),
            '\\' => rest.as_str().strip_prefix(letter),
            '[' => match class(rest.as_str(), letter) {
                Some((held, after)) => held.then_some(after),
                None => pattern.strip_prefix(letter),
            },
            _ => pattern.strip_prefix(letter),
        }
    })
}

/// `step` takes what matches one character off the front of the pattern.
fn run(mut pattern: &str, text: &str, step: impl Fn(&str, char) -> Option<&str>) -> bool {
    let mut text = text.chars();
    let mut retry = None;
    loop {
        if let Some(rest) = pattern.strip_prefix('*') {
            pattern = rest;
            retry = Some((rest, text.clone()));
            continue;
        }
        let Some(letter) = text.next() else {
            return pattern.is_empty();
        };
        match (step(pattern, letter), &mut retry) {
            (Some(rest), _) => pattern = rest,
            (None, Some((after_star, from))) => {
                from.next();
                (pattern, text) = (after_star, from.clone());
            }
            (None, None) => return false,
        }
    }
}

/// Whether the class that `text` begins holds `letter`, and what follows the class.
fn class(text: &str, letter: char) -> Option<(bool, &str)> {
    let negated = text.starts_with(['!', '^']);
    let mut rest = text.get(usize::from(negated)..)?;
    let mut held = false;
    loop {
        if let Some((name, after)) = rest
            .strip_prefix("[:")
            .and_then(|inner| inner.split_once(":]"))
        {
            held |= match name {
                "alpha" => letter.is_alphabetic(),
                "digit" => letter.is_ascii_digit(),
                "upper" => letter.is_uppercase(),
                "lower" => letter.is_lowercase(),
                "space" | "blank" => letter.is_whitespace(),
                _ => !negated,
            };
            rest = after;
        } else if let Some((name, after)) = [("[=", "=]"), ("[.", ".]")]
            .into_iter()
            .find_map(|(open, close)| rest.strip_prefix(open)?.split_once(close))
        {
            held |= name
                .parse::<char>()
                .map_or(!negated, |named| named == letter);
            rest = after;
        } else {
            let mut letters = rest.chars();
            let low = super::next_unescaped(&mut letters)?;
            let ranged = letters.as_str().starts_with('-') && !letters.as_str().starts_with("-]");
            let high = if ranged { letters.nth(1)? } else { low };
            held |= (low..=high).contains(&letter);
            rest = letters.as_str();
        }
        if let Some(after) = rest.strip_prefix(']') {
            return Some((held != negated, after));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn globs_match_as_in_the_shell() {
        for pattern in [
            ".e?v",
            ".*",
            "*",
            ".[a-f]nv",
            ".[!x]n*",
            ".[[:alpha:]]nv",
            r"\.env",
            "*n*v",
            ".[]e]nv",
            ".[[=e=]]nv",
            ".[[.e.]]nv",
        ] {
            assert!(matches_glob(pattern, ".env"), "{pattern}");
        }
        for pattern in ["", ".e?", ".[!e]nv", r".e\?v", ".[env", "*x*", ".env?"] {
            assert!(!matches_glob(pattern, ".env"), "{pattern}");
        }
    }
}
