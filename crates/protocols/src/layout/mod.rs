//! A game's own header, as a user describes it with `--header` or as the search finds it.
//!
//! A layout is a list of rules, each for one class of datagram. Nothing in it is taken on trust: each
//! field has a reader that follows it from datagram to datagram, and that says when it stops behaving as
//! its name promises. `fit` runs the readers over a sample, and the dissector keeps them running.

pub(crate) mod acks;
pub(crate) mod clock;
pub(crate) mod counter;
pub(crate) mod dissector;
pub(crate) mod field;
pub(crate) mod fit;
pub(crate) mod holes;
mod text;

use tickscope_model::Direction;

use self::field::Field;
pub use self::text::BadLayout;
use crate::Datagram;

/// The channels of one direction that can each have a counter.
pub(crate) const MAX_COUNTERS: usize = 4;

/// Where a game keeps its numbers, such as `seq=0:u16le ack=2:u16le ackbits=4:u32le`.
///
/// `docs/discovery.md` describes the text, which it parses from and prints as.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    pub(crate) rules: Vec<Rule>,
}

impl Layout {
    /// The rules that hold for datagrams which travel in `direction`.
    pub(crate) fn of(&self, direction: Direction) -> impl Iterator<Item = &Rule> {
        self.rules.iter().filter(move |rule| rule.direction.is_none_or(|own| own == direction))
    }

    /// The layout with these rules for the way down and the way up, if there are any.
    pub(crate) fn from_directions([mut down, mut up]: [Vec<Rule>; 2]) -> Option<Self> {
        for rules in [&mut down, &mut up] {
            rules.retain(|rule| !rule.is_empty());
            rules.iter_mut().for_each(|rule| rule.direction = None);
        }
        if down != up {
            down.iter_mut().for_each(|rule| rule.direction = Some(Direction::Down));
            down.extend(up.into_iter().map(|rule| Rule { direction: Some(Direction::Up), ..rule }));
        }
        (!down.is_empty()).then_some(Self { rules: down })
    }
}

/// What the datagrams of one class hold.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Rule {
    /// Without one, the rule holds both ways.
    pub direction: Option<Direction>,
    pub class: Class,
    /// A number that each datagram of the class raises by one.
    pub seq: Option<Field>,
    pub ack: Option<AckField>,
    pub tick: Option<Field>,
    pub clock: Option<ClockField>,
    /// The class carries the game's state or input.
    pub update: bool,
}

impl Rule {
    fn is_empty(&self) -> bool {
        let has_number = self.seq.is_some() || self.ack.is_some() || self.tick.is_some();
        !(has_number || self.clock.is_some() || self.update)
    }
}

/// The datagrams that meet all of some conditions.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Class(pub Vec<Condition>);

impl Class {
    #[inline]
    pub fn holds(&self, payload: &[u8]) -> bool {
        self.0.iter().all(|condition| {
            let byte = payload.get(usize::from(condition.byte));
            byte.is_some_and(|byte| (byte & condition.mask == condition.value) == condition.equal)
        })
    }
}

/// Some bits of one byte have, or do not have, a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Condition {
    pub byte: u16,
    pub mask: u8,
    pub value: u8,
    pub equal: bool,
}

/// The answer to the first counter of the other direction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct AckField {
    pub field: Field,
    /// It names the number that is expected next, and not the newest that was seen.
    pub names_next: bool,
    /// Its lowest bit tells whether the number before the newest arrived, and so on.
    pub bits: Option<Field>,
}

/// The sender's clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ClockField {
    /// An integer that rises by `rate` each second, and may wrap.
    Steps { field: Field, rate: u32 },
    /// A float of 32 bits.
    Seconds(Field),
}

impl ClockField {
    pub fn field(self) -> Field {
        match self {
            Self::Steps { field, .. } | Self::Seconds(field) => field,
        }
    }
}

/// The datagrams of a sample, by the [`Direction::index`] of the way that they travel.
pub(crate) type Streams<'s, 'd> = [Vec<&'s Datagram<'d>>; 2];

pub(crate) fn streams<'s, 'd>(sample: &'s [Datagram<'d>], server: usize) -> Streams<'s, 'd> {
    let mut streams = [(); 2].map(|()| Vec::with_capacity(sample.len()));
    for datagram in sample {
        let direction = if datagram.side == server { Direction::Down } else { Direction::Up };
        streams[direction.index()].push(datagram);
    }
    streams
}

/// Both directions, in the order of their indices.
pub(crate) const DIRECTIONS: [Direction; 2] = [Direction::Down, Direction::Up];

/// The value below which `share` of `values` lie. It reorders them.
pub(crate) fn quantile<T: Ord + Copy>(values: &mut [T], share: f64) -> Option<T> {
    let index = (values.len().checked_sub(1)? as f64 * share).round() as usize;
    Some(*values.select_nth_unstable(index).1)
}
