//! A program that the catalog does not know as a wrapper may be one. What its words would do as a
//! command counts for findings, and so does what its verbs say. It is approved as a whole either way.

use super::Run;
use crate::{
    catalog::{Arguments, Operand, knows, program_name, rules},
    effect::Frame,
    read::reader::Reader,
    text::{
        Word,
        address::{self, Reach},
        among, holds_any, texts,
    },
};

/// After one of these, the next word is likely a command.
const RUNNING_VERBS: &str =
    "exec execute run x do with proxy shell ssh console develop call spawn launch watch retry --";
/// After one of these, it names a package or a topic.
const NAMING_VERBS: &str = "install i add remove uninstall update upgrade search info show view list help man explain get new create init \
    enable disable use which why test g generate make revision";
const COMMAND_OPTIONS: &str = "-c|-C|-x|--command|--cmd|--exec|--run|--shell";
/// Programs that share their name with a verb of many others.
const VERB_LIKE: &str = "install cp mv ln ls cat link unlink patch set env export test kill mount umount format net service route pass \
    find at host mail source script time watch init shutdown reboot halt alias sort diff stat tree read eval command date file sync \
    truncate split join top serve deploy rename hostname passwd just task next turbo .";
/// Those of them that are the program when an option follows.
const TOLD_BY_OPTIONS: &str = "kill find truncate shutdown";
/// A program with one of these in its name may take a command as one word.
const RUNNING_NAMES: &str = "run exec wrap retry with shell ssh";
/// The name under which the rules list verbs that mean the same in any program.
const ANY_PROGRAM: &str = "<any>";
/// So far into the words a command may start.
const MAX_OWN_WORDS: usize = 12;

pub(super) fn guess(reader: &mut Reader<'_>, run: &Run<'_>) {
    by_verbs(reader, run);
    by_method(reader, run);
    commands(reader, run);
}

/// `db reset`, `db:reset` and `reset-db` say the same, whichever tool they are for.
fn by_verbs(reader: &mut Reader<'_>, run: &Run<'_>) {
    let args = &run.args;
    if args.entry.offer.contains(&"...") || args.has_exactly("-n|-h|--dry-run|--help") {
        return;
    }
    let is_verb = |text: &&str| {
        let first = text.split(':').next().unwrap_or_default();
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || ":-".contains(letter);
        !among(first, NAMING_VERBS) && text.chars().all(is_plain)
    };
    let is_sure = |operand: &&Operand<'_>| !operand.doubtful && !operand.follows_dashes;
    let operands = args.operands.iter().filter(is_sure).map(|it| it.word);
    let verbs = texts(operands).take(3).take_while(is_verb);
    let parts = verbs.flat_map(|verb| verb.split([':', '-']).take(4));
    let words = Vec::from_iter([ANY_PROGRAM].into_iter().chain(parts).map(Word::new));
    if words.len() > 1 {
        for rule in rules::for_command(&Arguments::new(&words)) {
            reader.hit(rule, &args.line());
        }
    }
}

/// HTTP clients name their method alike.
fn by_method(reader: &mut Reader<'_>, run: &Run<'_>) {
    let args = &run.args;
    let mut urls = texts(args.operand_words());
    let is_named = args.operand(0) == "DELETE"
        || args.has_exactly("-X=delete|-m=delete|--method=delete|--request=delete");
    if is_named && let Some(url) = urls.find(|text| text.contains('/')) {
        reader.http_delete(url, address::classify_word(url) == Some(Reach::Loopback));
    }
}

fn commands(reader: &mut Reader<'_>, run: &Run<'_>) {
    let args = &run.args;
    let (mut is_naming, is_stranger) = (false, !knows(run.name()));
    // The verbs of a program that has offers are its own: `npm run reboot` starts a script.
    let may_wrap = args.entry.offer.is_empty();
    let takes_text = is_stranger && holds_any(run.name(), RUNNING_NAMES);
    let mut is_running = false;
    for (position, operand) in args.operands.iter().enumerate() {
        let text = operand.word.text.as_str();
        let before = args.word(operand.index - 1);
        let follows_option = may_wrap && args.follows(operand.word, COMMAND_OPTIONS);
        let follows_verb =
            before == "--" || before == "exec" || may_wrap && among(before, RUNNING_VERBS);
        let name = program_name(text.split_whitespace().next().unwrap_or_default());
        let has_arguments = operand.index + 1 < args.words.len();
        let is_package = args.entry.runs_packages
            && (position == 0
                || before == "run"
                || args.operand(0) == "workspace" && position == 2)
            && name != "rm"
            && name != "publish";
        let is_free =
            (is_stranger || is_running) && !is_naming && position < MAX_OWN_WORDS || is_package;
        let has_option = || args.from(operand.index).iter().any(Word::is_option);
        let is_verb = among(&name, VERB_LIKE) && !(among(&name, TOLD_BY_OPTIONS) && has_option());
        let starts = follows_verb || follows_option || is_free && !is_verb;
        if knows(&name) && text.contains(char::is_whitespace) {
            if follows_verb || follows_option || (takes_text || is_running) && !is_naming {
                reader.within(Frame::Guessed, |reader| {
                    reader.covered_script(operand.word, run.world)
                });
            }
        } else if knows(&name) && starts && (has_arguments || follows_verb && before != "--") {
            reader.within(Frame::Guessed, |reader| {
                reader.run(args.from(operand.index), run.world, run.input)
            });
            if !among(text, RUNNING_VERBS) {
                return;
            }
        }
        is_naming |= among(text, NAMING_VERBS);
        is_running |= among(text, "exec exec-env") && !is_naming;
    }
    let unlisted = args.flags(COMMAND_OPTIONS).filter(|it| it.role.is_none());
    for code in unlisted.flat_map(|flag| &flag.value) {
        if may_wrap && code.text.split_whitespace().next().is_some_and(knows) {
            reader.within(Frame::Guessed, |reader| {
                reader.covered_script(code, run.world)
            });
        }
    }
}
