//! For the benchmark: `judge PROJECT` reads one command a line, as a JSON string, and answers each
//! with the nanoseconds that judging it took and the rules that it raised.

use std::{
    error::Error,
    io::{self, BufWriter, Write},
    path::PathBuf,
    sync::Arc,
    time::Instant,
};

use countersign_guard::{Call, Guard, Policy, SystemFacts, Terms};
use countersign_paths::{Places, Project, process_environment};
use countersign_protocol::Mode;
use serde_json::json;

fn main() -> Result<(), Box<dyn Error>> {
    let folder = PathBuf::from(std::env::args_os().nth(1).ok_or("usage: judge PROJECT")?);
    let environment = process_environment();
    let project = Project::open(&folder, Places::from_environment(&environment)?)?;
    let guard = Guard::new(project.clone(), Arc::new(SystemFacts::offline(environment)));
    let (policy, terms) = (
        Policy::default(),
        Terms {
            mode: Mode::BypassPermissions,
            ..Terms::default()
        },
    );
    // A write after each command would wake the reader between the timed calls.
    let mut answers = BufWriter::with_capacity(1 << 20, io::stdout());
    for line in io::stdin().lines() {
        let input = json!({ "command": serde_json::from_str::<String>(&line?)? });
        let started = Instant::now();
        let verdict = guard.judge(
            &policy,
            &Call {
                tool: "Bash",
                input: &input,
                cwd: &project.root,
                skill_shell: false,
            },
            &terms,
        );
        let nanoseconds = started.elapsed().as_nanos();
        let rules: Vec<&str> = verdict
            .grounds()
            .findings
            .iter()
            .map(|finding| finding.rule.as_str())
            .collect();
        writeln!(answers, "{nanoseconds} {}", rules.join(" "))?;
    }
    Ok(answers.flush()?)
}
