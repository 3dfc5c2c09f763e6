//! Decides whether two connections are the same, which of them is the client, and how their clocks
//! relate.

use rustc_hash::FxHashMap;
use tickscope_model::{Direction, Micros, Role};

use super::clock::{Clock, Envelope};
use super::end::Side;
use super::matcher::{Flow, Keys, Matcher};
use super::search;

/// Of what one end received while the other was recording, this much must be found there.
const LEAST_EXPLAINED: f64 = 0.9;
/// Sequence numbers and sizes agree by chance in a few packets.
const LEAST_BY_NUMBER: usize = 20;
const LEAST_BY_CONTENT: usize = 3;
/// Where one size is commoner than this, sizes that agree prove little.
const MONOTONY: f64 = 0.8;
/// With fewer anchors than this in a direction, the clocks are fitted to all its packets.
const LEAST_ANCHORS: usize = 3;
/// The packets whose median stands for them where single stamps cannot be trusted: about a second's worth.
const RUN: usize = 61;
/// Two taps that are closer than this round trip are at the same end.
const LEAST_DISTANCE: Micros = Micros(200);

/// All that is needed to follow a pair's packets. Its arrays have the client first, or down first.
#[derive(Clone, Copy, Debug)]
pub(super) struct Alignment {
    pub keys: Keys,
    pub clock: Clock,
    /// The least round trip of the clock is that of the quickest packets.
    pub has_true_floor: bool,
    pub first_transits: [Micros; 2],
    /// Until when each end would have recorded an arrival, on its own clock.
    pub listened_until: [Micros; 2],
    pub matched: usize,
}

pub(super) enum Relation<'a> {
    /// The client's side and the server's.
    Ends([Side<'a>; 2], Alignment),
    SameEnd(Role),
    Unrelated,
}

/// Tries each way round that the two may be. Of two peers, `one` becomes the client.
///
/// A passive source only guesses its role, but packets leave before they arrive whatever the clocks
/// say: the round trip comes out positive only the right way round.
pub(super) fn relate<'a>(one: Side<'a>, other: Side<'a>, by_content: bool) -> Relation<'a> {
    let is_same_role = one.track.role == other.track.role;
    let [client, server] =
        if is_same_role || one.track.role == Role::Client { [one, other] } else { [other, one] };
    let mirrored = |side| Side { is_mirrored: true, ..side };
    let is_as_stated = |side: Side, role| (side.track.role == role) != side.is_mirrored;
    // Two ends on one machine, or with a clock that jumped, are no distance apart.
    let mut fallback = (0, Relation::Unrelated);
    let ways_round = [
        [client, server],
        [server, client],
        [client, mirrored(server)],
        [mirrored(client), server],
    ];
    for (attempt, sides) in ways_round.into_iter().enumerate() {
        let stated = [is_as_stated(sides[0], Role::Client), is_as_stated(sides[1], Role::Server)];
        let is_possible = (0..2).all(|end| stated[end] || sides[end].track.is_passive);
        let shows_same_end = attempt == 0 && is_same_role;
        let alignment = (is_possible || shows_same_end).then(|| align(sides, by_content));
        let Some(alignment) = alignment.flatten() else { continue };
        if is_possible && alignment.clock.least_rtt() > Some(LEAST_DISTANCE) {
            return Relation::Ends(sides, alignment);
        }
        if alignment.matched > fallback.0 && shows_same_end {
            fallback = (alignment.matched, Relation::SameEnd(client.track.role));
        } else if alignment.matched > fallback.0 && stated == [true; 2] {
            fallback = (alignment.matched, Relation::Ends(sides, alignment));
        }
    }
    fallback.1
}

fn align(sides: [Side; 2], by_content: bool) -> Option<Alignment> {
    let clues = sides.map(|side| side.track.clues);
    let keys = if by_content { Keys::by_content(clues) } else { Keys::Number };
    let flows = Direction::BOTH.map(|direction| Flow::new(sides, direction, keys));
    let first_transits = search::first_transits(flows)?;
    let down = Survey::of(flows[0], first_transits[0])?;
    let up = Survey::of(flows[1], first_transits[1])?;

    // Numbers alone prove little. They must not contradict the contents unless the sizes vouch for them.
    let matched = down.matched + up.matched;
    let are_hashed = clues.iter().all(|end| end.largest_hashed.is_some());
    let is_convincing = match by_content {
        true => matched >= LEAST_BY_CONTENT,
        false => matched >= LEAST_BY_NUMBER && (down.sizes_vary || up.sizes_vary || !are_hashed),
    };
    // An end that is still heard after its last packet has the rest under another connection, as
    // when the player's address changed. So its silence is no loss.
    let until = |side: Side, goes_on| if goes_on { side.track.last } else { side.listened_until() };
    let listened_until = [until(sides[0], up.goes_on), until(sides[1], down.goes_on)];
    let clock = Clock::fit(down.envelope, up.envelope).filter(|_| is_convincing)?;
    // A game that stamps all packets of a frame with one time has a few that seem to arrive before
    // they left. After a jump of a clock, whole runs do.
    let robust = Clock::fit(down.medians, up.medians).filter(Clock::is_timed);
    let has_true_floor = clock.is_timed();
    let clock = robust.filter(|_| !has_true_floor).unwrap_or(clock);
    Some(Alignment { keys, clock, has_true_floor, first_transits, listened_until, matched })
}

/// What a first pass over one direction shows.
struct Survey {
    envelope: Envelope,
    /// The same of the median packet of each run.
    medians: Envelope,
    matched: usize,
    sizes_vary: bool,
    /// Packets kept arriving after the last that the sender's recording has.
    goes_on: bool,
}

impl Survey {
    /// Gives nothing if the receiver's packets are not the sender's.
    fn of(flow: Flow, first_transit: Micros) -> Option<Self> {
        let mut matcher = Matcher::new(flow, first_transit, None);
        let [mut anchors, mut all, mut medians] = [(); 3].map(|()| Envelope::new(flow.direction));
        let (mut run, mut standing_out) = (Vec::new(), 0);
        // Sizes are counted by their low 16 bits, which bounds the tables.
        let [mut sizes, mut growths] = [(); 2].map(|()| FxHashMap::<u16, usize>::default());
        for sent in matcher.by_ref() {
            let Some(arrival) = sent.first_copy else { continue };
            let left = sent.packet.wire_time;
            all.add(left, arrival.wire_time);
            standing_out += usize::from(sent.stands_out);
            run.push([left, arrival.wire_time]);
            if run.len() == RUN {
                run.sort_unstable_by_key(|&[left, arrived]| arrived - left);
                medians.add(run[RUN / 2][0], run[RUN / 2][1]);
                run.clear();
            }
            // Of two copies, the first may be an earlier look-alike that went unrecorded.
            if sent.is_anchor && sent.copies == 1 {
                anchors.add(left, arrival.wire_time);
            }
            *sizes.entry(sent.packet.bytes as u16).or_default() += 1;
            // A relay may add a header of its own to each packet.
            *growths.entry(arrival.bytes.wrapping_sub(sent.packet.bytes) as u16).or_default() += 1;
        }
        let [commonest_size, matched] =
            [sizes, growths].map(|counts| counts.into_values().max().unwrap_or(0));
        let findable = all.count() + matcher.strays.unexplained;
        let is_explained = matched as f64 >= findable as f64 * LEAST_EXPLAINED;
        // Packets that all look alike fit any delay, so they say nothing of the clocks.
        if anchors.count().max(standing_out) < LEAST_ANCHORS.min(matched) {
            [all, medians] = [(); 2].map(|()| Envelope::new(flow.direction));
        }
        (is_explained || flow.sender.count(flow.direction) == 0).then(|| Self {
            envelope: if anchors.count() >= LEAST_ANCHORS { anchors } else { all },
            medians,
            matched,
            sizes_vary: (commonest_size as f64) < matched as f64 * MONOTONY,
            goes_on: matcher.strays.after_its_end >= LEAST_BY_CONTENT,
        })
    }
}
