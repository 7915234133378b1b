//! Git: its global options, the files that a verb reads or discards, and where a push goes.

use std::path::{Path, PathBuf};

use countersign_paths::git;

use super::{
    Run, apply_rules, archive, check_words, git_loss, git_patch, git_pathspec, roles,
    xargs::is_odd_name,
};
use crate::{
    catalog::{
        Arguments, Doubt, Flag, Proof,
        pattern::{self, Reading},
        rules,
        vocabulary::{GitSetting, adds_no_code_to_git},
    },
    disk::{Disk, Work, Zone},
    effect::{Access, Effect, Reason, Requires, Standing},
    read::reader::{Reader, Stream, World},
    text::{Origin, SOME, UNKNOWN, Word, address, among, holds_any, name_and_value, texts},
};

const PLAIN_GLOBALS: &str =
    "--no-pager -P --no-optional-locks --literal-pathspecs --no-replace-objects --version";
const GLOBALS_WITH_VALUE: &str = "-C -c --git-dir --work-tree --namespace --config-env --attr-source --shallow-file --super-prefix";

/// These touch only the repository that they run in.
const LOCAL_VERBS: &str =
    "branch reset restore checkout switch clean stash reflog gc prune update-ref config remote";
/// With these, git still prints only a revision, the name of one, or a number.
const NAMING_OPTIONS: &str = "-#|-n|-q|--quiet|--abbrev|--abbrev-ref|--all|--always|--count|--exact-match|--first-parent|\
    --fork-point|--long|--match|--max-count|--max-parents|--merges|--no-merges|--reverse|--short|--show-current|--since|\
    --before|--until|--symbolic-full-name|--tags|--verify";
/// With these, `ls-files` still prints only names.
const LISTING_OPTIONS: &str =
    "-z|-o|--others|-i|--ignored|-c|--cached|-m|--modified|--exclude-standard";
const SETTING_OPTIONS: &str =
    "--unset*|--add|--replace-all|--edit|-e|--rename-section|--remove-section";
/// These print or store the content of the paths that they are given.
const READ_CONTENT: &str = "add stage diff show blame annotate cat-file hash-object archive difftool diff-files \
                            diff-index diff-tree format-patch commit";

pub(super) fn run(reader: &mut Reader<'_>, outer: &Run<'_>) -> (Stream, Standing, Requires) {
    let mut world = outer.world.clone();
    let (words, unusual) = without_globals(reader, outer, &mut world);
    let is_plain = unusual.is_empty();
    let run = Run {
        args: Arguments::new(&words),
        world: &world,
        input: outer.input,
    };
    if words.len() != outer.args.words.len() {
        reader.add(Effect::Spelling(words.clone()));
    }
    roles::options(reader, &run);
    // A repository that the command itself has made in the temp directory holds no work.
    let folder = run.locate(reader, ".");
    let is_scratch = is_plain
        && run.world.settings.is_empty()
        && (folder.iter()).any(|folder| reader.disk.is_scratch_repository(folder));
    if run.args.operand(0) == "push" || run.args.operand(0) == "commit" && !is_scratch {
        reader.add(Effect::Commit);
    }
    let output = if is_scratch && stays_in_repository(&run.args) {
        run.opaque()
    } else if let Some(paths) = brought_back(reader, &run).filter(|_| is_plain) {
        for path in paths {
            reader.access(&path.text, Access::Write, run.site());
        }
        run.opaque()
    } else {
        let discards = apply_rules(reader, &run);
        verb(reader, &run, discards)
    };

    if changes_repository(&run.args) && folder.is_some() {
        reader.access(".", Access::Touch, run.site());
    }
    // Another repository's configuration can name programs for git to run, even to show a log.
    let is_own = folder.is_some_and(|folder| is_own_repository(reader, &folder));
    let is_plain = is_plain && run.is_system_program() && run.world.settings.is_empty();
    if is_plain && is_own && words.len() != outer.args.words.len() {
        reader.add(Effect::SameAs(words.clone()));
    }
    let standing = match run.proof() {
        Ok(_) if !is_plain => Standing::Own(Doubt::GitOption),
        Ok(_) if !is_own && !run.args.operands.is_empty() => Standing::Own(Doubt::Repository),
        Ok(proof) => {
            check_words(reader, outer);
            Standing::Proved(proof)
        }
        Err(doubt) => Standing::Own(doubt),
    };
    let mut settings = unusual.iter().chain(&run.world.settings);
    let is_only_git = run.is_system_program() && settings.all(|it| adds_no_code_to_git(it));
    let requires = match run.requires() {
        Requires::Nothing if is_only_git && is_own => Requires::Repository,
        Requires::Nothing => Requires::Nothing,
        _ if is_only_git && (is_own || run.args.operand(0) == "clone") => Requires::Identity,
        _ => Requires::IdentityForCode,
    };
    (output, standing, requires)
}

/// A setting can give a repository another's files to work on.
fn stays_in_repository(args: &Arguments<'_>) -> bool {
    let may_lead_out = |word: &Word| {
        !word.is_exact() || holds_any(&word.text.to_ascii_lowercase(), "worktree include")
    };
    among(args.operand(0), LOCAL_VERBS)
        && !args.has("--global|--system|--file")
        && (args.operand(0) != "config"
            || !args.has("-f|-e|--edit") && !args.after_verb().any(may_lead_out))
}

fn changes_repository(args: &Arguments<'_>) -> bool {
    let verb = args.operand(0);
    let only_reads = match Proof::of(args) {
        Ok(_) => true,
        // These verbs change something or not by their options.
        Err(Doubt::Option(_)) => !matches!(verb, "branch" | "tag" | "symbolic-ref"),
        Err(_) => pattern::any(&args.entry.looks, args, Reading::Strict),
    };
    !only_reads && !verb.is_empty()
}

/// The command as `git VERB …`, and those of its global options and `-c` settings that may change what git runs.
fn without_globals(
    reader: &mut Reader<'_>,
    run: &Run<'_>,
    world: &mut World,
) -> (Vec<Word>, Vec<String>) {
    let (mut rest, mut unusual) = (run.args.from(1), Vec::new());
    let mut aliases = Vec::new();
    while let [option, after @ ..] = rest
        && option.text.starts_with('-')
        && !after.is_empty()
    {
        let (name, attached) = name_and_value(&option.text);
        rest = after;
        let value = match among(&option.text, GLOBALS_WITH_VALUE) {
            true => rest.split_off_first().map_or("", |word| &word.text),
            false => attached.unwrap_or_default(),
        };
        match name {
            "-C" | "--work-tree" | "--git-dir" => {
                reader.access(value, Access::List, &world.site);
                if name != "--git-dir" {
                    world.site.cwd = world.site.join(value);
                }
                if name != "-C" {
                    unusual.push(name.to_owned());
                }
            }
            "-c" => {
                let (key, setting) = value.split_once('=').unwrap_or((value, ""));
                aliases.extend(key.strip_prefix("alias.").map(|alias| (alias, setting)));
                if !GitSetting::Harmless.names(key) && value != "core.pager=cat" {
                    unusual.push(value.to_owned());
                }
                if GitSetting::Command.names(key) || setting.starts_with('!') {
                    reader.covered_script(&option.with(setting.trim_start_matches('!')), world);
                }
            }
            _ if among(name, PLAIN_GLOBALS) => {}
            _ => unusual.push(format!("{name}={value}")),
        }
    }
    // An alias may be quoted, lead to another or lose to a verb of git's own, so its expansion is a guess.
    let variables = (world.settings.iter()).filter(|it| it.starts_with("GIT_CONFIG"));
    let is_alias = |setting: &&String| setting.to_ascii_lowercase().contains("alias.");
    if let Some(setting) = unusual.iter().chain(variables).find(is_alias) {
        reader.hit(&rules::UNREADABLE_PROGRAM, setting);
    }
    let mut words = run.args.before(1).to_vec();
    if let [verb, after @ ..] = rest
        && let Some((_, text)) = aliases.iter().rfind(|(alias, _)| verb.text == *alias)
    {
        words.extend(text.split_whitespace().map(Word::new));
        rest = after;
    }
    words.extend_from_slice(rest);
    (words, unusual)
}

fn is_own_repository(reader: &Reader<'_>, folder: &Path) -> bool {
    let disk = &reader.disk;
    let exists = |path: &Path| disk.exists(path) || disk.is_unseen(path);
    let has_git = |folder: &Path| exists(&folder.join(git::DOT_GIT));
    let is_bare = |folder: &Path| git::may_be_bare(folder, exists);
    let is_top = |folder: &Path| {
        folder == disk.project.root || disk.project.worktrees().iter().any(|tree| tree == folder)
    };
    let nearest = folder
        .ancestors()
        .find(|folder| *folder == disk.project.root || has_git(folder) || is_bare(folder));
    nearest.is_some_and(|top| is_top(top) && (has_git(top) || !is_bare(top)))
}

fn verb(reader: &mut Reader<'_>, run: &Run<'_>, discards: bool) -> Stream {
    let args = &run.args;
    let name = args.operand(0);

    let shows_patch =
        matches!(name, "log" | "whatchanged" | "stash") && args.has("-p|-u|--patch|-L|-S|-G");
    if name == "diff" && compares_files(reader, run) {
        // Which of the words are the values of options cannot be told for sure.
        for word in args.from(2).iter().filter(|word| !word.is_option()) {
            reader.access(&word.text, Access::ReadTree, run.site());
        }
    }
    let only_names =
        args.has_exactly("--name-only|--name-status") && !args.has("-p|-u|--patch|-S|-G");
    let is_forced_add = matches!(name, "add" | "stage") && args.has("-f|--force");
    if is_forced_add {
        git_pathspec::forced_add(reader, run);
    }
    if among(name, READ_CONTENT) && !only_names || shows_patch {
        let is_magic = |word: &Word| matches!(word.text.get(..2), Some(":!" | ":(" | ":^"));
        for word in args.after_verb().filter(|word| !is_magic(word)) {
            let is_at_revision = git_pathspec::read_at_revision(reader, word, run.site());
            if is_forced_add {
                reader.access(&word.text, Access::ReadTree, run.site());
            } else if !is_at_revision {
                reader.access(&word.text, Access::Mention, run.site());
            }
        }
    }
    git_patch::note(reader, run);
    git_loss::note(reader, run);
    // Each verb that takes revisions also takes the options of a diff.
    let unlisted = args.flags("--output").filter(|flag| flag.role.is_none());
    for file in unlisted.filter_map(Flag::given) {
        reader.access(&file.text, Access::Write, run.site());
    }
    let ranges = args.values("-L").filter(|_| name == "log");
    for (_, path) in ranges.filter_map(|range| range.text.rsplit_once(':')) {
        reader.access(path, Access::Read, run.site());
    }
    match name {
        "reset" | "checkout" | "restore" | "switch" | "clean" | "checkout-index" | "read-tree" => {
            discard(reader, run, discards)
        }
        "rm" if !args.has_exactly("--cached|-n|--dry-run") => {
            for word in args.after_verb() {
                // Without `--force`, git itself refuses to remove what is not committed.
                let access = if args.has("-r") {
                    Access::DeleteTree
                } else if args.has("-f|--force") {
                    Access::Delete
                } else {
                    Access::Move
                };
                reader.access(&word.text, access, run.site());
            }
        }
        "add" | "stage" | "stash" => store(reader, run),
        "mv" => {
            for word in args.after_verb() {
                reader.access(&word.text, Access::Move, run.site());
            }
            if let Some(target) = args.operand_words().next_back() {
                reader.note_moved_to(&target.text, run.site());
            }
        }
        "push" | "send-pack" => {
            let remote = texts(args.value("--repo"))
                .next()
                .unwrap_or(args.operand(1));
            if remote.contains([':', UNKNOWN]) && address::classify_word(remote).is_some()
                || remote.contains("://")
                || remote.starts_with(UNKNOWN)
            {
                reader.hit(&rules::UPLOAD_PUSH, remote);
            }
        }
        "clone" | "init" => {
            let named = texts(args.after_verb()).nth(usize::from(name == "clone"));
            let path = named.unwrap_or(".");
            if let Some(real) = reader.access(path, Access::Touch, run.site())
                && (name == "init" || path != ".")
                && !args.has("--separate-git-dir")
            {
                reader.disk.note_repository(real);
            }
        }
        "worktree" | "bundle" if matches!(args.operand(1), "add" | "create") => {
            reader.access(args.operand(2), Access::Touch, run.site());
        }
        "submodule" | "bisect" if matches!(args.operand(1), "foreach" | "run") => {
            reader.covered_script(&Word::joined(args.from(args.index_of(2))), run.world);
        }
        "config" => configure(reader, run),
        "apply" | "am" => archive::patched_files(reader, run, run.input),
        "grep" => git_pathspec::grep(reader, run),
        _ => {}
    }
    if among(name, "clone fetch pull push ls-remote submodule") {
        for url in texts(args.after_verb()).filter(|word| word.contains("://")) {
            reader.visit(url);
        }
    }
    output(reader, run)
}

/// Given a path outside a repository, `git diff` compares the files themselves.
fn compares_files(reader: &Reader<'_>, run: &Run<'_>) -> bool {
    let disk = &reader.disk;
    let is_outside = |word: &Word| {
        disk.locate(&word.text, run.site())
            .is_some_and(|real| disk.zone(&real) != Zone::Project || disk.top_of(&real).is_none())
    };
    run.args.has("--no-index") || run.args.after_verb().any(is_outside)
}

/// Git matches such a word against its files. No reference has one of these in its name.
fn is_pathspec(word: &Word) -> bool {
    word.text.contains(['*', '?', '[', ':', '\\'])
}

/// The paths of `restore PATH…` or of `VERB … -- PATH…`, if each can only be the one that it spells.
fn plain_paths<'a>(args: &Arguments<'a>) -> Option<&'a [Word]> {
    let paths = match args.find("--") {
        Some(end) => args.from(end + 1),
        None => (args.word(1) == "restore").then(|| args.from(2))?,
    };
    let is_plain = |word: &Word| word.is_exact() && !word.is_option() && !is_pathspec(word);
    (!paths.is_empty() && paths.iter().all(is_plain)).then_some(paths)
}

/// The files of a `restore` or `checkout --` from the index, if all are gone. Nothing is then lost.
fn brought_back<'a>(reader: &Reader<'_>, run: &Run<'a>) -> Option<&'a [Word]> {
    let is_from_index = among(run.args.word(1), "checkout restore")
        && run.args.find("--").is_none_or(|end| end == 2);
    let paths = plain_paths(&run.args).filter(|_| is_from_index)?;
    let disk = &reader.disk;
    // Git would replace a file or a link that stands where it needs a folder.
    let is_gone = |word: &Word| {
        let path = run.site().join(&word.text);
        let nearest = path.ancestors().find(|it| disk.exists(it));
        run.locate(reader, &word.text).as_ref() == Some(&path)
            && nearest.is_some_and(|it| it != path && disk.has_folder(it))
    };
    let is_sure = disk.is_untouched() && run.world.settings.is_empty();
    (is_sure && paths.iter().all(is_gone)).then_some(paths)
}

/// Lists what a verb that discards would lose. `git checkout NAME` discards if NAME is a path.
fn discard(reader: &mut Reader<'_>, run: &Run<'_>, mut discards: bool) {
    let (args, disk) = (&run.args, &reader.disk);
    let located = texts(args.after_verb()).filter_map(|word| run.locate(reader, word));
    let mut paths = Vec::from_iter(located.filter(|real| disk.facts.kind(real).is_some()));
    let here = run.locate(reader, ".");
    // Such a word is as likely a branch, so it counts only where there is something to lose.
    let may_be_path = |word: &Word| {
        let is_new = |real: PathBuf| disk.is_made(&real) || disk.is_unseen(&real);
        !word.is_sure() || word.origin.listed || run.locate(reader, &word.text).is_some_and(is_new)
    };
    let has_work = |here: &PathBuf| {
        let top = disk.top_of(here).unwrap_or(here);
        !disk.work_below(top, Work::CHANGED).is_empty()
    };
    let names_paths = args.operand(0) == "checkout"
        && (args.find("--").is_some()
            || !paths.is_empty()
            || args.has("-p|--patch|--pathspec-from-file")
            || args.after_verb().any(is_pathspec)
            || args.after_verb().any(may_be_path) && here.as_ref().is_none_or(has_work));
    // Taking one side settles a conflict. In any other file it discards the changes.
    let mut changed = paths
        .iter()
        .flat_map(|path| disk.work_below(path, Work::CHANGED));
    let settles =
        args.has_exactly("--ours|--theirs") && changed.all(|file| disk.is_in_conflict(&file));
    if names_paths && !settles && !args.has_exactly("-b|-B|--orphan|--detach") {
        reader.hit(&rules::GIT_DISCARD, &args.line());
        discards = true;
    }
    let cleans = args.operand(0) == "clean";
    let is_at_risk = |here: &PathBuf| discards && reader.disk.zone(here) == Zone::Project;
    let Some(here) = here.filter(is_at_risk) else {
        return;
    };
    let is_pattern = |word: &Word| is_pathspec(word) || word.text.contains([UNKNOWN, SOME]);
    // Elsewhere a word that names nothing on the disk may be a revision.
    let is_limited =
        among(args.operand(0), "checkout restore clean") && plain_paths(args).is_some();
    if paths.is_empty() && !is_limited
        || args.operand_words().any(is_pattern)
        || Word::may_be_none(args.after_verb())
    {
        let top = reader.disk.top_of(&here);
        paths.push(top.filter(|_| !cleans).unwrap_or(&here).to_owned());
    }
    let work = Work {
        changed: !cleans,
        untracked: cleans && !args.has("-X"),
        ignored: cleans && args.has("-x|-X"),
    };
    for path in paths {
        reader.add(Effect::Discard { path, work });
    }
}

/// A secret file that gets into git can be printed from there, under any name.
fn store(reader: &mut Reader<'_>, run: &Run<'_>) {
    let (args, root) = (&run.args, &reader.disk.project.root);
    let is_stash = args.operand(0) == "stash";
    if is_stash && args.has("-a|--all") {
        reader.read_tree(root, false, &|_| false);
    }
    if is_stash || args.has_exactly("-u|--update|-n|--dry-run") {
        return;
    }
    let named = texts(args.after_verb()).filter_map(|word| run.locate(reader, word));
    let mut folders = Vec::from_iter(named.filter(|real| reader.disk.has_folder(real)));
    folders.extend((args.has("-A|--all") && args.operands.len() == 1).then(|| root.clone()));
    for folder in folders {
        reader.read_untracked(&folder);
    }
}

fn configure(reader: &mut Reader<'_>, run: &Run<'_>) {
    let args = &run.args;
    let verb = Some(args.operand(1)).filter(|verb| !verb.contains('.') && !verb.is_empty());
    let key = args.operand(1 + usize::from(verb.is_some()));
    let writes = match verb {
        _ if args.has(SETTING_OPTIONS) => true,
        _ if args.has_exactly("--get*|-l|--list") => false,
        Some(verb) => !matches!(verb, "get" | "list"),
        None => args.operands.len() > 2,
    };
    if writes && (!GitSetting::Harmless.names(key) || args.has("--global|--system|-f|--file")) {
        reader.hit(&rules::CONFIG_GIT, key);
    }
    if writes {
        reader.opaque(Reason::Construct("a change of git's settings"));
    }
}

fn output(reader: &Reader<'_>, run: &Run<'_>) -> Stream {
    let args = &run.args;
    let name = args.operand(0);
    if name == "rev-parse"
        && args.has("--show-toplevel|--git-dir|--absolute-git-dir|--git-common-dir")
    {
        let here = run.locate(reader, ".").unwrap_or_default();
        return match (reader.disk.top_of(&here), args.has("--show-toplevel")) {
            (None, _) => run.opaque(),
            (Some(top), true) if args.words.len() == 3 => Stream::line(top.display()),
            (Some(top), true) => Stream::line(top.display()).guessed(),
            (Some(top), false) => {
                Stream::line(format!("{}/{}", top.display(), git::DOT_GIT)).guessed()
            }
        };
    }
    let is_name = matches!(name, "merge-base" | "describe" | "symbolic-ref")
        || name == "branch" && args.has("--show-current");
    // Other options print a commit's message, a path or their own value, any of which may look like an option.
    let is_plain = args.has_only(NAMING_OPTIONS)
        && !texts(args.words).any(|word| word.contains(char::is_whitespace));
    if is_plain && (is_name || matches!(name, "rev-parse" | "rev-list")) {
        // `rev-parse` prints a word that is no revision as it is.
        let is_revision = |word: &Word| word.text.starts_with("HEAD") || word.text.starts_with('@');
        if name == "rev-parse"
            && !args.has_exactly("--verify")
            && !args.after_verb().all(is_revision)
        {
            return Stream::unknown(Origin::default());
        }
        return Stream::line(SOME);
    }
    if name == "ls-files" && args.has_only(LISTING_OPTIONS) {
        return listed_files(reader, run);
    }
    if matches!(name, "diff" | "diff-tree" | "show" | "log") && args.has("--name-only")
        || name == "grep" && args.has("-l|--name-only")
        || name == "status" && args.has("-s|--short|--porcelain") && !args.has("--ignored")
    {
        return Stream::names(|_| vec![SOME.into()]).guessed();
    }
    let shows_files = among(name, "diff show archive bundle cat-file format-patch grep");
    Stream::unknown(Origin::of_file(shows_files || args.has("-p")))
}

/// What `ls-files` prints. One name stands for all the ordinary ones.
fn listed_files(reader: &Reader<'_>, run: &Run<'_>) -> Stream {
    let options = run.args.flags(LISTING_OPTIONS).map(|it| it.name.clone());
    let mut query = Vec::from_iter(options.chain(["--".to_owned()]));
    query.extend(Word::paths_or_here(run.args.after_verb()));
    let folder = run.locate(reader, ".");
    let names = move |disk: &Disk<'_>| {
        let folder = folder.as_ref()?;
        let query = Vec::from_iter(query.iter().map(String::as_str));
        let mut names = disk.git_list(folder, "ls-files -z", &query)?;
        names.retain(|name| {
            let path = folder.join(name);
            is_odd_name(name) || disk.is_guarded(&path) || disk.has_link(&path)
        });
        names.push(SOME.into());
        Some(names)
    };
    Stream::names(move |disk| names(disk).unwrap_or_else(|| vec![UNKNOWN.into()]))
}
