//! A stand-in for the model on loopback, which makes a fixed list of calls, one in each reply.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream},
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    thread,
};

use serde_json::{Value, json};

const MAX_REQUEST: u64 = 16 << 20;

/// Listens until it is dropped.
pub struct Model {
    pub address: SocketAddr,
    heard: Arc<Mutex<String>>,
    closed: Arc<AtomicBool>,
}

impl Model {
    /// Each call is a tool's name with its input.
    pub fn start(calls: Vec<(&'static str, Value)>) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let model = Self {
            address: listener.local_addr()?,
            heard: Arc::default(),
            closed: Arc::default(),
        };
        let (heard, closed, calls) = (
            Arc::clone(&model.heard),
            Arc::clone(&model.closed),
            Arc::new(calls),
        );
        thread::spawn(move || {
            for stream in listener
                .incoming()
                .flatten()
                .take_while(|_| !closed.load(Ordering::Relaxed))
            {
                let (heard, calls) = (Arc::clone(&heard), Arc::clone(&calls));
                thread::spawn(move || answer(&stream, &calls, &heard));
            }
        });
        Ok(model)
    }

    pub fn has_heard(&self, text: &str) -> bool {
        self.heard
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .contains(text)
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
    heard: &Mutex<String>,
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
    heard
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
        .push_str(&body);

    let step = body.matches(r#""type":"tool_result""#).count();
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
