//! Whether the holes in a counter are loss.
//!
//! A path drops datagrams blindly. It does not know what their neighbours hold, and it cannot give back
//! the time that they took. Holes that the sender made show in one of these ways.

use std::fmt;

use tickscope_model::Micros;

use super::counter::{CleanPace, Log, Mark};
use super::quantile;

/// Holes of up to this many numbers are compared with the steps around them. Longer ones are outages.
pub(crate) const SHORT_HOLE: i64 = 3;
/// A link that makes holes at more of the steps than this leaves too little to play on.
const MOST_STEPS_WITH_HOLES: f64 = 0.4;
/// A game that starts its counter again does so for a new round or a reliable message, not all the time.
const FEWEST_NUMBERS_FOR_A_RESTART: usize = 40;
/// If more datagrams than this hold a second number, missing numbers overstate the missing datagrams.
const MOST_BUNDLED: f64 = 0.03;
/// The path repeats or overtakes a datagram within this time, unless it jitters. A stack's timer for
/// resends is longer: KCP's least is 30 ms.
const SOONER_THAN_A_RESEND: Micros = Micros::from_millis(25);
/// Each of 256 comparisons of a bit has a chance of 6 in 100,000 to pass this many standard deviations.
const BIT_SIGMAS: f64 = 4.0;
const BIT_CHANCE: f64 = 1e-5;
/// So many equal holes in a row are a sender at a fraction of its rate. Even a loss of half would make
/// them once in 10^14 tries.
const EQUAL_HOLES: usize = 24;

/// Why a field is not the counter of datagrams that it was taken for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Doubt {
    NoCount,
    Restarts,
    Leaps,
    Resends,
    TakeNoTime,
    FollowSizes,
    Announced,
    HiddenInOthers,
    OwnHoles,
    MayBeEcho,
    MayBeTicks,
    MayBeThrottled,
}

impl fmt::Display for Doubt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NoCount => "it does not go up by one from datagram to datagram",
            Self::Restarts => {
                "it keeps starting again, as when several channels count in its bytes"
            }
            Self::Leaps => "it leaps by more than loss can explain, or than its width can tell",
            Self::Resends => "its missing numbers are sent again, which hides their loss",
            Self::TakeNoTime => {
                "its holes take no time, as when it also counts what is sent to other players"
            }
            Self::FollowSizes => {
                "its holes follow the datagrams' sizes, as when one holds several numbered messages"
            }
            Self::Announced => "the header changes at each of its holes, so the sender made them",
            Self::HiddenInOthers => "other kinds of datagram come in place of its missing numbers",
            Self::OwnHoles => "it has holes both ways, even in what the capturing host sent",
            Self::MayBeEcho => "it may only repeat the other direction's numbers, and their holes",
            Self::MayBeTicks => "its holes may be ticks at which nothing was sent",
            Self::MayBeThrottled => "its holes may be messages that the sender held back",
        })
    }
}

/// How much it takes to doubt a counter.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Standard {
    /// The share of its class that may hold something else.
    strays: f64,
    /// The share that may come as late as a resend would.
    resends: f64,
    /// The standard deviations by which holes must differ from other steps, and how many must.
    sigmas: f64,
    fewest_holes: usize,
    /// The same for the sizes of the datagrams beside them.
    size_sigmas: f64,
}

impl Standard {
    /// For a field that the search is trying: it is dropped as soon as another reading is likelier.
    pub const UNPROVED: Self =
        Self { strays: 0.04, resends: 0.0025, sigmas: 1.0, fewest_holes: 1, size_sigmas: 3.3 };
    /// For a field that was proved. It is judged again and again, so chance must hardly ever suffice.
    pub const PROVED: Self =
        Self { strays: 0.2, resends: 0.015, sigmas: 4.0, fewest_holes: 3, size_sigmas: 4.8 };
    /// For a field that the user named. What comes late is then the path's doing.
    pub const GIVEN: Self = Self { resends: f64::INFINITY, ..Self::PROVED };
}

/// Numbers that are missing between two marks.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Hole {
    /// The index of the mark before it.
    pub after: usize,
    pub missing: i64,
}

pub(crate) fn holes(marks: &[Mark]) -> Vec<Hole> {
    let hole = |(after, pair): (usize, &[Mark])| Hole {
        after,
        missing: pair[1].count - pair[0].count - 1,
    };
    marks.windows(2).enumerate().map(hole).filter(|hole| hole.missing > 0).collect()
}

/// The first reason not to read the counter's holes as loss.
pub(crate) fn doubt(log: &Log, standard: Standard) -> Option<Doubt> {
    doubt_of_numbers(log, standard).or_else(|| doubt_of_holes(log, standard))
}

fn is_too_many(count: usize, share: f64, log: &Log) -> bool {
    count as f64 > 2.0 + share * log.marks.len() as f64
}

/// The part of [`doubt`] that can change without a new hole.
pub(crate) fn doubt_of_numbers(log: &Log, standard: Standard) -> Option<Doubt> {
    if is_too_many(log.strays, standard.strays, log) {
        Some(Doubt::NoCount)
    } else if log.restarts > 1 + log.marks.len() / FEWEST_NUMBERS_FOR_A_RESTART {
        Some(Doubt::Restarts)
    } else if log.leaps > 0 {
        Some(Doubt::Leaps)
    } else if is_too_many(log.bundled, MOST_BUNDLED, log) {
        Some(Doubt::FollowSizes)
    } else {
        are_resends(log, standard).then_some(Doubt::Resends)
    }
}

fn doubt_of_holes(log: &Log, standard: Standard) -> Option<Doubt> {
    let marks = &log.marks[..];
    let holes = Some(holes(marks)).filter(|holes| !holes.is_empty())?;
    let (short, long): (Vec<_>, Vec<_>) = holes.iter().partition(|hole| hole.missing <= SHORT_HOLE);
    let gap = |pair: &[Mark]| (pair[1].time - pair[0].time).0 as f64;
    let others = |pair: &[Mark]| f64::from(pair[1].others.wrapping_sub(pair[0].others));
    if is_too_many(holes.len(), MOST_STEPS_WITH_HOLES, log) {
        Some(Doubt::NoCount)
    } else if holes
        .chunk_by(|a, b| (a.after + 1, a.missing) == (b.after, b.missing))
        .any(|run| run.len() >= EQUAL_HOLES)
    {
        Some(Doubt::MayBeTicks)
    } else if follow_sizes(marks, &short, standard) {
        Some(Doubt::FollowSizes)
    } else if are_announced(marks, &short) {
        Some(Doubt::Announced)
    } else if Excess::of(marks, &short, others).is_some_and(|excess| excess.hides_numbers(standard))
    {
        Some(Doubt::HiddenInOthers)
    } else if long.iter().any(|&hole| spares_others(marks, hole)) {
        Some(Doubt::MayBeThrottled)
    } else {
        let mut times =
            [short, long].into_iter().filter_map(|holes| Excess::of(marks, &holes, gap));
        let lack_time = times.any(|excess| excess.lacks_time(standard));
        (lack_time && !keeps_its_pace(log, &holes)).then_some(Doubt::TakeNoTime)
    }
}

/// Whether the numbers, missing ones too, came no faster than they do where there are no holes. A full
/// queue lets datagrams out evenly, so each of its holes takes no time, but all together do.
fn keeps_its_pace(log: &Log, holes: &[Hole]) -> bool {
    const STRETCH: usize = 96;
    // A queue that is filling has no holes yet, and slows the pace.
    let runs = log.marks.chunk_by(|a, b| b.count - a.count == 1);
    let paces =
        runs.flat_map(|run| run.chunks(STRETCH)).filter_map(CleanPace::of).chain(log.clean_pace);
    let Some(clean) = paces.min_by(|a, b| a.longest_interval.total_cmp(&b.longest_interval)) else {
        return false;
    };
    let [first, last] = [log.marks[0], log.marks[log.marks.len() - 1]];
    let missing = holes.iter().map(|hole| hole.missing).sum::<i64>() as f64;
    let with_half_the_holes = (last.count - first.count) as f64 - missing / 2.0;
    (last.time - first.time).0 as f64 > with_half_the_holes * clean.longest_interval
}

/// Whether late and repeated numbers come by a timer. Jitter makes short delays the commonest.
fn are_resends(log: &Log, standard: Standard) -> bool {
    let slow = log.delays.iter().filter(|&&delay| delay > SOONER_THAN_A_RESEND).count();
    if slow == 0 || slow as f64 <= standard.resends * log.marks.len() as f64 {
        return false;
    }
    let mut delays = log.delays.clone();
    let [short, long] = [0.2, 0.8].map(|share| quantile(&mut delays, share).unwrap_or_default());
    short > SOONER_THAN_A_RESEND || short * 2 > long
}

/// How much more of something lies across holes than across as many ordinary steps.
struct Excess {
    holes: usize,
    missing: f64,
    /// The mean over one ordinary step.
    usual: f64,
    excess: f64,
    deviation: f64,
}

impl Excess {
    fn of(marks: &[Mark], holes: &[Hole], measure: impl Fn(&[Mark]) -> f64) -> Option<Self> {
        /// A pause this many times the mean would swamp the variance of all other steps.
        const OUTLIER: f64 = 16.0;
        holes.first()?;
        let steps =
            || marks.windows(2).filter(|pair| pair[1].count - pair[0].count == 1).map(&measure);
        let count = (marks.len() - 1).saturating_sub(holes.len()).max(1) as f64;
        let limit = (OUTLIER * steps().sum::<f64>() / count).max(OUTLIER);
        let (mut count, mut sum, mut squares) = (0.0, 0.0, 0.0);
        for step in steps().filter(|&step| step <= limit) {
            (count, sum, squares) = (count + 1.0, sum + step, squares + step * step);
        }
        let usual = sum / f64::max(count, 1.0);
        let variance = (squares / f64::max(count, 1.0) - usual * usual).max(0.0);
        let missing = holes.iter().map(|hole| hole.missing).sum::<i64>() as f64;
        let spanned = missing + holes.len() as f64;
        let across =
            |hole: &Hole| measure(&marks[hole.after..]).min(limit * (hole.missing + 1) as f64);
        let excess = holes.iter().map(across).sum::<f64>() - spanned * usual;
        Some(Self {
            holes: holes.len(),
            missing,
            usual,
            excess,
            deviation: (spanned * variance).sqrt(),
        })
    }

    /// Of times: the holes are nearer to taking none than to taking as long as their numbers would have.
    fn lacks_time(&self, standard: Standard) -> bool {
        self.holes >= standard.fewest_holes
            && -self.excess
                > (0.5 * self.missing * self.usual).max(standard.sigmas * self.deviation)
    }

    /// Of other datagrams: there is a further one for a good part of the missing numbers.
    fn hides_numbers(&self, standard: Standard) -> bool {
        self.holes >= standard.fewest_holes
            && self.excess > (0.25 * self.missing).max((standard.sigmas + 1.0) * self.deviation)
    }
}

/// Whether other datagrams kept coming through what would be an outage.
fn spares_others(marks: &[Mark], hole: Hole) -> bool {
    let others = marks[hole.after + 1].others.wrapping_sub(marks[hole.after].others);
    let [first, last] = [marks[0], marks[marks.len() - 1]];
    let usual =
        f64::from(last.others.wrapping_sub(first.others)) / (last.count - first.count) as f64;
    // Some come in the steps at the two ends, before the outage began and after it ended.
    f64::from(others) > 4.0 + 4.0 * usual + 0.25 * usual * hole.missing as f64
}

/// The datagram on one side of each hole, with its other neighbour. To compare neighbours leaves out
/// whatever changes slowly, and so may go together with a time of loss.
fn beside<'m>(
    marks: &'m [Mark],
    holes: &'m [Hole],
    before: bool,
) -> impl Iterator<Item = [&'m Mark; 2]> {
    holes.iter().filter_map(move |hole| {
        let (near, far) = match before {
            true => (hole.after, hole.after.checked_sub(1)?),
            false => (hole.after + 1, hole.after + 2),
        };
        let (near, far) = (&marks[near], marks.get(far)?);
        ((near.count - far.count).abs() == 1).then_some([near, far])
    })
}

/// Whether the datagrams beside holes are larger than their neighbours more often than chance allows.
fn follow_sizes(marks: &[Mark], holes: &[Hole], standard: Standard) -> bool {
    let sign = |near: &Mark, far: &Mark| f64::from(near.bytes.cmp(&far.bytes) as i8);
    // Sizes that creep up and then drop are mostly larger than the one before, hole or not.
    let rising =
        marks.windows(2).map(|pair| sign(&pair[1], &pair[0])).sum::<f64>() / marks.len() as f64;
    [(true, rising), (false, -rising)].into_iter().any(|(before, usual)| {
        let signs = beside(marks, holes, before).map(|[near, far]| sign(near, far) - usual);
        let (sum, squares) =
            signs.fold((0.0, 0.0), |(sum, squares), sign| (sum + sign, squares + sign * sign));
        sum > standard.size_sigmas * f64::sqrt(squares)
    })
}

/// Whether some bit of the header tells that a hole has just been or is about to be.
fn are_announced(marks: &[Mark], holes: &[Hole]) -> bool {
    [true, false].into_iter().any(|before| {
        let (mut set, mut cleared) = ([0i32; 128], [0i32; 128]);
        let mut pairs = 0;
        for [near, far] in beside(marks, holes, before) {
            pairs += 1;
            bits(near.head & !far.head).for_each(|bit| set[bit] += 1);
            bits(!near.head & far.head).for_each(|bit| cleared[bit] += 1);
        }
        (0..128).any(|bit| {
            let (lead, changes) = ((set[bit] - cleared[bit]).abs(), set[bit] + cleared[bit]);
            let everywhere = || {
                let changed = |pair: &&[Mark]| (pair[0].head ^ pair[1].head) >> bit & 1 == 1;
                marks.windows(2).filter(changed).count()
            };
            // A bit that hardly ever changes needs only a few holes to give itself away. One that changes
            // all the time is a part of some number, and falls in step with any loss that is regular.
            let is_rare =
                || (everywhere() as f64 / marks.len() as f64 / 2.0).powi(pairs) < BIT_CHANCE;
            (f64::from(lead) > BIT_SIGMAS * f64::from(changes).sqrt()
                || (pairs >= 2 && lead == pairs && is_rare()))
                && everywhere() <= 3 * holes.len()
        })
    })
}

/// The places of the set bits, from the lowest.
pub(crate) fn bits(mut set: u128) -> impl Iterator<Item = usize> + Clone {
    std::iter::from_fn(move || {
        let bit = (set != 0).then(|| set.trailing_zeros() as usize)?;
        set &= set - 1;
        Some(bit)
    })
}

/// Whether the holes look like light, random loss. A tick's holes do not: a hitch leaves a long one, and
/// a sender that is idle leaves runs.
pub(crate) fn look_random(marks: &[Mark]) -> bool {
    const MOST_MISSING: f64 = 0.15;
    /// Of random holes at that share, 15% are longer than one number.
    const MOST_LONGER: f64 = 0.25;
    let holes = holes(marks);
    let missing: i64 = holes.iter().map(|hole| hole.missing).sum();
    let longer = holes.iter().filter(|hole| hole.missing > 1).count();
    holes.iter().all(|hole| hole.missing <= SHORT_HOLE)
        && missing as f64 <= 2.0 + MOST_MISSING * marks.len() as f64
        && longer as f64 <= MOST_LONGER * holes.len() as f64 + f64::from(holes.len() > 3)
}

/// Whether the holes come at even distances, as those of a sender that is slower than its ticks do.
pub(crate) fn are_regular(marks: &[Mark]) -> bool {
    /// Of the distances between random holes, under 30% are within one of any value.
    const MOST_ALIKE: f64 = 0.6;
    let holes = holes(marks);
    let mut distances: Vec<_> =
        holes.windows(2).map(|pair| pair[1].after - pair[0].after).collect();
    let usual = quantile(&mut distances, 0.5).unwrap_or(0);
    let alike = distances.iter().filter(|distance| distance.abs_diff(usual) <= 1).count();
    alike as f64 > 1.0 + MOST_ALIKE * distances.len() as f64
}

/// As [`look_random`], with room for chance, since a counter in use is asked again and again.
pub(crate) fn may_be_random(marks: &[Mark]) -> bool {
    const MOST_MISSING: f64 = 0.2;
    let holes = holes(marks);
    let missing: i64 = holes.iter().map(|hole| hole.missing).sum();
    holes.iter().all(|hole| hole.missing <= SHORT_HOLE)
        && missing as f64 <= 4.0 + MOST_MISSING * marks.len() as f64
}
