//! `countersign check`: what the guard would say of a call, and why.

use std::{
    io::{self, BufRead, IsTerminal, Write},
    path::{Path, PathBuf},
    process::ExitCode,
    sync::Arc,
};

use anstyle::{AnsiColor, Style};
use countersign_guard::{Call, Guard, Placement, SystemFacts, Terms, Verdict};
use countersign_paths::{Places, Project, process_environment};
use countersign_protocol::{Decision, Mode, Span};
use countersign_session::{is_sandbox_expected, project_policy};
use countersign_store::{Store, StoreError};
use serde::Deserialize;
use serde_json::{Value, json};

/// More files at risk than these are only counted.
const MAX_FILES: usize = 20;

#[derive(clap::Args)]
pub struct Args {
    /// The project's folder
    #[arg(long, value_name = "DIR", default_value = ".")]
    project: PathBuf,
    /// default, acceptEdits, plan, bypassPermissions, auto or dontAsk
    #[arg(long, value_name = "M", default_value_t)]
    mode: Mode,
    /// Answer as if the sandbox were on, even if it is off for the project or cannot work on this machine
    #[arg(long)]
    sandbox: bool,
    /// Print one JSON object for each call
    #[arg(long)]
    json: bool,
    /// A shell command. Without one, each line of stdin is a call: {"tool_name", "tool_input", "cwd"}
    command: Option<String>,
}

/// A call, as `claude` writes it for a hook.
#[derive(Deserialize)]
pub struct Event {
    pub tool_name: String,
    pub tool_input: Value,
    pub cwd: Option<PathBuf>,
}

pub fn run(args: Args) -> crate::Exit {
    let environment = process_environment();
    let project = Project::open(&args.project, Places::from_environment(&environment)?)?;
    let store = existing_store(&project)?;
    let guard = Guard::new(project.clone(), Arc::new(SystemFacts::offline(environment)));
    let policy = project_policy(&project, &guard, store.as_ref());
    let forbidden = policy.forbids(args.mode);
    for fault in policy
        .broken
        .iter()
        .chain(&policy.warnings)
        .chain(&forbidden)
    {
        eprintln!("countersign: {}", visible(fault));
    }
    let grants = match &store {
        Some(store) => store.grants(&project)?,
        None => Vec::new(),
    };
    let terms = Terms {
        mode: policy.permitted(args.mode),
        grants: &grants,
        sandbox: args.sandbox || is_sandbox_expected(store.as_ref(), &project, &policy),
        ..Terms::default()
    };
    let mut out = anstream::stdout().lock();
    let mut report = |event: Result<Event, String>| {
        let verdict = match &event {
            Ok(event) => {
                let cwd = project.root.join(event.cwd.clone().unwrap_or_default());
                let call = Call::new(&event.tool_name, &event.tool_input, &cwd);
                guard.judge(&policy, &call, &terms)
            }
            Err(fault) => Verdict::unreadable(fault),
        };
        match args.json {
            true => writeln!(io::stdout(), "{}", as_json(&verdict)),
            false => explain(&mut out, event.ok().as_ref(), &verdict, &project.root),
        }
    };
    if let Some(command) = &args.command {
        let event = Event {
            tool_name: "Bash".into(),
            tool_input: json!({ "command": command }),
            cwd: None,
        };
        return crate::ended(report(Ok(event)));
    }
    if io::stdin().is_terminal() {
        return Err("give a command in quotes, or pipe in one JSON call a line".into());
    }
    let mut status = ExitCode::SUCCESS;
    for (index, line) in io::stdin().lock().split(b'\n').enumerate() {
        let line = line?;
        let line = line
            .strip_prefix("\u{feff}".as_bytes())
            .unwrap_or(&line)
            .trim_ascii();
        if line.is_empty() {
            continue;
        }
        // A bad line still gets its answer, so that the answers stay in step with the calls.
        let event = serde_json::from_slice(line)
            .map_err(|error| format!("line {} is not a call: {error}", index + 1));
        if let Err(fault) = &event {
            eprintln!("countersign: {fault}");
            status = ExitCode::FAILURE;
        }
        match report(event) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => break,
            result => result?,
        }
    }
    Ok(status)
}

/// Judging a call creates no store.
pub fn existing_store(project: &Project) -> Result<Option<Store>, StoreError> {
    let exists = Store::file(&project.places).exists();
    exists.then(|| Store::open(&project.places)).transpose()
}

fn as_json(verdict: &Verdict) -> Value {
    let mut object = serde_json::Map::new();
    object.insert("decision".into(), json!(verdict.decision()));
    object.insert("findings".into(), json!(verdict.grounds().findings));
    object.insert("reason".into(), json!(verdict.grounds().reason));
    if let Some(is_inside) = verdict.permit().and_then(|it| it.placement.is_inside()) {
        object.insert("sandboxed".into(), json!(is_inside));
    }
    object.extend(verdict.offer().map(|offer| {
        (
            "offer".into(),
            json!({ "rules": offer.rules, "widest": offer.widest }),
        )
    }));
    let at_risk: Vec<_> = verdict
        .grounds()
        .at_risk
        .iter()
        .map(|path| path.to_string_lossy())
        .collect();
    object.extend((!at_risk.is_empty()).then(|| ("at_risk".into(), json!(at_risk))));
    object.into()
}

fn explain(
    out: &mut impl Write,
    event: Option<&Event>,
    verdict: &Verdict,
    root: &Path,
) -> io::Result<()> {
    let colour = match verdict.decision() {
        Decision::Allow => AnsiColor::Green,
        Decision::Ask => AnsiColor::Yellow,
        Decision::Deny => AnsiColor::Red,
    };
    let (strong, faint) = (colour.on_default().bold(), Style::new().dimmed());
    writeln!(
        out,
        "{strong}{}{strong:#}  {}",
        verdict.decision(),
        visible(&verdict.grounds().reason)
    )?;
    match event.map(|event| {
        (
            event,
            event.tool_input.get("command").and_then(Value::as_str),
        )
    }) {
        Some((_, Some(command))) => marked(out, command, &verdict.grounds().marks, strong)?,
        Some((event, None)) => writeln!(out, "  {}", visible(&event.tool_name))?,
        None => {}
    }
    let placement = verdict.permit().map(|permit| &permit.placement);
    if placement == Some(&Placement::Outside) {
        writeln!(out, "  runs outside the sandbox")?;
    }
    for finding in &verdict.grounds().findings {
        let (category, message) = (finding.category, visible(&finding.message));
        writeln!(
            out,
            "  {strong}{category}{strong:#} {message} {faint}[{}]{faint:#}",
            finding.rule
        )?;
    }
    for path in verdict.grounds().at_risk.iter().take(MAX_FILES) {
        writeln!(
            out,
            "  would lose {}",
            visible(&path.strip_prefix(root).unwrap_or(path).to_string_lossy())
        )?;
    }
    if verdict.grounds().at_risk.len() > MAX_FILES {
        writeln!(
            out,
            "  and {} more",
            verdict.grounds().at_risk.len() - MAX_FILES
        )?;
    }
    for rule in verdict.offer().iter().flat_map(|offer| &offer.rules) {
        writeln!(
            out,
            "  {faint}a card would offer{faint:#} {}",
            visible(rule)
        )?;
    }
    for category in verdict.relaxable() {
        writeln!(
            out,
            "  {faint}to be asked instead, add \"{category}\" to `relax` in policy.toml{faint:#}"
        )?;
    }
    Ok(())
}

/// Each line of the command, with carets under what asks or is refused.
fn marked(out: &mut impl Write, command: &str, marks: &[Span], style: Style) -> io::Result<()> {
    let (mut marks, mut reach, mut start) = (marks.iter().peekable(), 0, 0);
    for line in command.split('\n') {
        let mut carets = String::new();
        for (at, letter) in line.char_indices() {
            while let Some(mark) = marks.next_if(|mark| mark.start <= start + at) {
                reach = reach.max(mark.end);
            }
            let width = visible(&letter.to_string()).chars().count();
            carets.extend(std::iter::repeat_n(
                if start + at < reach { '^' } else { ' ' },
                width,
            ));
        }
        writeln!(out, "  {}", visible(line))?;
        if carets.contains('^') {
            writeln!(out, "  {style}{}{style:#}", carets.trim_end())?;
        }
        start += line.len() + 1;
    }
    Ok(())
}

/// A command must not steer the terminal, or hide or reorder its own text there.
fn visible(text: &str) -> String {
    let hides = |letter: char| {
        letter.is_control()
            || matches!(letter, '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}')
    };
    text.chars()
        .map(|letter| {
            if hides(letter) {
                letter.escape_default().to_string()
            } else {
                letter.into()
            }
        })
        .collect()
}
