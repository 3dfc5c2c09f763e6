//! Reads a conversation by a layout, and gives up each field as soon as it stops behaving.

use tickscope_model::{Micros, Purpose, Sequence, Value};

use super::acks::{AckReader, Answer};
use super::clock::{ClockReader, TickReader};
use super::counter::{Counted, Counters};
use super::field::Field;
use super::holes::{self, Doubt, Standard};
use super::{Class, DIRECTIONS, Layout, MAX_COUNTERS, Streams};
use crate::Datagram;
use crate::bytes::Stop;
use crate::dissector::Dissector;
use crate::matcher::{Ack, Proof, Space};
use crate::reading::Reading;
use crate::spans::{Name, Part};

/// A counter is judged by its last numbers: at least this many, and at most half as many again.
const WINDOW: usize = 384;
/// Under steady loss, holes are judged once in this many datagrams. The first few holes after a quiet
/// time are each judged before they are stated, and later ones together.
const JUDGING_COST: u32 = 192;
const MOST_CREDIT: u32 = 8 * JUDGING_COST;
/// A capture that drops a frame now and then leaves so many holes in its own host's numbers in a window.
const MOST_OWN_HOLES: usize = 2;

/// What is known of the holes in a direction's counters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Warrant {
    /// The user says that the field counts datagrams.
    Given,
    /// The sample proved that it does.
    Proved,
    /// The sample left open that it is a tick, so only holes that look like random loss are believed.
    RandomLossOnly,
    /// It may well be a tick. Until it has a hole, it still shows that nothing was lost.
    NoHoles,
}

#[derive(Clone)]
pub(crate) struct LayoutDissector {
    /// By direction.
    ways: [Way; 2],
    /// The fields of the datagram that is being read.
    described: Vec<Described>,
    /// The first field that was given up, when, and why.
    given_up: Option<String>,
    start: Option<Micros>,
}

#[derive(Clone)]
struct Way {
    rules: Vec<RuleReader>,
    counters: Counters,
    given_up: [bool; MAX_COUNTERS],
    warrant: Warrant,
    /// The datagrams of the sample that are still to come. They have been judged as a whole.
    judged_ahead: usize,
    credit: u32,
    is_due_for_judging: bool,
}

#[derive(Clone)]
struct RuleReader {
    class: Class,
    channel: Option<usize>,
    ack: Option<AckReader>,
    tick: Option<TickReader>,
    clock: Option<ClockReader>,
    update: bool,
}

#[derive(Clone, Copy)]
struct Described {
    name: &'static str,
    field: Field,
    part: Part,
}

impl LayoutDissector {
    /// Prepares to read from the first datagram of the sample in which `layout` held.
    pub fn new(layout: &Layout, streams: &Streams, warrants: [Warrant; 2]) -> Self {
        let ways = DIRECTIONS.map(|direction| {
            let stream = &streams[direction.index()];
            let mut channels = 0..;
            let rules = layout.of(direction).map(|rule| RuleReader {
                class: rule.class.clone(),
                channel: rule.seq.and_then(|_| channels.next()),
                ack: rule.ack.map(AckReader::new),
                tick: rule.tick.map(TickReader::new),
                clock: rule.clock.map(ClockReader::new),
                update: rule.update,
            });
            Way {
                rules: rules.collect(),
                counters: Counters::new(layout.of(direction), stream),
                given_up: [false; MAX_COUNTERS],
                warrant: warrants[direction.index()],
                judged_ahead: stream.len(),
                credit: MOST_CREDIT,
                is_due_for_judging: false,
            }
        });
        Self { ways, described: Vec::new(), given_up: None, start: None }
    }

    fn describe(&mut self, datagram: &Datagram, reading: &mut Reading) {
        self.described.sort_unstable_by_key(|each| each.field.start);
        let mut position = 0;
        reading.spans.open(Name::HEADER);
        for &Described { name, field, part } in &self.described {
            let Some(value) = field.read(datagram.payload).filter(|_| field.start >= position)
            else {
                continue;
            };
            if field.start > position {
                reading.spans.leaf(
                    Name::overhead("other"),
                    field.start - position,
                    Part::Header,
                    None,
                );
            }
            reading.spans.leaf(
                Name::overhead(name),
                field.bits,
                part,
                Some(Value::Uint(value.into())),
            );
            position = field.end();
        }
        reading.spans.close();
        let rest = (datagram.bytes as u32).saturating_mul(8).saturating_sub(position);
        if rest > 0 {
            reading.spans.leaf(Name::DATA, rest, Part::Data, None);
        }
    }
}

impl Dissector for LayoutDissector {
    fn read(&mut self, datagram: &Datagram, reading: &mut Reading) -> Result<(), Stop> {
        let direction = reading.direction();
        let since_start = datagram.time - *self.start.get_or_insert(datagram.time);
        let mut give_up = |term: String, reason: &dyn std::fmt::Display| {
            let (way, seconds) = (direction.name(), since_start.as_secs_f64());
            self.given_up.get_or_insert_with(|| {
                format!(
                    "{term} going {way} was used only for the first {seconds:.0} s: then {reason}"
                )
            });
        };
        let [down, up] = &mut self.ways;
        let (way, other) = if direction.index() == 0 { (down, up) } else { (up, down) };
        let is_judged = way.judged_ahead > 0;
        way.judged_ahead = way.judged_ahead.saturating_sub(1);

        let counted = way.counters.read(datagram);
        while let Some((channel, doubt)) = way.judge(counted, is_judged, reading.is_own()) {
            way.given_up[channel] = true;
            give_up(format!("seq={}", way.counters.0[channel].field), &doubt);
            // The proof of the other direction's counter rested on this one's having no holes.
            if doubt == Doubt::OwnHoles {
                other.given_up = [true; MAX_COUNTERS];
            }
        }
        self.described.clear();
        let mut describe = |name, field, part| self.described.push(Described { name, field, part });
        if let Some(counted) = counted.filter(|counted| !way.given_up[counted.channel]) {
            way.state_number(counted, reading);
            if counted.in_place {
                describe("sequence", way.counters.0[counted.channel].field, Part::Header);
            }
        }

        for rule in &mut way.rules {
            let is_numbered = counted.filter(|counted| Some(counted.channel) == rule.channel);
            let is_in_class = || rule.channel.is_none() && rule.class.holds(datagram.payload);
            let is_member = is_numbered.map_or_else(is_in_class, |counted| counted.in_place);
            if rule.update && (is_member || is_numbered.is_some()) {
                reading.purpose(Purpose::Update);
            }
            if !is_member {
                continue;
            }
            if let Some(reader) = rule.ack.as_mut().filter(|_| !other.given_up[0]) {
                other.state_acks(reader, datagram, reading);
                describe("ack", reader.ack.field, Part::Ack);
                reader.ack.bits.into_iter().for_each(|bits| describe("ack bits", bits, Part::Ack));
                if let Some(bits) =
                    reader.ack.bits.take_if(|_| !is_judged && !reader.tally.bits_fit())
                {
                    give_up(format!("ackbits={bits}"), &"they stopped moving along with the ack");
                }
            }
            if let Some(reader) = &mut rule.clock {
                reader.read(datagram).into_iter().for_each(|time| reading.sender_time(time));
                describe("clock", reader.clock.field(), Part::Header);
            }
            if let Some(reader) = &mut rule.tick {
                reader.read(datagram).into_iter().for_each(|tick| reading.tick(tick));
                describe("tick", reader.field, Part::Header);
            }
            if let Some(reader) = rule.ack.take_if(|reader| !is_judged && !reader.tally.acks_fit())
            {
                give_up(reader.ack.to_string(), &"it named numbers that had not been sent");
            }
            if let Some(reader) = rule.clock.take_if(|reader| !reader.misses.are_few()) {
                give_up(reader.clock.to_string(), &"it stopped keeping time");
            }
            if let Some(reader) = rule.tick.take_if(|reader| !reader.misses.are_few()) {
                give_up(format!("tick={}", reader.field), &"it leapt");
            }
        }
        if self.described.is_empty() {
            reading.spans.bytes(Name::DATA, datagram.bytes, Part::Data);
        } else {
            self.describe(datagram, reading);
        }
        Ok(())
    }

    fn given_up(&self) -> Option<&str> {
        self.given_up.as_deref()
    }
}

impl Way {
    /// Gives a counter that can no longer be believed, before its newest number is stated.
    #[inline]
    fn judge(
        &mut self,
        counted: Option<Counted>,
        is_judged: bool,
        is_own: bool,
    ) -> Option<(usize, Doubt)> {
        let is_hole = counted.is_some_and(|counted| counted.skipped > 0);
        self.credit = MOST_CREDIT.min(self.credit + 1);
        let mut may_judge = false;
        for counter in &mut self.counters.0 {
            let log = &mut counter.log;
            // A log that is full is judged even without a hole, before a part of it is forgotten.
            if log.marks.len() + log.strays + log.delays.len() >= WINDOW * 3 / 2 {
                may_judge = true;
            }
            if is_judged {
                log.forgive();
            }
            may_judge |= log.leaps > 0;
        }
        self.is_due_for_judging |= is_hole && !is_judged;
        let is_long = counted.is_some_and(|counted| counted.skipped > holes::SHORT_HOLE);
        may_judge |= self.is_due_for_judging && (is_long || self.credit >= JUDGING_COST);
        if !may_judge {
            return None;
        }
        if self.is_due_for_judging {
            self.credit = self.credit.saturating_sub(JUDGING_COST);
        }
        let mut in_use =
            (0..self.counters.0.len()).filter(|&channel| !is_judged && !self.given_up[channel]);
        let doubted = in_use.find_map(|channel| Some((channel, self.doubt(channel, is_own)?)));
        if doubted.is_none() {
            self.is_due_for_judging = false;
            self.counters.0.iter_mut().for_each(|counter| counter.log.keep_last(WINDOW));
        }
        doubted
    }

    fn doubt(&self, channel: usize, is_own: bool) -> Option<Doubt> {
        let log = &self.counters.0[channel].log;
        let has_own_holes = is_own && holes::holes(&log.marks).len() > MOST_OWN_HOLES;
        let standard =
            if self.warrant == Warrant::Given { Standard::GIVEN } else { Standard::PROVED };
        match self.warrant {
            _ if !self.is_due_for_judging => holes::doubt_of_numbers(log, standard),
            Warrant::Proved | Warrant::RandomLossOnly if has_own_holes => Some(Doubt::OwnHoles),
            Warrant::NoHoles if !holes::holes(&log.marks).is_empty() => Some(Doubt::MayBeTicks),
            Warrant::RandomLossOnly if !holes::may_be_random(&log.marks) => Some(Doubt::MayBeTicks),
            _ => holes::doubt(log, standard),
        }
    }

    /// A count as the matcher knows it. Until a restart, it is the number on the wire.
    fn sequence(&self, channel: usize, count: i64) -> Sequence {
        Sequence::new(count as u64, self.counters.0[channel].field.bits as u8)
    }

    #[inline]
    fn state_number(&self, Counted { channel, count, .. }: Counted, reading: &mut Reading) {
        let number = self.sequence(channel, count);
        match channel {
            0 if self.counters.0.len() == 1 => reading.datagram_number(number),
            0 => reading.unreliable(Space::DATAGRAMS, number),
            _ => reading.unreliable(Space(channel as u32), number),
        }
    }

    /// States what a datagram of the other direction says of this direction's numbers.
    #[inline]
    fn state_acks(&self, reader: &mut AckReader, datagram: &Datagram, reading: &mut Reading) {
        let Some(counter) = self.counters.0.first() else { return };
        let answer =
            counter.newest().and_then(|sent| reader.read(datagram.payload, counter.field, sent));
        let Some(Answer { count, arrived, missing, .. }) = answer else { return };
        let mut state = |behind: usize, proof| {
            reading.ack(Ack::new(Space::DATAGRAMS, self.sequence(0, count - behind as i64), proof));
        };
        if arrived & 1 == 0 {
            state(0, Proof::Newest);
        }
        holes::bits(arrived.into()).for_each(|behind| state(behind, Proof::Arrived));
        holes::bits(missing.into()).for_each(|behind| state(behind, Proof::Missing));
    }
}
