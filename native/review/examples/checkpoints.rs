//! Measures checkpoints for `tests/bench/checkpoints.mjs`, which does the comparing.
//!
//! `checkpoints PROJECT` reads one order a line and answers each with its milliseconds and the number
//! of paths in the last change. The orders are
//! `open` (a new conversation and its first checkpoint), `before`, `after`, `undo`, `review` and
//! `undo a hunk of FILE`.

use std::{error::Error, io, path::PathBuf, sync::Arc, time::Instant};

use countersign_paths::{Places, Project, process_environment};
use countersign_protocol::Undo;
use countersign_review::{Checkpoints, CommandTerms, Origin, Selection};
use countersign_store::Store;

fn main() -> Result<(), Box<dyn Error>> {
    let folder = PathBuf::from(
        std::env::args_os()
            .nth(1)
            .ok_or("usage: checkpoints PROJECT")?,
    );
    let project = Project::open(&folder, Places::from_environment(&process_environment())?)?;
    let store = Store::open(&project.places)?;
    let turn = store.begin_turn(&project, "benchmark")?;
    let open = || {
        Checkpoints::open(
            project.clone(),
            store.clone(),
            "benchmark".to_owned(),
            Arc::new(|path| path.ends_with(".env")),
        )
    };
    let (mut checkpoints, mut bracket, mut change) = (open(), None, None);
    for order in io::stdin().lines() {
        let start = Instant::now();
        match order?.as_str() {
            "open" => {
                checkpoints = open();
                checkpoints.prepare(|_, _| {}, || false)?;
            }
            "before" => bracket = Some(checkpoints.before_command(CommandTerms::default())?),
            "after" => {
                change = checkpoints.finish(
                    bracket.take().ok_or("no bracket is open")?,
                    Origin {
                        turn,
                        ..Origin::default()
                    },
                )?
            }
            "undo" => drop(checkpoints.undo(&Undo {
                change: change.take().map(|one| one.id),
                ..Undo::default()
            })?),
            "review" => drop(checkpoints.review(&Selection::Turn(turn), &[], false)?),
            order if let Some(path) = order.strip_prefix("undo a hunk of ") => {
                drop(checkpoints.undo(&Undo {
                    change: change.as_ref().map(|one| one.id),
                    path: Some(path.into()),
                    hunk: Some(0),
                    ..Undo::default()
                })?)
            }
            other => return Err(format!("unknown order {other}").into()),
        }
        let paths = change.as_ref().map_or(0, |change| change.paths.len());
        println!("{} {paths}", start.elapsed().as_secs_f64() * 1000.0);
    }
    Ok(())
}
