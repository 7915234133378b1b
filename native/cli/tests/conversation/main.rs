//! A conversation that needs neither Node.js nor `claude`, so it runs on every system: an edit is
//! accepted and undone, and the process tree ends. This program is also the stand-in for `claude`.
#![allow(clippy::indexing_slicing, clippy::panic, clippy::unwrap_used)]

mod stand_in;

use std::{
    env,
    fs::{self, File},
    io::{BufRead, BufReader, Write},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::mpsc::{self, Receiver},
    thread,
    time::{Duration, Instant},
};

use serde_json::{Value, json};

const PATIENCE: Duration = Duration::from_secs(120);
const BEFORE: &str = "one\r\ntwo\r\n";

struct Host {
    core: Child,
    events: Receiver<Value>,
}

impl Host {
    fn start(home: &Path, project: &Path) -> Self {
        let data = home.join(".local/share/countersign");
        fs::create_dir_all(&data).unwrap();
        fs::write(data.join("policy.toml"), "sandbox = false").unwrap();
        let mut core = Command::new(env!("CARGO_BIN_EXE_countersign"))
            .args(["serve", "--project"])
            .arg(project)
            .arg("--claude")
            .arg(env::current_exe().unwrap())
            .env_clear()
            .envs(env::var_os("SYSTEMROOT").map(|folder| ("SYSTEMROOT", folder)))
            .envs([("HOME", home), ("USERPROFILE", home)])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let lines = BufReader::new(core.stdout.take().unwrap()).lines();
        let (sender, events) = mpsc::channel();
        thread::spawn(move || {
            for line in lines.map_while(Result::ok) {
                drop(sender.send(serde_json::from_str(&line).unwrap()));
            }
        });
        Self { core, events }
    }

    fn send(&mut self, mut message: Value) {
        message["v"] = 1.into();
        writeln!(self.core.stdin.as_ref().unwrap(), "{message}").unwrap();
    }

    fn next(&self, kind: &str) -> Value {
        loop {
            let event = self.events.recv_timeout(PATIENCE);
            let event = event.unwrap_or_else(|cause| panic!("no `{kind}` came: {cause}"));
            assert_ne!(event["type"], "error", "{event}");
            if event["type"] == kind {
                return event;
            }
        }
    }
}

fn eventually(what: &str, holds: impl Fn() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < PATIENCE, "waited in vain for {what}");
        thread::sleep(Duration::from_millis(20));
    }
}

fn is_locked(file: &Path) -> bool {
    File::open(file).is_ok_and(|file| file.try_lock().is_err())
}

fn converse(end: fn(&mut Child)) {
    let folder = tempfile::tempdir().unwrap();
    let (home, project) = (folder.path(), folder.path().join("my project"));
    let file: PathBuf = project.join(stand_in::EDITED);
    fs::create_dir(&project).unwrap();
    fs::write(&file, BEFORE).unwrap();

    let mut host = Host::start(home, &project);
    host.send(json!({ "type": "prompt", "text": "Change two." }));
    let card = host.next("card");
    assert_eq!(card["after"], "one\n2\n");
    host.send(json!({ "type": "answer", "card": card["id"], "decision": "allow" }));
    let change = host.next("change");
    host.next("turn_end");
    assert_eq!(fs::read_to_string(&file).unwrap(), "one\r\n2\r\n");

    host.send(json!({ "type": "undo", "change": change["id"] }));
    host.next("undone");
    assert_eq!(fs::read_to_string(&file).unwrap(), BEFORE);

    let lock = home.join(stand_in::LOCK);
    eventually("claude's child to start", || is_locked(&lock));
    end(&mut host.core);
    host.core.wait().unwrap();
    eventually("claude's child to end", || !is_locked(&lock));
}

fn main() {
    if stand_in::is_called() {
        return stand_in::run();
    }
    converse(|core| drop(core.stdin.take()));
    converse(|core| core.kill().unwrap());
    println!("test an edit is accepted and undone, and no process outlives the core ... ok");
}
