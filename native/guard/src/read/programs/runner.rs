//! A program that the catalog does not know as a wrapper may be one. What its words would do as a
//! command counts for findings. It is approved as a whole either way.

use super::Run;
use crate::{
    catalog::{knows, program_name},
    effect::Frame,
    read::reader::Reader,
    text::among,
};

/// After one of these, the next word is likely a command.
const RUNNING_VERBS: &str =
    "exec execute run x do with proxy shell ssh console develop call spawn launch watch retry --";
/// After one of these, it names a package or a topic.
const NAMING_VERBS: &str = "install i add remove uninstall update upgrade search info show view list help man explain get new create init \
    enable disable use which why test";
const COMMAND_OPTIONS: &str = "-c|-C|-x|--command|--cmd|--exec|--run|--shell";
/// Programs that share their name with a verb of many others.
const VERB_LIKE: &str = "install cp mv ln ls cat link unlink patch set env export test kill mount umount format net service route pass \
    find at host mail source script time watch init shutdown reboot halt alias sort diff stat tree read eval command date file sync \
    truncate split join top serve deploy rename hostname passwd just task next turbo";
/// So far into the words a command may start.
const MAX_OWN_WORDS: usize = 12;

pub(super) fn guess(reader: &mut Reader<'_>, run: &Run<'_>) {
    let args = &run.args;
    let (mut is_naming, is_stranger) = (false, !knows(run.name()));
    // The verbs of a program that has offers are its own: `npm run reboot` starts a script.
    let may_wrap = args.entry.offer.is_empty();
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

        let follows_verb = before == "--" || may_wrap && among(before, RUNNING_VERBS);
        let name = program_name(text.split_whitespace().next().unwrap_or_default());
        let has_arguments = operand.index + 1 < args.words.len();
        let is_package = args.entry.runs_packages
            && (position == 0
                || before == "run"
                || args.operand(0) == "workspace" && position == 2)
            && name != "rm"
            && name != "publish";
        let is_free = is_stranger && !is_naming && position < MAX_OWN_WORDS || is_package;
        let starts =
            follows_verb || follows_option && may_wrap || is_free && !among(&name, VERB_LIKE);
        if knows(&name) && text.contains(char::is_whitespace) {
            if follows_verb || follows_option && may_wrap {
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
