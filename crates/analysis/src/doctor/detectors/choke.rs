//! A rate cap, a budget or a throttle holds data back: the sender says so, or the spacing does.

use std::collections::BTreeMap;

use tickscope_model::{Direction, Figure, HoldReason, LabelId, Role};

use super::pauses::FELT_S;
use super::{Detector, Diagnosis, Needs, Sign, Signs, Unexplained};
use crate::doctor::Cause;
use crate::doctor::signals::flow::Flow;
use crate::doctor::signals::game::seconds;
use crate::doctor::signals::period::{Period, Periods};
use crate::doctor::signals::series::{
    Point, buckets, greatest, mean, points_within, quantile, runs, share, values, within,
};
use crate::doctor::signals::silence::SilenceKind;
use crate::doctor::signals::{End, Signals, Stack};

/// The share of wanted updates that is held back in a choked second, and how many such make a sign.
const CHOKED: f64 = 0.05;
const FEWEST_SECONDS: f64 = 3.0;
/// Less than this does no harm, if the client's buffer is seen never to starve.
const HARMLESS: f64 = 0.15;
/// A stack's own reports must go on for this long.
const LASTING_S: f64 = 2.0;
/// A message that waits for this long is starved, and not just paced.
const STARVED_S: f64 = 1.0;
/// The wait after one large transfer is a problem from this length.
const LONG_WAIT_S: f64 = 0.5;

pub struct Choke;

#[derive(Clone, Copy, Debug)]
pub enum Held {
    /// The sender says how many updates it sent and how many it held back.
    Told {
        sent: f64,
        missed: f64,
    },
    /// The spacing shows a cap.
    Spaced,
    Reported {
        share: f64,
    },
    /// More was queued than the connection's budget let out.
    OverBudget,
    Channel(Channel),
    AfterTransfer,
}

/// A channel whose messages did not fit in a tick's budget.
#[derive(Clone, Copy, Debug)]
pub struct Channel {
    pub number: u64,
    pub label: Option<LabelId>,
    pub message_bytes: f64,
    /// What a tick did carry.
    pub sent_bytes: f64,
    /// The updates kept their rhythm meanwhile, so what waited was something else.
    pub spares_updates: bool,
}

impl Detector for Choke {
    const CAUSE: Cause = Cause::Choke;
    type Detail = Held;
    type Evidence = Held;

    fn signs(signals: &Signals, direction: Direction) -> Signs<Held> {
        let flow = signals.flow(direction);
        let sender = signals.ends().find(|end| end.info.role.sends() == direction);
        let is_told = flow.updates.iter().any(|update| update.choke.is_some());
        let mut signs = match sender {
            Some(sender) if signals.stack == Stack::Renet => return Ok(channels(sender, flow)),
            _ if is_told => told(signals, flow),
            _ => flow
                .cap
                .iter()
                .flat_map(|cap| cap.periods.iter())
                .map(|period| Sign::new(period, Held::Spaced))
                .collect(),
        };
        if signs.is_empty() {
            signs = reported(signals, direction, sender);
        }
        if signs.is_empty() && signals.stack != Stack::Tcp {
            let waits = flow
                .silences
                .iter()
                .filter(|wait| wait.kind == SilenceKind::Choked && wait.excess >= FELT_S);
            signs.extend(waits.map(|wait| Sign::new(wait.period, Held::AfterTransfer)));
        }
        // A throttle answers to the path, and a cap does not.
        signs.iter_mut().for_each(|sign| sign.stands_alone = !signals.stack.throttles());
        // A stack with a budget for each tick leaves messages out, and keeps its packets' rhythm.
        let hears_a_stack = !signals.own.info.passive && signals.end(Role::Server).is_none();
        match flow.plain_cadence() {
            _ if is_told || !signs.is_empty() || direction == Direction::Up => Ok(signs),
            _ if hears_a_stack => Err(Needs::OtherEnd),
            Some(_) => Ok(signs),
            None => Err(Needs::Game),
        }
    }

    fn judge(left: Unexplained<Held>) -> Option<Diagnosis<Held>> {
        let longest =
            left.signs.iter().max_by(|a, b| a.period.length().total_cmp(&b.period.length()))?;
        let found = left.problem(left.periods(0.0), longest.detail);
        Some(match longest.detail {
            Held::Told { .. } => return judge_told(&left),
            Held::Spaced => found.inferred_unless(false),
            Held::AfterTransfer => {
                found.inferred_unless(false).note_unless(longest.period.length() > LONG_WAIT_S)
            }
            Held::Channel(worst) => {
                let is_same = |sign: &&Sign<Held>| matches!(sign.detail, Held::Channel(other) if other.number == worst.number);
                let periods: Periods =
                    left.signs.iter().filter(is_same).map(|sign| sign.period).collect();
                let is_felt = longest.period.length() >= STARVED_S
                    || !worst.spares_updates && periods.length() >= STARVED_S;
                Diagnosis { periods, ..found }.note_unless(is_felt)
            }
            Held::Reported { .. } | Held::OverBudget => found,
        })
    }
}

fn told(signals: &Signals, flow: &Flow) -> Vec<Sign<Held>> {
    let updates =
        flow.updates.iter().filter(|update| !update.setup && !signals.blind.contains(update.at));
    let missed: Vec<_> =
        updates.filter_map(|update| Some(Point::new(update.at, update.choke?.into()))).collect();
    let is_choked = |second: &&[Point]| {
        mean(values(second)).is_some_and(|missed| missed / (missed + 1.0) >= CHOKED)
    };
    let choked = missed.chunk_by(|a, b| a.at.floor() == b.at.floor()).filter(is_choked);
    let choked: Vec<_> = choked.map(Period::of).collect();
    let sign = |period: Period| {
        let inside = points_within(&missed, period);
        let held = Held::Told { sent: inside.len() as f64, missed: values(inside).sum() };
        Sign::new(period, held).counting(within(&choked, |second| second.from, period).len() as f64)
    };
    Periods::joined(choked.iter().copied(), 2.0).iter().map(sign).collect()
}

fn judge_told(left: &Unexplained<Held>) -> Option<Diagnosis<Held>> {
    let (mut sent, mut missed) = (0.0, 0.0);
    for sign in left.signs {
        if let Held::Told { sent: more_sent, missed: more_missed } = sign.detail {
            (sent, missed) = (sent + more_sent, missed + more_missed);
        }
    }
    let of_all = missed / (missed + left.flow().updates.len() as f64);
    if super::total(left.signs) < FEWEST_SECONDS && of_all < CHOKED {
        return None;
    }
    let frames = &left.signals.game.frames;
    let starves =
        frames.is_empty() || share(frames, |frame| frame.extrapolated != Some(false)) > 0.001;
    let is_felt = missed / (missed + sent) >= HARMLESS || starves && of_all >= CHOKED;
    let found = left.problem(left.periods(0.0), Held::Told { sent, missed }).note_unless(is_felt);
    Some(found.or_if(left.signals.stack.throttles(), &[Cause::Jitter, Cause::Bufferbloat]))
}

/// What a stack says of its own budget.
fn reported(signals: &Signals, direction: Direction, sender: Option<End>) -> Vec<Sign<Held>> {
    let shares = buckets(&signals.samples(Figure::ChokeDown), 1.0, 0.5);
    let choked = runs(&shares, LASTING_S, |share| share >= CHOKED);
    if let Some(share) =
        mean(choked.iter().flat_map(|run| values(run))).filter(|_| direction == Direction::Down)
    {
        return choked
            .into_iter()
            .map(|run| Sign::new(Period::of(run), Held::Reported { share }))
            .collect();
    }
    let Some(sender) = sender else { return Vec::new() };
    let drops = sender.samples(Figure::SendQueueDrops, signals.play, &signals.blind);
    let drops = drops.iter().filter(|drops| drops.value > 0.0).map(|drops| drops.at);
    let held =
        sender.history.held_back.iter().filter(|held| held.value.reason == HoldReason::Budget);
    // Stacks report about once a second.
    let full = Periods::joined(held.map(seconds).chain(drops).map(Period::at), 1.1);
    full.iter()
        .filter(|period| period.length() >= LASTING_S)
        .map(|period| Sign::new(period, Held::OverBudget))
        .collect()
}

/// renet names the channel that each flush left waiting, and by how much.
fn channels(sender: End, flow: &Flow) -> Vec<Sign<Held>> {
    /// Flushes come at least this often.
    const ONE_EPISODE_S: f64 = 0.25;
    let mut by_channel = BTreeMap::<_, Vec<Point>>::new();
    for held in
        sender.history.held_back.iter().filter(|held| held.value.reason == HoldReason::Budget)
    {
        let (channel, bytes) =
            ((held.value.instance, held.value.label), held.value.bits.unwrap_or(0) / 8);
        by_channel.entry(channel).or_default().push(Point::new(seconds(held), bytes.into()));
    }
    let mut signs = Vec::new();
    for ((number, label), flushes) in by_channel {
        for episode in flushes.chunk_by(|a, b| b.at - a.at <= ONE_EPISODE_S) {
            let period = Period::of(episode);
            let packets = within(&flow.packets, |packet| packet.at, period);
            let updates = packets.iter().filter(|packet| packet.is_update).count();
            let spares_updates = 2 * updates >= episode.len();
            let ticks = packets.chunk_by(|a, b| a.at == b.at);
            let sent = ticks.map(|tick| tick.iter().map(|packet| packet.wire_bytes).sum());
            // A message that waits is joined by later ones, whereas an update is dropped each tick.
            let message =
                if spares_updates { Some(episode[0].value) } else { greatest(values(episode)) };
            let channel = Channel {
                number: number.unwrap_or(0),
                label,
                message_bytes: message.unwrap_or(0.0),
                sent_bytes: quantile(sent, 0.95).unwrap_or(0.0),
                spares_updates,
            };
            signs.push(Sign::new(period, Held::Channel(channel)).alone_if(true));
        }
    }
    signs
}
