//! Backslash escapes and base64.

use std::str::Chars;

use base64::Engine;

/// Stands for a decoded NUL, which would otherwise read as unknown text.
pub(crate) const NUL: char = '\u{3}';

/// Decodes backslash escapes, as `$'…'`, `printf` and `echo -e` do.
pub(crate) fn unescape(text: &str) -> String {
    let mut result = Vec::new();
    let mut letters = text.chars();
    while let Some(letter) = letters.next() {
        let rest = letters.as_str();
        let number = |skip: usize, most: usize, radix| {
            let digits = rest.get(skip..)?;
            let is_digit = |digit: &char| digit.is_digit(radix);
            let length = digits.chars().take(most).take_while(is_digit).count();
            let (digits, after) = digits.split_at_checked(length)?;
            let code =
                u32::from_str_radix(digits, radix).ok()? & if radix == 8 { 0xff } else { u32::MAX };
            let decoded = char::from_u32(code).filter(|_| code != 0);
            Some((decoded.unwrap_or(NUL), after))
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
            Some('a') => named('\u{7}'),
            Some('b') => named('\u{8}'),
            Some('e' | 'E') => named('\u{1b}'),
            Some('f') => named('\u{c}'),
            Some('v') => named('\u{b}'),
            Some('c') => rest
                .as_bytes()
                .get(1)
                .zip(rest.get(2..))
                .map(|(key, after)| match key & 0x1f {
                    0 => (NUL, after),
                    code => (char::from(code), after),
                }),
            Some(plain @ ('\\' | '\'' | '"' | '?')) => named(plain),
            _ => None,
        };
        let (decoded, after) = decoded.unwrap_or((letter, rest));
        // These two kinds give a byte, which may be a part of a character.
        let is_byte = letter == '\\' && matches!(rest.chars().next(), Some('x' | '0'..='7'));
        match u8::try_from(decoded) {
            Ok(byte) if is_byte => result.push(byte),
            _ => result.extend(decoded.encode_utf8(&mut [0; 4]).bytes()),
        }
        letters = after.chars();
    }
    String::from_utf8_lossy(&result).into_owned()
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

/// The next character, or the one that it escapes.
pub(crate) fn next_unescaped(letters: &mut Chars<'_>) -> Option<char> {
    match letters.next()? {
        '\\' => letters.next(),
        letter => Some(letter),
    }
}

pub(crate) fn decode_base64(text: &str) -> Option<Vec<u8>> {
    let compact = text.replace(char::is_whitespace, "");
    base64::engine::general_purpose::STANDARD_NO_PAD
        .decode(compact.trim_end_matches('='))
        .ok()
}
