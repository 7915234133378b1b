//! `countersign undo`

use std::{
    error::Error,
    path::{Path, PathBuf},
    process::ExitCode,
};

use countersign_protocol::{Clash, Left, Reversed, Undo};
use countersign_review::{Report, UndoError};
use serde_json::json;

use crate::records::{Location, Records, print, printable, relative};

#[derive(clap::Args)]
pub struct Args {
    /// The id that `countersign log` shows [default: the latest change that is not undone]
    change: Option<u64>,
    /// Undo a whole turn [default: that of the latest change]
    #[arg(long, value_name = "ID", conflicts_with = "change")]
    turn: Option<Option<u64>>,
    /// Undo only this file or folder
    #[arg(long, value_hint = clap::ValueHint::AnyPath)]
    path: Option<PathBuf>,
    /// Leave the files that are in conflict, and undo the rest
    #[arg(long)]
    rest: bool,
    /// Say what would be undone, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Print one JSON object for each change
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    location: Location,
}

pub fn run(args: Args) -> crate::Exit {
    let records = Records::open(&args.location)?;
    let checkpoints = records.checkpoints();
    let request = request(&args, &records)?;
    let (verb, result) = if args.dry_run {
        ("Would undo", checkpoints.rehearse_undo(&request))
    } else {
        ("Undid", checkpoints.undo(&request))
    };
    tell(result, verb, args.json, &records.project.root)
}

/// Prints what an undo or a redo did. It fails if a file had to be left.
pub fn tell(
    result: Result<Report, UndoError>,
    verb: &str,
    as_json: bool,
    root: &Path,
) -> crate::Exit {
    let report = result.map_err(|error| explained(&error, root))?;
    let mut lines = Vec::new();
    for Reversed {
        change,
        paths,
        left,
        ..
    } in &report.changes
    {
        if as_json {
            let (left, reasons): (Vec<_>, Vec<_>) =
                left.iter().map(|left| (&left.path, &left.reason)).unzip();
            let fields = json!({ "change": change, "paths": paths, "left": left, "reasons": reasons, "notes": report.notes, "git": report.git });
            lines.push(fields.to_string());
            continue;
        }
        lines.push(format!("{verb} change {change}:"));
        lines.extend(
            paths
                .iter()
                .map(|path| format!("  {}", relative(path, root))),
        );
        for Left { path, reason } in left {
            lines.push(format!("  not {}: {reason}", relative(path, root)));
        }
    }
    if !as_json {
        if report.changes.is_empty() {
            lines.push(format!("{verb} what an unfinished undo had written."));
        }
        lines.extend(report.git.iter().map(|deed| format!("In git: {deed}.")));
        lines.extend(report.notes);
    }
    print(lines)?;
    Ok(
        if report.changes.iter().all(|change| change.left.is_empty()) {
            ExitCode::SUCCESS
        } else {
            ExitCode::FAILURE
        },
    )
}

/// A conflict comes with the edits that are in the way, and with the ways on.
fn explained(error: &UndoError, root: &Path) -> String {
    let mut lines = vec![error.to_string()];
    if let UndoError::Conflict(conflict) = error {
        for Clash {
            path,
            reason,
            hunks,
        } in &conflict.clashes
        {
            let places: Vec<_> = hunks
                .iter()
                .map(|hunk| format!(", from line {}", hunk.after_line))
                .collect();
            lines.push(format!(
                "  {}: {reason}{}",
                relative(path, root),
                places.concat()
            ));
        }
        if conflict.others > 0 {
            lines.push("Add --rest to leave these and take back the other files.".to_owned());
        }
        if conflict.redo.is_some() {
            lines.push(
                "`countersign redo --path FILE --print` prints a file as it was before the undo."
                    .to_owned(),
            );
        }
    }
    Vec::from_iter(lines.iter().map(|line| printable(line))).join("\n")
}

fn request(args: &Args, records: &Records) -> Result<Undo, Box<dyn Error>> {
    let root = &records.project.root;
    let path = args
        .path
        .as_ref()
        .map(|path| records.locate(path))
        .transpose()?;
    let (change, turn) = match (args.change, args.turn) {
        (None, None | Some(None)) => match records
            .store
            .latest_change(&records.project, path.as_deref())?
        {
            Some((_, Some(turn))) if args.turn.is_some() => (None, Some(turn)),
            Some((change, Some(_))) => (Some(change), None),
            Some((change, None)) => {
                let advice = format!(
                    "see it with `countersign undo {change} --dry-run`, and undo it by its id"
                );
                return Err(format!(
                    "the latest change was interrupted or made in the background, and may hold your own edits; {advice}"
                )
                .into());
            }
            None => {
                return Err(format!(
                    "there is nothing to undo in {}",
                    path.as_ref().unwrap_or(root).display()
                )
                .into());
            }
        },
        (change, turn) => (change, turn.flatten()),
    };
    Ok(Undo {
        change,
        turn,
        path,
        rest: args.rest,
        ..Undo::default()
    })
}
