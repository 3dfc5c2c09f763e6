//! The kit's packets. Random bytes would not get past the handshake, so the arena's server and a
//! client really play, and the input says what happens to each datagram between them.

use std::net::{Ipv4Addr, SocketAddr};

use tickscope::Micros;
use tickscope_arena::{ArenaClient, ArenaServer, Pilot, settings};

use crate::{game, views};

const FRAME: Micros = Micros::from_millis(30);
const MAX_FRAMES: i64 = 200;
/// What the first bits of the input switch on.
const VARIANTS: [&str; 4] =
    ["net_compresspackets=1", "fault_voice_bytes=2000", "fault_reliable_state=1", "rate=3500"];

/// A byte that chooses settings, and then one edit for each datagram.
pub fn packets(data: &[u8]) {
    let Some((&variants, mut edits)) = data.split_first() else { return };
    let mut table = settings::table();
    let chosen = (0..).zip(VARIANTS).filter(|(bit, _)| variants >> bit & 1 == 1);
    for assignment in chosen.map(|(_, it)| it).chain(["bots=1", "cl_updaterate=33"]) {
        table.assign(assignment).expect("the setting is valid");
    }
    let (scope, mut drain) = game::builder().manual().expect("the defaults are valid");
    // No socket is opened: the address is only a name.
    let address = SocketAddr::from((Ipv4Addr::LOCALHOST, 1));
    let mut server = ArenaServer::new(Micros::ZERO, &scope, &table, 1, 0);
    let mut client = ArenaClient::new(Micros::ZERO, &scope, &table, 1, "alice", address);
    let mut events = Vec::new();

    for now in (0..MAX_FRAMES).map(|frame| FRAME * frame) {
        let is_last = edits.is_empty();
        client.frame(now, Pilot::Script, |datagram| {
            for datagram in edit(&mut edits, datagram) {
                let _ = server.receive(now, address, &datagram, None);
            }
        });
        client.scene();
        server.update(now);
        server.flush(now, |_, datagram| {
            for datagram in edit(&mut edits, datagram) {
                let _ = client.receive(now, &datagram, None);
            }
        });
        drain.run_with(&mut events);
        if is_last {
            break;
        }
    }
    // They take most of the time, so only half of the inputs go on to them.
    if variants >= 0x80 {
        views::show(&events);
    }
}

/// What arrives in place of `datagram`.
fn edit(edits: &mut &[u8], datagram: &[u8]) -> Vec<Vec<u8>> {
    let mut next = || edits.split_off_first().copied().unwrap_or(0);
    let mut bytes = datagram.to_vec();
    match next() % 8 {
        0..=2 => {}
        3 => return Vec::new(),
        4 => return vec![bytes; 2],
        5 => bytes[usize::from(next()) % datagram.len()] ^= next(),
        6 => {
            let (start, length) = (usize::from(next()) % datagram.len(), next() % 16);
            bytes.iter_mut().skip(start).take(length.into()).for_each(|byte| *byte = next());
        }
        _ => {
            bytes.truncate(next().into());
            bytes.extend((0..next()).map(|_| next()));
        }
    }
    vec![bytes]
}
