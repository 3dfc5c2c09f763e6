//! What follows the framing, and what a recording needs to know of it.

use std::ops::Range;

use tickscope::{Category, Choke, Marks, Micros};

/// The largest packet, before it is split into fragments.
pub const MAX_BODY: usize = 32 << 10;

/// Where in a body each category lies. Each fragment takes its share from this.
#[derive(Clone, Debug, Default)]
pub struct Tally(Vec<(Category, Range<u32>)>);

impl Tally {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    #[inline]
    pub fn add(&mut self, category: Category, bits: Range<u32>) {
        match self.0.last_mut() {
            Some((last, run)) if *last == category && run.end == bits.start => run.end = bits.end,
            _ => self.0.push((category, bits)),
        }
    }

    /// Counts what lies within `bits`.
    pub fn mark(&self, bits: Range<u32>, marks: &mut Marks) {
        for (category, run) in &self.0 {
            let shared = run.end.min(bits.end).saturating_sub(run.start.max(bits.start));
            if shared > 0 {
                marks.category(*category, shared);
            }
        }
    }
}

/// What a body says about its packet.
#[derive(Clone, Copy, Debug, Default)]
pub struct Facts {
    pub ack: Option<u16>,
    pub tick: Option<u32>,
    pub sender_time: Option<Micros>,
    pub choke: Option<Choke>,
    pub setup: bool,
}

/// The accounts of the body that is being written or read.
#[derive(Debug, Default)]
pub struct Accounts {
    pub marks: Marks,
    pub tally: Tally,
    pub facts: Facts,
}

impl Accounts {
    pub fn start(&mut self, connection: &tickscope::Connection) {
        self.marks.start(connection);
        self.tally.clear();
        self.facts = Facts::default();
    }
}
