//! The state of the world on its way to a client.
//!
//! ```text
//! tick 16, the server's statistics
//! despawn count, then for each the gap from the index before
//! complete 1
//! entity count, then for each, in the order of their indices:
//!     index gap
//!     same type as the one before 1, or else its type
//!     same baselines as the one before 1, or else count 2 and the gap in ticks to each
//!     with no baseline: its age in ticks, owned 1
//!     changed 1, and if so a mask and the fields that differ from their references
//! ```
//!
//! Counts and gaps are packed. A snapshot parses with no other at hand; only its values need their
//! baselines.

mod decode;
mod decoded;
mod encode;
mod plan;
mod reference;
mod replica;
mod world;

pub use decoded::DecodedSnapshot;
pub use encode::Encoder;
pub use plan::ClientWorld;
pub use replica::{Replica, Replicated};
use tickscope::{Label, Marks, Micros, label};
pub use world::World;

use crate::wire::{Stream, Wire, WireError};

/// The states of one entity that each end keeps for baselines.
const HISTORY: usize = 64;
/// The unit of the times in [`Statistics`].
const TIME_STEP: Micros = Micros(10);

/// What a server tells a client about itself, and about that client's inputs.
#[derive(Clone, Copy, Debug, Default)]
pub struct Statistics {
    /// The last frame time, minus the length of a tick.
    pub frame_excess: Micros,
    pub frame_deviation: Micros,
    pub work: Micros,
    pub input_margin: Option<i32>,
    /// A running count, so that a lost snapshot loses nothing.
    pub missed_inputs: u32,
}

impl Wire for Statistics {
    fn wire<S: Stream>(&mut self, s: &mut S) -> Result<(), WireError> {
        s.open(label!(Overhead, "statistics"));
        for (label, time) in [
            (label!(Overhead, "frameExcess"), &mut self.frame_excess),
            (label!(Overhead, "frameDeviation"), &mut self.frame_deviation),
            (label!(Overhead, "work"), &mut self.work),
        ] {
            let mut steps = (time.0 as f64 / TIME_STEP.0 as f64).round() as i32;
            s.packed(label, &mut steps)?;
            *time = TIME_STEP * steps.into();
        }
        let mut has_margin = self.input_margin.is_some();
        s.flag(label!(Overhead, "hasMargin"), &mut has_margin)?;
        if has_margin {
            s.packed(label!(Overhead, "inputMargin"), self.input_margin.get_or_insert(0))?;
        }
        s.packed(label!(Overhead, "missedInputs"), &mut self.missed_inputs)?;
        s.close();
        Ok(())
    }
}

/// The bits of an entity's type, when a game has `kinds` of them.
fn kind_bits(kinds: usize) -> u32 {
    usize::BITS - kinds.saturating_sub(1).leading_zeros()
}

/// The labels that both ends mark.
mod labels {
    use tickscope::{Label, LabelKind::*};

    pub static SNAPSHOT: Label = Label::new(Message, "Snapshot");
    pub static TICK: Label = Label::new(Overhead, "tick");
    pub static COMPLETE: Label = Label::new(Overhead, "complete");
    pub static DESPAWNS: Label = Label::new(Group, "despawns");
    pub static DESPAWN: Label = Label::new(Overhead, "despawn");
    pub static COUNT: Label = Label::new(Overhead, "count");
    pub static MASK: Label = Label::new(Overhead, "changeMask");
}

/// Marks the bits since `start` as the despawn of an entity.
fn mark_despawn(s: &mut impl Stream, index: u16, start: u32) {
    let end = s.position();
    s.marks().begin_instance(&labels::DESPAWN, index.into(), start);
    s.marks().end(end);
}

/// The widths of what comes before an entity's change mask.
#[derive(Clone, Copy, Default)]
struct Preamble {
    id: u32,
    baselines: u32,
    spawn: u32,
}

impl Preamble {
    /// Begins an entity's span.
    fn mark(
        self,
        marks: &mut Marks,
        (label, index): (&Label, u16),
        baselines: impl Iterator<Item = u32>,
        spawn_tick: Option<u32>,
    ) {
        marks.open_instance(label, index.into());
        baselines.for_each(|tick| marks.annotate(label!(Annotation, "baseline"), tick));
        marks.field(label!(Overhead, "id"), self.id);
        marks.field(label!(Overhead, "baselines"), self.baselines);
        if let Some(tick) = spawn_tick {
            marks.annotate(label!(Annotation, "spawnTick"), tick);
            marks.field(label!(Overhead, "spawn"), self.spawn);
        }
    }
}
