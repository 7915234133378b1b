//! The words and marks of PowerShell, and of `cmd`.

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Token {
    /// The pieces of one word, and whether it starts with a quote.
    Word(Vec<Piece>, bool),
    /// `( … )`, `$( … )`, `@( … )` or `{ … }`, with the text inside.
    Group(String),
    Pipe,
    /// `&` before a command.
    Call,
    End,
    /// `>`, or `>>` if true.
    Redirect(bool),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Piece {
    Text(String),
    /// In lower case, such as `env:userprofile`.
    Variable(String),
    Code(String),
}

/// Each token with its range in the text. `None` if a quote or bracket is left open.
pub(super) fn tokens(text: &str, is_cmd: bool) -> Option<Vec<(Token, usize, usize)>> {
    let (mut tokens, mut rest) = (Vec::<(Token, usize, usize)>::new(), text);
    while let Some(letter) = rest.chars().next() {
        let start = text.len() - rest.len();
        let after = rest.get(letter.len_utf8()..)?;
        let redirection = rest.trim_start_matches(['1', '2', '*']).strip_prefix('>');
        let (token, left) = match letter {
            ' ' | '\t' | '\r' | ',' => (None, after),
            '`' if after.starts_with(['\n', '\r']) => (None, after.trim_start()),
            '#' if !is_cmd => (None, after.trim_start_matches(|letter| letter != '\n')),
            '<' if after.starts_with('#') => (None, after.split_once("#>")?.1),
            '|' | '&' if after.starts_with(letter) => (Some(Token::End), after.get(1..)?),
            '|' => (Some(Token::Pipe), after.trim_start()),
            '&' if !is_cmd
                && matches!(tokens.last(), None | Some((Token::End | Token::Pipe, ..))) =>
            {
                (Some(Token::Call), after)
            }
            ';' | '\n' | '&' => (Some(Token::End), after),
            ')' | '}' => return None,
            _ if redirection.is_some() => match redirection? {
                merged if merged.starts_with('&') => (None, merged.get(2..)?),
                target => (
                    Some(Token::Redirect(target.starts_with('>'))),
                    target.trim_start_matches('>'),
                ),
            },
            _ if rest.trim_start_matches(['$', '@']).starts_with('(')
                || rest.trim_start_matches('@').starts_with('{') =>
            {
                let (inner, left) = group(rest.trim_start_matches(['$', '@']))?;
                (Some(Token::Group(inner.to_owned())), left)
            }
            _ => {
                let (pieces, left) = word(rest, is_cmd)?;
                let is_quoted = rest.starts_with(['"', '\'', '@']);
                (Some(Token::Word(pieces, is_quoted)), left)
            }
        };
        rest = left;
        tokens.extend(token.map(|token| (token, start, text.len() - rest.len())));
    }
    Some(tokens)
}

/// The inside of the brackets that `text` starts with, and what follows them.
fn group(text: &str) -> Option<(&str, &str)> {
    let (mut depth, mut quote, mut escaped) = (0_usize, None, false);
    for (at, letter) in text.char_indices() {
        match (letter, quote) {
            _ if std::mem::take(&mut escaped) => {}
            ('`', None | Some('"')) => escaped = true,
            ('"' | '\'', None) => quote = Some(letter),
            (_, Some(open)) => quote = Some(open).filter(|open| *open != letter),
            ('(' | '{', _) => depth += 1,
            (')' | '}', _) if depth <= 1 => return Some((text.get(1..at)?, text.get(at + 1..)?)),
            (')' | '}', _) => depth -= 1,
            _ => {}
        }
    }
    None
}

fn word(text: &str, is_cmd: bool) -> Option<(Vec<Piece>, &str)> {
    if let Some(body) = text.strip_prefix("@'") {
        let (body, rest) = body.split_once("\n'@")?;
        return Some((vec![Piece::Text(body.to_owned())], rest));
    }
    let (mut rest, mut quote) = match text.strip_prefix("@\"") {
        Some(body) => (body, Some('@')),
        None => (text, None),
    };
    let mut pieces = Vec::new();
    while let Some(letter) = rest.chars().next() {
        let mut after = rest.get(letter.len_utf8()..)?;
        let mut plain = None;
        match (letter, quote) {
            ('\n', Some('@')) if after.starts_with("\"@") => {
                return Some((pieces, after.get(2..)?));
            }
            (_, None) if " \t\r\n;|&,(){}>".contains(letter) => break,
            // `$name=value` is three words.
            ('=', None) if matches!(pieces.as_slice(), [Piece::Variable(_)]) => break,
            ('=', None) if pieces.is_empty() => {
                return Some((vec![Piece::Text("=".into())], after));
            }
            ('"', None) => quote = Some(letter),
            ('\'', None) if !is_cmd => quote = Some(letter),
            ('"' | '\'', Some(open)) if open == letter => quote = None,
            (_, Some('\'')) => plain = Some(letter),
            ('`', _) | ('^', None) if is_cmd == (letter == '^') => {
                plain = after.chars().next();
                after = after.get(plain.map_or(0, char::len_utf8)..)?;
            }
            ('%', _)
                if let Some((name, left)) =
                    after.split_once('%').filter(|(name, _)| is_name(name)) =>
            {
                pieces.push(Piece::Variable(format!("env:{}", name.to_lowercase())));
                after = left;
            }
            ('$', _) if after.starts_with(['(', '{']) => {
                let (inner, left) = group(after)?;
                pieces.push(if after.starts_with('(') {
                    Piece::Code(inner.into())
                } else {
                    Piece::Variable(inner.to_lowercase())
                });
                after = left;
            }
            ('$', _)
                if after.starts_with(|first: char| first.is_alphabetic() || first == '_')
                    && !is_cmd =>
            {
                let end = after.find(|it: char| !it.is_alphanumeric() && !"_:".contains(it));
                let name;
                (name, after) = after.split_at(end.unwrap_or(after.len()));
                pieces.push(Piece::Variable(name.to_lowercase()));
            }
            _ => plain = Some(letter),
        }
        match (plain, pieces.last_mut()) {
            (Some(letter), Some(Piece::Text(text))) => text.push(letter),
            (Some(letter), _) => pieces.push(Piece::Text(letter.into())),
            (None, _) => {}
        }
        rest = after;
    }
    quote.is_none().then_some((pieces, rest))
}

fn is_name(text: &str) -> bool {
    text.len() > 2 && text.chars().all(crate::text::is_in_name)
}
