//! A stand-in for the model on loopback, which makes a fixed list of calls, one in each reply.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
        mpsc::{self, Receiver, Sender},
    },
    thread,
};

use serde_json::{Value, json};

const MAX_REQUEST: u64 = 16 << 20;

/// Listens until it is dropped.
pub struct Model {
    pub address: SocketAddr,
    /// The body of each request.
    pub heard: Receiver<String>,
    closed: Arc<AtomicBool>,
}

impl Model {
    /// Each call is a tool's name with its input.
    pub fn start(calls: Vec<(&'static str, Value)>) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let (address, closed) = (listener.local_addr()?, Arc::<AtomicBool>::default());
        let ((hear, heard), is_closed) = (mpsc::channel(), Arc::clone(&closed));
        thread::spawn(move || {
            let streams = listener.incoming().flatten();
            for stream in streams.take_while(|_| !is_closed.load(Ordering::Relaxed)) {
                let (hear, calls) = (hear.clone(), calls.clone());
                thread::spawn(move || answer(&stream, &calls, &hear));
            }
        });
        Ok(Self {
            address,
            heard,
            closed,
        })
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        self.closed.store(true, Ordering::Relaxed);
        // Wakes the listener, so that it sees the flag.
        drop(TcpStream::connect(self.address));
    }
}

fn answer(
    mut stream: &TcpStream,
    calls: &[(&str, Value)],
    hear: &Sender<String>,
) -> io::Result<()> {
    let mut request = BufReader::new(stream.take(MAX_REQUEST));
    let headers = (&mut request)
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty());
    let lengths = headers.filter_map(|line| {
        line.to_lowercase()
            .strip_prefix("content-length:")?
            .trim()
            .parse()
            .ok()
    });
    let length = lengths.max().unwrap_or(0);
    let body = io::read_to_string(request.take(length))?;
    let step = body.matches(r#""type":"tool_result""#).count();
    drop(hear.send(body));
    let (block, delta, stop) = match calls.get(step) {
        Some((name, input)) => (
            json!({ "type": "tool_use", "id": format!("toolu_{step}"), "name": name, "input": {} }),
            json!({ "type": "input_json_delta", "partial_json": input.to_string() }),
            "tool_use",
        ),
        None => (
            json!({ "type": "text", "text": "" }),
            json!({ "type": "text_delta", "text": "Done." }),
            "end_turn",
        ),
    };
    let usage = json!({ "input_tokens": 1, "output_tokens": 1 });
    let message = json!({ "id": format!("msg_{step}"), "role": "assistant", "model": "test", "content": [], "usage": usage });
    write!(
        stream,
        "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\n"
    )?;
    for (kind, fields) in [
        ("message_start", json!({ "message": message })),
        (
            "content_block_start",
            json!({ "index": 0, "content_block": block }),
        ),
        ("content_block_delta", json!({ "index": 0, "delta": delta })),
        ("content_block_stop", json!({ "index": 0 })),
        (
            "message_delta",
            json!({ "delta": { "stop_reason": stop }, "usage": usage }),
        ),
        ("message_stop", json!({})),
    ] {
        write!(
            stream,
            "event: {kind}\ndata: {}\n\n",
            crate::wire::with(fields, "type", Some(kind.into()))
        )?;
    }
    Ok(())
}
