//! Times the renderer for `tests/bench/render.mjs`.
//!
//! `measure PROJECT FILE REPEATS [DELTA]` prints the mean milliseconds that FILE takes: at once, or streamed in
//! pieces of DELTA characters.

use std::{error::Error, hint::black_box, path::Path, time::Instant};

use countersign_paths::{Places, Project, process_environment};
use countersign_render::{Links, Stream, render};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [project, file, repeats, delta @ ..] = arguments.as_slice() else {
        return Err("usage: measure PROJECT FILE REPEATS [DELTA]".into());
    };
    let links = Links::new(Project::open(
        Path::new(project),
        Places::from_environment(&process_environment())?,
    )?);
    let (markdown, repeats) = (std::fs::read_to_string(file)?, repeats.parse::<u32>()?);
    let characters: Vec<char> = markdown.chars().collect();
    let size = delta
        .first()
        .map(|size| size.parse::<usize>())
        .transpose()?;
    let pieces: Option<Vec<String>> =
        size.map(|size| characters.chunks(size).map(String::from_iter).collect());

    let run = || match &pieces {
        None => drop(black_box(render(&markdown, &links))),
        Some(pieces) => {
            let mut stream = Stream::default();
            pieces
                .iter()
                .for_each(|piece| drop(black_box(stream.push(piece, &links))));
            black_box(stream.finish(&links));
        }
    };
    run();
    let start = Instant::now();
    (0..repeats).for_each(|_| run());
    println!(
        "{}",
        start.elapsed().as_secs_f64() * 1000.0 / f64::from(repeats)
    );
    Ok(())
}
