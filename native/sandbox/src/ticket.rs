//! The stamp at the start of a command. It names the call to the launcher, and ends the command
//! before its first word unless the launcher has vouched for it.

use std::io;

/// The launcher sets it to the ticket that it has redeemed.
pub(crate) const VARIABLE: &str = "COUNTERSIGN_TICKET";
const BEFORE: &str = r#"[ "$COUNTERSIGN_TICKET" = "#;
/// The command follows on the same line, so that the shell's messages keep their line numbers.
const AFTER: &str = " ] || exit 97; ";
const LENGTH: usize = 32;

pub(crate) fn random() -> io::Result<String> {
    let mut bytes = [0; LENGTH / 2];
    getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
    Ok(format!("{:032x}", u128::from_ne_bytes(bytes)))
}

pub(crate) fn stamp(ticket: &str, command: &str) -> String {
    format!("{BEFORE}{ticket}{AFTER}{command}")
}

/// The text before the first stamp, its ticket, and the text after it.
fn split(text: &str) -> Option<(&str, &str, &str)> {
    let (before, rest) = text.split_once(BEFORE)?;
    let (ticket, rest) = rest.split_at_checked(LENGTH)?;
    let after = rest.strip_prefix(AFTER)?;
    let is_ticket = ticket.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_ticket.then_some((before, ticket, after))
}

pub(crate) fn find(script: &str) -> Option<&str> {
    split(script).map(|(_, ticket, _)| ticket)
}

/// The command as it was, if `stamped` starts with a stamp.
pub fn unstamped(stamped: &str) -> Option<&str> {
    let (before, _, command) = split(stamped)?;
    before.is_empty().then_some(command)
}

/// The file in which a tool's script leaves its last folder. Hooks and MCP servers, which also pass
/// the launcher, have none.
pub(crate) fn folder_file(script: &str) -> Option<String> {
    let (_, quoted) = script.rsplit_once(" && pwd -P >| ")?;
    let [file] = <[String; 1]>::try_from(shlex::split(quoted)?).ok()?;
    Some(file)
}

/// Whether `script` is the one in which `claude` runs exactly `command`.
pub(crate) fn runs(script: &str, command: &str) -> bool {
    let quoted = command.replace('\'', r#"'"'"'"#);
    script.contains(&format!("&& eval '{quoted}' "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_stamp_names_the_call() {
        let (ours, forged) = (random().unwrap(), random().unwrap());
        let command = stamp(&forged, "ls");
        let stamped = stamp(&ours, &command);
        assert_eq!(find(&format!("source a && eval '{stamped}'")), Some(&*ours));
        assert_eq!(unstamped(&stamped), Some(&*command));
        assert_eq!(unstamped(&format!("true; {stamped}")), None);
        assert_eq!(find(&stamp("é".repeat(20).as_str(), "ls")), None);
    }

    #[test]
    fn a_tool_script_is_told_from_a_hook() {
        let script = r#"source a && eval 'echo "it'"'"'s"' < /dev/null && pwd -P >| '/t m/c-cwd'"#;
        assert_eq!(folder_file(script).as_deref(), Some("/t m/c-cwd"));
        assert!(runs(script, r#"echo "it's""#));
        assert!(!runs(script, "echo"));
        assert_eq!(folder_file("npx prettier --write ."), None);
    }
}
