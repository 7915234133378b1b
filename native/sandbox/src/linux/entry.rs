//! The first process inside. It gives up what namespaces do not take away, and becomes the shell.

use std::{
    collections::BTreeMap,
    env,
    ffi::OsString,
    io,
    os::unix::{net::UnixStream, process::CommandExt},
    process::{Command, ExitCode},
};

use landlock::{
    AccessFs, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr, RulesetCreatedAttr,
    RulesetError, path_beneath_rules,
};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule,
};

use super::{journal, sockets::Table, sys};

/// Set to `filter`, it has Unix sockets closed as on a kernel without Landlock's rule for them.
/// Inside, it says which way was taken.
pub const SOCKETS: &str = "COUNTERSIGN_SANDBOX_SOCKETS";
/// Marks the second set of numbers under which x86-64 takes system calls.
pub const X32: i64 = 0x4000_0000;

pub type Rules = BTreeMap<i64, Vec<SeccompRule>>;

/// What keeps a command from the user's Unix sockets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sockets {
    /// The core makes each connection for it.
    Listener,
    Landlock,
    /// It can make no Unix socket.
    Filter,
}

impl From<u8> for Sockets {
    fn from(number: u8) -> Self {
        let mut others = [Self::Landlock, Self::Filter].into_iter();
        let other = others.find(|way| *way as u8 == number);
        other.unwrap_or(Self::Listener)
    }
}

/// `journal` is the number of the socket on which the core waits for a listener, if it does.
pub fn run(journal: &str, arguments: &[OsString]) -> io::Result<ExitCode> {
    let core = journal.parse().ok().map(sys::inherited).transpose()?;
    let (program, arguments) = arguments.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let as_of_old = env::var(SOCKETS).as_deref() == Ok("filter");
    let (sockets, way) = match core {
        _ if !as_of_old && close_sockets_by_path().is_ok() => (Sockets::Landlock, "landlock"),
        Some(_) => (Sockets::Listener, "listener"),
        None => (Sockets::Filter, "filter"),
    };
    for filter in filters(sockets).map_err(io::Error::other)? {
        seccompiler::apply_filter(&filter).map_err(io::Error::other)?;
    }
    if let Some(core) = core {
        journal::install(&UnixStream::from(core), sockets)?;
    }
    Err(Command::new(program)
        .args(arguments)
        .env(SOCKETS, way)
        .exec())
}

/// A read-only mount does not stop a connection to a socket in it. What stays open are this
/// command's own sockets, and those of the conversation's other commands.
fn close_sockets_by_path() -> Result<(), RulesetError> {
    let private = env::var_os("XDG_RUNTIME_DIR");
    let shared = Table::here().and_then(|table| table.unix_servers());
    let shared = shared
        .unwrap_or_default()
        .into_iter()
        .map(|socket| PathBeneath::new(socket, AccessFs::ResolveUnix))
        .map(Ok::<_, RulesetError>);
    Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        // Any rule for files forbids moves between folders, unless they are allowed again.
        .handle_access(AccessFs::ResolveUnix | AccessFs::Refer)?
        .create()?
        .add_rules(path_beneath_rules(["/"], AccessFs::Refer))?
        .add_rules(path_beneath_rules(private, AccessFs::ResolveUnix))?
        .add_rules(shared)?
        .restrict_self()
        .map(drop)
}

/// The rule that the argument at `index` has `value` under `mask`.
pub fn when(index: u8, mask: i32, value: i32) -> Result<SeccompRule, BackendError> {
    SeccompRule::new(vec![has(index, mask, value)?])
}

fn has(index: u8, mask: i32, value: i32) -> Result<SeccompCondition, BackendError> {
    let masked = SeccompCmpOp::MaskedEq(mask.cast_unsigned().into());
    let (length, value) = (SeccompCmpArgLen::Dword, value.cast_unsigned().into());
    SeccompCondition::new(index, length, masked, value)
}

fn filters(sockets: Sockets) -> Result<[BpfProgram; 2], BackendError> {
    // With a user namespace a command could take the mounts apart. A VM's sockets lead to its host.
    let new_user = when(0, libc::CLONE_NEWUSER, libc::CLONE_NEWUSER)?;
    let mut families = vec![when(0, -1, libc::AF_VSOCK)?];
    let mut refused = Rules::from([
        (libc::SYS_clone, vec![new_user.clone()]),
        (libc::SYS_unshare, vec![new_user]),
    ]);
    if sockets != Sockets::Landlock {
        // A datagram socket can send to any address without a connection. A raw one is the same.
        let mut pairs = Vec::new();
        for kind in [libc::SOCK_DGRAM, libc::SOCK_RAW] {
            let conditions = || Ok(vec![has(0, -1, libc::AF_UNIX)?, has(1, 0xf, kind)?]);
            families.push(conditions().and_then(SeccompRule::new)?);
            pairs.push(when(1, 0xf, kind)?);
        }
        refused.insert(libc::SYS_socketpair, pairs);
    }
    if sockets == Sockets::Filter {
        families.push(when(0, -1, libc::AF_UNIX)?);
    }
    refused.insert(libc::SYS_socket, families);
    // Neither a filter nor the journal can see into the first two, and the others reach the user's
    // keyrings. Programs do without a call that the kernel seems to lack.
    let absent = [
        libc::SYS_clone3,
        libc::SYS_io_uring_setup,
        libc::SYS_keyctl,
        libc::SYS_add_key,
        libc::SYS_request_key,
    ];
    let absent = absent.map(|call| (call, Vec::new())).into();
    let fails = |error: i32| SeccompAction::Errno(error.cast_unsigned());
    Ok([
        compile(refused, fails(libc::EPERM))?,
        compile(absent, fails(libc::ENOSYS))?,
    ])
}

pub fn compile(mut rules: Rules, action: SeccompAction) -> Result<BpfProgram, BackendError> {
    if cfg!(target_arch = "x86_64") {
        rules.extend(
            rules
                .clone()
                .into_iter()
                .map(|(call, rules)| (call | X32, rules)),
        );
    }
    SeccompFilter::new(
        rules,
        SeccompAction::Allow,
        action,
        env::consts::ARCH.try_into()?,
    )?
    .try_into()
}
