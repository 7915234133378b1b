//! `countersign undo`

use std::{
    error::Error,
    path::{Path, PathBuf},
    process::ExitCode,
};

use countersign_paths::canonical;
use countersign_protocol::Undo;
use countersign_review::{Change, located};
use serde_json::json;

use crate::records::{Location, Records, print, relative};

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
    let changes = if args.dry_run {
        checkpoints.rehearse_undo(&request)?
    } else {
        checkpoints.undo(&request)?
    };
    let lines = |Change { id, paths, left }: &Change| {
        if args.json {
            return vec![json!({ "change": id, "paths": paths, "left": left }).to_string()];
        }
        let name = |path| relative(path, &records.project.root);
        let mut lines = vec![format!(
            "{} change {id}:",
            if args.dry_run { "Would undo" } else { "Undid" }
        )];
        lines.extend(paths.iter().map(|path| format!("  {}", name(path))));
        lines.extend(left.iter().map(|path| {
            format!(
                "  not {}: outside the project, or without a copy",
                name(path)
            )
        }));
        lines
    };
    print(changes.iter().flat_map(lines))?;
    Ok(if changes.iter().all(|change| change.left.is_empty()) {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

fn request(args: &Args, records: &Records) -> Result<Undo, Box<dyn Error>> {
    let root = &records.project.root;
    // A relative path starts from the working directory if that is in the project, else from its root.
    let here = canonical(Path::new("."))
        .ok()
        .filter(|here| here.starts_with(root));
    let path = args
        .path
        .as_ref()
        .map(|path| located(&here.as_ref().unwrap_or(root).join(path)))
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
                    "the latest change was interrupted and may hold your own edits; {advice}"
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
        hunk: None,
    })
}
