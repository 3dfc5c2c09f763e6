//! Seeded recordings of both ends of a small game, with the truth about its link.

use tickscope_model::settings::names;
use tickscope_model::*;

pub const TICK: Micros = Micros::from_millis(20);
pub const TICKS: u32 = 1_500;
pub const ONE_WAY: Micros = Micros::from_millis(25);
/// The client sends this long after each tick's snapshot is due.
const HOLD: Micros = Micros::from_millis(5);

/// What sets a recording apart.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Plain,
    /// The game records its acks, and never says that it gave a packet up.
    AcksOnly,
    /// Both recorders dropped a second of records.
    Gap,
    /// The server's clock steps by half a second.
    ClockStep,
    /// Each snapshot is three datagrams.
    Fragments,
    TwoInputStreams,
    /// The server holds back every fifth snapshot.
    Choke,
    /// A bare ack follows each packet.
    BareAcks,
    /// The packets have no numbers, and the stack reports its own figures.
    Reported,
}

pub struct Game {
    kind: Kind,
    client: Vec<Event>,
    server: Vec<Event>,
    numbers: [u16; 2],
    /// The numbers that the link dropped in each direction.
    pub dropped: [u64; 2],
}

impl Game {
    pub fn play(kind: Kind, seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let (client, server, numbers, dropped) = Default::default();
        let mut game = Self { kind, client, server, numbers, dropped };
        for role in [Role::Client, Role::Server] {
            let info = ConnectionInfo::new(role, "player").with_carrier(Carrier::UdpIpv4);
            game.add(role, Micros::ZERO, EventKind::Open(info));
            let (name, value) = (names::TICK_INTERVAL.to_owned(), "0.02".to_owned());
            game.add(role, Micros::ZERO, EventKind::Setting { name, value });
        }
        for tick in 0..TICKS {
            let time = TICK * tick.into();
            // The first and last packets arrive, so that both ends can know of every loss.
            let may_drop = (50..TICKS - 50).contains(&tick);
            let [down_drops, up_drops] = [0.05, 0.1].map(|loss| may_drop && random.f64() < loss);
            if kind != Kind::Choke || tick % 5 != 4 {
                let choke = Choke::times((kind == Kind::Choke && tick > 0 && tick % 5 == 0).into());
                let snapshot = Packet::new(Direction::Down, random.u32(200..300)).with_choke(choke);
                game.send(Role::Server, time, snapshot.with_tick(tick), down_drops);
            }
            let sent = time + ONE_WAY + HOLD;
            let command = Packet::new(Direction::Up, random.u32(60..90)).with_tick(tick);
            game.send(Role::Client, sent, command, up_drops);
            game.inputs(sent, tick, up_drops);
        }
        game
    }

    fn add(&mut self, role: Role, time: Micros, kind: EventKind) {
        let end = if role == Role::Client { &mut self.client } else { &mut self.server };
        end.push(Event::new(time, ConnectionId(0), kind));
    }

    fn sample(&mut self, role: Role, time: Micros, figure: Figure, value: f64) {
        self.add(role, time, EventKind::Sample(Sample { figure, value }));
    }

    fn clock(&self, role: Role, time: Micros) -> Micros {
        let has_stepped =
            self.kind == Kind::ClockStep && role == Role::Server && time > Micros(12_010_000);
        time + Micros::from_millis(if has_stepped { 500 } else { 0 })
    }

    fn send(&mut self, from: Role, time: Micros, packet: Packet, drops: bool) {
        let direction = packet.direction;
        self.dropped[direction.index()] += u64::from(drops);
        if self.kind == Kind::Reported {
            self.add(from, time, EventKind::Packet(packet.clone()));
            self.add(from.peer(), time + ONE_WAY, EventKind::Packet(packet));
            self.sample(from, time, Figure::Rtt, 50.0);
            self.sample(from, time, Figure::LossDown, 0.05);
            return self.sample(from, time, Figure::LossUp, 0.1);
        }
        self.carry(from, time, packet.with_sender_time(self.clock(from, time)), drops);
        if self.kind == Kind::BareAcks {
            let ack = Packet::new(direction, 12).with_purpose(Purpose::Ack);
            self.carry(from, time + Micros(3_000), ack, false);
        }
    }

    fn carry(&mut self, from: Role, time: Micros, packet: Packet, drops: bool) {
        let way = packet.direction.index();
        let sequence = Sequence::from(self.numbers[way].wrapping_add(65_000));
        self.numbers[way] += 1;
        let parts = if self.kind == Kind::Fragments && from == Role::Server { 3 } else { 1 };
        for index in 0..parts {
            let fragment = (parts > 1).then_some(Fragment { index, count: Some(parts) });
            let part = packet.clone().with_sequence(sequence).with_fragment(fragment);
            self.add(from, time, EventKind::Packet(part.clone()));
            if !drops || index + 1 < parts {
                self.add(from.peer(), time + ONE_WAY, EventKind::Packet(part));
            }
        }
        let timing = AckTiming { peer_hold: Some(HOLD), socket_wait: None };
        let outcome = if drops { Outcome::Lost } else { Outcome::Acked(Some(timing)) };
        if !drops || self.kind != Kind::AcksOnly {
            self.add(from, time + ONE_WAY * 2 + HOLD, EventKind::Fate(Fate { sequence, outcome }));
        }
    }

    fn inputs(&mut self, sent: Micros, tick: u32, is_missed: bool) {
        let streams = if self.kind == Kind::TwoInputStreams { 2 } else { 1 };
        let ran = sent + ONE_WAY + HOLD;
        for stream in 0..streams {
            let step = |stage| EventKind::Input(Input::new(tick, stage).with_stream(stream));
            // Only the last stream has no redundant copies to make up for a lost packet.
            let is_missed = is_missed && stream + 1 == streams;
            self.add(Role::Client, sent, step(InputStage::Sampled));
            self.add(
                Role::Server,
                ran,
                step(if is_missed { InputStage::Missed } else { InputStage::Executed }),
            );
            // The server records what it tells the client too, which must not count twice.
            let missed = f64::from(u8::from(is_missed));
            self.sample(Role::Server, ran, Figure::MissedInputs, missed);
            self.sample(Role::Client, ran + ONE_WAY, Figure::MissedInputs, missed);
        }
    }

    pub fn recording(&self, role: Role) -> Vec<Event> {
        let mut events =
            if role == Role::Client { self.client.clone() } else { self.server.clone() };
        if self.kind == Kind::Gap {
            let (since, until) = (Micros::from_secs(12), Micros::from_secs(13));
            events.retain(|event| !(since..until).contains(&event.time));
            events
                .insert(2, Event::global(until, EventKind::Gap(Gap { since, records: Some(300) })));
        }
        events.sort_by_key(|event| event.time);
        events.iter_mut().for_each(|event| event.time = self.clock(role, event.time));
        events
    }
}
