//! `countersign serve`: the host messages on stdio.

use std::{
    io::{self, BufRead, Read, Write},
    path::PathBuf,
    process::{self, ExitCode},
    sync::Arc,
    thread,
    time::Duration,
};

use countersign_protocol::MAX_HOST_MESSAGE;
use countersign_session::{Conversation, Received, on_termination};

/// How long the last messages wait for a host that has stopped reading.
const LAST_CALL: Duration = Duration::from_secs(3);

#[derive(clap::Args)]
pub struct Args {
    /// The project's folder
    #[arg(long, value_name = "DIR")]
    project: PathBuf,
    #[command(flatten)]
    flags: crate::conversation::Flags,
}

pub fn run(Args { project, flags }: Args) -> crate::Exit {
    let options = flags.options(project, std::env::current_exe()?);
    let conversation = Arc::new(Conversation::open(options)?);
    let [signalled, reader] = [(); 2].map(|()| Arc::clone(&conversation));
    on_termination(move || finish(&signalled))?;
    thread::spawn(move || {
        drop(read_requests(&reader));
        finish(&reader);
    });

    while let Received::Message(line) = conversation.receive(None) {
        if io::stdout().write_all((line + "\n").as_bytes()).is_err() {
            break;
        }
    }
    conversation.close();
    Ok(ExitCode::SUCCESS)
}

/// The main thread normally exits first, once it has written what is left.
fn finish(conversation: &Conversation) {
    conversation.close();
    thread::sleep(LAST_CALL);
    process::exit(0);
}

/// Of an oversized line only as much is kept as shows that it is one.
fn read_requests(conversation: &Conversation) -> io::Result<()> {
    let mut input = io::stdin().lock();
    loop {
        let mut line = Vec::new();
        if (&mut input)
            .take(MAX_HOST_MESSAGE as u64 + 1)
            .read_until(b'\n', &mut line)?
            == 0
        {
            return Ok(());
        }
        if line.pop_if(|last| *last == b'\n').is_none() && line.len() > MAX_HOST_MESSAGE {
            input.skip_until(b'\n')?;
        }
        conversation.send(&line);
    }
}
