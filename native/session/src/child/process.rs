//! One run of `claude`, behind its supervisor.

use std::{io, process::Stdio, time::Duration};

use countersign_protocol::{MAX_CHILD_FRAME, claude::Frame};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader},
    process::{self, ChildStdin, Command},
    sync::mpsc,
    task::JoinHandle,
    time::timeout,
};

use super::frames;
use crate::{supervise, wire};

const STDERR_KEPT: usize = 2000;
const LAST_REQUEST: Duration = Duration::from_secs(5);

#[derive(Debug)]
pub enum Output {
    Frame(Box<Frame>),
    /// A line that is no frame.
    Malformed(String),
    /// A frame past the limit. Nothing follows it.
    TooLarge,
    /// How it ended, with the last that it wrote to stderr.
    Exited(String),
}

/// Each run has its own channels, so nothing of an old one can reach its successor.
pub struct Process {
    /// The id of the supervisor.
    pub id: Option<u32>,
    input: mpsc::UnboundedSender<Value>,
    output: mpsc::Receiver<Output>,
    ended: JoinHandle<()>,
}

impl Process {
    pub fn spawn(mut command: Command) -> io::Result<Self> {
        supervise::detach(&mut command);
        let mut process = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;

        let (input, pending) = mpsc::unbounded_channel();
        let (read, output) = mpsc::channel(32);
        tokio::spawn(write(
            process.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?,
            pending,
        ));
        Ok(Self {
            id: process.id(),
            input,
            output,
            ended: tokio::spawn(follow(process, read)),
        })
    }

    /// A child that has died takes nothing, and [`Self::next`] reports its end.
    pub fn send(&self, frame: Value) {
        drop(self.input.send(frame));
    }

    pub async fn next(&mut self) -> Output {
        self.output
            .recv()
            .await
            .unwrap_or_else(|| Output::Exited("It ended for an unknown reason.".to_owned()))
    }

    /// Switches off every hook but ours, for a child that is about to end. Its other output is dropped.
    pub async fn disable_hooks(&mut self) {
        const ID: &str = "last";
        self.send(wire::request(
            ID,
            json!({ "subtype": "apply_flag_settings", "settings": { "disableAllHooks": true } }),
        ));
        let answered = async {
            while let Some(output) = self.output.recv().await {
                if let Output::Frame(frame) = output
                    && matches!(*frame, Frame::ControlResponse { response } if response.request_id == ID)
                {
                    return;
                }
            }
        };
        if timeout(LAST_REQUEST, answered).await.is_err() {
            tracing::warn!("claude ends with its hooks on");
        }
    }

    /// Closes the pipe behind what is queued, at which the supervisor ends the whole process tree.
    pub fn end(self) -> impl Future<Output = ()> {
        let Self { ended, .. } = self;
        async {
            if timeout(supervise::GRACE + Duration::from_secs(3), ended)
                .await
                .is_err()
            {
                tracing::warn!("the supervisor is slow to end");
            }
        }
    }
}

async fn write(
    mut stdin: ChildStdin,
    mut pending: mpsc::UnboundedReceiver<Value>,
) -> io::Result<()> {
    while let Some(frame) = pending.recv().await {
        let mut line = serde_json::to_vec(&frame)?;
        line.push(b'\n');
        stdin.write_all(&line).await?;
    }
    Ok(())
}

async fn follow(mut process: process::Child, to: mpsc::Sender<Output>) {
    let (Some(stdout), Some(stderr)) = (process.stdout.take(), process.stderr.take()) else {
        return;
    };
    let (_, said, status) = tokio::join!(relay(stdout, &to), last_words(stderr), process.wait());
    let cause = crate::failures::of_exit(status.ok(), &said);
    drop(to.send(Output::Exited(cause)).await);
}

/// Reads to the end even when nobody listens, so that the child is never stuck on a full pipe.
async fn relay(stdout: impl AsyncRead + Unpin, to: &mpsc::Sender<Output>) {
    let mut stdout = BufReader::with_capacity(64 << 10, stdout);
    loop {
        let output = match frames::read_line(&mut stdout, MAX_CHILD_FRAME).await {
            Ok(Some(line)) if line.trim_ascii().is_empty() => continue,
            Ok(Some(line)) => match frames::parse(&line) {
                Ok(frame) => Output::Frame(Box::new(frame)),
                Err(cause) => Output::Malformed(cause.to_string()),
            },
            Err(error) if error.kind() == io::ErrorKind::FileTooLarge => Output::TooLarge,
            Ok(None) | Err(_) => return,
        };
        drop(to.send(output).await);
    }
}

async fn last_words(mut stderr: impl AsyncRead + Unpin) -> String {
    let mut kept = Vec::new();
    while stderr
        .read_buf(&mut kept)
        .await
        .is_ok_and(|count| count > 0)
    {
        kept.drain(..kept.len().saturating_sub(STDERR_KEPT));
    }
    String::from_utf8_lossy(&kept).trim().to_owned()
}
