//! Shells and interpreters: where their code comes from.

use super::{Run, apply_rules, network, roles, runner};
use crate::{
    catalog::{Arguments, Role, rules},
    effect::Access,
    read::reader::{Language, Reader, Stream},
    text::{Origin, UNKNOWN, Word, decode_base64},
};

/// Where `sh` is dash, these mean something else than in Bash, and may start a command or write a file.
const BASH_ONLY: [&str; 8] = ["$'", "$[", "&>", "[[", "((", "function", "select", "coproc"];

/// `at` and `batch`.
pub(super) fn at(reader: &mut Reader<'_>, run: &Run<'_>) -> Stream {
    let code = run.input.read(&reader.disk);
    reader.script(&code, run.world.child(&[]), &Stream::default())
}

pub(super) fn osascript(reader: &mut Reader<'_>, run: &Run<'_>) -> Stream {
    let lines = run.args.values("-e");
    for rest in lines.flat_map(|line| line.text.split("do shell script \"").skip(1)) {
        let code = rest.split('"').next().unwrap_or(rest);
        reader.covered_script(&Word::new(code), run.world);
    }
    run.opaque()
}

/// An interpreter that takes code after the options `inline`.
pub(super) fn run(
    reader: &mut Reader<'_>,
    run: &Run<'_>,
    language: Language,
    inline: &str,
) -> Stream {
    if let Some(module) = run
        .args
        .from(1)
        .first()
        .and_then(|word| word.text.strip_prefix("-m"))
        .filter(|module| !module.is_empty() && run.name() == "python")
    {
        return reader.run(
            &[&[Word::new(module)], run.args.from(2)].concat(),
            run.world,
            run.input,
        );
    }
    let verbs = usize::from(
        matches!(run.name(), "deno" | "bun") && matches!(run.args.operand(0), "run" | "eval"),
    );
    let module = run
        .args
        .words
        .iter()
        .position(|word| word.text == "-m" && run.name() == "python")
        .map(|at| at + 1);
    let first = run
        .args
        .operands
        .get(verbs)
        .map_or(run.args.words.len(), |operand| operand.index);
    let start = module.map_or(first, |module| module.min(first));
    let own = Arguments::new(run.args.before(start));
    let rest = run.args.from(start);
    let mut code: Vec<&Word> = own.values(inline).collect();
    code.extend(rest.first().filter(|_| run.args.operand(0) == "eval"));
    if !code.is_empty() {
        for file in run.args.operand_words().skip(2 * verbs) {
            let role = if own.has("-i") && language == Language::Ruby {
                Role::Edit
            } else {
                Role::Mention
            };
            roles::apply(reader, role, file, run.world, run.input);
        }
        let mut text = Word::joined(code.iter().copied());
        text.text = code
            .iter()
            .map(|word| word.text.as_str())
            .collect::<Vec<_>>()
            .join("\n");
        if language == Language::JavaScript && own.has("-p|--print|-pe") {
            text.text = format!("console.log({})", text.text);
        }
        interpret(reader, run, language, &text);
    } else if module == Some(start) {
        reader.run(rest, run.world, run.input);
    } else if !own.has("--version|-V|-v|--help|-h") {
        if let Some(content) = source(reader, run, rest.first()) {
            interpret(reader, run, language, &content.read(&reader.disk));
        }
        // Scripts such as `manage.py` have rules of their own.
        let script = Run {
            args: Arguments::new(rest),
            ..*run
        };
        apply_rules(reader, &script);
        roles::mentions(reader, &script);
        if run.args.entry.runs_packages {
            runner::guess(reader, run);
        }
    }
    run.opaque()
}

fn interpret(reader: &mut Reader<'_>, run: &Run<'_>, language: Language, text: &Word) {
    // A shell variable within code is nearly always a value there; only code that is wholly unknown asks.
    if text.origin.download || !text.text.contains(char::is_alphanumeric) {
        reader.check_code(text);
    }
    if let Some(name) = &text.origin.secret {
        reader.hit(&rules::SECRETS_VARIABLE, name);
    }
    reader.code(language, &text.text, run.world, run.input);
}

/// The code of a script, or of the input if there is none. `None` for a file on disk: we do not look into scripts.
fn source(reader: &mut Reader<'_>, run: &Run<'_>, script: Option<&Word>) -> Option<Stream> {
    let Some(script) = script else {
        return Some(run.input.clone());
    };
    if script.text.starts_with("http://") || script.text.starts_with("https://") {
        reader.connect(network::reach(&script.text).as_ref(), &script.text, false);
        return Some(network::downloaded());
    }
    roles::apply(reader, Role::Read, script, run.world, run.input);
    if script.text.ends_with(UNKNOWN) {
        reader.check_code(&script.with(UNKNOWN));
    }
    // A copy of a file is no more to be seen into than the file.
    let is_copy = |content: &Stream| {
        content.origin
            == Origin {
                file: true,
                ..Origin::default()
            }
            && !script.text.starts_with("/dev/")
    };
    reader
        .written(script, run.site(), run.input)
        .filter(|content| script.text == "-" || !is_copy(content))
}

/// A shell's own options, and the words from its script or `-c` text on.
fn split<'a>(run: &Run<'a>) -> (Arguments<'a>, &'a [Word]) {
    let first = run
        .args
        .operands
        .iter()
        .find(|operand| !operand.word.text.starts_with('+'));
    let start = first.map_or(run.args.words.len(), |operand| operand.index);
    (Arguments::new(run.args.before(start)), run.args.from(start))
}

/// Whether all that a shell does is in the text after its `-c`.
pub(super) fn only_starts_a_script(run: &Run<'_>) -> bool {
    let (own, rest) = split(run);
    let needs_bash = |code: &Word| {
        let text = code.text.replace("\\\n", "").replace("$((", "");
        BASH_ONLY.iter().any(|sign| text.contains(sign))
    };
    let is_plain = own
        .options
        .iter()
        .all(|flag| flag.cluster || flag.is("-c|-e|-u|-x|-o=pipefail", false));
    matches!(run.name(), "sh" | "bash" | "dash")
        && own.words.iter().all(|word| !word.text.starts_with('+'))
        && own.has("-c")
        && (run.name() == "bash" || !rest.first().is_some_and(needs_bash))
        && is_plain
        && run.is_system_program()
        && run.world.settings.is_empty()
}

pub(super) fn posix(reader: &mut Reader<'_>, run: &Run<'_>) -> Stream {
    let (own, rest) = split(run);
    let (code, arguments) = match rest.split_first() {
        _ if own.has_exactly("-n|--version") && !own.has("-c") => return run.opaque(),
        Some((code, arguments)) if own.has("-c|--command") => (code.clone(), arguments.to_vec()),
        _ if own.has("-s") => (
            run.input.read(&reader.disk),
            [&[Word::new("sh")], rest].concat(),
        ),
        _ => {
            roles::mentions(
                reader,
                &Run {
                    args: Arguments::new(rest),
                    ..*run
                },
            );
            match source(reader, run, rest.first()) {
                Some(content) => (content.read(&reader.disk), rest.to_vec()),
                None => return run.opaque(),
            }
        }
    };
    reader.is_tracing |= own.has("-x|-o=xtrace");
    let reads_code = !own.has("-c") && (rest.is_empty() || own.has("-s"));
    let world = if matches!(run.name(), "source" | ".") {
        let mut world = run.world.clone();
        world.set("@", arguments.into_iter().skip(1).collect());
        world
    } else {
        run.world.child(&arguments)
    };
    reader.script(
        &code,
        world,
        &if reads_code {
            Stream::default()
        } else {
            run.input.clone()
        },
    )
}

/// Runs a file that the command itself has written.
pub(super) fn executable(reader: &mut Reader<'_>, run: &Run<'_>, content: &Stream) {
    let code = content.read(&reader.disk);
    let first_line = code
        .text
        .lines()
        .next()
        .filter(|line| line.starts_with("#!"))
        .unwrap_or("sh");
    if code.origin.download
        || first_line.contains("sh") && code.text.contains(char::is_alphanumeric)
    {
        reader.script(&code, run.world.child(run.args.words), run.input);
    } else if code.is_known() {
        reader.code(
            Language::guess(&code.text),
            &code.text,
            run.world,
            &Stream::default(),
        );
    }
}

/// `pwsh`, `powershell` and `cmd`.
pub(super) fn windows(reader: &mut Reader<'_>, run: &Run<'_>) -> Stream {
    let words = run.args.from(1);
    let after = |name: &str, shortest: usize| {
        let is_it = |word: &Word| {
            let given = word
                .text
                .strip_prefix(['-', '/'])
                .unwrap_or_default()
                .trim_start_matches('/')
                .to_ascii_lowercase();
            given.len() >= shortest && name.starts_with(&given)
        };
        words.get(words.iter().position(is_it)? + 1..)
    };
    let code = if let Some([encoded, ..]) = after("encodedcommand", 1).or(after("ec", 2)) {
        let units = |bytes: Vec<u8>| {
            bytes
                .as_chunks::<2>()
                .0
                .iter()
                .map(|pair| u16::from_le_bytes(*pair))
                .collect::<Vec<_>>()
        };
        decode_base64(&encoded.text).map_or_else(Word::unknown, |bytes| {
            encoded.with(String::from_utf16_lossy(&units(bytes)))
        })
    } else if let Some([script, ..]) = after("file", 1) {
        reader.access(&script.text, Access::Read, run.site());
        reader
            .written(script, run.site(), run.input)
            .unwrap_or_default()
            .read(&reader.disk)
    } else {
        let given = after("command", 1)
            .or(after("k", 1))
            .map(Word::joined)
            .unwrap_or_else(|| Word::joined(run.args.operand_words()));
        if given.text == "-" || given.text.is_empty() {
            run.input.read(&reader.disk)
        } else {
            given
        }
    };
    if reader.check_code(&code) {
        let site = run.site().clone();
        match run.name() {
            "cmd" => reader.languages.cmd(reader, &code.text, site),
            _ => reader.languages.powershell(reader, &code.text, site, false),
        }
    }
    run.opaque()
}
