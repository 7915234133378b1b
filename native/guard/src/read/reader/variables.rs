//! The values of variables, and those that programs act on.

use crate::{
    catalog::{rules, vocabulary::is_harmless_variable},
    read::reader::{Reader, World},
    text::{SOME, Word, among, is_secret_name},
};

/// Programs run what these hold.
const COMMAND_VARIABLES: &str = "PAGER EDITOR VISUAL BROWSER MANPAGER GIT_PAGER GIT_EDITOR GIT_SEQUENCE_EDITOR \
    GIT_SSH_COMMAND GIT_EXTERNAL_DIFF GIT_ASKPASS SSH_ASKPASS SUDO_ASKPASS PROMPT_COMMAND";

/// The shell fills each of these with a number or one plain name.
const NUMBERS_AND_NAMES: &str =
    "$ ? ! # - RANDOM SRANDOM PPID BASHPID UID EUID SECONDS LINENO EPOCHSECONDS HOSTNAME";

impl Reader<'_> {
    /// A variable that neither the command nor our environment sets may be set by the user's
    /// start-up files, so it is unknown, not empty.
    pub fn lookup(&self, name: &str, world: &World) -> Vec<Word> {
        self.find(name, world)
            .or_else(|| self.presumed(name))
            .unwrap_or_else(|| vec![Word::unknown()])
    }

    /// A variable's values as one word.
    pub fn value_of(&self, name: &str, world: &World) -> Word {
        Word::joined(&self.lookup(name, world))
    }

    /// The usual value of a variable that our environment lacks.
    pub fn presumed(&self, name: &str) -> Option<Vec<Word>> {
        let project = self.disk.project;
        let home = &project.places.home;
        let path = match name {
            "SHELL" => "/bin/sh".into(),
            "USER" | "LOGNAME" => home.file_name()?.into(),

            "CLAUDE_PROJECT_DIR" => project.root.clone(),
            "COUNTERSIGN_HOME" => project.places.data.clone(),
            "USERPROFILE" => home.clone(),
            "XDG_CONFIG_HOME" => home.join(".config"),
            "XDG_DATA_HOME" => home.join(".local/share"),
            "HISTFILE" => home.join(".bash_history"),
            "KUBECONFIG" => home.join(".kube/config"),
            "AWS_SHARED_CREDENTIALS_FILE" => home.join(".aws/credentials"),
            "GOOGLE_APPLICATION_CREDENTIALS" => {
                home.join(".config/gcloud/application_default_credentials.json")
            }
            _ => return None,
        };
        Some(vec![Word::new(path.to_string_lossy()).guessed()])
    }

    pub fn find(&self, name: &str, world: &World) -> Option<Vec<Word>> {
        if let Some(variable) = world.variables.get(if name == "*" { "@" } else { name }) {
            return Some(variable.values.clone());
        }
        if let Ok(number @ 1..) = name.parse::<usize>() {
            return Some(argument(&world.variables.get("@")?.values, number - 1));
        }
        if is_secret_name(name) {
            return Some(vec![Word::secret(name)]);
        }
        let places = &self.disk.project.places;
        let environment = self.disk.facts.environment();
        let inherited = environment.get(name).filter(|_| !world.site.remote);
        let text = match name {
            "PWD" => world.site.cwd.to_string_lossy().into_owned(),
            "IFS" => " \t\n".to_owned(),
            "HOME" if world.site.remote => "/home/remote".to_owned(),
            "HOME" => places.home.to_string_lossy().into_owned(),
            "OLDPWD" | "_" => return None,
            _ if inherited.is_some() => inherited?.clone(),
            _ if among(name, NUMBERS_AND_NAMES) => SOME.to_string(),
            _ => return None,
        };
        Some(vec![Word::new(text)])
    }

    /// `NAME=value command`, and the same through `env`.
    pub fn set_for_command(&mut self, name: &str, value: Word, world: &mut World) {
        self.check_value(name, &value, world);
        if !(is_harmless_variable(name)
            || name.ends_with("PAGER") && matches!(&*value.text, "cat" | ""))
        {
            world.settings.push(format!("{name}={}", value.sure_text()));
        }
        world.set(name, vec![value]);
        world.export(name);
    }

    pub fn check_value(&mut self, name: &str, value: &Word, world: &World) {
        self.check_subscript(value);
        if among(name, COMMAND_VARIABLES) && value.is_known() {
            self.covered_script(value, world);
        }
    }

    /// Arithmetic, `test -v`, `read` and `printf -v` run a substitution in a subscript, even a quoted one.
    pub fn check_subscript(&mut self, word: &Word) {
        let hides = |(start, rest): (&str, &str)| {
            let subscript = rest.split(']').next().unwrap_or(rest);
            start.ends_with(|last: char| last.is_alphanumeric() || last == '_')
                && (subscript.contains("$(") || subscript.contains('`'))
        };
        let mut parts = word.text.split('[').peekable();
        while let Some(pair) = parts.next().zip(parts.peek().copied()) {
            if hides(pair) {
                return self.hit(&rules::UNREADABLE_PROGRAM, &word.text);
            }
        }
    }
}

/// The argument at a position, counted from 0. A listing may be shorter than it seems, which moves
/// what follows it, and the order of a glob's names depends on the locale.
fn argument(arguments: &[Word], position: usize) -> Vec<Word> {
    let mut so_far = arguments.iter().take(position.saturating_add(1));
    let may_move = so_far.any(|word| word.origin.optional);
    let mut listed = arguments.iter().filter(|word| word.origin.listed);
    match arguments.get(position) {
        Some(word) if may_move || word.origin.listed && listed.nth(1).is_some() => {
            vec![word.clone().guessed()]
        }
        Some(word) => vec![word.clone()],
        None if may_move => vec![Word::unknown()],
        None => Vec::new(),
    }
}
