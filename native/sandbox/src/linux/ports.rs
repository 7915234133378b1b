//! The three doors between the conversation's network and the user's.
//!
//! The proxy leads to other hosts. A forward shows a confined server on the user's loopback. A mirror
//! stands for one of the user's own servers inside, and asks before it lets a connection through.

use std::{
    collections::{BTreeMap, BTreeSet},
    io,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, TcpStream, ToSocketAddrs},
    os::fd::OwnedFd,
    sync::{Arc, Mutex, Weak},
    thread,
    time::Duration,
};

use rustix::net::sockopt;

use super::{
    acceptor::Acceptor,
    holder::Holder,
    sockets::{self, Table},
};
use crate::{
    Connection, Reach, Setup, locked,
    network::{
        self, Failure, Outside,
        names::Names,
        proxy::{self, Hop, Request},
        stream::relay,
        upstream::Upstream,
    },
    sandbox::Shared,
    ticket,
};

const TICK: Duration = Duration::from_millis(100);
const LOOPBACKS: [IpAddr; 2] = [
    IpAddr::V4(Ipv4Addr::LOCALHOST),
    IpAddr::V6(Ipv6Addr::LOCALHOST),
];

/// Each door leads to the same address on the other side.
#[derive(Default)]
struct Doors {
    /// Absent once the conversation has ended.
    proxy: Option<Acceptor>,
    forwards: BTreeMap<SocketAddr, Acceptor>,
    mirrors: BTreeMap<SocketAddr, Acceptor>,
    /// A mirror's port on the other loopback address. If a command's server could take it, `localhost`
    /// would lead to that server or to the user's, as each client chooses.
    reserved: BTreeMap<SocketAddr, OwnedFd>,
}

pub struct Ports {
    holder: Arc<Holder>,
    shared: Arc<Shared>,
    upstream: Upstream,
    names: Names,
    proxy: SocketAddr,
    doors: Mutex<Doors>,
    /// The tickets of the commands that run, the latest last.
    running: Mutex<Vec<String>>,
}

impl Ports {
    pub fn start(setup: &Setup, holder: Arc<Holder>, shared: Arc<Shared>) -> io::Result<Arc<Self>> {
        let listener = listen_inside(&holder, (Ipv4Addr::LOCALHOST, 0).into())?;
        let ports = Arc::new(Self {
            names: Names::new(&setup.project, shared.layout.toolchains.hosts.clone()),
            holder,
            shared,
            upstream: Upstream::of(&setup.environment),
            proxy: listener.local_addr()?,
            doors: Mutex::default(),
            running: Mutex::default(),
        });
        locked(&ports.doors).proxy = Some(ports.serve(listener, |ports, client| {
            drop(proxy::serve(&client, |request| {
                ports.open(&client, request)
            }));
        })?);
        ports.update().map_err(|error| {
            io::Error::other(format!("the kernel does not list its TCP sockets: {error}"))
        })?;
        let watched = Arc::downgrade(&ports);
        thread::Builder::new().spawn(move || watch(&watched))?;
        Ok(ports)
    }

    pub fn proxy(&self) -> SocketAddr {
        self.proxy
    }

    pub fn command_starts(&self, ticket: &str) {
        locked(&self.running).push(ticket.to_owned());
    }

    pub fn command_ended(&self, ticket: &str) {
        locked(&self.running).retain(|running| running != ticket);
    }

    /// A command is about to connect to this port of its loopback, which a server may have just taken.
    pub fn expect(self: &Arc<Self>, port: u16) {
        let doors = locked(&self.doors);
        let mut known = doors.mirrors.keys().chain(doors.forwards.keys());
        let is_known = port == self.proxy.port() || known.any(|at| at.port() == port);
        drop(doors);
        if !is_known {
            drop(self.update());
        }
    }

    pub fn table(&self) -> io::Result<Table> {
        self.holder.table()
    }

    pub fn close(&self) {
        *locked(&self.doors) = Doors::default();
    }

    fn serve(
        self: &Arc<Self>,
        listener: TcpListener,
        serve: impl Fn(&Arc<Self>, TcpStream) + Send + Sync + 'static,
    ) -> io::Result<Acceptor> {
        let ports = Arc::downgrade(self);
        Acceptor::start(listener.into(), move |client| {
            if let Some(ports) = ports.upgrade() {
                serve(&ports, client.into());
            }
        })
    }

    /// Opens and closes doors for the servers that listen now. Gives those inside.
    pub fn update(self: &Arc<Self>) -> io::Result<BTreeSet<SocketAddr>> {
        let mut doors = locked(&self.doors);
        if doors.proxy.is_none() {
            return Ok(BTreeSet::new());
        }
        let ports = |doors: &BTreeMap<SocketAddr, _>| -> BTreeSet<u16> {
            doors.keys().map(SocketAddr::port).collect()
        };
        let mut ours_inside = ports(&doors.mirrors);
        ours_inside.insert(self.proxy.port());
        let inside = servers(&self.holder.table()?, &ours_inside)?;
        let mut outside = servers(&Table::here()?, &ports(&doors.forwards))?;
        outside.retain(|at| !inside.iter().any(|own| own.port() == at.port()));

        doors.forwards.retain(|at, _| inside.contains(at));
        doors.mirrors.retain(|at, _| outside.contains(at));
        let beside = |at: &SocketAddr| LOOPBACKS.map(|ip| SocketAddr::new(ip, at.port()));
        let beside: BTreeSet<_> = outside.iter().flat_map(beside).collect();
        let beside = &beside - &outside;
        doors.reserved.retain(|at, _| beside.contains(at));
        for at in beside {
            if !doors.reserved.contains_key(&at)
                && let Ok(socket) = self.holder.socket(at.is_ipv6())
                && rustix::net::bind(&socket, &at).is_ok()
            {
                doors.reserved.insert(at, socket);
            }
        }
        for &at in &inside {
            if !doors.forwards.contains_key(&at)
                && let Ok(listener) = TcpListener::bind(at)
                && let Ok(door) =
                    self.serve(listener, move |ports, client| ports.forward(&client, at))
            {
                doors.forwards.insert(at, door);
            }
        }
        for at in outside {
            if !doors.mirrors.contains_key(&at)
                && let Ok(listener) = listen_inside(&self.holder, at)
                && let Ok(door) =
                    self.serve(listener, move |ports, client| ports.mirror(&client, at))
            {
                doors.mirrors.insert(at, door);
            }
        }
        Ok(inside)
    }

    fn connect_inside(&self, address: SocketAddr) -> io::Result<TcpStream> {
        let socket = self.holder.socket(address.is_ipv6())?;
        rustix::net::connect(&socket, &address)?;
        Ok(socket.into())
    }

    fn forward(&self, client: &TcpStream, to: SocketAddr) {
        if let Ok(server) = self.connect_inside(to) {
            relay(client, &server);
        }
    }

    fn mirror(&self, client: &TcpStream, to: SocketAddr) {
        let (caller, host) = (self.caller(client), to.ip().to_string());
        let server = network::permit(&caller, &host, to.port(), None)
            .and_then(|reach| network::dial(&caller, &host, to.port(), reach));
        match server {
            Ok(server) => relay(client, &server),
            // The client is told of a reset, not of an orderly end.
            Err(_) => sockopt::set_socket_linger(client, Some(Duration::ZERO)).unwrap_or_default(),
        }
    }

    /// For a client of the proxy.
    fn open(self: &Arc<Self>, client: &TcpStream, request: &Request) -> Result<Hop, Failure> {
        let (host, port) = (request.host.as_str(), request.port);
        let direct = |server| Hop::Host(Box::new(server));
        let unreachable = |error| Failure::Unreachable(format!("{host}:{port}"), error);
        if self.shared.overseer.reach(host) == Reach::Loopback
            && let Some(own) = self
                .update()
                .map_err(unreachable)?
                .into_iter()
                .find(|server| server.port() == port)
        {
            return self.connect_inside(own).map(direct).map_err(unreachable);
        }
        let caller = self.caller(client);
        // The user's proxy would take a loopback address for its own machine.
        let written = caller.reach(host);
        let proxy = self
            .upstream
            .proxy_for(request)
            .filter(|_| written != Reach::Loopback);
        let look_up = || network::inner_address(&caller, host, port);
        let is_name = written == Reach::Public && host.parse::<IpAddr>().is_err();
        let inner = (is_name && proxy.is_none()).then(|| self.names.inner_address(host, look_up));
        let reach = network::permit(&caller, host, port, inner.flatten())?;
        match proxy {
            Some(proxy) => {
                let addresses = || network::addresses(&caller, host, port, reach);
                proxy.open(request, addresses)
            }
            None => network::dial(&caller, host, port, reach).map(direct),
        }
    }

    /// The command at the other end. If its process has already gone, it is taken for the latest.
    fn caller(&self, client: &TcpStream) -> Caller<'_> {
        let by_socket = || {
            let table = self.holder.table().ok()?;
            let inode = table.connection(client.peer_addr().ok()?, client.local_addr().ok()?)?;
            sockets::variable_of_owner(&self.holder.proc("root/proc"), inode, ticket::VARIABLE)
        };
        Caller {
            shared: &self.shared,
            names: &self.names,
            ticket: by_socket().or_else(|| locked(&self.running).last().cloned()),
        }
    }
}

struct Caller<'a> {
    shared: &'a Shared,
    names: &'a Names,
    ticket: Option<String>,
}

impl Outside for Caller<'_> {
    fn reach(&self, host: &str) -> Reach {
        self.shared.overseer.reach(host)
    }

    fn admits(&self, mut connection: Connection) -> bool {
        connection.is_registry =
            connection.reach != Reach::Loopback && self.names.is_registry(&connection.host);
        self.shared.admits(self.ticket.as_deref(), connection)
    }

    fn resolve(&self, host: &str, port: u16) -> io::Result<Vec<SocketAddr>> {
        // Not every resolver knows that these names are the machine's own.
        let host = if host.ends_with(".localhost") {
            "localhost"
        } else {
            host
        };
        Ok((host, port).to_socket_addrs()?.collect())
    }
}

/// The loopback addresses under which the servers of a network answer, but for those on `ours`.
fn servers(table: &Table, ours: &BTreeSet<u16>) -> io::Result<BTreeSet<SocketAddr>> {
    let mut servers = BTreeSet::new();
    for server in table.listeners()? {
        let addresses = match server.ip() {
            _ if ours.contains(&server.port()) => Vec::new(),
            IpAddr::V4(Ipv4Addr::UNSPECIFIED) => vec![Ipv4Addr::LOCALHOST.into()],
            IpAddr::V6(Ipv6Addr::UNSPECIFIED) => LOOPBACKS.to_vec(),
            ip if ip.is_loopback() => vec![ip],
            _ => Vec::new(),
        };
        let addresses = addresses
            .into_iter()
            .map(|ip| SocketAddr::new(ip, server.port()));
        servers.extend(addresses);
    }
    Ok(servers)
}

fn listen_inside(holder: &Holder, address: SocketAddr) -> io::Result<TcpListener> {
    let socket = holder.socket(address.is_ipv6())?;
    sockopt::set_socket_reuseaddr(&socket, true)?;
    rustix::net::bind(&socket, &address)?;
    rustix::net::listen(&socket, 512)?;
    Ok(socket.into())
}

/// The kernel announces no new listener. So look for as long as a command runs or a forward is open.
fn watch(ports: &Weak<Ports>) {
    loop {
        thread::sleep(TICK);
        let Some(ports) = ports.upgrade() else { return };
        let has_forwards = !locked(&ports.doors).forwards.is_empty();
        if has_forwards || ports.holder.has_commands() {
            drop(ports.update());
        }
    }
}
