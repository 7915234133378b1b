//! A program that the catalog does not know as a wrapper may be one. What its words would do as a
//! command counts for findings, and so does what its verbs say. It is approved as a whole either way.

use super::{Run, network};
use crate::{
    catalog::{
        Arguments, knows,
        pattern::{self, Reading},
        program_name, rules,
    },
    effect::Frame,
    read::reader::Reader,
    text::{Word, address::Reach, among},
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
const RUNNING_NAMES: [&str; 7] = ["run", "exec", "wrap", "retry", "with", "shell", "ssh"];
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
        !among(first, NAMING_VERBS)
            && text
                .chars()
                .all(|letter| letter.is_ascii_alphanumeric() || ":-".contains(letter))
    };
    let operands = args
        .operands
        .iter()
        .filter(|operand| !operand.doubtful && !operand.follows_dashes);
    let verbs = operands
        .map(|operand| operand.word.text.as_str())
        .take(3)
        .take_while(is_verb);
    let parts = verbs.flat_map(|verb| verb.split([':', '-']).take(4));
    let words: Vec<Word> = [ANY_PROGRAM]
        .into_iter()
        .chain(parts)
        .map(Word::new)
        .collect();
    if words.len() == 1 {
        return;
    }
    let plain = Arguments::new(&words);
    for (row, rule) in rules::for_program(ANY_PROGRAM) {
        if pattern::matches(row, &plain, Reading::Wary) {
            reader.hit(rule, &Word::joined(args.words).text);
        }
    }
}

/// HTTP clients name their method alike.
fn by_method(reader: &mut Reader<'_>, run: &Run<'_>) {
    let args = &run.args;
    let mut urls = args.operand_words().map(|word| word.text.as_str());
    let is_named = args.operand(0) == "DELETE"
        || args.has_exactly("-X=delete|-m=delete|--method=delete|--request=delete");
    if is_named && let Some(url) = urls.find(|text| text.contains('/')) {
        reader.http_delete(url, network::reach(url) == Some(Reach::Loopback));
    }
}

fn commands(reader: &mut Reader<'_>, run: &Run<'_>) {
    let args = &run.args;
    let (mut is_naming, is_stranger) = (false, !knows(run.name()));
    // The verbs of a program that has offers are its own: `npm run reboot` starts a script.
    let may_wrap = args.entry.offer.is_empty();
    let takes_text = is_stranger && RUNNING_NAMES.iter().any(|part| run.name().contains(part));
    let mut is_running = false;
    for (position, operand) in args.operands.iter().enumerate() {
        let text = operand.word.text.as_str();
        let before = args
            .before(operand.index)
            .last()
            .map_or("", |word| &word.text);
        let follows_option = args.options.iter().any(|flag| {
            flag.next
                .is_some_and(|next| std::ptr::eq(next, operand.word))
                && flag.is(COMMAND_OPTIONS, false)
        });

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
        let has_option = || {
            args.from(operand.index)
                .iter()
                .any(|word| word.text.starts_with('-'))
        };
        let is_verb = among(&name, VERB_LIKE) && !(among(&name, TOLD_BY_OPTIONS) && has_option());
        let starts = follows_verb || follows_option && may_wrap || is_free && !is_verb;
        if knows(&name) && text.contains(char::is_whitespace) {
            if follows_verb
                || follows_option && may_wrap
                || (takes_text || is_running) && !is_naming
            {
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
    for code in args
        .options
        .iter()
        .filter(|flag| flag.role.is_none() && flag.is(COMMAND_OPTIONS, false))
        .filter_map(|flag| flag.value.as_ref())
    {
        if may_wrap && code.text.split_whitespace().next().is_some_and(knows) {
            reader.within(Frame::Guessed, |reader| {
                reader.covered_script(code, run.world)
            });
        }
    }
}
