//! Backslash escapes and base64.

use base64::Engine;

/// Stands for a decoded NUL, which would otherwise read as unknown text.
pub(crate) const NUL: char = '\u{3}';

/// Decodes backslash escapes, as `$'…'`, `printf` and `echo -e` do.
pub(crate) fn unescape(text: &str) -> String {
    let mut result = String::new();
    let mut letters = text.chars();
    while let Some(letter) = letters.next() {
        let rest = letters.as_str();
        let number = |skip: usize, most: usize, radix| {
            let digits = rest.get(skip..)?;
            let length = digits
                .chars()
                .take(most)
                .take_while(|digit| digit.is_digit(radix))
                .count();
            let (digits, after) = digits.split_at_checked(length)?;
            let code =
                u32::from_str_radix(digits, radix).ok()? & if radix == 8 { 0xff } else { u32::MAX };
            Some((
                char::from_u32(code).map_or(NUL, |decoded| if code == 0 { NUL } else { decoded }),
                after,
            ))
        };
        let named = |decoded| Some((decoded, rest.get(1..)?));
        let decoded = match rest.chars().next().filter(|_| letter == '\\') {
            Some('x') => number(1, 2, 16),
            Some('u') => number(1, 4, 16),
            Some('U') => number(1, 8, 16),
            Some('0'..='7') => number(0, 3, 8),
            Some('n') => named('\n'),
            Some('t') => named('\t'),
            Some('r') => named('\r'),
            Some('a' | 'b' | 'e' | 'E' | 'f' | 'v') => named('\u{1b}'),
            Some(plain @ ('\\' | '\'' | '"' | '?')) => named(plain),
            _ => None,
        };
        let (decoded, after) = decoded.unwrap_or((letter, rest));
        result.push(decoded);
        letters = after.chars();
    }
    result
}

/// Each character that no backslash escapes, with its offset.
pub(crate) fn unescaped(text: &str) -> impl Iterator<Item = (usize, char)> {
    let mut letters = text.char_indices();
    std::iter::from_fn(move || {
        letters
            .next()
            .inspect(|(_, letter)| _ = (*letter == '\\').then(|| letters.next()))
    })
}

pub(crate) fn decode_base64(text: &str) -> Option<Vec<u8>> {
    let compact: String = text
        .chars()
        .filter(|letter| !letter.is_whitespace())
        .collect();
    base64::engine::general_purpose::STANDARD_NO_PAD
        .decode(compact.trim_end_matches('='))
        .ok()
}
