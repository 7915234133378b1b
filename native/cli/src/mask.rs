//! `countersign mask`

use std::{
    io::{self, Read, Write},
    path::PathBuf,
    sync::Arc,
};

use countersign_guard::{Guard, SystemFacts};
use countersign_paths::{Places, Project, process_environment};
use countersign_secrets::{Secrets, Stream};
use countersign_session::project_policy;

#[derive(clap::Args)]
pub struct Args {
    /// The project whose secrets are known
    #[arg(long, value_name = "DIR", default_value = ".", value_hint = clap::ValueHint::DirPath)]
    project: PathBuf,
}

pub fn run(args: Args) -> crate::Exit {
    let environment = process_environment();
    let project = Project::open(&args.project, Places::from_environment(&environment)?)?;
    let facts = SystemFacts::offline(environment.clone());
    let guard = Guard::new(project.clone(), Arc::new(facts));
    let store = crate::check::existing_store(&project).ok().flatten();
    let policy = project_policy(&project, &guard, store.as_ref());
    let is_credential = move |path: &_| guard.is_credential(&policy, path);
    let mut stream = Stream::new(Arc::new(Secrets::new(
        &project,
        &environment,
        is_credential,
    )));

    let (mut input, mut output) = (io::stdin().lock(), io::stdout().lock());
    let mut buffer = vec![0; 256 << 10];
    loop {
        let length = input.read(&mut buffer);
        let length = length.map_err(|error| format!("cannot read stdin: {error}"))?;
        let masked = match buffer.get(..length).unwrap_or_default() {
            [] => stream.finish(),
            bytes => stream.push(bytes),
        };
        let written = output.write_all(&masked).and_then(|()| output.flush());
        if length == 0 || written.is_err() {
            return crate::ended(written);
        }
    }
}
