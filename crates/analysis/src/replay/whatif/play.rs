//! A server and a client that have nothing but timing, and play by the netcode kit's rules.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use tickscope_model::trace::{LinkTrace, Playback};
use tickscope_model::{Direction, Micros};
use tickscope_timing::{Lead, Pace, Pacer, SteeredClock};

use super::outcome::{Screen, Tally};
use super::rules::{Rules, Timeline};
use super::schedule::Step;
use super::sizes::Sizes;
use crate::replay::link::Departure;

/// A command clock that goes back further than this starts afresh; otherwise inputs wait for it.
const MAX_STEP_BACK: i64 = 10;

/// All that a replay takes from the recording.
#[derive(Clone, Copy)]
pub(super) struct Scene<'a> {
    pub trace: &'a LinkTrace,
    pub updates: &'a [Step],
    pub frames: &'a [Micros],
    pub sizes: &'a [Sizes; 2],
    pub rules: &'a Timeline,
    pub recorded_rules: &'a Timeline,
    pub recorded_updates: &'a [Departure<'a>],
    /// How overdue the first snapshot is.
    pub phase: Micros,
    /// The ticks by which the game leads further than its target margin says.
    pub lead_offset: f64,
}

#[derive(Default)]
pub(super) struct Played {
    pub tally: Tally,
    /// The margin of each packet's newest input.
    pub margins: Vec<f64>,
}

/// A sender, and the packets that it has on their way.
struct Way<'a, T> {
    direction: Direction,
    pacer: Pacer,
    sizes: &'a Sizes,
    link: Playback,
    previous: Option<Micros>,
    overdue: Micros,
    /// By their arrival, and then their leaving.
    in_flight: BTreeMap<(Micros, Micros), T>,
    /// When the newest packet that has arrived left.
    newest: Micros,
}

struct Arrival<T> {
    sent: Micros,
    at: Micros,
    is_newest: bool,
    content: T,
}

impl<'a, T> Way<'a, T> {
    fn new(scene: &Scene<'a>, direction: Direction, seed: u64) -> Self {
        Self {
            direction,
            pacer: Pacer::new(1, 1, scene.rules.tick),
            sizes: &scene.sizes[direction.index()],
            link: scene.trace.play(direction, seed * 2 + direction.index() as u64),
            previous: None,
            overdue: if direction == Direction::Down { scene.phase } else { Micros::ZERO },
            in_flight: BTreeMap::new(),
            newest: Micros::MIN,
        }
    }

    /// Whether a packet is to leave. If so, it is charged to the pacer.
    fn is_due(&mut self, now: Micros, rules: &Rules, tally: &mut Tally) -> bool {
        let (rates, is_down) = (rules.rates, self.direction == Direction::Down);
        let cap = if is_down || rules.caps_up { rates.rate } else { u32::MAX };
        self.pacer.set_rates(if is_down { rates.update_rate } else { rates.command_rate }, cap);
        if self.pacer.check(now) != Pace::Send {
            return false;
        }
        let previous = self.previous.replace(now);
        let bytes = self.sizes.wire_bytes(previous, now);
        if let Some(previous) = previous {
            tally.packet(self.direction, now - previous, bytes, Some(self.pacer.choke(now)));
        }
        self.pacer.sent(now - std::mem::take(&mut self.overdue), bytes);
        true
    }

    fn send(&mut self, now: Micros, content: T) {
        if let Some(arrival) = self.link.send(now).arrival() {
            self.in_flight.insert((arrival, now), content);
        }
    }

    fn receive(&mut self, now: Micros) -> Option<Arrival<T>> {
        let next = self.in_flight.first_entry().filter(|entry| entry.key().0 <= now)?;
        let ((at, sent), content) = next.remove_entry();
        self.newest = self.newest.max(sent);
        Some(Arrival { sent, at, is_newest: self.newest == sent, content })
    }
}

struct Snapshot {
    tick: i64,
    /// When the newest command packet left the client, and how long the server has had it.
    echo: Option<(Micros, Micros)>,
}

/// The ticks of a packet's inputs.
type Commands = Option<RangeInclusive<i64>>;

#[derive(Default)]
struct Server {
    tick: Option<i64>,
    inputs: BTreeSet<i64>,
    /// Ticks count as missed only once the client has begun to play.
    has_begun: bool,
    /// When the newest command packet left and arrived.
    newest: Option<(Micros, Micros)>,
}

impl Server {
    fn update(&mut self, step: &Step, up: &mut Way<'_, Commands>, played: &mut Played) -> Snapshot {
        let first = self.tick.replace(step.tick).map_or(step.tick, |tick| tick + 1);
        while let Some(packet) = up.receive(step.read) {
            if packet.is_newest {
                self.newest = Some((packet.sent, packet.at));
                played.margins.extend(packet.content.iter().map(|it| (it.end() - first) as f64));
            }
            for tick in packet.content.into_iter().flatten() {
                self.has_begun |= tick < first;
                self.inputs.extend(Some(tick).filter(|&tick| tick >= first));
            }
        }
        for tick in first..=step.tick {
            let has_come = self.inputs.remove(&tick);
            self.has_begun |= has_come;
            if self.has_begun {
                played.tally.missed.add(f64::from(!has_come), 1.0);
            }
        }
        Snapshot { tick: step.tick, echo: self.newest.map(|(sent, at)| (sent, step.flush - at)) }
    }
}

struct Client {
    tick: Micros,
    commands: SteeredClock,
    view: SteeredClock,
    echoed: Option<Micros>,
    snapshot: Option<i64>,
    /// The newest tick that has an input, and how many of the newest have not been sent.
    sampled: Option<i64>,
    unsent: i64,
    screen: Screen,
}

impl Client {
    fn new(tick: Micros) -> Self {
        Self {
            tick,
            commands: SteeredClock::for_commands(tick),
            view: SteeredClock::for_view(tick),
            echoed: None,
            snapshot: None,
            sampled: None,
            unsent: 0,
            screen: Screen::default(),
        }
    }

    fn in_ticks(&self, time: Micros) -> f64 {
        time.0 as f64 / self.tick.0 as f64
    }

    fn draw(
        &mut self,
        now: Micros,
        rules: &Rules,
        down: &mut Way<'_, Snapshot>,
        tally: &mut Tally,
    ) {
        while let Some(Arrival { at, is_newest, content: Snapshot { tick, echo }, .. }) =
            down.receive(now)
        {
            if is_newest {
                self.snapshot = Some(tick);
                self.view.observe(at, tick as f64);
                if let Some((sent, hold)) = echo.filter(|&(sent, _)| Some(sent) > self.echoed) {
                    self.echoed = Some(sent);
                    self.commands.observe(sent, tick as f64 - self.in_ticks(hold));
                }
            }
        }
        let view = self.view.advance(now, -self.in_ticks(rules.rates.lerp()));
        if let Some((view, newest)) = view.zip(self.snapshot) {
            tally.extrapolated.add(f64::from(view > newest as f64), 1.0);
            self.screen.show(now, newest.min(view.floor() as i64), tally);
        }
    }

    fn sample(&mut self, now: Micros, rules: &Rules, lead_offset: f64) -> Commands {
        // An input is for the tick that has begun, and is read on the next to begin: one tick more.
        let lead = f64::from(rules.lead.target_margin + 1) + lead_offset;
        let clock = &mut self.commands;
        let due = if rules.steers { clock.advance(now, lead) } else { clock.coast(now, lead) };
        let due = due?.floor() as i64;
        let last = self.sampled.filter(|&last| last - due <= MAX_STEP_BACK).unwrap_or(due - 1);
        let last = last.max(due - i64::from(Lead::MAX_COMMANDS));
        for tick in last + 1..=due {
            self.screen.sample(now, tick);
            self.unsent += 1;
        }
        let newest = *self.sampled.insert(last.max(due));
        let count = self.unsent.min(2 * i64::from(Lead::MAX_COMMANDS));
        Some(newest + 1 - count.max(rules.lead.commands_per_packet.into())..=newest)
    }
}

impl Scene<'_> {
    pub fn play(&self, seed: u64) -> Played {
        let (mut down, mut up) =
            (Way::new(self, Direction::Down, seed), Way::new(self, Direction::Up, seed));
        let (mut server, mut client) = (Server::default(), Client::new(self.rules.tick));
        let (mut played, mut frames) = (Played::default(), self.frames.iter().peekable());
        let mut is_owed = false;
        for step in self.updates {
            while let Some(&now) = frames.next_if(|&&frame| frame < step.read) {
                let rules = self.rules.at(now);
                client.draw(now, rules, &mut down, &mut played.tally);
                let commands = client.sample(now, rules, self.lead_offset);
                if up.is_due(now, rules, &mut played.tally) {
                    up.send(now, commands);
                    client.unsent = 0;
                }
            }
            let snapshot = server.update(step, &mut up, &mut played);
            let now = step.flush;
            let is_due = down.is_due(now, self.rules.at(now), &mut played.tally);
            let was_owed = std::mem::replace(&mut is_owed, is_due && self.left_a_tick_after(now));
            if was_owed || is_due && !is_owed {
                down.send(now, snapshot);
            }
        }
        played
    }

    /// An update that falls due just as a tick ends leaves on that tick or the next, by a margin too
    /// fine to record. Under the recorded rates, the recording says which.
    fn left_a_tick_after(&self, now: Micros) -> bool {
        let (tick, updates) = (self.rules.tick, self.recorded_updates);
        let [was, is] = [self.recorded_rules, self.rules].map(|rules| rules.at(now).rates);
        let next = updates.get(updates.partition_point(|update| update.time < now - tick / 2));
        (was.rate, was.update_rate) == (is.rate, is.update_rate)
            && tick * 2 * i64::from(is.update_rate) <= Micros::SECOND
            && next.is_some_and(|update| (update.time - now - tick).abs() < tick / 2)
    }
}
