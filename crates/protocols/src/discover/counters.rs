//! Finds the fields that count: in which datagrams, and how wide they are.

use super::classes::{self, Score};
use super::probe::{LOW_BITS, Probe, Set, other_order};
use crate::Datagram;
use crate::dissector::share;
use crate::layout::field::Field;
use crate::layout::holes::bits;
use crate::layout::{Class, Condition, MAX_COUNTERS, Rule};

/// A number's higher bits add nothing that is worth the risk of taking a flag for one of them.
const WIDEST: u32 = 16;
/// Enough datagrams for a carry into a counter's tenth bit.
const WIDENING_DATAGRAMS: usize = 520;

/// A field that counts in a probe.
#[derive(Clone, Debug)]
pub(super) struct Candidate {
    pub field: Field,
    /// The low bits of it that were seen to change. The others may be constants beside it.
    pub moving_bits: u32,
    /// One for each channel that counts apart in the field, the busiest first.
    pub classes: Vec<Class>,
    /// The datagrams of the probe that followed their predecessor.
    pub in_step: u32,
}

impl Candidate {
    pub fn rules(&self) -> Vec<Rule> {
        let rule =
            |class: &Class| Rule { class: class.clone(), seq: Some(self.field), ..Rule::default() };
        self.classes.iter().map(rule).collect()
    }

    /// Whether `other` takes in the counter's low bits.
    pub fn overlaps(&self, other: Field) -> bool {
        let low = self.field.with_bits(LOW_BITS).unwrap_or(self.field);
        let low = other_order(low).filter(|flipped| flipped.order == other.order).unwrap_or(low);
        low.start < other.end() && other.start < low.end()
    }

    /// The same field with only its first channel.
    pub fn first_channel(&self) -> Self {
        Self { classes: self.classes[..1].to_vec(), ..self.clone() }
    }

    /// The same with one more condition, for each early byte that has one value in nearly all of the first
    /// channel. A kind of datagram that the probe lacks, such as those of loading, has another there.
    pub fn tightened(&self, stream: &[&Datagram]) -> impl Iterator<Item = Self> {
        const KIND_BYTES: u32 = 4;
        let members = || stream.iter().filter(|datagram| self.read(datagram).is_some());
        (0..KIND_BYTES.min(self.field.start / 8) as usize).filter_map(move |byte| {
            let value = members().nth(members().count() / 2)?.payload[byte];
            let alike = share(members(), |datagram| datagram.payload[byte] == value);
            let mut tightened = self.clone();
            tightened.classes[0].0.push(Condition {
                byte: byte as u16,
                mask: u8::MAX,
                value,
                equal: true,
            });
            (0.8..1.0).contains(&alike).then_some(tightened)
        })
    }

    /// Its first channel's value in a datagram.
    pub fn read(&self, datagram: &Datagram) -> Option<u32> {
        self.field.read(datagram.payload).filter(|_| self.classes[0].holds(datagram.payload))
    }
}

/// The low bits of what rises in the probe, and those of these fields that count in some class.
pub(super) fn find(probe: &Probe, stream: &[&Datagram]) -> (Vec<Field>, Vec<Candidate>) {
    let rising = probe.rising_fields();
    let candidates =
        rising.iter().filter_map(|&low| candidate(probe, stream, low, &rising)).collect();
    (rising, candidates)
}

fn candidate(
    probe: &Probe,
    stream: &[&Datagram],
    low: Field,
    rising: &[Field],
) -> Option<Candidate> {
    let read = |datagram: &&Datagram| low.read(datagram.payload).unwrap_or(0) as u8;
    let values: Vec<_> = probe.datagrams.iter().map(read).collect();
    let mut left = probe.matching(|datagram| low.read(datagram.payload).is_some());
    // To split by the low bits of a number would make two channels of its odd and its even values.
    let mut counters: Vec<_> = rising.iter().filter_map(|field| field.with_bits(2)).collect();
    counters.extend(one_bit_lower(low).filter(|&lower| only_rises(probe, lower)));
    let bytes = |set| bits(set).map(|index| probe.datagrams[index].bytes).sum::<usize>();
    let (mut classes, mut in_step) = (Vec::new(), 0);
    while classes.len() < MAX_COUNTERS && left.count_ones() >= Set::BITS / 8 {
        let Some(found) = classes::narrow(probe, low, &counters, left, |set| score(&values, set))
        else {
            break;
        };
        // A light channel may well be the acks of the other direction, whose holes are not this one's.
        if !classes.is_empty() && bytes(found.members) * 8 < bytes(probe.all()) {
            break;
        }
        left &= !found.members;
        in_step += found.score.good;
        classes.push(found.class);
    }
    let first = classes.first()?;
    let members = stream.iter().filter(|datagram| first.holds(datagram.payload));
    let members: Vec<_> =
        members.rev().take(WIDENING_DATAGRAMS).map(|datagram| datagram.payload).collect();
    let width = match (widen(low, &members), other_order(low).map(|low| widen(low, &members))) {
        // With no carry to tell the byte order by, a number is small if it has zeros above it. Otherwise
        // the one byte that is certain has to do.
        (a, Some(b))
            if a.moving_bits.max(b.moving_bits) <= 8 && a.field.bits.min(b.field.bits) > 8 =>
        {
            let is_small =
                |width: Width| members.iter().all(|bytes| width.field.read(bytes) < Some(256));
            match (is_small(a), is_small(b)) {
                (true, false) => a,
                (false, true) => b,
                _ => Width { field: a.field.with_bits(8)?, ..a },
            }
        }
        (a, Some(b)) if (b.moving_bits, b.field.bits) > (a.moving_bits, a.field.bits) => b,
        (a, _) => a,
    };
    Some(Candidate { field: width.field, moving_bits: width.moving_bits, classes, in_step })
}

fn one_bit_lower(field: Field) -> Option<Field> {
    let start =
        if field.order.big_endian { field.start + 1 } else { field.start.checked_sub(1)? };
    Some(Field { start, ..field })
}

fn only_rises(probe: &Probe, field: Field) -> bool {
    let values: Vec<_> =
        probe.datagrams.iter().filter_map(|each| field.read(each.payload)).collect();
    share(values.windows(2), |pair| field.step(pair[0], pair[1]) > 0) > 0.9
}

/// Counts the steps by one, against those that neither loss nor reordering explains.
fn score(values: &[u8], members: Set) -> Score {
    const FURTHEST_MOVED: u8 = 12;
    const RANGE: u8 = 1 << LOW_BITS;
    let mut score = Score::default();
    let mut seen = [false; RANGE as usize];
    let mut last = None;
    for value in bits(members).map(|index| values[index] % RANGE) {
        let step = last.replace(value).map_or(2, |last| value.wrapping_sub(last) % RANGE);
        let is_repeat = std::mem::replace(&mut seen[usize::from(value)], true);
        seen[usize::from((value + RANGE / 2) % RANGE)] = false;
        let is_wild = (FURTHEST_MOVED..RANGE - FURTHEST_MOVED).contains(&step);
        score.good += u32::from(step == 1 && !is_repeat);
        score.bad += u32::from(is_wild || (is_repeat && step != 1));
    }
    score
}

#[derive(Clone, Copy)]
struct Width {
    field: Field,
    moving_bits: u32,
}

/// Adds higher bits for as long as they change just when a carry reaches them. `members` run backwards.
fn widen(low: Field, members: &[&[u8]]) -> Width {
    let fits = |field: &Field| {
        members.iter().filter(|bytes| field.read(bytes).is_some()).count() * 2 > members.len()
    };
    let widest =
        (LOW_BITS..=WIDEST).rev().filter_map(|bits| low.with_bits(bits)).find(fits).unwrap_or(low);
    // By bit: the carries that reached it, those that it ignored, and its changes without one.
    let [mut carries, mut ignored, mut stray] = [[0; 33]; 3];
    let mut later = None;
    for value in members.iter().filter_map(|bytes| widest.read(bytes)) {
        let Some(later) = later.replace(value) else { continue };
        // A hole may hide the one carry that there is.
        let step = low.step(value, later);
        if !(1..=8).contains(&step) {
            continue;
        }
        let expected = (value + step as u32) & widest.mask();
        let (carried, wrong) = (value ^ expected, later ^ expected);
        let reach = 32 - carried.leading_zeros();
        (LOW_BITS..reach).for_each(|bit| carries[bit as usize] += 1);
        let first_wrong = wrong.trailing_zeros();
        let wrongs = if first_wrong < reach { &mut ignored } else { &mut stray };
        wrongs[first_wrong as usize] += 1;
    }
    let belongs =
        |&bit: &usize| ignored[bit] * 2 < carries[bit].max(1) && stray[bit] <= members.len() / 100;
    let bits =
        LOW_BITS + (LOW_BITS as usize..widest.bits as usize).take_while(belongs).count() as u32;
    let moving_bits =
        LOW_BITS + (LOW_BITS..bits).take_while(|&bit| carries[bit as usize] > 0).count() as u32;
    Width { field: low.with_bits(bits).unwrap_or(low), moving_bits }
}
