//! What `echo` and `printf` print.

use crate::text::{MAX_BYTES, SOME, UNKNOWN, Word, texts, unescape};

pub(crate) fn echo(words: &[Word]) -> Word {
    let is_option = |word: &&Word| {
        word.text
            .strip_prefix('-')
            .is_some_and(|rest| !rest.is_empty() && rest.chars().all(|c| "neE".contains(c)))
    };
    let options: String = texts(words.iter().take_while(is_option)).collect();
    let mut line = Word::joined(words.iter().skip_while(is_option));
    if options.contains('e') {
        line.text = unescape_data(&line.text);
    }
    line.text.extend((!options.contains('n')).then_some('\n'));
    line
}

/// In data, unlike in a format, an octal escape is `\0` and up to three more digits.
fn unescape_data(text: &str) -> String {
    unescape(&text.replace(r"\01", r"\1").replace(r"\00", r"\0"))
}

/// What `printf` makes of a format and its arguments.
pub(crate) fn printed(words: &[Word]) -> Word {
    let Some((format, mut rest)) = words.split_first() else {
        return Word::default();
    };
    let (format, mut text) = (unescape(&format.text), String::new());
    loop {
        let left = rest.len();
        let mut letters = format.chars();
        while let Some(letter) = letters.next() {
            if letter != '%' {
                text.push(letter);
                continue;
            }
            let modified = letters.as_str().starts_with(['.', '*']);
            let conversion = letters.find(|letter| letter.is_ascii_alphabetic() || *letter == '%');
            let argument = (conversion != Some('%')).then(|| rest.split_off_first());
            let argument = argument.flatten().map_or("", |word| &word.text);
            match conversion {
                Some('%') => text.push('%'),
                Some('s' | 'q') if !modified => text.push_str(argument),
                Some('b') => text.push_str(&unescape_data(argument)),
                Some('d' | 'i' | 'u' | 'f' | 'x') => text.push(SOME),
                _ => text.push(UNKNOWN),
            }
        }
        if rest.is_empty() || rest.len() == left || text.len() > MAX_BYTES {
            return Word::joined(words).with(text);
        }
    }
}
