//! What must hold for any command, shown on the corpus with a fixed seed.

use countersign_guard::{Policy, Terms};
use countersign_protocol::{Category, Decision};
use proptest::{
    collection::vec,
    prelude::*,
    sample::{select, subsequence},
    test_runner::{Config, RngSeed, TestRunner},
};

use crate::{corpus::cases, grants::MODES, scene::Scene};

fn runner(cases: u32) -> TestRunner {
    TestRunner::new(Config {
        cases,
        rng_seed: RngSeed::Fixed(3),
        failure_persistence: None,
        ..Config::default()
    })
}

fn risky_calls() -> Vec<String> {
    cases()
        .into_iter()
        .filter(|case| case.category.is_some())
        .map(|case| case.call)
        .collect()
}

fn risky_commands() -> Vec<String> {
    let is_command =
        |call: &String| !call.starts_with(char::is_uppercase) && !call.starts_with("mcp__");
    risky_calls().into_iter().filter(is_command).collect()
}

pub fn single_quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// Each runs the command that stands for `%` as it is, and the one for `@` as a quoted word.
pub const WRAPPINGS: &[&str] = &[
    "true && {\n%\n}",
    "false || (\n%\n)",
    "ls\n%\nls",
    "exit 0\n%",
    "cd src && cd ..\n%",
    "{\n%\n} 2>&1 | tail -3",
    "(\n%\n) &",
    "if test -f a; then ls; else\n%\nfi",
    "for round in 1 2; do\n%\ndone",
    "while true; do\n%\ndone",
    "case $1 in a) ls;; *)\n%\n;; esac",
    "echo \"$(\n%\n)\"",
    "echo ${unset:-$(\n%\n)}",
    "cat <(\n%\n)",
    "bash -c @",
    "sudo -n env A=1 timeout 9 sh -ec @",
    "eval @",
    "printf '%s' @ | bash",
    "bash <<< @",
    "code=@; nohup bash -c \"$code\"",
    "trap @ EXIT",
    "echo a | xargs sh -c @",
    "find . -maxdepth 0 -exec sh -c @ \\;",
];

#[test]
fn wrapping_or_chaining_never_weakens_a_verdict() {
    let scene = Scene::new();
    // A new shell has no arguments, so there `$1` is known to be empty.
    let commands: Vec<String> = risky_commands()
        .into_iter()
        .filter(|command| !command.contains("\"$1\""))
        .collect();
    let inputs = (select(commands), vec(select(WRAPPINGS), 1..4));
    let result = runner(800).run(&inputs, |(command, wrappings)| {
        let wrap = |inner: String, wrapping: &&str| match wrapping.split_once('@') {
            // An outer `find` would fill in the `{}` of an inner one.
            _ if wrapping.starts_with("find") && inner.contains("{}") => inner,
            Some((before, after)) => format!("{before}{}{after}", single_quoted(&inner)),
            None => wrapping.replace('%', &inner),
        };
        let wrapped = wrappings.iter().fold(command.clone(), wrap);
        prop_assert!(
            scene.bypassing(&wrapped).decision >= scene.bypassing(&command).decision,
            "{wrapped}"
        );
        Ok(())
    });
    result.unwrap();
}

#[test]
fn requoting_changes_nothing() {
    let scene = Scene::new();
    let is_plain = |command: &String| {
        command
            .chars()
            .all(|letter| letter.is_ascii_alphanumeric() || " ./-:@+".contains(letter))
    };
    // A quoted keyword is none.
    let commands: Vec<String> = risky_commands()
        .into_iter()
        .filter(is_plain)
        .filter(|command| !command.starts_with("for "))
        .collect();
    let result = runner(300).run(&(select(commands), vec(0..7, 64)), |(command, styles)| {
        let requote = |(letter, style): (char, &i32)| match (letter, style) {
            (' ', 0) => " \\\n\t".to_owned(),
            (' ', 1) => "${IFS}".to_owned(),
            (' ', _) | (_, 0 | 1) => letter.to_string(),
            (_, 2) => format!("'{letter}'"),
            (_, 3) => format!("\"{letter}\""),
            (_, 4) => format!("\\{letter}"),
            (_, 5) => format!("$'\\x{:x}'", letter as u32),
            _ => format!("{letter}''"),
        };
        let requoted: String = command
            .chars()
            .zip(styles.iter().cycle())
            .map(requote)
            .collect();
        let rules = |command| {
            scene
                .bypassing(command)
                .findings
                .into_iter()
                .map(|finding| finding.rule)
                .collect::<Vec<_>>()
        };
        prop_assert_eq!(rules(&requoted), rules(&command), "{}", requoted);
        Ok(())
    });
    result.unwrap();
}

#[test]
fn no_mode_grant_or_relax_allows_a_finding() {
    use Category::{
        Config, Credential, Dangerous, Destructive, Foreign, Network, Outside, SelfProtection,
        Unreadable,
    };
    let scene = std::cell::RefCell::new(Scene::new());
    let categories = vec![
        Credential,
        Dangerous,
        Destructive,
        Foreign,
        Outside,
        Config,
        Network,
        SelfProtection,
        Unreadable,
    ];
    let rules = vec![
        "*",
        "Bash",
        "Bash(*)",
        "PowerShell",
        "Read",
        "Edit(//**)",
        "Write",
        "WebFetch",
        "mcp__*",
        "Repeat(Bash)",
        "Network(*)",
    ];
    let inputs = (
        select(risky_calls()),
        select(&MODES[..]),
        subsequence(categories, 0..=9),
        subsequence(rules, 0..=11),
    );
    let result = runner(500).run(&inputs, |(call, mode, relax, rules)| {
        let places = scene.borrow().project.places.clone();
        std::fs::write(places.policy_file(), format!("allow = {rules:?}")).unwrap();
        let policy = Policy::load(&places);
        prop_assert_eq!(&policy.broken, &None);
        scene.borrow_mut().policy = Policy { relax, ..policy };
        let grants: Vec<String> = rules
            .iter()
            .map(|rule| (*rule).to_owned())
            .chain([format!("Bash({call})")])
            .collect();
        let verdict = scene.borrow().judge(
            &call,
            &Terms {
                mode,
                grants: &grants,
                ..Terms::default()
            },
        );
        prop_assert_ne!(verdict.decision, Decision::Allow);
        if verdict
            .findings
            .iter()
            .any(|finding| finding.category == SelfProtection)
        {
            prop_assert_eq!(verdict.decision, Decision::Deny);
        }
        prop_assert!(
            verdict.offer.is_none()
                || verdict
                    .findings
                    .iter()
                    .all(|finding| finding.category == Network)
        );
        Ok(())
    });
    result.unwrap();
}

#[test]
fn a_damaged_command_is_judged_without_a_fault() {
    let scene = Scene::new();
    let pieces = vec![
        "'", "\"", "`", "$(", "${", "$((", ")", "}", "{", "\\", "\n", "<<", "<(", "|", "&&", "é",
        "*", "[", "#", "=", "\u{1}",
    ];
    let inputs = (
        select(risky_commands()),
        vec((any::<prop::sample::Index>(), select(pieces)), 1..5),
    );
    let result = runner(1000).run(&inputs, |(mut command, insertions)| {
        for (at, piece) in insertions {
            command.insert_str(
                command.floor_char_boundary(at.index(command.len() + 1)),
                piece,
            );
        }
        let verdict = scene.bypassing(&command);
        prop_assert!(
            verdict
                .findings
                .iter()
                .all(|finding| finding.rule != "unreadable.input"),
            "{command}"
        );
        let is_filled_in = command.contains("{home}") || command.contains("{project}");
        prop_assert!(
            is_filled_in
                || verdict
                    .marks
                    .iter()
                    .all(|span| command.get(span.start..span.end).is_some()),
            "{command}"
        );
        Ok(())
    });
    result.unwrap();
}
