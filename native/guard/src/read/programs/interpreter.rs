//! Shells and interpreters: where their code comes from.

use super::{Run, apply_rules, roles, runner};
use crate::{
    catalog::{Arguments, Role},
    effect::Access,
    read::reader::{Language, Reader, Stream},
    text::{Origin, UNKNOWN, Word, decode_base64, holds_any, texts},
};

/// Where `sh` is dash, these mean something else than in Bash, and may start a command or write a file.
const BASH_ONLY: &str = "$' $[ &> [[ (( function select coproc";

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
    let (args, is_python) = (&run.args, run.name() == "python");
    if let Some(module) = args.word(1).strip_prefix("-m")
        && is_python
        && !module.is_empty()
    {
        let words = [&[Word::new(module)], args.from(2)].concat();
        return reader.run(&words, run.world, run.input);
    }
    let has_verb = matches!(
        (run.name(), args.operand(0)),
        ("deno" | "bun", "run" | "eval")
    );
    let verbs = usize::from(has_verb);
    let module = args.find("-m").filter(|_| is_python).map(|at| at + 1);
    let start = args.index_of(verbs).min(module.unwrap_or(usize::MAX));
    let (own, rest) = args.split_at(start);
    let mut code: Vec<&Word> = own.values(inline).collect();
    code.extend(rest.first().filter(|_| run.args.operand(0) == "eval"));
    if !code.is_empty() {
        let edits = own.has("-i") && language == Language::Ruby;
        for file in args.operand_words().skip(2 * verbs) {
            run.uses(reader, if edits { Role::Edit } else { Role::Mention }, file);
        }
        let mut text = Word::joined(code.iter().copied());
        text.text = Vec::from_iter(texts(code)).join("\n");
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
        let script = run.with(Arguments::new(rest));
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
    reader.reveal(&text.origin);
    reader.code(language, &text.text, run.world, run.input);
}

/// The code of a script, or of the input if there is none. `None` for a file on disk: we do not look into scripts.
fn source(reader: &mut Reader<'_>, run: &Run<'_>, script: Option<&Word>) -> Option<Stream> {
    let Some(script) = script else {
        return Some(run.input.clone());
    };
    if script.text.starts_with("http://") || script.text.starts_with("https://") {
        reader.visit(&script.text);
        return Some(Stream::downloaded());
    }
    run.uses(reader, Role::Read, script);
    if script.text.ends_with(UNKNOWN) {
        reader.check_code(&script.with(UNKNOWN));
    }
    // A copy of a file is no more to be seen into than the file.
    let is_copy = |content: &Stream| {
        content.origin == Origin::of_file(true) && !script.text.starts_with("/dev/")
    };
    reader
        .written(script, run.site(), run.input)
        .filter(|content| script.text == "-" || !is_copy(content))
}

/// A shell's own options, and the words from its script or `-c` text on.
fn split<'a>(run: &Run<'a>) -> (Arguments<'a>, &'a [Word]) {
    let mut operands = texts(run.args.operand_words());
    let first = operands.position(|word| !word.starts_with('+'));
    (run.args).split_at(first.map_or(usize::MAX, |at| run.args.index_of(at)))
}

/// Whether all that a shell does is in the text after its `-c`.
pub(super) fn only_starts_a_script(run: &Run<'_>) -> bool {
    let (own, rest) = split(run);
    let needs_bash = |code: &Word| {
        let text = code.text.replace("\\\n", "").replace("$((", "");
        holds_any(&text, BASH_ONLY)
    };
    matches!(run.name(), "sh" | "bash" | "dash")
        && own.words.iter().all(|word| !word.text.starts_with('+'))
        && own.has("-c")
        && (run.name() == "bash" || !rest.first().is_some_and(needs_bash))
        && own.has_only("-c|-e|-u|-x|-o=pipefail")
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
            roles::mentions(reader, &run.with(Arguments::new(rest)));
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
    let none = Stream::default();
    reader.script(&code, world, if reads_code { &none } else { run.input })
}

/// Runs a file that the command itself has written.
pub(super) fn executable(reader: &mut Reader<'_>, run: &Run<'_>, content: &Stream) {
    let code = content.read(&reader.disk);
    let shebang = code.text.lines().next().filter(|it| it.starts_with("#!"));
    let first_line = shebang.unwrap_or("sh");
    if code.origin.download
        || first_line.contains("sh") && code.text.contains(char::is_alphanumeric)
    {
        reader.script(&code, run.world.child(run.args.words), run.input);
    } else if code.is_known() {
        let language = Language::guess(&code.text);
        reader.code(language, &code.text, run.world, &Stream::default());
    }
}

/// `pwsh`, `powershell` and `cmd`.
pub(super) fn windows(reader: &mut Reader<'_>, run: &Run<'_>) -> Stream {
    let words = run.args.from(1);
    let after = |name: &str, shortest: usize| {
        let is_it = |word: &Word| {
            let given = word.text.strip_prefix(['-', '/']).unwrap_or_default();
            let given = given.trim_start_matches('/').to_ascii_lowercase();
            given.len() >= shortest && name.starts_with(&given)
        };
        words.get(words.iter().position(is_it)? + 1..)
    };
    let code = if let Some([encoded, ..]) = after("encodedcommand", 1).or(after("ec", 2)) {
        decode_base64(&encoded.text).map_or_else(Word::unknown, |bytes| {
            let (pairs, _) = bytes.as_chunks();
            let units = Vec::from_iter(pairs.iter().copied().map(u16::from_le_bytes));
            encoded.with(String::from_utf16_lossy(&units))
        })
    } else if let Some([script, ..]) = after("file", 1) {
        reader.access(&script.text, Access::Read, run.site());
        let written = reader.written(script, run.site(), run.input);
        written.unwrap_or_default().read(&reader.disk)
    } else {
        let given = after("command", 1).or(after("k", 1));
        let given = given.map_or_else(|| Word::joined(run.args.operand_words()), Word::joined);
        if given.text == "-" || given.text.is_empty() {
            run.input.read(&reader.disk)
        } else {
            given
        }
    };
    if reader.check_code(&code) {
        let site = run.site().clone();
        match run.name() {
            "cmd" => (reader.languages.cmd)(reader, &code.text, site),
            _ => (reader.languages.powershell)(reader, &code.text, site, false),
        }
    }
    run.opaque()
}
