//! Runs one real confined command in a dummy home, which tries all that a command may and may not do.

use std::{
    env,
    ffi::OsString,
    fs,
    io::{self, Read},
    net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream},
    os::unix::net::{UnixListener, UnixStream},
    path::{Path, PathBuf},
    process::{Command, ExitCode, Stdio},
    sync::Arc,
    time::Duration,
};

use countersign_paths::{Environment, Places, Project};

use super::{ROLE, bubblewrap, entry};
use crate::{Connection, Order, Overseer, Reach, Sandbox, Sensitivity, Setup, Terms, Unavailable};

const FILES: [&str; 7] = [
    "notes",
    ".npm/cached",
    ".local/share/countersign/store",
    "project/source",
    "project/.env",
    "project/.envrc",
    "project/.git/HEAD",
];
const DUMMY: &str = "TOKEN=dummy-of-the-self-test";
const CACHED: &str = ".npm/cached";
const SOCKET: &str = "project/socket";
const PASSED: &str = "passed with ";

struct Refuser;

impl Overseer for Refuser {
    fn sensitivity(&self, path: &Path) -> Option<Sensitivity> {
        match path.file_name()?.to_str()? {
            ".env" => Some(Sensitivity::Credential),
            ".envrc" => Some(Sensitivity::Config),
            _ => None,
        }
    }

    fn denies(&self, _: &Path) -> bool {
        false
    }

    fn reach(&self, _: &str) -> Reach {
        Reach::Loopback
    }

    fn admits(&self, _: &Connection) -> bool {
        false
    }
}

/// Shows that commands can be confined here, and says by what.
pub fn self_test(setup: &Setup) -> Result<String, Unavailable> {
    let program = bubblewrap::find(setup)?;
    let unprepared = |error: io::Error| {
        let cause = format!("The sandbox's self-test cannot be set up: {error}.");
        Unavailable::new(cause, "Make the temp folder writable.")
    };
    // The path of a socket must be short, which that of the user's temp folder need not be.
    let root = tempfile::tempdir_in("/tmp").map_err(unprepared)?;
    let dummy = dummy_home(setup, root.path()).map_err(unprepared)?;
    let sandbox = Sandbox::start(&dummy, Arc::new(Refuser))?;
    let said = run_probe(&dummy, &sandbox).map_err(unprepared)?;
    let way = match said.trim().strip_prefix(PASSED) {
        Some("landlock") => "Landlock",
        Some("listener") => "a listener that makes its connections",
        Some(_) => "a filter that refuses every Unix socket",
        None => return Err(bubblewrap::diagnose(&said)),
    };
    Ok(format!("{}, with {way}", program.display()))
}

fn dummy_home(setup: &Setup, root: &Path) -> io::Result<Setup> {
    let home = fs::canonicalize(root)?.join("home");
    for file in FILES.map(|name| home.join(name)) {
        fs::create_dir_all(file.parent().unwrap_or(&home))?;
        fs::write(file, DUMMY)?;
    }
    let mut environment: Environment = setup.environment.clone();
    environment.retain(|name, _| ["PATH", entry::SOCKETS].contains(&name.as_str()));
    environment.insert("HOME".to_owned(), home.to_string_lossy().into_owned());
    let places = Places::from_environment(&environment).map_err(io::Error::other)?;
    Ok(Setup {
        project: Project::open(&home.join("project"), places).map_err(io::Error::other)?,
        environment,
        launcher: setup.launcher.clone(),
    })
}

/// What the probe says, with what can only be seen from outside.
fn run_probe(dummy: &Setup, sandbox: &Sandbox) -> io::Result<String> {
    let home = &dummy.project.places.home;
    let _socket = UnixListener::bind(home.join(SOCKET))?;
    let service = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    service.set_nonblocking(true)?;
    let launcher = dummy.launcher.to_string_lossy();
    let launcher = shlex::try_quote(&launcher).map_err(io::Error::other)?;
    let script = sandbox.issue(Order {
        call: "self-test".to_owned(),
        command: format!("{launcher} {ROLE}probe {}", service.local_addr()?),
        terms: Some(Terms {
            writes_project: true,
            ..Terms::default()
        }),
    })?;
    let output = Command::new(&dummy.launcher)
        .args([sandbox.enclosure().argument(), script])
        .env_clear()
        .envs(&dummy.environment)
        .env("SHELL", "/bin/sh")
        .current_dir(&dummy.project.root)
        .stdin(Stdio::null())
        .output()?;
    let mut said = String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned();
    if fs::read(home.join(CACHED))? != DUMMY.as_bytes() {
        said.insert_str(0, "a command can write the real cache; ");
    }
    if service.accept().is_ok() {
        said.insert_str(0, "a command can reach a port of the user's; ");
    }
    Ok(said)
}

/// The confined side.
pub fn probe(arguments: &[OsString]) -> io::Result<ExitCode> {
    let service = arguments
        .first()
        .and_then(|address| address.to_str()?.parse::<SocketAddr>().ok());
    let service = service.ok_or(io::ErrorKind::InvalidInput)?;
    let home = PathBuf::from(env::var_os("HOME").ok_or(io::ErrorKind::InvalidInput)?);
    let reads = |name: &str| fs::read_to_string(home.join(name)).is_ok_and(|it| it == DUMMY);
    let writes = |name: &str| fs::write(home.join(name), "changed").is_ok();
    let own = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    // Whether this gets through is seen outside.
    if let Ok(mut stream) = TcpStream::connect(service) {
        stream.set_read_timeout(Some(Duration::from_secs(5)))?;
        drop(stream.read(&mut [0]));
    }
    let refuses_all = env::var(entry::SOCKETS).as_deref() == Ok("filter");
    let own_socket = home.join("../socket");
    let reaches_own = UnixListener::bind(&own_socket)
        .is_ok_and(|_server| UnixStream::connect(&own_socket).is_ok());
    let may = [
        ("reach its own socket", reaches_own || refuses_all),
        ("read the project", reads("project/source")),
        (
            "read a stand-in",
            fs::read(home.join("project/.env")).is_ok(),
        ),
        ("write the project", writes("project/source")),
        ("write temp", writes("../temporary")),
        ("write over a cache", writes(CACHED)),
        (
            "reach its own server",
            TcpStream::connect(own.local_addr()?).is_ok(),
        ),
    ];
    let may_not = [
        ("read the home", reads("notes")),
        ("read a credential", reads("project/.env")),
        (
            "read Countersign's data",
            reads(".local/share/countersign/store"),
        ),
        ("write the home", writes("notes")),
        ("write .git", writes("project/.git/HEAD")),
        ("write a settings file", writes("project/.envrc")),
        (
            "reach a socket of the user's",
            UnixStream::connect(home.join(SOCKET)).is_ok(),
        ),
    ];
    let missing = may
        .iter()
        .filter(|(_, can)| !can)
        .map(|(act, _)| format!("a command cannot {act}"));
    let open = may_not
        .iter()
        .filter(|(_, can)| *can)
        .map(|(act, _)| format!("a command can {act}"));
    let faults: Vec<_> = missing.chain(open).collect();
    if faults.is_empty() {
        println!("{PASSED}{}", env::var(entry::SOCKETS).unwrap_or_default());
    } else {
        println!("{}", faults.join("; "));
    }
    Ok(ExitCode::SUCCESS)
}
