//! The core's side: it masks what launchers send.

use std::{
    collections::HashMap,
    io,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, AtomicU64, Ordering},
    },
    thread,
    time::Duration,
};

use countersign_secrets::{Secrets, Stream};

use crate::link::{self, Hello, Link, Listener, Rewritten, Welcome};

/// Takes launchers until it is dropped. Those that it has taken are served to their end.
pub struct Filter {
    address: String,
    shared: Arc<Shared>,
}

struct Shared {
    key: String,
    secrets: Arc<Secrets>,
    rewrite: fn(&str) -> Option<Rewritten>,
    sandbox: Mutex<Option<String>>,
    /// The streams of commands that have left processes behind.
    left: Mutex<HashMap<String, Stream>>,
    /// By how a script runs the command.
    variables: Mutex<HashMap<String, Option<(String, String)>>>,
    reached: AtomicU64,
    is_closed: AtomicBool,
}

impl Filter {
    /// `rewrite` sees the script of each command.
    pub fn start(
        secrets: Arc<Secrets>,
        rewrite: fn(&str) -> Option<Rewritten>,
    ) -> io::Result<Self> {
        let (listener, address) = link::listen()?;
        let shared = Arc::new(Shared {
            key: crate::random()?,
            secrets,
            rewrite,
            sandbox: Mutex::default(),
            left: Mutex::default(),
            variables: Mutex::default(),
            reached: AtomicU64::new(0),
            is_closed: AtomicBool::new(false),
        });
        let serving = Arc::clone(&shared);
        thread::Builder::new().spawn(move || accept(&listener, &serving))?;
        Ok(Self { address, shared })
    }

    /// The variable that leads launchers here. It belongs in the environment of `claude`, and not in its arguments.
    pub fn variable(&self) -> (String, String) {
        (
            link::VARIABLE.to_owned(),
            format!("{}/{}", self.address, self.shared.key),
        )
    }

    /// Gives each later run of just this command a variable, or none. It is the only way to a skill's inline
    /// shell, whose text a hook may not change.
    pub fn set_for(&self, command: &str, variable: Option<(String, String)>) {
        let quoted = command.replace('\'', r#"'"'"'"#);
        let mut variables = locked(&self.shared.variables);
        variables.insert(format!("&& eval '{quoted}' "), variable);
    }

    /// With the argument of the sandbox's own launcher, that starts each command. Without, the shell does.
    pub fn hand_commands_to(&self, sandbox: Option<String>) {
        *locked(&self.shared.sandbox) = sandbox;
    }

    /// It grows with each command that has come this far.
    pub fn reached(&self) -> u64 {
        self.shared.reached.load(Ordering::SeqCst)
    }
}

impl Drop for Filter {
    fn drop(&mut self) {
        self.shared.is_closed.store(true, Ordering::SeqCst);
        // It wakes the thread.
        drop(link::connect(&self.address));
    }
}

fn accept(listener: &Listener, shared: &Arc<Shared>) {
    for socket in listener
        .incoming()
        .take_while(|_| !shared.is_closed.load(Ordering::SeqCst))
    {
        match socket {
            Ok(socket) => {
                let shared = Arc::clone(shared);
                drop(thread::Builder::new().spawn(move || shared.serve(Link(socket))));
            }
            // The process is short of descriptors.
            Err(_) => thread::sleep(Duration::from_millis(20)),
        }
    }
}

impl Shared {
    fn serve(&self, mut link: Link) -> Option<()> {
        let new = || Stream::new(Arc::clone(&self.secrets));
        let (mut stream, script) = match link.greeting(&self.key)? {
            Hello::Command(script) => {
                self.reached.fetch_add(1, Ordering::SeqCst);
                (new(), script)
            }
            Hello::Hook => (new(), String::new()),
            Hello::Resume(name) => (locked(&self.left).remove(&name)?, String::new()),
        };
        let variable = (self.variables.lock().ok()?.iter())
            .find_map(|(run, variable)| variable.clone().filter(|_| script.contains(run)));
        let welcome = Welcome {
            sandbox: locked(&self.sandbox).clone(),
            variable,
            rewritten: (self.rewrite)(&script),
        };
        link.send(&[&serde_json::to_vec(&welcome).ok()?]).ok()?;
        loop {
            let answer = match link.receive().ok()?.split_first()? {
                (&link::OUTPUT, bytes) => stream.push(bytes),
                (&link::FLUSH, _) => stream.finish(),
                (&link::LEAVE, name) => {
                    locked(&self.left).insert(String::from_utf8_lossy(name).into_owned(), stream);
                    return link.send(&[]).ok();
                }
                _ => return None,
            };
            link.send(&[&answer]).ok()?;
        }
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
