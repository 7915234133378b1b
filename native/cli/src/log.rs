//! `countersign log`

use std::{
    error::Error,
    io::{self, BufWriter, Write},
    path::PathBuf,
};

use countersign_protocol::{By, Category, Decided, Extent, Outcome};
use countersign_review::{extent_of, listed};
use countersign_store::{Filter, Happening, LogEntry, Selection, Store, now};
use serde_json::json;

use crate::records::{Location, Records, open_store, printable, relative};

/// The most paths of a change that the text shows.
const SHOWN_PATHS: usize = 8;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    location: Location,
    /// Show every project
    #[arg(long, conflicts_with = "project")]
    all: bool,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
    /// Only the last COUNT entries
    #[arg(short = 'n', long, value_name = "COUNT")]
    limit: Option<u64>,
    /// Only entries younger than this, such as 90s, 15m, 2h, 3d or 1w
    #[arg(long, value_name = "AGE", value_parser = seconds)]
    since: Option<i64>,
    /// Only entries whose command, path or address holds this text
    #[arg(long, value_name = "TEXT")]
    grep: Option<String>,
    /// Only one conversation, by the id that --json shows
    #[arg(long, value_name = "ID")]
    conversation: Option<String>,
    #[command(flatten)]
    decisions: Decisions,
    /// Only changes
    #[arg(long, conflicts_with = "Decisions", help_heading = "Changes")]
    changes: bool,
    /// Only the changes of one turn
    #[arg(
        long,
        value_name = "ID",
        conflicts_with = "Decisions",
        help_heading = "Changes"
    )]
    turn: Option<u64>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Decisions")]
struct Decisions {
    /// Only decisions
    #[arg(long)]
    decisions: bool,
    /// Only decisions on this tool
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    /// Only those with this outcome: allow or deny
    #[arg(long)]
    outcome: Option<Outcome>,
    /// Only those settled by: user, guard, mode, grant, rule or core
    #[arg(long, value_name = "WHO")]
    by: Option<By>,
    /// Only those with a finding of this category, such as credential
    #[arg(long)]
    category: Option<Category>,
}

pub fn run(args: Args) -> crate::Exit {
    let (store, root) = if args.all {
        (open_store()?.1, None)
    } else {
        let records = Records::open(&args.location)?;
        drop(records.checkpoints());
        (records.store, Some(records.project.root))
    };
    let Decisions {
        decisions,
        tool,
        outcome,
        by,
        category,
    } = args.decisions;
    let filter = Filter {
        root,
        since: args
            .since
            .map(|age| now().saturating_sub(age.saturating_mul(1_000_000_000))),
        conversation: args.conversation,
        text: args.grep,
        only_decisions: decisions,
        tool,
        outcome,
        by,
        category,
        only_changes: args.changes,
        turn: args.turn,
        limit: args.limit,
    };
    let mut output = BufWriter::new(io::stdout().lock());
    let (mut project, mut is_empty) = (None, true);
    for entry in store.log(&filter)? {
        let entry = entry?;
        is_empty = false;
        let mut lines = if args.json {
            vec![as_json(&store, &entry)?]
        } else {
            as_text(&store, &entry)?
        };
        if args.all
            && !args.json
            && project.replace(entry.root.clone()).as_ref() != Some(&entry.root)
        {
            lines.insert(0, format!("In {}:", entry.root.display()));
        }
        let written = lines
            .iter()
            .try_for_each(|line| writeln!(output, "{}", printable(line)));
        if written.is_err() {
            return crate::ended(written);
        }
    }
    if is_empty && !args.json {
        eprintln!("countersign: the log has no such entries");
    }
    crate::ended(output.flush())
}

fn seconds(age: &str) -> Result<i64, String> {
    let units = [
        ('s', 1),
        ('m', 60),
        ('h', 3600),
        ('d', 86_400),
        ('w', 604_800),
    ];
    let parsed =
        |(unit, length)| Some(i64::from(age.strip_suffix(unit)?.parse::<u32>().ok()?) * length);
    units
        .into_iter()
        .find_map(parsed)
        .ok_or_else(|| "give a whole number and one of s, m, h, d, w".to_owned())
}

/// A change's paths, and whether all of it is undone.
fn extent(
    store: &Store,
    entry: &LogEntry,
    change: u64,
) -> Result<(Vec<PathBuf>, bool), Box<dyn Error>> {
    let steps = store.steps(&entry.root, &Selection::Change(change))?;
    let git = store.git_steps(&entry.root, &Selection::Change(change))?;
    let paths = listed(steps.iter().map(|recorded| &recorded.step));
    Ok((paths, extent_of(&steps, &git) == Extent::All))
}

fn as_json(store: &Store, entry: &LogEntry) -> Result<String, Box<dyn Error>> {
    let (kind, mut fields) = match &entry.happening {
        Happening::Decision(decided) => ("decision", serde_json::to_value(decided)?),
        Happening::Change {
            id,
            turn,
            call,
            summary,
            doubt,
        } => {
            let (paths, undone) = extent(store, entry, *id)?;
            let fields = json!({ "id": id, "turn": turn, "call": call, "summary": summary, "paths": paths, "undone": undone, "unattributed": doubt });
            ("change", fields)
        }
    };
    let common = [
        ("type", json!(kind)),
        ("time", json!(entry.time)),
        ("project", json!(entry.root.to_string_lossy())),
        ("conversation", json!(entry.conversation)),
    ];
    if let Some(fields) = fields.as_object_mut() {
        fields.extend(common.map(|(key, value)| (key.to_owned(), value)));
    }
    Ok(fields.to_string())
}

fn as_text(store: &Store, entry: &LogEntry) -> Result<Vec<String>, Box<dyn Error>> {
    let (heading, details) =
        match &entry.happening {
            Happening::Decision(Decided {
                tool,
                outcome,
                by,
                findings,
                reason,
                summary,
                ..
            }) => {
                let mut details = vec![format!("by {by}: {reason}")];
                details.extend(findings.iter().map(|found| {
                    format!("{} ({}): {}", found.category, found.rule, found.message)
                }));
                (
                    format!("{:<6} {tool}  {summary}", outcome.to_string()),
                    details,
                )
            }
            Happening::Change {
                id, turn, summary, ..
            } => {
                let (paths, undone) = extent(store, entry, *id)?;
                let mut details: Vec<_> = paths
                    .iter()
                    .map(|path| relative(path, &entry.root).to_string())
                    .collect();
                if paths.len() > SHOWN_PATHS {
                    details.splice(
                        SHOWN_PATHS..,
                        [format!("and {} more", paths.len() - SHOWN_PATHS)],
                    );
                }
                let turn = turn
                    .map(|turn| format!(" of turn {turn}"))
                    .unwrap_or(" of unknown origin".to_owned());
                (
                    format!(
                        "change {id}{turn}{}  {summary}",
                        if undone { ", undone" } else { "" }
                    ),
                    details,
                )
            }
        };
    let details = details
        .into_iter()
        .map(|detail| format!("{:28}{detail}", ""));
    Ok([format!("{}  {heading}", entry.local_time)]
        .into_iter()
        .chain(details)
        .collect())
}
