//! A call's git calls, and what it writes on its way to a commit or a push.

use std::path::{Path, PathBuf};

use countersign_paths::git_call::{GitAction, GitCall, GitPlan, Pushed, Takes};

use super::Case;
use crate::{
    catalog::{Arguments, program_name},
    disk::{Zone, is_vague},
    effect::{Access, Effect, Invocation, Place, Standing, Step},
    text::Word,
};

pub(super) fn plan(case: &Case<'_>) -> GitPlan {
    let mut search = Search {
        case,
        plan: GitPlan::default(),
        written: Vec::new(),
        may_write_more: false,
    };
    search.steps(&case.trace.steps);
    search.plan
}

struct Search<'a> {
    case: &'a Case<'a>,
    plan: GitPlan,
    /// Since the last commit or push.
    written: Vec<PathBuf>,
    may_write_more: bool,
}

impl Search<'_> {
    fn steps(&mut self, steps: &[Step]) {
        for step in steps {
            match &step.effect {
                Effect::File {
                    access,
                    place: Place::Local(local),
                    ..
                } if access.changes() => {
                    // Changing a mode or a time leaves nothing to review.
                    let is_empty_change = *access == Access::Touch && local.existed;
                    if is_vague(&local.real) {
                        self.may_write_more = true;
                    } else if !is_empty_change && self.case.disk.zone(&local.real) == Zone::Project
                    {
                        self.written.push(local.real.clone());
                    }
                }
                Effect::Run(invocation) => {
                    stacker::maybe_grow(64 << 10, 1 << 20, || self.invocation(invocation));
                }
                Effect::Within(_, steps) => self.steps(steps),
                _ => {}
            }
        }
    }

    fn invocation(&mut self, invocation: &Invocation) {
        if (invocation.words.first()).is_none_or(|word| program_name(&word.text) != "git") {
            self.steps(&invocation.steps);
            self.may_write_more |= matches!(invocation.standing, Standing::Own(_));
            return;
        }
        let (mut words, mut folder) = (&invocation.words, self.case.call.cwd);
        for step in &invocation.steps {
            match &step.effect {
                Effect::Spelling(without_globals) => words = without_globals,
                // A git that changes its repository touches the folder in which it runs.
                Effect::File {
                    text,
                    access: Access::Touch,
                    place: Place::Local(local),
                } if text == "." => folder = &local.real,
                // `git rebase -x` and the like start further commands.
                Effect::Within(_, steps) => self.steps(steps),
                _ => {}
            }
        }
        let call = GitCall {
            folder: folder.to_owned(),
            words: words.iter().skip(1).map(known).collect(),
            action: action(&Arguments::new(words)),
        };
        if call.commits_or_pushes() {
            self.plan.written.append(&mut self.written);
            self.plan.may_write_more = self.may_write_more;
        }
        self.plan.calls.push(call);
    }
}

fn known(word: &Word) -> Option<String> {
    (word.is_known() && !is_vague(Path::new(&word.text))).then(|| word.text.clone())
}

fn action(args: &Arguments<'_>) -> GitAction {
    let Some(verb) = args.operand_words().next().and_then(known) else {
        return GitAction::Unknown;
    };
    let operands: Option<Vec<String>> = args.after_verb().map(known).collect();
    let operands = operands.filter(|_| !args.has("--pathspec-from-file"));
    match verb.as_str() {
        "add" | "stage" | "rm" | "mv" => GitAction::Stage {
            ignored: args.has("-f|--force"),
            untracked: !args.has_exactly("-u|--update"),
            pathspecs: operands.unwrap_or_default(),
        },
        "commit" => GitAction::Commit {
            amend: args.has("--amend"),
            takes: match operands {
                _ if args.has("-a|--all|-p|--patch|--interactive") => Takes::All,
                None => Takes::All,
                Some(named) if named.is_empty() => Takes::Index,
                Some(named) if args.has("-i|--include") => Takes::Include(named),
                Some(named) => Takes::Only(named),
            },
        },
        "push" => GitAction::Push {
            remote: (args.operand_words().nth(1).or(args.value("--repo"))).and_then(known),
            refs: match operands.as_deref() {
                _ if args.has("--all|--branches|--mirror|--tags") => Pushed::Any,
                None => Pushed::Any,
                Some([] | [_]) => Pushed::Current,
                Some([_, refspecs @ ..]) => Pushed::Refspecs(refspecs.to_vec()),
            },
        },
        _ => GitAction::Other(verb),
    }
}
