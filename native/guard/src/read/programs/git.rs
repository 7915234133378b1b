//! Git: its global options, the files that a verb reads or discards, and where a push goes.

use std::path::Path;

use countersign_paths::git;

use super::{
    Run, apply_rules, archive, check_words, git_loss, git_patch, git_pathspec, network, roles,
    xargs::is_odd_name,
};
use crate::{
    catalog::{
        Arguments, Doubt, Flag, Proof,
        pattern::{self, Reading},
        rules,
        vocabulary::{GitSetting, adds_no_code_to_git},
    },
    disk::{Work, Zone},
    effect::{Access, Effect, Reason, Requires, Standing},
    facts::Kind,
    read::reader::{Reader, Stream, World},
    text::{Origin, SOME, UNKNOWN, Word, among},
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
    let folder = reader.disk.locate(".", run.site());
    let is_scratch = is_plain
        && run.world.settings.is_empty()
        && among(run.args.operand(0), LOCAL_VERBS)
        && !run.args.has("--global|--system|--file")
        && (run.args.operand(0) != "config" || !run.args.has("-f"))
        && folder
            .as_ref()
            .is_some_and(|folder| reader.disk.is_scratch_repository(folder));
    let output = if is_scratch {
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

fn changes_repository(args: &Arguments<'_>) -> bool {
    let verb = args.operand(0);
    let only_reads = match Proof::of(args) {
        Ok(_) => true,
        // These verbs change something or not by their options.
        Err(Doubt::Option(_)) => !matches!(verb, "branch" | "tag" | "symbolic-ref"),
        Err(_) => pattern::any(args.entry.looks, args, Reading::Strict),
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
        let (name, mut value) = option.text.split_once('=').unwrap_or((&option.text, ""));
        rest = after;
        if among(&option.text, GLOBALS_WITH_VALUE) {
            value = after.first().map_or("", |word| &word.text);
            rest = after.get(1..).unwrap_or_default();
        }
        match name {
            "-C" | "--work-tree" | "--git-dir" => {
                reader.access(value, Access::List, &world.site);
                world.site.cwd = if name == "--git-dir" {
                    world.site.cwd.clone()
                } else {
                    world.site.join(value)
                };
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
    let alias = aliases
        .iter()
        .rfind(|(alias, _)| rest.first().is_some_and(|verb| verb.text == *alias));
    let expanded: Vec<Word> = alias
        .iter()
        .flat_map(|(_, text)| text.split_whitespace().map(Word::new))
        .collect();
    (
        [
            run.args.before(1),
            &expanded,
            rest.get(usize::from(alias.is_some())..).unwrap_or_default(),
        ]
        .concat(),
        unusual,
    )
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
    let operands = || args.operand_words().skip(1);
    let shows_patch =
        matches!(name, "log" | "whatchanged" | "stash") && args.has("-p|-u|--patch|-L|-S|-G");
    if name == "diff" && compares_files(reader, run) {
        // Which of the words are the values of options cannot be told for sure.
        for word in args
            .from(2)
            .iter()
            .filter(|word| !word.text.starts_with('-'))
        {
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
        for word in operands().filter(|word| {
            !word.text.starts_with(":!")
                && !word.text.starts_with(":(")
                && !word.text.starts_with(":^")
        }) {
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
    let is_unlisted = |flag: &&Flag<'_>| flag.role.is_none() && flag.name == "--output";
    for flag in args.options.iter().filter(is_unlisted) {
        if let Some(file) = flag.value.as_ref().or(flag.next) {
            reader.access(&file.text, Access::Write, run.site());
        }
    }
    for (_, path) in args
        .values("-L")
        .filter_map(|range| range.text.rsplit_once(':'))
        .filter(|_| name == "log")
    {
        reader.access(path, Access::Read, run.site());
    }
    if matches!(name, "commit" | "push") {
        reader.add(Effect::Commit);
    }
    match name {
        "reset" | "checkout" | "restore" | "switch" | "clean" | "checkout-index" | "read-tree" => {
            discard(reader, run, discards)
        }
        "rm" if !args.has_exactly("--cached|-n|--dry-run") => {
            for word in operands() {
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
            for word in operands() {
                reader.access(&word.text, Access::Move, run.site());
            }
            if let Some(target) = args.operand_words().next_back() {
                reader.note_moved_to(&target.text, run.site());
            }
        }
        "push" | "send-pack" => {
            let remote = args
                .value("--repo")
                .map_or(args.operand(1), |remote| &remote.text);
            if remote.contains([':', UNKNOWN]) && network::reach(remote).is_some()
                || remote.contains("://")
                || remote.starts_with(UNKNOWN)
            {
                reader.hit(&rules::UPLOAD_PUSH, remote);
            }
        }
        "clone" | "init" | "worktree" | "bundle" => {
            let skipped = usize::from(name != "init");
            let makes = name != "worktree" && name != "bundle"
                || matches!(args.operand(1), "add" | "create");
            let target = operands()
                .nth(skipped)
                .filter(|_| makes)
                .map(|word| word.text.as_str());
            let target = target.or((name == "clone" || name == "init").then_some("."));
            if let Some(path) = target
                && let Some(real) = reader.access(path, Access::Touch, run.site())
                && matches!(name, "init" | "clone")
                && (name == "init" || path != ".")
                && !args.has("--separate-git-dir")
            {
                reader.disk.note_repository(real);
            }
        }
        "submodule" | "bisect" if matches!(args.operand(1), "foreach" | "run") => {
            let start = args
                .operands
                .get(2)
                .map_or(usize::MAX, |operand| operand.index);
            reader.covered_script(&Word::joined(args.from(start)), run.world);
        }
        "config" => configure(reader, run),
        "apply" | "am" => archive::patched_files(reader, run, run.input),
        "grep" => git_pathspec::grep(reader, run),
        _ => {}
    }
    for word in operands().filter(|word| {
        word.text.contains("://")
            && matches!(
                name,
                "clone" | "fetch" | "pull" | "push" | "ls-remote" | "submodule"
            )
    }) {
        reader.connect(network::reach(&word.text).as_ref(), &word.text, false);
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
    run.args.has("--no-index") || run.args.operand_words().skip(1).any(is_outside)
}

/// Lists what a verb that discards would lose. `git checkout NAME` discards if NAME is a path.
fn discard(reader: &mut Reader<'_>, run: &Run<'_>, mut discards: bool) {
    let args = &run.args;
    let located = args
        .operand_words()
        .skip(1)
        .filter_map(|word| reader.disk.locate(&word.text, run.site()));
    let mut paths: Vec<_> = located
        .filter(|real| reader.disk.facts.kind(real).is_some())
        .collect();
    let names_paths = args.words.iter().any(|word| word.text == "--")
        || !paths.is_empty()
        || args.has("-p|--patch|--pathspec-from-file")
        || args
            .operand_words()
            .skip(1)
            .any(|word| word.text.contains(['*', ':']));
    // Taking one side settles a conflict. In any other file it discards the changes.
    let settles = args.has_exactly("--ours|--theirs")
        && paths.iter().all(|path| {
            reader
                .disk
                .work_below(path, Work::CHANGED)
                .iter()
                .all(|file| reader.disk.is_in_conflict(file))
        });
    if args.operand(0) == "checkout"
        && names_paths
        && !settles
        && !args.has_exactly("-b|-B|--orphan")
    {
        reader.hit(&rules::GIT_DISCARD, &Word::joined(args.words).text);
        discards = true;
    }
    let cleans = args.operand(0) == "clean";
    let Some(here) = reader
        .disk
        .locate(".", run.site())
        .filter(|here| discards && reader.disk.zone(here) == Zone::Project)
    else {
        return;
    };
    let is_pattern =
        |word: &Word| !word.is_known() || word.text.contains(['*', '?', '[', ':', SOME]);
    if paths.is_empty()
        || args.operand_words().any(is_pattern)
        || Word::may_be_none(args.operand_words().skip(1))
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
        return reader.read_tree(root, false, &|_| false);
    }
    let named = args
        .operand_words()
        .skip(1)
        .filter(|word| !is_stash && reader.disk.is_folder(&word.text, run.site()));
    let mut folders: Vec<_> = named
        .filter_map(|word| reader.disk.locate(&word.text, run.site()))
        .collect();
    folders.extend(
        (!is_stash && args.has("-A|--all") && args.operands.len() == 1).then(|| root.clone()),
    );
    for folder in folders
        .iter()
        .filter(|_| !args.has_exactly("-u|--update|-n|--dry-run"))
    {
        reader.read_untracked(folder);
    }
}

fn configure(reader: &mut Reader<'_>, run: &Run<'_>) {
    let args = &run.args;
    let verb = Some(args.operand(1)).filter(|verb| !verb.contains('.') && !verb.is_empty());
    let key = args.operand(1 + usize::from(verb.is_some()));
    let writes = match verb {
        _ if args
            .has("--unset*|--add|--replace-all|--edit|-e|--rename-section|--remove-section") =>
        {
            true
        }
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
        let here = reader.disk.locate(".", run.site()).unwrap_or_default();
        let top = reader.disk.top_of(&here);
        let end = if args.has("--show-toplevel") {
            ""
        } else {
            "/.git"
        };
        return top.map_or_else(
            || run.opaque(),
            |top| {
                let line = Stream::line(format!("{}{end}", top.display()));
                if end.is_empty() && args.words.len() == 3 {
                    line
                } else {
                    line.guessed()
                }
            },
        );
    }
    let is_name = matches!(name, "merge-base" | "describe" | "symbolic-ref")
        || name == "branch" && args.has("--show-current");
    // Other options print a commit's message, a path or their own value, any of which may look like an option.
    let is_plain = args
        .options
        .iter()
        .all(|flag| flag.cluster || flag.is(NAMING_OPTIONS, false))
        && !args
            .words
            .iter()
            .any(|word| word.text.contains(char::is_whitespace));
    if is_plain && (is_name || matches!(name, "rev-parse" | "rev-list")) {
        // `rev-parse` prints a word that is no revision as it is.
        let is_revision = |word: &Word| word.text.starts_with("HEAD") || word.text.starts_with('@');
        if name == "rev-parse"
            && !args.has_exactly("--verify")
            && !args.operand_words().skip(1).all(is_revision)
        {
            return Stream::unknown(Origin::default());
        }
        return Stream::line(SOME);
    }
    if name == "ls-files"
        && args.options.iter().all(|flag| {
            flag.cluster
                || flag.is(
                    "-z|-o|--others|-i|--ignored|-c|--cached|-m|--modified|--exclude-standard",
                    false,
                )
        })
    {
        let given = args.options.iter().map(|flag| flag.name.as_str());
        let options = given.filter(|name| {
            among(
                name,
                "-o --others -i --ignored -c --cached -m --modified --exclude-standard",
            )
        });
        let mut query: Vec<String> = ["ls-files", "-z"]
            .into_iter()
            .chain(options)
            .chain(["--"])
            .map(str::to_owned)
            .collect();
        query.extend(Word::paths_or_here(args.operand_words().skip(1)));
        let folder = reader.disk.locate(".", run.site());
        return Stream::names(move |disk| {
            let query: Vec<&str> = query.iter().map(String::as_str).collect();
            let Some((folder, names)) = folder
                .as_ref()
                .and_then(|folder| Some((folder, disk.facts.git(disk.project, folder, &query)?)))
            else {
                return vec![UNKNOWN.into()];
            };
            let is_notable = |name: &&str| {
                is_odd_name(name)
                    || disk.is_guarded(&folder.join(name))
                    || disk.facts.kind(&folder.join(name)) == Some(Kind::Link)
            };
            names
                .split_terminator('\0')
                .filter(is_notable)
                .map(str::to_owned)
                .chain([SOME.into()])
                .collect()
        });
    }
    if matches!(name, "diff" | "diff-tree" | "show" | "log") && args.has("--name-only")
        || name == "grep" && args.has("-l|--name-only")
        || name == "status" && args.has("-s|--short|--porcelain") && !args.has("--ignored")
    {
        return Stream::names(|_| vec![SOME.into()]).guessed();
    }
    Stream::unknown(Origin {
        file: matches!(
            name,
            "diff" | "show" | "archive" | "bundle" | "cat-file" | "format-patch" | "grep"
        ) || args.has("-p"),
        ..Origin::default()
    })
}
