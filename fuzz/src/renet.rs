//! renet's packets, as the tap reads them.

use std::time::Duration;

use renet::{ConnectionConfig, RenetServer};
use tickscope::{ConnectionInfo, Micros, Role};
use tickscope_renet::{Envelope, Tap};

use crate::{game, views};

const CLIENT: u64 = 7;
const TICK: Duration = Duration::from_millis(50);

/// Steps of an action, a length, and so many bytes: a packet that comes, or a message to send.
pub fn packets(mut data: &[u8]) {
    let (scope, mut drain) = game::builder().manual().expect("the defaults are valid");
    let config = ConnectionConfig::default();
    let (mut tap, mut server) = (Tap::new(&scope, &config), RenetServer::new(config));
    let (mut now, mut events) = (Micros::ZERO, Vec::new());
    tap.set_time(now);
    server.add_connection(CLIENT);
    tap.connect(CLIENT, ConnectionInfo::new(Role::Server, "alice"));

    while let &[action, length, ref rest @ ..] = data {
        let bytes;
        (bytes, data) = rest.split_at(rest.len().min(length.into()));
        match action % 4 {
            0 => tap.process_packet(&mut server, CLIENT, bytes, None),
            1 => {
                let datagram = &[&[0; 2], bytes, &[0; 16]].concat();
                let envelope = Envelope::new(datagram, usize::from(action / 4));
                tap.process_packet(&mut server, CLIENT, bytes, Some(envelope));
            }
            // Every slice but a message's last is this long.
            2 => tap.process_packet(&mut server, CLIENT, &[bytes, &[0; 1200]].concat(), None),
            _ => server.send_message(CLIENT, action / 4 % 3, bytes.repeat((action / 16).into())),
        }
        now += TICK.into();
        tap.set_time(now);
        server.update(TICK);
        for packet in tap.get_packets_to_send(&mut server, CLIENT) {
            tap.sent(CLIENT, &packet, None);
        }
        drain.run_with(&mut events);
    }
    views::show(&events);
}
