//! Connections: a command's own sockets work, and the user's stay closed, with either way of closing them.

use std::{
    fs,
    net::TcpListener,
    os::unix::net::{UnixDatagram, UnixListener},
};

use countersign_sandbox::Obstacle;

use crate::scene::Scene;

const WAYS: [&[(&str, &str)]; 2] = [&[], &[("COUNTERSIGN_SANDBOX_SOCKETS", "filter")]];
const START: &str = "import ctypes, errno, os, socket, threading, time
def unix(): return socket.socket(socket.AF_UNIX)
def serve(path):
    server = unix(); server.bind(path); server.listen(4096); return server
def dial(path): return errno.errorcode.get(unix().connect_ex(path), 'connected')
";

fn python(scene: &Scene, code: &str) -> &'static str {
    fs::write(scene.path("a.py"), format!("{START}{code}\n")).unwrap();
    "python3 -B a.py"
}

fn users_server(scene: &Scene, name: &str) -> UnixListener {
    let server = UnixListener::bind(scene.path(name)).unwrap();
    server.set_nonblocking(true).unwrap();
    server
}

#[test]
fn the_self_test_passes() {
    for scene in WAYS.iter().filter_map(|way| Scene::with(way, "")) {
        let means = countersign_sandbox::self_test(&scene.setup).unwrap();
        println!("The self-test has passed: {means}");
        assert!(!means.contains("refuses every"), "{means}");
    }
}

#[test]
fn a_command_reaches_its_own_sockets_under_any_name() {
    for scene in WAYS.iter().filter_map(|way| Scene::with(way, "mkdir sub")) {
        let ran = scene.run(python(
            &scene,
            "temp = os.path.abspath('../../own')
kept = [serve(path) for path in ['sub/own', temp, '\\0own', '/dev/shm/own', 'old']]
os.symlink('sub/own', 'link'); os.rename('old', 'new'); serve('stale').close()
print(*map(dial, ['sub/own', 'link', 'new', temp, '/proc/self/root' + temp, '\\0own', '/dev/shm/own']))
print(dial('stale'), dial('absent'))
tcp = socket.create_server(('127.0.0.1', 0))
thread = threading.Thread(target=lambda: socket.create_connection(tcp.getsockname(), 60).send(b'tcp'))
thread.start(); print(tcp.accept()[0].recv(3))",
        ));
        let expected = format!(
            "{}\nECONNREFUSED ENOENT\nb'tcp'\n",
            ["connected"; 7].join(" ")
        );
        assert_eq!((ran.output, ran.obstacles), (expected, vec![]));
    }
}

#[test]
fn a_socket_of_the_users_is_refused_and_named() {
    for scene in WAYS.iter().filter_map(|way| Scene::with(way, "")) {
        let servers = ["agent", "../../agent", "~/agent"].map(|name| users_server(&scene, name));
        let log = UnixDatagram::bind(scene.path("log")).unwrap();
        log.set_nonblocking(true).unwrap();
        let ran = scene.run(python(
            &scene,
            "os.symlink('agent', 'link'); os.link('agent', 'hard')
print(*map(dial, ['agent', 'link', 'hard', '../../agent', '../agent']))
socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM).sendto(b'a', 'log'); exit(1)",
        ));
        let expected = "EACCES EACCES EACCES EACCES ENOENT\n";
        assert!(ran.output.starts_with(expected), "{ran:?}");
        assert!(servers.iter().all(|server| server.accept().is_err()));
        assert!(log.recv(&mut [0]).is_err());
        assert!(
            ran.obstacles
                .contains(&Obstacle::Service(scene.path("agent")))
        );
    }
}

#[test]
fn a_thread_that_changes_the_call_meanwhile_gains_nothing() {
    let Some(scene) = Scene::with(WAYS[1], "") else {
        return;
    };
    let server = users_server(&scene, "its");
    let ran = scene.run(python(
        &scene,
        "own, c, done = serve('own'), ctypes.CDLL(None), False
address = ctypes.create_string_buffer(16)
def swap():
    while not done:
        for name in [b'\\1\\0own', b'\\1\\0its', b'\\2\\0\\0\\1\\x7f\\0\\0\\1', b'\\1\\0\\0a\\0', b'\\1\\0via\\0']:
            ctypes.memmove(address, name + b'\\0', len(name) + 1)
        for target in ['own', 'its']:
            os.symlink(target, 'next'); os.rename('next', 'via')
threading.Thread(target=swap).start()
def once():
    with unix() as client: return c.connect(client.fileno(), address, 16) == 0
tries = reached = 0
while tries < 300 or not reached: tries += 1; reached += once()
done = True",
    ));
    assert!(ran.succeeded, "{ran:?}");
    assert!(server.accept().is_err());
}

#[test]
fn without_a_listener_an_older_kernel_refuses_every_socket() {
    let variables = [WAYS[1][0], ("COUNTERSIGN_SANDBOX_JOURNAL", "off")];
    let Some(scene) = Scene::with(&variables, "") else {
        return;
    };
    let server = users_server(&scene, "agent");
    let ran = scene.run(python(&scene, "dial('agent')"));
    assert!(ran.output.contains("PermissionError") && server.accept().is_err());
}

#[test]
fn a_port_that_has_just_been_opened_is_asked_about() {
    let Some(scene) = Scene::new("mkfifo port") else {
        return;
    };
    let code = "port = int(open('port').read())
for _ in range(2): print(socket.create_connection(('127.0.0.1', port)).recv(1))";
    let command = scene.start(python(&scene, code));
    // This returns once the command runs.
    let mut pipe = fs::File::create(scene.path("port")).unwrap();
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let (host, port) = ("127.0.0.1".to_owned(), server.local_addr().unwrap().port());
    std::io::Write::write_all(&mut pipe, port.to_string().as_bytes()).unwrap();
    drop(pipe);
    let obstacles = scene.finish(command).obstacles;
    assert_eq!(obstacles, [Obstacle::Host { host, port }]);
}

#[test]
fn a_connection_that_ignores_the_proxy_is_named_if_the_command_fails() {
    let Some(scene) = Scene::new("") else { return };
    // The conversation's network has no route, so nothing is sent.
    let command = python(&scene, "socket.create_connection(('192.0.2.99', 80))");
    assert_eq!(scene.run(command).obstacles, [Obstacle::Network]);
    assert_eq!(scene.run(&format!("{command} || true")).obstacles, []);
}
