//! The server's guests: players who come and go, and a viewer on the live link.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::thread;
use std::time::Duration;

use tickscope::model::{Event, EventKind};
use tickscope::{Micros, Scope, Sink, Tier};
use tickscope_arena::netcode::Status;
use tickscope_arena::{ArenaClient, Pilot, settings};

use crate::{CLIENTS, Result};

const FRAME: Duration = Duration::from_millis(30);
/// The oldest player makes way for a new one this often.
const TURNOVER: Micros = Micros::from_secs(2);
/// The share of datagrams that is lost, each way.
const LOSS: f64 = 0.02;

/// Plays and watches at `GAME,LIVE_LINK` until standard input ends.
pub fn run(addresses: &str) -> Result<()> {
    let (game, live) = addresses.split_once(',').ok_or("expected two addresses")?;
    let mut link = tickscope::live::watch(live.parse()?, None)?;
    let viewer = thread::spawn(move || {
        let mut seen = Seen::default();
        tickscope::capture::read(&mut link, &mut seen).map(|_| seen)
    });
    let leash = thread::spawn(|| io::stdin().read_to_end(&mut Vec::new()));
    play(game.parse()?, || leash.is_finished())?;

    let Seen { packets, dropped } = viewer.join().map_err(|_| "the viewer panicked")??;
    println!("The viewer got {packets} packets, and was told of {dropped} dropped records.");
    if packets == 0 { Err("the viewer saw nothing".into()) } else { Ok(()) }
}

#[derive(Default)]
struct Seen {
    packets: u64,
    dropped: u64,
}

impl Sink for Seen {
    fn event(&mut self, event: &Event) {
        match &event.kind {
            EventKind::Packet(_) => self.packets += 1,
            EventKind::Gap(gap) => self.dropped += gap.records.unwrap_or(0),
            _ => {}
        }
    }

    fn wants_spans(&self) -> bool {
        false
    }
}

fn play(server: SocketAddr, is_over: impl Fn() -> bool) -> Result<()> {
    let builder = Scope::builder().tier(Tier::Stats).buffer_bytes(64 << 10).log_to(|_, _| {});
    let ((scope, mut drain), table) = (builder.manual()?, settings::table());
    let (mut random, mut buffer) = (fastrand::Rng::with_seed(1), vec![0; 1 << 16]);
    let (mut players, mut joined) = (VecDeque::<(ArenaClient, UdpSocket)>::new(), 0);
    let mut next_turnover = TURNOVER;
    while !is_over() {
        let began = scope.now();
        players.retain(|(game, _)| !matches!(game.net().status(), Status::Disconnected(_)));
        if began >= next_turnover {
            next_turnover = began + TURNOVER;
            // One in four vanishes, and is timed out.
            if let Some((mut game, socket)) = players.pop_front().filter(|_| random.u8(..4) > 0) {
                game.net_mut().disconnect(began, "the player quit", |bytes| _ = socket.send(bytes));
            }
        }
        if players.len() < CLIENTS {
            let socket = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))?;
            socket.connect(server)?;
            socket.set_nonblocking(true)?;
            joined += 1;
            let name = format!("player {joined}");
            let game = ArenaClient::new(began, &scope, &table, joined, &name, server);
            players.push_back((game, socket));
        }
        for (game, socket) in &mut players {
            while let Ok(length) = socket.recv(&mut buffer) {
                if random.f64() >= LOSS {
                    // The kit records and logs what it refuses.
                    let _ = game.receive(scope.now(), &buffer[..length], None);
                }
            }
            game.frame(scope.now(), Pilot::Script, |bytes| {
                if random.f64() >= LOSS {
                    let _ = socket.send(bytes);
                }
            });
        }
        drain.run();
        thread::sleep(FRAME.saturating_sub((scope.now() - began).to_duration()));
    }
    Ok(())
}
