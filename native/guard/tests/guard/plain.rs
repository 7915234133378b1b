//! What a command runs without, and what it keeps.

use countersign_guard::Plain;
use countersign_protocol::{Decision, Mode};

use crate::{scene::Scene, shells};

const START_UP: &str = "mine() { echo function; }
function grep { echo users; }
alias head='echo alias' short='echo alias'
[ -n \"${ZSH_VERSION-}\" ] && setopt glob_dots || shopt -s dotglob
";

#[test]
fn only_what_passes_by_a_proof_loses_the_users_aliases_functions_and_options() {
    let scene = Scene::new().with_policy("allow = ['Bash(mine)', 'Bash(short)']");
    for (command, printed) in [
        ("head cfg/*", "committed\n"),
        ("grep -c committed README.md", "1\n"),
        ("mine; short; head cfg/*", "function\nalias\ncommitted\n"),
        ("mine; echo cfg/.*n", "function\ncfg/.env.production\n"),
        ("short; echo cfg/*n", "alias\ncfg/.env.production\n"),
        ("head /etc/hosts", "alias /etc/hosts\n"),
    ] {
        let verdict = scene.in_mode(Mode::Default, command);
        assert_eq!(verdict.decision == Decision::Ask, command.contains("/etc"));
        let marked = (verdict.plain).map_or(command.to_owned(), |plain| plain.marked(command));
        assert_eq!(Plain::unmarked(&marked).unwrap_or(&marked), command);
        for shell in shells::both() {
            let output = shell.command(&scene, START_UP, &marked).output().unwrap();
            let all = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
            assert_eq!(all, printed, "{}: {marked}", shell.name);
        }
    }
}

#[test]
fn a_variable_does_what_the_mark_does() {
    let scene = Scene::new();
    let plain = scene.in_mode(Mode::Default, "head cfg/*").plain.unwrap();
    for shell in shells::both() {
        let mut command = shell.command(&scene, START_UP, "head cfg/*");
        let output = command.envs([plain.variable()]).output().unwrap();
        assert_eq!(output.stdout, b"committed\n", "{}", shell.name);
    }
}

#[test]
fn a_shell_that_a_proved_command_starts_reads_no_start_up_file() {
    let scene = Scene::new();
    scene.write("~/start.sh", START_UP);
    let command = "bash -c 'head cfg/*'";
    let plain = scene.in_mode(Mode::Default, command).plain.unwrap();
    for shell in shells::both() {
        let mut started = shell.command(&scene, "", &plain.marked(command));
        let output = started
            .env("BASH_ENV", scene.path("~/start.sh"))
            .output()
            .unwrap();
        assert_eq!(output.stdout, b"committed\n", "{}", shell.name);
    }
}

#[test]
fn no_variable_that_a_shell_evaluates_or_acts_on_can_be_assigned_with_a_proof() {
    let scene = Scene::without_secrets();
    let [bash, zsh] = shells::both();
    // Text that the shell only offers, or uses only in a terminal.
    let idle = "# COMP_WORDBREAKS HOST HOSTNAME HOSTTYPE KEYBOARD_HACK MACHTYPE OPTERR PS1 PS2 PS3 SHELL SPROMPT TERM TIMEFMT WORDCHARS";
    let special = "for n in ${(k)parameters}; do [[ $parameters[$n] == (*special*|integer*|undefined) ]] && echo $n; done";
    for (shell, listing) in [(bash, "compgen -v"), (zsh, special)] {
        let output = shell.command(&scene, "", listing).output().unwrap();
        let names = String::from_utf8(output.stdout).unwrap();
        assert!(names.lines().count() > 30, "{names}");
        let is_proved = |name: &&str| {
            !idle.split(' ').any(|one| one == *name)
                && !name.starts_with("countersign")
                && scene.in_mode(Mode::Default, &format!("{name}=a")).decision == Decision::Allow
        };
        assert_eq!(Vec::from_iter(names.lines().filter(is_proved)), [""; 0]);
    }
}
