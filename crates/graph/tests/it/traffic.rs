//! Busy traffic that fills every area of the graph. The benchmark uses it too.

use tickscope_model::*;

pub const TICK: Micros = Micros::from_millis(15);

/// A client that gets and sends a packet and draws a frame in each tick, on a bad link.
pub struct Busy {
    connection: ConnectionId,
    tick: u32,
    random: fastrand::Rng,
    /// Kept, so that making traffic does not allocate.
    categories: Vec<(Category, u32)>,
}

impl Busy {
    pub fn open(connection: ConnectionId, sink: &mut dyn Sink) -> Self {
        let mut emit = |kind| sink.event(&Event::new(Micros::ZERO, connection, kind));
        emit(EventKind::Open(ConnectionInfo::new(Role::Client, "player")));
        for (name, value) in [("cl_updaterate", "66"), ("cl_cmdrate", "66"), ("lerp", "0.1")] {
            emit(EventKind::Setting { name: name.into(), value: value.into() });
        }
        Self { connection, tick: 0, random: fastrand::Rng::with_seed(1), categories: Vec::new() }
    }

    pub fn run(&mut self, length: Micros, sink: &mut dyn Sink) {
        (0..length.0 / TICK.0).for_each(|_| self.step(sink));
    }

    pub fn step(&mut self, sink: &mut dyn Sink) {
        self.tick += 1;
        let (tick, random) = (self.tick, &mut self.random);
        let mut emit = |kind| {
            let event = Event::new(TICK * tick.into(), self.connection, kind);
            sink.event(&event);
            event.kind
        };
        let sequence = Some(Sequence::from(tick as u16));
        emit(EventKind::Packet(Packet::new(Direction::Up, 60).with_sequence(sequence)));

        if random.u8(..100) >= 5 {
            let mut categories = std::mem::take(&mut self.categories);
            let size = if random.u8(..100) < 3 { 2400 } else { 600 };
            categories.clear();
            categories
                .extend((0..5).map(|it| (Category::from_index(it).unwrap(), random.u32(80..size))));
            let bytes = 20 + categories.iter().map(|(_, bits)| bits / 8).sum::<u32>();
            let choke = Some(Choke::times((random.u8(..100) < 5).into()));
            let packet = Packet::new(Direction::Down, bytes)
                .with_sequence(sequence)
                .with_choke(choke)
                .with_categories(categories);
            if let EventKind::Packet(packet) = emit(EventKind::Packet(packet)) {
                self.categories = packet.categories;
            }
        }
        if tick > 5 {
            let timing =
                AckTiming { peer_hold: Some(Micros(random.i64(0..9_000))), socket_wait: None };
            let sequence = Sequence::from((tick - 5) as u16);
            emit(EventKind::Fate(Fate { sequence, outcome: Outcome::Acked(Some(timing)) }));
        }
        for (figure, value) in [
            (Figure::ServerFrameTime, 15.0),
            (Figure::ServerFrameDeviation, 0.4),
            (Figure::InputMargin, f64::from(random.i8(-1..4))),
            (Figure::MissedInputs, f64::from(random.u8(..100) < 2)),
        ] {
            emit(EventKind::Sample(Sample { figure, value }));
        }
        emit(EventKind::Frame(
            Frame::new(TICK)
                .with_interpolation(random.f32() * if tick % 100 < 10 { 3.0 } else { 1.0 })
                .with_sent_command(tick % 2 == 0),
        ));
    }
}
