//! The lines of the live link, over loopback. What follows them is a capture.

use std::io::Write;
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::sync::LazyLock;
use std::thread;

use tickscope::live::Remote;
use tickscope::{ConnectionInfo, Micros, Role};

use crate::game;

/// More could fill a socket that nobody reads yet.
const MAX_BYTES: usize = 16 << 10;

/// What a viewer sends to a game.
pub fn game(data: &[u8]) {
    let builder = game::builder().listen((Ipv4Addr::LOCALHOST, 0)).token("secret");
    let (scope, mut drain) = builder.manual().expect("the defaults are valid");
    let _connection = scope.connect(Micros::ZERO, ConnectionInfo::new(Role::Server, "alice"));
    let address = scope.live_address().expect("loopback has a free port");
    let mut viewer = TcpStream::connect(address).expect("the game listens");
    // The newline earns a reply, and a socket closed with one unread frees its port at once.
    let lines = [&data[..data.len().min(MAX_BYTES)], b"\n"].concat();
    viewer.write_all(&lines).expect("the socket has room");
    // Each run answers one line.
    lines.split(|&byte| byte == b'\n').take(64).for_each(|_| drain.run());
    game::end(drain);
}

/// What a game sends to a viewer.
pub fn viewer(data: &[u8]) {
    static GAME: LazyLock<TcpListener> = LazyLock::new(|| {
        TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("loopback has a free port")
    });
    thread::scope(|threads| {
        let game = threads.spawn(|| {
            let (mut socket, _) = GAME.accept().expect("the viewer connects");
            let _ = socket.write_all(&data[..data.len().min(MAX_BYTES)]);
            let _ = socket.shutdown(Shutdown::Write);
            socket
        });
        if let Ok(mut remote) = Remote::connect(GAME.local_addr().expect("it is bound"), None) {
            let _ = (remote.settings(), remote.connections(), remote.run("help"));
        }
        drop(game.join());
    });
}
