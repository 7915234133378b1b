//! Filters whose scripts can reach beyond their input: `sed`, `awk` and `jq`.

use std::str::Chars;

use super::{Run, roles};
use crate::{
    catalog::{Role, rules},
    effect::{Access, Reason},
    read::reader::{Reader, Stream},
    text::{Origin, SOME, UNKNOWN, Word, is_secret_name, unescape},
};

/// The script, from `options` or else the first operand, and the operands that are files.
fn script_and_files<'a>(run: &Run<'a>, options: &str) -> (String, Vec<&'a Word>) {
    // BSD's `sed -i ''` takes its suffix as a word of its own.
    let mut operands = run
        .args
        .operand_words()
        .filter(|word| !word.text.is_empty() || !run.args.has("-i|-I"));
    let mut scripts: Vec<&str> = run
        .args
        .values(options)
        .map(|word| word.text.as_str())
        .collect();
    if scripts.is_empty() && !run.args.has("-f|--file") {
        scripts.extend(operands.next().map(|word| word.text.as_str()));
    }
    (scripts.join("\n"), operands.collect())
}

fn filtered(reader: &mut Reader<'_>, run: &Run<'_>, files: &[&Word], in_place: bool) -> Stream {
    for file in files {
        roles::apply(
            reader,
            if in_place { Role::Edit } else { Role::Read },
            file,
            run.world,
            run.input,
        );
    }
    let mut origin = Origin {
        file: !files.is_empty(),
        ..Origin::default()
    };
    origin.add(&run.opaque().origin);
    files
        .iter()
        .filter_map(|file| reader.written(file, run.site(), run.input))
        .for_each(|content| origin.add(&content.origin));
    Stream::unknown(origin)
}

pub(super) fn sed(reader: &mut Reader<'_>, run: &Run<'_>) -> Stream {
    let (script, files) = script_and_files(run, "-e|--expression");
    let mut letters = script.chars();
    while let Some(letter) = letters.next() {
        let mut line = || {
            letters
                .by_ref()
                .take_while(|letter| *letter != '\n')
                .collect::<String>()
                .trim()
                .to_owned()
        };
        match letter {
            'w' | 'W' => drop(reader.access(&line(), Access::Write, run.site())),
            'r' | 'R' => drop(reader.access(&line(), Access::Read, run.site())),
            'e' => {
                let command = Some(line())
                    .filter(|command| !command.is_empty() && !command.starts_with([';', '}']));
                roles::apply(
                    reader,
                    Role::Script,
                    &command.map_or_else(Word::unknown, Word::new),
                    run.world,
                    run.input,
                );
            }
            'a' | 'i' | 'c' | '#' => while line().ends_with('\\') && letter != '#' {},
            ':' | 'b' | 't' | 'T' => {
                letters = letters
                    .as_str()
                    .trim_start_matches([' ', '\t'])
                    .trim_start_matches(|letter: char| !letter.is_whitespace() && letter != ';')
                    .chars()
            }
            '/' => skip_to(&mut letters, '/', true),
            '\\' => letters
                .next()
                .into_iter()
                .for_each(|end| skip_to(&mut letters, end, true)),
            's' | 'y' => {
                let Some(end) = letters.next() else { break };
                skip_to(&mut letters, end, letter == 's');
                skip_to(&mut letters, end, false);
                letters = letters
                    .as_str()
                    .trim_start_matches(|flag: char| {
                        flag.is_ascii_digit() || "gpiImM".contains(flag)
                    })
                    .chars();
            }
            _ => {}
        }
    }
    filtered(reader, run, &files, run.args.has("-i|-I|--in-place"))
}

/// Goes past the next `end` that is not escaped, nor within brackets of a regular expression.
fn skip_to(letters: &mut Chars<'_>, end: char, is_regex: bool) {
    while let Some(letter) = letters.next().filter(|letter| *letter != end) {
        let rest = letters.as_str();
        if letter == '\\' {
            letters.next();
        } else if letter == '[' && is_regex {
            let inside = rest.strip_prefix('^').unwrap_or(rest);
            *letters = after_brackets(inside.strip_prefix(']').unwrap_or(inside))
                .unwrap_or(rest)
                .chars();
        }
    }
}

/// What follows the `]` that closes a bracket expression. That of a `[:class:]` within it does not.
fn after_brackets(mut inside: &str) -> Option<&str> {
    loop {
        let (before, after) = inside.split_once(']')?;
        let ends_class = |mark: char| {
            before
                .strip_suffix(mark)
                .is_some_and(|start| start.contains(&format!("[{mark}")))
        };
        if ![':', '.', '='].into_iter().any(ends_class) {
            return Some(after);
        }
        inside = after;
    }
}

pub(super) fn awk(reader: &mut Reader<'_>, run: &Run<'_>) -> Stream {
    let (script, mut files) = script_and_files(run, "-e|--source");
    let (code, strings) = awk_code(&script);
    // In `code` each string is `"`, so the number of those before a place says which one stands there.
    let string_at = |at: usize| {
        let (before, after) = code.split_at_checked(at)?;
        let is_whole = !after
            .get(1..)?
            .starts_with(|next: char| !";})|>\n".contains(next));
        let text = strings
            .get(before.matches('"').count())
            .filter(|_| after.starts_with('"'))?;
        Some(if is_whole {
            text.clone()
        } else {
            format!("{text}{UNKNOWN}")
        })
    };
    let (mut prints, mut depth) = (false, 0_usize);
    for (at, letter) in code.char_indices().take(1 << 16) {
        let (before, rest) = code.split_at(at);
        let target =
            |skip: usize| Word::new(string_at(at + skip).unwrap_or_else(|| UNKNOWN.into()));
        match letter {
            'p' if rest.starts_with("print") => (prints, depth) = (true, 0),
            ';' | '}' | '{' => prints = false,
            '\n' if !before.ends_with([',', '&', '|', '\\']) => prints = false,
            '(' if before.ends_with("system") => {
                roles::apply(reader, Role::Script, &target(1), run.world, run.input);
            }
            '(' => depth += 1,
            ')' => depth = depth.saturating_sub(1),
            '|' if !before.ends_with('|') && !rest.starts_with("||") => {
                let source = before
                    .len()
                    .checked_sub(1)
                    .and_then(string_at)
                    .filter(|_| rest.starts_with("|getline"));
                roles::apply(
                    reader,
                    Role::Script,
                    &source.map_or_else(|| target(1), Word::new),
                    run.world,
                    run.input,
                );
            }
            '>' if prints && depth == 0 && !before.ends_with('>') => {
                let file = string_at(at + 1 + usize::from(rest.starts_with(">>")));
                reader.access(
                    &file.unwrap_or_else(|| format!("./{UNKNOWN}")),
                    Access::Edit,
                    run.site(),
                );
            }
            '<' if before
                .rsplit([';', '(', '{'])
                .next()
                .is_some_and(|statement| statement.contains("getline")) =>
            {
                reader.access(&target(1).text, Access::Read, run.site());
            }
            'E' if rest.starts_with("ENVIRON") => match string_at(at + "ENVIRON[".len()) {
                Some(name) if !is_secret_name(name.trim_end_matches(UNKNOWN)) => {}
                _ => reader.hit(&rules::SECRETS_ENVIRONMENT, "ENVIRON"),
            },
            _ => {}
        }
    }
    // A `/` taken for a division may start a regular expression, and a quote in that would hide the code after it.
    let may_hide = code.contains('/')
        && ["system", "getline", "|", ">"]
            .iter()
            .any(|sign| script.matches(sign).count() > code.matches(sign).count());
    if may_hide || code.contains('@') || code.contains("ARGV") || code.len() > 1 << 16 {
        reader.opaque(Reason::Filter);
    }
    files.retain(|file| !file.text.contains('=') || file.text.starts_with(['.', '/']));
    let picks_field = code
        .strip_prefix("{print$")
        .and_then(|rest| rest.strip_suffix('}'))
        .is_some_and(|field| matches!(field, "1" | "2" | "NF"));
    if picks_field && files.is_empty() && run.input.is_names() {
        return field_of_names(run.input);
    }
    filtered(reader, run, &files, run.args.has("-i=inplace"))
}

/// One field of each line of a listing. Of a line that stands for some file, that is still some file.
pub(super) fn field_of_names(names: &Stream) -> Stream {
    let names = names.clone();
    let field = |line: &str| if line.ends_with(SOME) { SOME } else { UNKNOWN }.to_string();
    Stream::names(move |disk| names.read(disk).text.lines().map(field).collect())
}

/// The program without spaces, comments and regular expressions, and with each string as `"`; and its strings.
fn awk_code(script: &str) -> (String, Vec<String>) {
    let (mut code, mut strings) = (String::new(), Vec::new());
    let mut letters = script.chars();
    while let Some(letter) = letters.next() {
        match letter {
            '"' => {
                let rest = letters.as_str();
                skip_to(&mut letters, '"', false);
                let text = rest
                    .get(..rest.len() - letters.as_str().len())
                    .unwrap_or_default();
                strings.push(unescape(text.strip_suffix('"').unwrap_or(text)));
                code.push('"');
            }
            '/' if code.is_empty()
                || code.ends_with(['(', ',', '~', '!', '{', '}', ';', '&', '|', '\n', '=']) =>
            {
                skip_to(&mut letters, '/', true);
                code.push('0');
            }
            '#' => {
                letters = letters
                    .as_str()
                    .trim_start_matches(|letter| letter != '\n')
                    .chars()
            }
            '\\' if letters.as_str().starts_with('\n') => drop(letters.next()),
            ' ' | '\t' => {}
            _ => code.push(letter),
        }
    }
    (code, strings)
}

/// `env` and `$ENV` give the whole environment, and `import` reads a file that no operand names.
pub(super) fn jq(reader: &mut Reader<'_>, run: &Run<'_>) {
    let is_argument = |index| {
        run.args
            .before(index)
            .iter()
            .rev()
            .take(2)
            .any(|word| matches!(word.text.as_str(), "--arg" | "--argjson"))
    };
    let Some(script) = run
        .args
        .operands
        .iter()
        .find(|operand| !is_argument(operand.index))
    else {
        return;
    };
    // A string holds code after a `\(`.
    let parts = script
        .word
        .text
        .split('"')
        .enumerate()
        .map(|(index, part)| match index % 2 {
            0 => part,
            _ => part.split_once(r"\(").map_or("", |(_, code)| code),
        });
    let has_escaped_quote = script.word.text.contains("\\\"");
    let code = if has_escaped_quote {
        script.word.text.clone()
    } else {
        parts.collect::<Vec<_>>().join(" ")
    };
    for name in code
        .replace("env:", ":")
        .split(|letter: char| !letter.is_alphanumeric() && !"._$".contains(letter))
    {
        let (root, variable) = name.split_once('.').unwrap_or((name, ""));
        if matches!(root, "env" | "$ENV") && (variable.is_empty() || is_secret_name(variable)) {
            reader.hit(&rules::SECRETS_ENVIRONMENT, name);
        }
        if matches!(name, "import" | "include") {
            reader.opaque(Reason::Filter);
        }
    }
}
