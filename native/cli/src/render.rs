//! `countersign render`

use std::{
    io::{self, Read},
    path::PathBuf,
};

use countersign_paths::{Places, Project, process_environment};
use countersign_protocol::MAX_HOST_MESSAGE;
use countersign_render::{Links, render};

#[derive(clap::Args)]
pub struct Args {
    /// The project whose files the text may link to
    #[arg(long, value_name = "DIR", default_value = ".", value_hint = clap::ValueHint::DirPath)]
    project: PathBuf,
}

pub fn run(args: Args) -> crate::Exit {
    let project = Project::open(
        &args.project,
        Places::from_environment(&process_environment())?,
    )?;
    let mut bytes = Vec::new();
    let read = io::stdin()
        .take(MAX_HOST_MESSAGE as u64 + 1)
        .read_to_end(&mut bytes);
    if read.map_err(|error| format!("cannot read stdin: {error}"))? > MAX_HOST_MESSAGE {
        return Err(format!("the markdown is longer than {} MiB", MAX_HOST_MESSAGE >> 20).into());
    }
    if bytes.starts_with(b"\xff\xfe") || bytes.starts_with(b"\xfe\xff") {
        return Err("the markdown is UTF-16; convert it to UTF-8".into());
    }
    let markdown = String::from_utf8_lossy(&bytes);
    if str::from_utf8(&bytes).is_err() {
        eprintln!("countersign: bytes that are not UTF-8 are shown as \u{fffd}");
    }
    let html = render(
        markdown.strip_prefix('\u{feff}').unwrap_or(&markdown),
        &Links::new(project),
    );
    crate::output(html.as_bytes())
}
