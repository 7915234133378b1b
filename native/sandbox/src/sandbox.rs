//! One conversation's sandbox, and the commands that it has been told to expect.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs, io,
    path::{Path, PathBuf},
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering},
    },
    thread,
    time::{Duration, Instant},
};

use countersign_paths::{Environment, Project};

use crate::{
    Connection, GitUse, Obstacle, Order, Overseer, Reach, Terms, Unavailable, Withheld, explain,
    git::{history::History, hooks},
    layers::Layers,
    layout::{self, Layout, Plan},
    locked,
    platform::{self, Enclosure, Processes},
    ticket,
};

/// Tests often allow a connection no more.
const LONG_WAIT: Duration = Duration::from_secs(2);
const OBSTACLES_KEPT: usize = 256;

#[derive(Clone)]
pub struct Setup {
    pub project: Project,
    /// The user's own. What `claude`'s settings add to it opens nothing.
    pub environment: Environment,
    /// A program that calls [`crate::play_role`] first.
    pub launcher: PathBuf,
}

/// How a call ran.
#[derive(Debug, PartialEq, Eq)]
pub enum Report {
    /// The launcher never asked for it.
    NotLaunched,
    Outside,
    /// With what it probably ran into.
    Inside(Vec<Obstacle>),
}

pub struct Sandbox {
    shared: Arc<Shared>,
    enclosure: Enclosure,
    /// Dropped last: the layers are in use until the enclosure has ended.
    _layers: Layers,
}

impl Sandbox {
    /// Run [`crate::self_test`] first.
    pub fn start(setup: &Setup, overseer: Arc<dyn Overseer>) -> Result<Self, Unavailable> {
        let layers = Layers::claim(&setup.project).map_err(|error| {
            let data = setup.project.places.data.display();
            Unavailable::new(
                format!("The sandbox cannot keep its caches: {error}."),
                format!("Make {data} writable."),
            )
        })?;
        let shared = Arc::new(Shared {
            layout: Layout::new(setup, &layers, Arc::clone(&overseer))?,
            overseer,
            entries: Mutex::default(),
            reported: Mutex::default(),
            history: Mutex::default(),
            enforced: AtomicBool::new(true),
            has_journal: AtomicBool::new(platform::can_have_journal(setup)),
        });
        let enclosure = Enclosure::start(setup, &layers, Arc::clone(&shared))?;
        let warmed = Arc::clone(&shared);
        drop(thread::Builder::new().spawn(move || warmed.layout.warm_up()));
        Ok(Self {
            shared,
            enclosure,
            _layers: layers,
        })
    }

    /// With this before a script, [`Setup::launcher`] runs that script as its ticket says.
    pub fn argument(&self) -> String {
        self.enclosure.argument()
    }

    pub(crate) fn enclosure(&self) -> &Enclosure {
        &self.enclosure
    }

    pub fn is_alive(&self) -> bool {
        self.enclosure.check().is_ok()
    }

    /// Whether the next confined command's writes will be heard. If that then fails, it does not run.
    pub fn has_journal(&self) -> bool {
        self.shared.has_journal()
    }

    /// The command of a call, for as long as any process of it is left.
    pub fn command(&self, call: &str) -> Option<String> {
        let entries = locked(&self.shared.entries);
        let entry = entries.iter().rfind(|entry| entry.order.call == call);
        entry.map(|entry| entry.order.command.clone())
    }

    /// Whether any process of a confined call is left. Only a journal can tell.
    pub fn is_running(&self, call: &str) -> bool {
        let processes = self.shared.processes(call);
        processes.iter().any(|processes| processes.are_running())
    }

    /// Kills every process of a confined call, and waits for them. It takes a journal.
    pub fn end(&self, call: &str) {
        for processes in self.shared.processes(call) {
            processes.end();
        }
    }

    /// What a build would not get now. This looks at the disk.
    pub fn withheld(&self) -> Vec<Withheld> {
        self.shared
            .layout
            .withheld(&self.shared.overseer.standing())
    }

    /// While it is enforced, the launcher refuses a tool's command that the core has not announced.
    pub fn enforce(&self, enforced: bool) {
        self.shared.enforced.store(enforced, Ordering::SeqCst);
    }

    /// The command with its stamp. It runs once, and only through the launcher.
    pub fn issue(&self, order: Order) -> io::Result<String> {
        let command = order.command.clone();
        Ok(ticket::stamp(&self.shared.enter(order, true)?, &command))
    }

    /// Announces a command that cannot carry a stamp. The launcher knows it by its text.
    pub fn expect(&self, order: Order) -> io::Result<()> {
        self.shared.enter(order, false).map(drop)
    }

    /// After [`Self::issue`], for a command that runs outside: the hooks of its git run inside.
    pub fn confine_hooks(&self, call: &str) {
        let mut entries = locked(&self.shared.entries);
        for entry in entries.iter_mut().filter(|entry| entry.order.call == call) {
            entry.confines_hooks = true;
        }
    }

    /// Takes back a call's ticket, unless it has been redeemed.
    pub fn revoke(&self, call: &str) {
        locked(&self.shared.entries).retain(|entry| entry.launched || entry.order.call != call);
    }

    /// Forgets the calls that the core is done with, and of which no process is left. Without a
    /// journal that cannot be told, so a server's connections can still name its command.
    pub fn forget_ended(&self, is_needed: impl Fn(&str) -> bool) {
        locked(&self.shared.entries).retain_mut(|entry| match &entry.processes {
            _ if is_needed(&entry.order.call) => true,
            Some(processes) => processes.are_running(),
            None => {
                entry.plan = None;
                entry.launched && entry.order.terms.is_some()
            }
        });
    }

    /// `output` is what the call has printed. This looks at the disk.
    pub fn report(&self, call: &str, output: &str, failed: bool) -> Report {
        let entries = locked(&self.shared.entries);
        let launched = |entry: &&Issued| entry.launched && entry.order.call == call;
        let Some(entry) = entries.iter().rfind(launched) else {
            return Report::NotLaunched;
        };
        if entry.order.terms.is_none() && entry.plan.is_none() {
            return Report::Outside;
        }
        let (plan, mut met) = (entry.plan.clone(), entry.refused.clone());
        // A wait that was answered matters only if something has failed.
        met.retain(|it| failed || !matches!(it, Obstacle::Waited { .. }));
        met.extend(entry.waiting.iter().cloned());
        drop(entries);
        Report::Inside(explain::obstacles(plan.as_deref(), met, output, failed))
    }
}

struct Issued {
    ticket: String,
    order: Order,
    stamped: bool,
    launched: bool,
    confines_hooks: bool,
    plan: Option<Arc<Plan>>,
    processes: Option<Arc<Processes>>,
    refused: BTreeSet<Obstacle>,
    /// Its connections that have no answer yet.
    waiting: Vec<Obstacle>,
    /// The hosts that it was let through to.
    reached: BTreeMap<String, Reach>,
}

/// What the launcher is to do with a script.
pub(crate) enum Admission {
    /// If it `has_hooks`, git is to run them inside.
    Outside {
        ticket: String,
        has_hooks: bool,
    },
    Inside {
        ticket: String,
        plan: Arc<Plan>,
    },
}

/// What the platform's threads need.
pub(crate) struct Shared {
    pub layout: Layout,
    pub overseer: Arc<dyn Overseer>,
    pub history: Mutex<History>,
    entries: Mutex<Vec<Issued>>,
    /// The new settings files that the user knows of. Several commands may run while one appears.
    reported: Mutex<BTreeSet<PathBuf>>,
    enforced: AtomicBool,
    has_journal: AtomicBool,
}

impl Shared {
    fn enter(&self, order: Order, stamped: bool) -> io::Result<String> {
        let ticket = ticket::random()?;
        let mut entries = locked(&self.entries);
        entries.retain(|entry| entry.launched || entry.order.call != order.call);
        entries.push(Issued {
            ticket: ticket.clone(),
            order,
            stamped,
            launched: false,
            confines_hooks: false,
            plan: None,
            processes: None,
            refused: BTreeSet::new(),
            waiting: Vec::new(),
            reached: BTreeMap::new(),
        });
        Ok(ticket)
    }

    /// Redeems the script's ticket. An error is the reason to run nothing.
    pub fn admit(&self, script: &str, cwd: &Path) -> Result<Admission, String> {
        locked(&self.reported).retain(|file| file.symlink_metadata().is_ok());
        let stamp = ticket::find(script);
        let fits = |entry: &&mut Issued| match stamp {
            _ if entry.launched => false,
            Some(ticket) => entry.stamped && entry.ticket == ticket,
            None => !entry.stamped && ticket::runs(script, &entry.order.command),
        };
        let redeemed = locked(&self.entries).iter_mut().rfind(fits).map(|entry| {
            entry.launched = true;
            (
                entry.ticket.clone(),
                entry.order.terms.clone(),
                entry.confines_hooks,
            )
        });
        match redeemed {
            Some((_, Some(terms), _)) if terms.holds_edits && !self.has_journal() => {
                Err("its changes cannot be held for the user. Run it again".to_owned())
            }
            Some((ticket, Some(terms), _)) => {
                let plan = Arc::new(self.layout.plan(&terms, &self.overseer.standing(), cwd)?);
                self.with_entry(&ticket, |entry| entry.plan = Some(Arc::clone(&plan)));
                Ok(Admission::Inside { ticket, plan })
            }
            Some((ticket, None, confines_hooks)) => {
                let has_hooks = confines_hooks && hooks::are_there(&self.layout.setup.project);
                Ok(Admission::Outside { ticket, has_hooks })
            }
            None if stamp.is_none() && !self.enforced.load(Ordering::SeqCst) => {
                Ok(Admission::Outside {
                    ticket: String::new(),
                    has_hooks: false,
                })
            }
            None => Err("it is not a command that was allowed".to_owned()),
        }
    }

    /// For a hook of the command whose stamp the script has.
    pub fn admit_hook(&self, script: &str, cwd: &Path) -> Result<Admission, String> {
        let ticket = ticket::find(script).unwrap_or_default().to_owned();
        if self.with_entry(&ticket, |entry| entry.launched && entry.confines_hooks) != Some(true) {
            return Err("it is no hook of a command that was allowed".to_owned());
        }
        let terms = Terms {
            writes_project: true,
            git: GitUse::Writes,
            ..Terms::default()
        };
        let plan = Arc::new(Plan {
            is_hook: true,
            ..self.layout.plan(&terms, &self.overseer.standing(), cwd)?
        });
        self.with_entry(&ticket, |entry| entry.plan = Some(Arc::clone(&plan)));
        Ok(Admission::Inside { ticket, plan })
    }

    /// These settings files have been checked, and are not reported as new.
    pub fn knows_of<'a>(&self, files: impl Iterator<Item = &'a PathBuf>) {
        locked(&self.reported).extend(
            files
                .filter(|file| !file.is_dir() || file.is_symlink())
                .cloned(),
        );
    }

    /// Reports the settings files that are new since the last look.
    pub fn look_for_settings(&self, ticket: &str, plan: &Plan) {
        let mut made = self.layout.new_settings(plan);
        let mut reported = locked(&self.reported);
        reported.retain(|file| file.symlink_metadata().is_ok());
        made.retain(|file| !is_known(file, &reported) && reported.insert(file.clone()));
        drop(reported);
        if !made.is_empty() {
            let call = self.with_entry(ticket, |entry| entry.order.call.clone());
            self.overseer.made(&call.unwrap_or_default(), made);
        }
    }

    /// The confined command has ended.
    pub fn conclude(&self, ticket: &str, plan: &Plan, failed: bool) {
        layout::disarm(plan);
        self.look_for_settings(ticket, plan);
        if let Some(call) = self.with_entry(ticket, |entry| entry.order.call.clone())
            && !plan.is_hook
        {
            self.overseer.ended(&call, failed);
        }
    }

    /// Whether the command with this ticket may connect. A link-local address is never asked about.
    pub fn admits(&self, ticket: Option<&str>, mut connection: Connection) -> bool {
        let ticket = ticket.unwrap_or_default();
        let known = |entry: &mut Issued| (entry.order.call.clone(), entry.order.command.clone());
        (connection.call, connection.command) = self.with_entry(ticket, known).unzip();
        let (host, port, asked) = (connection.host.clone(), connection.port, Instant::now());
        let waited = Obstacle::Waited {
            host: host.clone(),
            port,
        };
        self.with_entry(ticket, |entry| entry.waiting.push(waited.clone()));
        let admitted = connection.reach != Reach::LinkLocal && self.overseer.admits(&connection);
        if !admitted {
            self.meets(
                ticket,
                Obstacle::Host {
                    host: host.clone(),
                    port,
                },
            );
        } else if asked.elapsed() > LONG_WAIT {
            self.meets(ticket, waited.clone());
        }
        self.with_entry(ticket, |entry| {
            let position = entry.waiting.iter().position(|it| *it == waited);
            position.map(|position| entry.waiting.swap_remove(position));
            entry
                .reached
                .extend(admitted.then_some((host, connection.reach)));
        });
        admitted
    }

    pub fn reached(&self, ticket: &str) -> BTreeMap<String, Reach> {
        let reached = self.with_entry(ticket, |entry| entry.reached.clone());
        reached.unwrap_or_default()
    }

    /// Notes what a command has run into, for its report.
    pub fn meets(&self, ticket: &str, obstacle: Obstacle) {
        self.with_entry(ticket, |entry| {
            if entry.refused.len() < OBSTACLES_KEPT {
                entry.refused.insert(obstacle);
            }
        });
    }

    pub fn has_journal(&self) -> bool {
        self.has_journal.load(Ordering::SeqCst)
    }

    pub fn lose_journal(&self) {
        self.has_journal.store(false, Ordering::SeqCst);
    }

    /// Keeps the processes of a command that starts, and gives its call.
    pub fn follows(&self, ticket: &str, processes: &Arc<Processes>) -> String {
        let call = self.with_entry(ticket, |entry| {
            entry.processes = Some(Arc::clone(processes));
            entry.order.call.clone()
        });
        call.unwrap_or_default()
    }

    /// Ends the processes of the command with this ticket. It takes a journal.
    pub fn end(&self, ticket: &str) {
        let processes = self.with_entry(ticket, |entry| entry.processes.clone());
        processes.flatten().iter().for_each(|it| it.end());
    }

    fn processes(&self, call: &str) -> Vec<Arc<Processes>> {
        let entries = locked(&self.entries);
        let its = entries.iter().filter(|entry| entry.order.call == call);
        its.filter_map(|entry| entry.processes.clone()).collect()
    }

    fn with_entry<T>(&self, ticket: &str, act: impl FnOnce(&mut Issued) -> T) -> Option<T> {
        let mut entries = locked(&self.entries);
        let entry = entries.iter_mut().rfind(|entry| entry.ticket == ticket);
        entry.map(act)
    }
}

/// Whether `path` is one of `files`, or a folder that holds only such.
fn is_known(path: &Path, files: &BTreeSet<PathBuf>) -> bool {
    let entries = fs::read_dir(path).into_iter().flatten().flatten();
    let mut entries = entries.map(|entry| entry.path()).peekable();
    files.contains(path)
        || !path.is_symlink()
            && entries.peek().is_some()
            && entries.all(|entry| is_known(&entry, files))
}
