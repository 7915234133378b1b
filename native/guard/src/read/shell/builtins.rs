//! The commands that change the shell itself.

use std::rc::Rc;

use countersign_paths::normalize;

use super::{
    Flow, Shell,
    simple::{KEEP_ASSIGNMENTS, is_name},
};
use crate::{
    catalog::{Arguments, rules},
    effect::{Access, Effect, Reason, Requires, Standing},
    read::reader::{Stream, World, union},
    syntax::{Assignment, Piece},
    text::{SOME, UNKNOWN, Word, among, is_secret_name, name_and_value, printed, texts, unescape},
};

/// These leave no invocation in the trace, and a rule may name them all the same.
const WITHOUT_PROGRAM: &str = "command builtin eval trap exit break continue return read mapfile readarray \
                               printf unset let shift set shopt";

/// Names a builtin that is followed only well enough for findings. A few plain forms are followed exactly.
fn rough_form(
    name: &str,
    rest: &[Word],
    declared: &[Assignment],
    world: &World,
) -> Option<&'static str> {
    let all =
        |is_plain: &dyn Fn(&str) -> bool| rest.iter().all(|it| it.is_fixed() && is_plain(&it.text));
    // In a declaration, braces make several assignments of one.
    let has_braces = |piece: &Piece| matches!(piece, Piece::Bare(text) if text.contains('{'));
    let is_scalar = declared.iter().all(|it| {
        it.index.is_none()
            && !it.is_array
            && !it.appends
            && !it.values.iter().flatten().any(has_braces)
    });
    let (is_exact, construct) = match name {
        "cd" => (
            rest.len() <= 1 && all(&|text| !text.starts_with(['-', '+']) && !text.is_empty()),
            "`cd` to a folder that is not known beforehand",
        ),
        "export" => (is_scalar && all(&is_name), "this form of `export`"),
        "local" => (
            is_scalar && all(&is_name) && !world.locals.is_empty(),
            "this form of `local`",
        ),
        "unset" => (
            all(&|text| is_name(text) && !world.functions.contains_key(text)),
            "this form of `unset`",
        ),
        "read" => (
            all(&|text| is_name(text) || text == "-r"),
            "this form of `read`",
        ),
        "set" => (all(&|_| true) && are_switches(rest), "this form of `set`"),
        "eval" => (
            all(&|_| true),
            "`eval` of text that is not known beforehand",
        ),
        "printf" => (printf_numbers(rest).is_some(), "this form of `printf`"),
        "declare" | "typeset" | "readonly" => (false, "a variable with attributes"),
        "pushd" | "popd" => (false, "the stack of folders"),
        "mapfile" | "readarray" => (false, "`mapfile`"),
        "command" | "builtin" => (
            rest.first().is_none_or(|first| {
                // In zsh, `command` passes over the builtins.
                let is_builtin = among(&first.text, KEEP_ASSIGNMENTS) || first.text == "read";
                !first.text.starts_with('-') && !is_builtin
                    || matches!(first.text.as_str(), "-v" | "-V")
            }),
            "this form of `command`",
        ),
        // Their error messages show a word that does not fit.
        "exit" | "return" | "break" | "continue" => {
            (!rest.iter().any(is_secret), "a secret as a number")
        }
        "test" | "[" => (
            !rest.iter().any(is_secret) || tests_text(rest),
            "this test of a secret",
        ),
        "trap" => (false, "`trap`"),
        "let" => (false, "`let`"),
        "shift" => (false, "`shift`"),
        "shopt" => (false, "`shopt`"),
        _ => return None,
    };
    (!is_exact).then_some(construct)
}

/// Whether the words of `set` only switch well-known options. `set pipefail` would set `$1`.
fn are_switches(words: &[Word]) -> bool {
    let mut words = texts(words);
    while let Some(word) = words.next() {
        let letters = word.strip_prefix(['-', '+']).unwrap_or_default();
        let are_known = !letters.is_empty() && letters.chars().all(|it| "euxo".contains(it));
        if !are_known || letters.ends_with('o') && words.next() != Some("pipefail") {
            return false;
        }
    }
    true
}

fn is_secret(word: &Word) -> bool {
    word.origin.secret.is_some()
}

/// Whether the words of `test` only ask if some text is empty, or the same as another.
fn tests_text(words: &[Word]) -> bool {
    let texts = Vec::from_iter(texts(words).filter(|text| *text != "]"));
    let texts = texts.strip_prefix(&["!"]).unwrap_or(&texts);
    matches!(texts, [_] | ["-n" | "-z", _] | [_, "=" | "==" | "!=", _])
        && !words.iter().any(|word| word.origin.optional)
}

/// The arguments that `printf` may take for numbers. `None` if its format cannot be told, or assigns.
fn printf_numbers(words: &[Word]) -> Option<Vec<&Word>> {
    let mut words = words.iter().skip_while(|word| word.text == "--");
    let format = words.next().filter(|it| it.is_fixed() && it.text != "-v")?;
    let letters = |format: &str| -> String {
        let letter = |rest: &str| {
            rest.chars()
                .find(|it| !"-+ #'.0123456789hjlLtz".contains(*it))
        };
        let format = format.replace("%%", "");
        format.split('%').skip(1).filter_map(letter).collect()
    };
    // An escape may stand for a `%`.
    let letters = Some(letters(&format.text))
        .filter(|it| *it == letters(&unescape(&format.text)) && !it.contains('n'))?;
    let is_numeric = |letter| !"sbqc".contains(letter);
    // A word that comes out empty moves those after it.
    let mut may_move = letters.contains(['*', '$']);
    let is_number = |(word, letter): &(&Word, char)| {
        let has_moved = may_move || word.origin.optional;
        may_move = has_moved || word.text.contains(SOME);
        is_numeric(*letter) || has_moved && letters.contains(is_numeric)
    };
    let numbers = words.zip(letters.chars().cycle()).filter(is_number);
    Some(numbers.map(|(word, _)| word).collect())
}

/// Whether the words of `test` may hold `-v NAME`, with a name that the command has read from somewhere.
fn may_test_variable(words: &[Word]) -> bool {
    let is_open = |word: &Word| !word.is_sure() && (word.origin.file || word.origin.guessed);
    words
        .iter()
        .any(|word| word.text == "-v" || is_open(word) && word.origin.optional)
        || words.windows(2).any(|pair| pair.iter().all(is_open))
        // zsh evaluates its operand.
        || words.windows(2).any(|pair| matches!(pair, [flag, number] if flag.text == "-t" && number.text.parse::<u8>().is_err()))
}

impl Shell<'_, '_> {
    pub(super) fn builtin(
        &mut self,
        words: &[Word],
        declared: &[Assignment],
        mut world: Rc<World>,
        input: &Stream,
    ) -> Flow {
        let name = texts(words).next().unwrap_or_default();
        let rest = words.get(1..).unwrap_or_default();
        let parsed = || Arguments::new(words);
        if let Some(construct) = rough_form(name, rest, declared, &world) {
            self.unmodelled(construct);
        }
        if among(name, WITHOUT_PROGRAM) {
            self.reader.add(Effect::Spelling(words.to_vec()));
        }
        // zsh evaluates these.
        let numbers = match name {
            "exit" | "return" | "break" | "continue" => rest.iter().collect(),
            "printf" => printf_numbers(rest).unwrap_or_default(),
            _ => Vec::new(),
        };
        for number in numbers {
            self.arithmetic(number, &world);
        }
        match name {
            "command" | "builtin" if rest.first().is_some_and(|first| !first.is_option()) => {
                let flow = self.deeper(|shell| shell.builtin(rest, declared, world, input));
                return flow.unwrap_or_default();
            }
            "cd" | "pushd" | "popd" => return self.change_folder(&parsed(), world),
            "eval" => return self.evaluate(&Word::joined(rest), vec![world], input),
            "trap" => {
                let trap = |code: &Word| (code.clone(), Rc::clone(&world), self.reader.span);
                self.traps.extend(parsed().operand_words().next().map(trap));
            }
            "exit" => {
                self.exited = union(std::mem::take(&mut self.exited), vec![world]);
                return Flow::ended();
            }
            "break" | "continue" | "return" => {
                let earlier = std::mem::take(&mut self.left_early);
                self.left_early = union(earlier, vec![Rc::clone(&world)]);
            }
            "export" | "declare" | "typeset" | "local" | "readonly" => {
                self.declare(&parsed(), declared, &mut world, input)
            }
            "read" | "mapfile" | "readarray" => self.read(&parsed(), &mut world, input),
            "printf" if rest.first().is_some_and(|first| first.text == "-v") => {
                let target = rest.get(1).cloned().unwrap_or_default();
                self.reader.check_subscript(&target);
                let value = printed(rest.get(2..).unwrap_or_default());
                self.assign(&target.text, vec![value], &mut world);
            }
            "unset" => {
                for name in parsed().operand_words() {
                    self.reader.check_subscript(name);
                    self.own(&mut world).functions.remove(&name.text);
                    self.assign(&name.text, Vec::new(), &mut world);
                }
            }
            "let" => {
                for word in rest {
                    self.arithmetic(word, &world);
                }
                self.apply_side_effects(&mut world);
            }
            "shift" => {
                let count = rest.first().and_then(|count| count.text.parse().ok());
                let all = self.reader.lookup("@", &world).into_iter();
                let left = all.skip(count.unwrap_or(1)).collect();
                self.own(&mut world).set("@", left);
            }
            "set" => self.set(rest, &mut world),
            "shopt" => {
                self.own(&mut world).globs_match_hidden |= parsed().find("dotglob").is_some()
            }
            _ => {
                if matches!(name, "test" | "[") {
                    if may_test_variable(rest) {
                        self.unmodelled("a test that may evaluate a subscript");
                    }
                    rest.iter()
                        .for_each(|word| self.reader.check_subscript(word));
                }
                let output = self.reader.run(words, &world, input);
                return Flow::either(vec![world], output);
            }
        }
        Flow::either(vec![world], Stream::default())
    }

    fn change_folder(&mut self, arguments: &Arguments<'_>, before: Rc<World>) -> Flow {
        let mut world = Rc::clone(&before);
        let here = Word::new(before.site.cwd.to_string_lossy());
        let mut stack = before.folder_stack.clone();
        let target = match (arguments.program.as_str(), arguments.operand_words().next()) {
            ("popd", _) | ("pushd", None) => stack.pop().unwrap_or_else(|| here.clone()),
            (_, None) => self.reader.value_of("HOME", &before),
            (_, Some(word)) if word.text == "-" => self.reader.value_of("OLDPWD", &before),
            (_, Some(word)) => word.clone(),
        };
        stack.extend((arguments.program == "pushd").then(|| here.clone()));
        // `cd` applies `..` to the text, unless it is told otherwise.
        let joined = before.site.join(&target.text);
        let searched =
            before.variables.contains_key("CDPATH") && !target.text.starts_with(['/', '.']);
        let cwd = match joined.to_string_lossy() {
            _ if searched || arguments.operands.len() > 1 && target.origin.listed => {
                UNKNOWN.to_string().into()
            }
            text if text.contains(UNKNOWN) || arguments.has("-P") => joined.clone(),
            _ => normalize(&joined),
        };
        let is_sure = target.is_sure() && !searched;
        let shown = match target.text.contains("..") {
            true => cwd.to_string_lossy().into_owned(),
            false => target.text,
        };
        let start = self.reader.start();
        if !is_sure {
            self.reader.opaque(Reason::UnknownPath);
        }
        let real = self.reader.access(&shown, Access::List, &before.site);
        self.reader.invoked(
            start,
            arguments.words,
            &[],
            Standing::Transparent,
            Requires::Nothing,
        );
        let changed = self.own(&mut world);
        changed.site.cwd = cwd;
        changed.variables.remove("PWD");
        changed.set("OLDPWD", vec![here]);
        changed.folder_stack = stack;
        let is_there = arguments.operands.len() <= 1
            && real.is_some_and(|real| self.reader.disk.is_surely_folder(&real));
        Flow {
            failed: Vec::from_iter((!is_there).then_some(before)),
            ..Flow::passed(vec![world])
        }
    }

    fn declare(
        &mut self,
        arguments: &Arguments<'_>,
        declared: &[Assignment],
        world: &mut Rc<World>,
        input: &Stream,
    ) {
        let program = arguments.program.as_str();
        if declared.is_empty()
            && arguments.operands.is_empty()
            && !arguments.has("-f|-F")
            && program != "local"
        {
            self.reader.hit(&rules::SECRETS_ENVIRONMENT, program);
        }
        // The values are all worked out before any is assigned.
        let mut pieces = declared.iter().flat_map(|it| &it.values).flatten();
        if declared.len() > 1 && !pieces.all(Piece::is_literal) {
            self.unmodelled("several computed values in one declaration");
        }
        for assignment in declared {
            self.assignment(assignment, world, input);
        }
        let mut names = Vec::from_iter(declared.iter().map(|it| it.name.clone()));
        let mut spelling = arguments.words.to_vec();
        for name in &names {
            let value = self.reader.value_of(name, world).text;
            spelling.push(Word::new(format!("{name}={value}")));
        }
        self.reader.add(Effect::Spelling(spelling));
        for word in arguments.operand_words() {
            self.reader.check_subscript(word);
            let (name, value) = name_and_value(&word.text);
            if arguments.has("-p") && is_secret_name(name) {
                self.reader.hit(&rules::SECRETS_VARIABLE, name);
            }
            let is_new = |listed: &Vec<String>| !listed.iter().any(|local| local == name);
            if let Some(value) = value {
                self.assign(name, vec![word.with(value)], world);
            } else if program == "local" && world.locals.last().is_some_and(is_new) {
                // A new local variable hides the outer one.
                self.assign(name, Vec::new(), world);
            }
            names.push(name.to_owned());
        }
        if arguments.has("-f") {
            self.own(world).exports_functions |= program == "export" || arguments.has("-x");
        }
        for name in &names {
            // A reference or a change of case makes the value something else than was written.
            if arguments.has("-n|-l|-u") {
                self.own(world).set(name, vec![Word::unknown()]);
            }
            if (program == "export" || arguments.has("-x")) && !arguments.has("-f") {
                let world = self.own(world);
                self.export(name, world);
            }
        }
        if matches!(program, "local" | "declare" | "typeset")
            && !arguments.has("-g")
            && let Some(listed) = self.own(world).locals.last_mut()
        {
            listed.extend(names);
        }
    }

    fn read(&mut self, arguments: &Arguments<'_>, world: &mut Rc<World>, input: &Stream) {
        for word in arguments.words {
            self.reader.check_subscript(word);
        }
        let text = if input.is_empty() || arguments.has("-u|-n|-N") {
            Word::unknown()
        } else {
            // Earlier commands may have taken any part of the input.
            input.read(&self.reader.disk).guessed()
        };
        let mut names = Vec::from_iter(texts(arguments.operand_words()));
        if arguments.program != "read" {
            for callback in arguments.values("-C") {
                self.evaluate(callback, vec![Rc::clone(world)], input);
            }
            let lines = text.lines();
            return self.assign(names.last().unwrap_or(&"MAPFILE"), lines, world);
        }
        let whole = arguments.has("-d") || text.text.contains(UNKNOWN);
        let mut rest = if whole {
            text.text.trim_end_matches('\n')
        } else {
            text.text.lines().next().unwrap_or_default()
        };
        let separators = Vec::from_iter(self.reader.value_of("IFS", world).text.chars());
        if let Some(array) = arguments.value("-a") {
            let fields = rest.split(&separators[..]).map(|field| text.with(field));
            return self.assign(&array.text, fields.collect(), world);
        }
        let last = names.pop().unwrap_or("REPLY");
        for name in names {
            let unknown = if rest.contains(UNKNOWN) { rest } else { "" };
            let halves = rest.trim_start().split_once(&separators[..]);
            let (field, after) = halves.unwrap_or((rest, unknown));
            self.assign(name, vec![text.with(field)], world);
            rest = after;
        }
        self.assign(last, vec![text.with(rest.trim())], world);
    }

    fn set(&mut self, words: &[Word], world: &mut Rc<World>) {
        if words.is_empty() {
            self.reader.hit(&rules::SECRETS_ENVIRONMENT, "set");
        }
        let mut rest = words;
        while let [flag, after @ ..] = rest
            && flag.text.starts_with(['-', '+'])
        {
            rest = after;
            if flag.text == "--" {
                return self.own(world).set("@", rest.to_vec());
            }
            let has_name = flag.text.ends_with('o') && texts(rest).next() != Some("");
            let named = has_name.then(|| rest.split_off_first()).flatten();
            let named = named.map_or("", |name| &name.text);
            self.reader.is_tracing |=
                flag.text.starts_with('-') && (flag.text.contains('x') || named == "xtrace");
            if flag.text.contains('e') || named == "errexit" {
                self.own(world).exits_on_error = flag.text.starts_with('-');
            }
        }
        if !rest.is_empty() {
            self.own(world).set("@", rest.to_vec());
        }
    }
}
