//! Whether all the IP fragments of a datagram came. Only headers are read, so no bytes are kept.

use std::collections::HashMap;
use std::net::IpAddr;

use tickscope_model::Micros;

const MAX_WAITING: usize = 131_072;
const MAX_PIECES: usize = 128;
/// The pieces of one datagram come closer together than this, and a number that is used again later.
const SAME_DATAGRAM: Micros = Micros::from_secs(30);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct DatagramId {
    pub from: IpAddr,
    pub to: IpAddr,
    pub number: u32,
}

#[derive(Clone, Copy)]
pub(super) struct Piece {
    pub of: DatagramId,
    pub offset: u32,
    pub end: u32,
    pub more: bool,
}

#[derive(Default)]
struct Assembly {
    began: Micros,
    ranges: Vec<(u32, u32)>,
    total: Option<u32>,
}

#[derive(Default)]
pub(super) struct Fragments {
    waiting: HashMap<DatagramId, Assembly>,
    /// A capture filter on ports lets only first fragments through, and then nothing is known.
    sees_later_pieces: bool,
    pub incomplete: u64,
}

impl Fragments {
    pub fn add(&mut self, time: Micros, piece: Piece) {
        self.sees_later_pieces |= piece.offset > 0;
        if self.waiting.len() == MAX_WAITING {
            self.waiting.clear();
        }
        let assembly = self.waiting.entry(piece.of).or_default();
        if assembly.ranges.is_empty() || time - assembly.began > SAME_DATAGRAM {
            *assembly = Assembly { began: time, ..Assembly::default() };
        }
        if assembly.ranges.len() < MAX_PIECES {
            assembly.ranges.push((piece.offset, piece.end));
        }
        if !piece.more {
            assembly.total = Some(piece.end);
        }
    }

    /// Whether the datagram is known to lack a piece. It is forgotten.
    pub fn lacks_a_piece(&mut self, id: DatagramId) -> bool {
        let Some(mut assembly) = self.waiting.remove(&id) else { return false };
        assembly.ranges.sort_unstable();
        let reach = |reached: u32, &(start, end): &(u32, u32)| {
            if start <= reached { reached.max(end) } else { reached }
        };
        let reached = assembly.ranges.iter().fold(0, reach);
        let lacks = self.sees_later_pieces && assembly.total.is_none_or(|total| reached < total);
        self.incomplete += u64::from(lacks);
        lacks
    }
}
