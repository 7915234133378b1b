//! `countersign redo`

use std::{io, path::PathBuf, process::ExitCode};

use countersign_protocol::{Redo, Undo};
use countersign_store::Reversal;
use serde_json::json;

use crate::{
    records::{Location, Records, print},
    undo::tell,
};

#[derive(clap::Args)]
pub struct Args {
    /// The id that --list shows [default: the project's latest undo]
    undo: Option<u64>,
    /// Redo what is undone of this change, whichever undos took it
    #[arg(long, value_name = "ID", conflicts_with_all = ["undo", "turn", "list", "print"])]
    change: Option<u64>,
    /// Redo what is undone of this turn
    #[arg(long, value_name = "ID", conflicts_with_all = ["undo", "list", "print"])]
    turn: Option<u64>,
    /// Redo only this file or folder
    #[arg(long, value_hint = clap::ValueHint::AnyPath)]
    path: Option<PathBuf>,
    /// Leave the files that are in conflict, and redo the rest
    #[arg(long)]
    rest: bool,
    /// Say what would be redone, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// List the undos that can be redone, the latest first
    #[arg(long, conflicts_with_all = ["undo", "path", "rest", "dry_run"])]
    list: bool,
    /// Print the file as it was before the undo, and write nothing
    #[arg(long, requires = "path", conflicts_with_all = ["rest", "dry_run", "json"])]
    print: bool,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    location: Location,
}

pub fn run(args: Args) -> crate::Exit {
    let records = Records::open(&args.location)?;
    let checkpoints = records.checkpoints();
    if args.list {
        return print(
            checkpoints
                .undos()?
                .iter()
                .map(|undo| listed(undo, args.json)),
        );
    }
    let path = args.path.map(|path| records.locate(&path)).transpose()?;
    if let Some(path) = path.as_ref().filter(|_| args.print) {
        checkpoints.replaced_content(args.undo, path, io::stdout().lock())?;
        return Ok(ExitCode::SUCCESS);
    }
    let request = Redo {
        undo: args.undo,
        scope: Undo {
            change: args.change,
            turn: args.turn,
            path,
            rest: args.rest,
            ..Undo::default()
        },
    };
    let (verb, result) = if args.dry_run {
        ("Would redo", checkpoints.rehearse_redo(&request))
    } else {
        ("Redid", checkpoints.redo(&request, |_| true))
    };
    tell(result, verb, args.json, &records.project.root)
}

fn listed(undo: &Reversal, as_json: bool) -> String {
    let changes = undo.report.changes.iter().map(|reversed| reversed.change);
    if as_json {
        let finished = undo.finished.is_some();
        return json!({ "undo": undo.id, "changes": Vec::from_iter(changes), "finished": finished }).to_string();
    }
    let what = match undo.finished {
        Some(_) => format!(
            "of change {}",
            Vec::from_iter(changes.map(|id| id.to_string())).join(", ")
        ),
        None => "did not finish".to_owned(),
    };
    format!("{}  undo {} {what}", undo.local_time, undo.id)
}
