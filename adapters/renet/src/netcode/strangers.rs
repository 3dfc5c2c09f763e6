use std::collections::VecDeque;
use std::net::SocketAddr;

use tickscope::{Connection, ConnectionInfo, Marks, Micros, Role};

use super::datagram::Bare;
use crate::Tap;

/// Datagrams of addresses that have no connection. A server learns who a client is only at the end
/// of the handshake, so it keeps those of a handshake until then.
#[derive(Debug)]
pub(super) struct Strangers {
    role: Role,
    handshakes: VecDeque<(SocketAddr, Bare)>,
    /// Opened when it is first needed.
    nobody: Option<Connection>,
    marks: Marks,
}

const MAX_KEPT: usize = 4096;
const PATIENCE: Micros = Micros::from_secs(5);

impl Strangers {
    pub fn new(role: Role) -> Self {
        Self { role, handshakes: VecDeque::new(), nobody: None, marks: Marks::new() }
    }

    /// Records a datagram that will never belong to a connection.
    pub fn stray(&mut self, tap: &mut Tap, mut datagram: Bare) {
        datagram.time = tap.now;
        let info = || ConnectionInfo::new(self.role, "(no connection)");
        let nobody = self.nobody.get_or_insert_with(|| tap.scope().connect(tap.now, info()));
        datagram.record(tap, nobody, &mut self.marks).setup(true).record();
    }

    pub fn keep(&mut self, tap: &mut Tap, address: SocketAddr, datagram: Bare) {
        self.handshakes.push_back((address, datagram));
        self.expire(tap);
    }

    /// Takes all that was kept before `time` for strays.
    pub fn give_up(&mut self, tap: &mut Tap, time: Micros) {
        while let Some(&(_, oldest)) = self.handshakes.front()
            && (oldest.time < time || self.handshakes.len() > MAX_KEPT)
        {
            self.handshakes.pop_front();
            self.stray(tap, oldest);
        }
    }

    pub fn expire(&mut self, tap: &mut Tap) {
        self.give_up(tap, tap.now - PATIENCE);
    }

    /// When `address` was first heard from.
    pub fn since(&self, address: SocketAddr) -> Option<Micros> {
        self.handshakes.iter().find(|(kept, _)| *kept == address).map(|(_, first)| first.time)
    }

    /// Records what was kept of `address` as the beginning of `connection`.
    pub fn adopt(&mut self, tap: &mut Tap, address: SocketAddr, connection: &Connection) {
        self.handshakes.retain(|&(kept, datagram)| {
            if kept == address {
                datagram.record(tap, connection, &mut self.marks).record();
            }
            kept != address
        });
    }
}
