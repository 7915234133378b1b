//! Opens each folder that stdin names as a project, and lists the files that masking changes.
//!
//! It prints the values that were hidden, so give it public code and an empty home.

use std::{error::Error, fs, io, path::PathBuf, sync::Arc};

use countersign_guard::{Guard, Policy, SystemFacts};
use countersign_paths::{Places, Project, process_environment};
use countersign_secrets::{Secrets, Stream, placeholders};

fn main() -> Result<(), Box<dyn Error>> {
    let environment = process_environment();
    let places = Places::from_environment(&environment)?;
    let (mut read, mut changed) = (0, 0);
    for root in io::stdin().lines() {
        let project = Project::open(root?.as_ref(), places.clone())?;
        let facts = SystemFacts::offline(environment.clone());
        let (guard, policy) = (
            Guard::new(project.clone(), Arc::new(facts)),
            Policy::load(&places),
        );
        let is_credential = move |path: &_| guard.is_credential(&policy, path);
        let secrets = Arc::new(Secrets::new(&project, &[].into(), is_credential));
        for file in files(project.root) {
            let (bytes, mut stream) = (fs::read(&file)?, Stream::new(Arc::clone(&secrets)));
            let masked = [stream.push(&bytes), stream.finish()].concat();
            read += 1;
            if masked != bytes {
                changed += 1;
                let hidden = placeholders(&masked).take(3).map(|placeholder| {
                    let value = secrets.value_of(&placeholder).unwrap_or_default();
                    format!("{}={value:.40}", placeholder.name)
                });
                println!(
                    "{}\t{}",
                    file.display(),
                    hidden.collect::<Vec<_>>().join(" ")
                );
            }
        }
    }
    println!("{changed} of {read} files changed");
    Ok(())
}

fn files(root: PathBuf) -> Vec<PathBuf> {
    let (mut folders, mut files) = (vec![root], Vec::new());
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            match entry.file_type() {
                Ok(kind) if kind.is_file() => files.push(entry.path()),
                Ok(kind) if kind.is_dir() && entry.file_name() != "node_modules" => {
                    folders.push(entry.path())
                }
                _ => {}
            }
        }
    }
    files
}
